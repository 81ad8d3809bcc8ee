"""Asking the platform who a viewer is and what they can read, and where the bot listens."""

import logging
from dataclasses import dataclass
from datetime import datetime

from bot.chat.welcome import SET_UP
from bot.protocol.events import Person
from bot.protocol.platform import Platform, PlatformError
from memory import Memory
from memory.errors import UnreachableError
from memory.records.entries import Audience, Place, Viewer, Visibility
from memory.records.policy import Mode, Policy
from memory.records.rights import Rank

log = logging.getLogger(__name__)

LISTENING_NOTICE = (
    "I'm listening in this channel from now on, and will remember what is said here. "
    "`/memory help` says what I store, and `/memory opt-out` keeps you out of it."
)


@dataclass(frozen=True)
class Terms:
    """How things stand in one place, at one moment."""

    place: Place
    mode: Mode
    policy: Policy
    # When the bot said that it listens here.
    listening_since: datetime | None

    @property
    def listens(self) -> bool:
        return self.place.visibility is not Visibility.DM and self.mode.overhears

    @property
    def announced(self) -> bool:
        """What the channel was last told still holds."""
        return self.listens == (self.listening_since is not None)

    def rank(self, person: Person) -> Rank:
        """Return a person's rank in the workspace."""
        return self.policy.rank_of(self.place, person.groups, platform_admin=person.is_admin)


class Access:
    """Asks the platform and the workspace's policy afresh each time."""

    def __init__(self, memory: Memory, platform: Platform) -> None:
        self._memory = memory
        self._platform = platform

    async def audience(self, place: Place, asker: Person | None = None) -> Audience | None:
        """Prove what everyone in a place can read, or what an asker can. If the platform cannot say, nothing."""
        try:
            return await self._platform.audience(place, asker)
        except PlatformError as error:
            # A proof may need the database. It is better to wait for that than to answer from less.
            if isinstance(error.__cause__, UnreachableError):
                raise error.__cause__ from None
            log.warning("Channel %s reads only itself for now: %s", place.channel, error)
            return Audience()

    async def viewer(self, place: Place, person: Person, *, alone: bool, rank: Rank | None = None) -> Viewer:
        """Describe who will see an answer: the person `alone`, or everyone in the place.

        What a message asks for is done with the `rank` that was stored with it, since it may be read much later.
        """
        alone = alone or place.visibility is Visibility.DM
        audience = await self.audience(place, person if alone else None)
        rank = await self.rank(place, person) if rank is None else rank
        return Viewer(place, person.id, alone, audience, rank, person.name, groups=person.groups)

    async def terms(self, place: Place) -> Terms:
        """Look up all that decides what becomes of a message in a place."""
        policy, listening_since, is_new = await self._memory.workspaces.standing(place)
        if is_new and self._platform.reviews_changes and not (policy.review_changes or place.is_own_workspace):
            policy = await self._memory.workspaces.review_if_new(place.workspace, self._platform.name) or policy
        mode = policy.mode_of(place, self._platform.default_mode)
        if place.visibility is Visibility.DM:
            mode = Mode.CHAT
        elif mode.overhears and not self._platform.can_overhear:
            mode = Mode.ADDRESSED
        return Terms(place, mode, policy, listening_since)

    async def mode(self, place: Place) -> Mode:
        """Return what the bot stores and answers in a place."""
        return (await self.terms(place)).mode

    async def rank(self, place: Place, person: Person) -> Rank:
        """Return a person's rank in the workspace."""
        return (await self.terms(place)).rank(person)

    async def announce(self, place: Place) -> None:
        """Say in a channel, once, that the bot has started to listen. If it has stopped, the next start is news."""
        terms = await self.terms(place)
        if terms.announced:
            return
        since = self._memory.clock() if terms.listens else None
        if await self._memory.workspaces.set_listening(place, since) and terms.listens:
            # Where an invitation is enough to start that, the first notice is also the bot's first word.
            first = self._platform.default_mode.overhears and await self._memory.welcomes.claim(place)
            try:
                await self._platform.post(place, LISTENING_NOTICE, buttons=(SET_UP,) if first else ())
            except PlatformError as error:
                log.warning("Could not say in channel %s that the bot listens: %s", place.channel, error)
                if first:
                    await self._memory.welcomes.release(place.workspace)
