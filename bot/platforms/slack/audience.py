"""Prove which Slack conversations everyone in another one can read."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from enum import Enum, auto

from memory.records.entries import Visibility


class Standing(Enum):
    """What an account can read without being invited."""

    # Every public channel.
    MEMBER = auto()
    # Nothing: a guest, someone from another organisation, or an account that could not be looked up.
    GUEST = auto()
    # Not a reader at all: a bot.
    BOT = auto()
    # Nor is a deactivated account, which a member list may still have.
    GONE = auto()


@dataclass(frozen=True)
class Channel:
    """A conversation that the bot is in. A group DM is a private channel."""

    id: str
    public: bool = False
    # One person and the bot.
    direct: bool = False
    # With another organisation or workspace, or about to be.
    shared: bool = False
    name: str = ""

    @property
    def visibility(self) -> Visibility:
        if self.shared:
            return Visibility.ISOLATED
        if self.direct:
            return Visibility.DM
        return Visibility.PUBLIC if self.public else Visibility.PRIVATE


@dataclass(frozen=True)
class Readers:
    """Everyone who will see an answer."""

    members: frozenset[str] = frozenset()
    guests: frozenset[str] = frozenset()
    # Any member of the workspace may read it too, now or later.
    public: bool = False
    # It is for one person's eyes, and will stay so.
    alone: bool = False


def readers_in(channel: Channel, present: Mapping[str, Standing]) -> Readers | None:
    """Return the readers of a channel with these members, or None if they cannot be known."""
    members = frozenset(user for user, standing in present.items() if standing is Standing.MEMBER)
    guests = frozenset(user for user, standing in present.items() if standing is Standing.GUEST)
    if channel.shared or not (channel.public or members or guests):
        return None
    return Readers(members, guests, public=channel.public, alone=channel.direct)


def sole_reader(user: str, standing: Standing) -> Readers:
    """Return the readers of an answer that only its asker sees."""
    if standing is Standing.MEMBER:
        return Readers(members=frozenset({user}), alone=True)
    return Readers(guests=frozenset({user}), alone=True)


def must_belong(source: Channel, readers: Readers) -> frozenset[str] | None:
    """Return who must be in `source` for all readers to read it, or None if no member list could show that."""
    if source.public:
        return readers.guests
    # Whoever joins a channel later reads its history, so a DM never feeds one, even one with the same person in it.
    if readers.public or (source.direct and not readers.alone):
        return None
    return readers.members | readers.guests


def readable(readers: Readers, sources: Iterable[Channel], members: Mapping[str, frozenset[str]]) -> frozenset[str]:
    """Return the sources that every reader can read. `members` has those known to be in each, and may be partial."""
    return frozenset(
        source.id
        for source in sources
        if (needed := must_belong(source, readers)) is not None and needed <= members.get(source.id, frozenset())
    )
