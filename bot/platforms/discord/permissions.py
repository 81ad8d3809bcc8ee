"""Prove who can read which channel from roles and overwrites alone, with no list of members.

A member may hold any set of roles. A permission is granted, or refused, in at most two ways, and each way has the form
"holds one of these roles and none of those". So a member who sees one channel but cannot read another exists exactly
when a way of being granted the first agrees with a way of being refused the second.
"""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cache

ADMINISTRATOR = 1 << 3
VIEW_CHANNEL = 1 << 10
SEND_MESSAGES = 1 << 11
READ_MESSAGE_HISTORY = 1 << 16
CONNECT = 1 << 20
MANAGE_THREADS = 1 << 34


@dataclass(frozen=True)
class Overwrite:
    """A channel's exception for one role or member."""

    target: str
    allow: int = 0
    deny: int = 0
    for_member: bool = False


@dataclass(frozen=True)
class Channel:
    """A channel that holds messages or threads."""

    id: str
    overwrites: tuple[Overwrite, ...] = ()
    voice: bool = False
    age_restricted: bool = False
    # Discord has replaced its name and overwrites with placeholders.
    obfuscated: bool = False


@dataclass(frozen=True)
class Member:
    """Someone whose roles are known."""

    id: str
    roles: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Server:
    """All that decides who reads what. The @everyone role has the server's id."""

    id: str
    owner: str
    roles: Mapping[str, int]
    channels: tuple[Channel, ...]
    bot: Member
    # The role that Discord made for the bot, which nobody else can hold.
    bot_role: str | None = None


@dataclass(frozen=True)
class _Way:
    """Holding one of `any_of`, unless that is None, and none of `none_of`. Sets of roles are bit masks."""

    any_of: int | None = None
    none_of: int = 0

    def agrees_with(self, other: "_Way") -> bool:
        barred = self.none_of | other.none_of
        return all(way.any_of is None or way.any_of & ~barred for way in (self, other))

    def fits(self, roles: int) -> bool:
        return not roles & self.none_of and (self.any_of is None or bool(roles & self.any_of))


@dataclass(frozen=True)
class _Rule:
    """Who has one permission in one channel. A member's own overwrite outranks every role."""

    granted: tuple[_Way, ...]
    refused: tuple[_Way, ...] = ()
    allowed_members: frozenset[str] = frozenset()
    denied_members: frozenset[str] = frozenset()

    def holds_for(self, member: str, roles: int) -> bool:
        if member in self.allowed_members:
            return True
        return member not in self.denied_members and any(way.fits(roles) for way in self.granted)

    def among(self, roles: int) -> "_Rule":
        """Narrow the grant to members who hold no role beyond `roles`."""
        return replace(self, granted=tuple(_Way(way.any_of, way.none_of | ~roles) for way in self.granted))

    def implies(self, other: "_Rule", exempt: frozenset[str]) -> bool:
        """Tell whether every possible member who has this permission has the other too."""
        allowed, denied = self.allowed_members - exempt, other.denied_members - exempt
        return not (
            _agree(self.granted, other.refused)
            or allowed & denied
            or (allowed - other.allowed_members and _agree(_ANYONE.granted, other.refused))
            or (denied - self.denied_members and _agree(self.granted, _ANYONE.granted))
        )


_ANYONE = _Rule(granted=(_Way(),))


def _agree(some: Iterable[_Way], others: Collection[_Way]) -> bool:
    return any(way.agrees_with(other) for way in some for other in others)


class Readers:
    """Answers about one state of a server, each worked out once. Build a new one when anything changes."""

    def __init__(self, server: Server) -> None:
        self._server = server
        self._channels = {channel.id: channel for channel in server.channels}
        self._admin_roles = {role for role, permissions in server.roles.items() if permissions & ADMINISTRATOR}
        self._bits = {role: 1 << n for n, role in enumerate(server.roles) if role != server.id}
        # Administrators and the owner read everything, and the bot's own account is no audience.
        self._holdable = self._mask(server.roles.keys() - self._admin_roles - {server.bot_role})
        self._exempt = frozenset({server.owner, server.bot.id})
        self._roles_with = cache(self._find_roles_with)
        self._rule = cache(self._build_rule)
        self._sources = cache(self._find_sources)
        self._read_by = cache(self._find_read_by)
        known = (channel.id for channel in server.channels if not channel.obfuscated)
        self.in_sight = frozenset(self._where(server.bot, known, VIEW_CHANNEL))

    @property
    def public(self) -> frozenset[str]:
        """The channels that every possible member can read."""
        return self._sources(None)

    def feeding(self, channel: str) -> frozenset[str]:
        """Return the channels whose history everyone who can see `channel` can read."""
        return self._sources(channel if channel in self.in_sight else None)

    def readable_by(self, member: Member, *, present_in: str) -> frozenset[str]:
        """Return the channels whose history a member can read. Only presence in one proves an age limit is met."""
        of_age = self._is_age_restricted(present_in)
        found = [channel for channel in self.in_sight if of_age or not self._is_age_restricted(channel)]
        found = self._where(member, self._where(member, found, VIEW_CHANNEL), READ_MESSAGE_HISTORY)
        voice = {channel for channel in found if self._channels[channel].voice}
        return frozenset(found).difference(voice).union(self._where(member, voice, CONNECT))

    def grants(self, member: Member, channel: str, permission: int) -> bool:
        """Tell whether a member has one permission in a channel that the bot can see."""
        return channel in self.in_sight and bool(self._where(member, [channel], permission))

    def _where(self, member: Member, channels: Iterable[str], permission: int) -> list[str]:
        if member.id == self._server.owner or self._admin_roles & {self._server.id, *member.roles}:
            return list(channels)
        roles = self._mask(member.roles)
        return [channel for channel in channels if self._rule(channel, permission).holds_for(member.id, roles)]

    def _find_sources(self, destination: str | None) -> frozenset[str]:
        # A reply is seen as it is posted, so seeing a channel is enough to be in its audience.
        audience = self._rule(destination, VIEW_CHANNEL).among(self._holdable) if destination else _ANYONE
        return self._read_by(audience, self._is_age_restricted(destination))

    def _find_read_by(self, audience: _Rule, of_age: bool) -> frozenset[str]:
        """Most channels share their audience with many others, so this is worked out far less often than asked."""
        return frozenset(
            channel
            for channel in self.in_sight
            if (of_age or not self._is_age_restricted(channel)) and self._all_read(audience, channel)
        )

    def _all_read(self, audience: _Rule, channel: str) -> bool:
        if self._server.id in self._admin_roles:
            return True
        needed = [VIEW_CHANNEL, READ_MESSAGE_HISTORY, *([CONNECT] if self._channels[channel].voice else [])]
        return all(audience.implies(self._rule(channel, permission), self._exempt) for permission in needed)

    def _is_age_restricted(self, channel: str | None) -> bool:
        return channel in self.in_sight and self._channels[channel].age_restricted

    def _build_rule(self, channel: str, permission: int) -> _Rule:
        overwrites = self._channels[channel].overwrites
        allowing = [overwrite for overwrite in overwrites if overwrite.allow & permission]
        denying = [overwrite for overwrite in overwrites if overwrite.deny & ~overwrite.allow & permission]
        allowed, denied = _targets(allowing, members=False), _targets(denying, members=False)
        allow, deny, everyone = self._mask(allowed), self._mask(denied), self._server.id
        granted, refused = [_Way(allow)], [_Way(deny & self._holdable, allow)]
        if everyone in denied:
            refused.append(_Way(None, allow))
        elif everyone in allowed or self._server.roles.get(everyone, 0) & permission:
            granted.append(_Way(None, deny))
        else:
            granted.append(_Way(self._roles_with(permission), deny))
            refused.append(_Way(None, allow | self._roles_with(permission)))
        return _Rule(tuple(granted), tuple(refused), _targets(allowing, members=True), _targets(denying, members=True))

    def _find_roles_with(self, permission: int) -> int:
        return self._mask(role for role, permissions in self._server.roles.items() if permissions & permission)

    def _mask(self, roles: Iterable[str]) -> int:
        return sum(self._bits.get(role, 0) for role in set(roles))


def _targets(overwrites: Iterable[Overwrite], *, members: bool) -> frozenset[str]:
    return frozenset(overwrite.target for overwrite in overwrites if overwrite.for_member == members)
