"""Who may see and do what, and where the bot listens."""

import logging
from enum import IntEnum

from bot.protocol.events import Person
from bot.protocol.platform import Platform, PlatformError
from memory import Memory
from memory.policy import Mode
from memory.records import Audience, Place, Viewer, Visibility

log = logging.getLogger(__name__)

LISTENING_NOTICE = (
    "I'm listening in this channel from now on, and will remember what is said here. "
    "`/memory help` says what I store, and `/memory opt-out` keeps you out of it."
)


class Rank(IntEnum):
    """What a person may edit. No rank widens what they may read."""

    MEMBER = 0
    APPOINTED = 1
    ADMIN = 2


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
            log.warning("Channel %s reads only itself for now: %s", place.channel, error)
            return Audience()

    async def viewer(self, place: Place, person: Person, *, alone: bool) -> Viewer:
        """Describe who will see an answer: the person `alone`, or everyone in the place."""
        alone = alone or place.visibility is Visibility.DM
        return Viewer(place, person.id, alone, await self.audience(place, person if alone else None))

    async def mode(self, place: Place) -> Mode:
        """Return what the bot stores and answers in a place."""
        if place.visibility is Visibility.DM:
            return Mode.CHAT
        mode = (await self._memory.workspaces.policy(place.workspace)).mode_of(place, self._platform.default_mode)
        return Mode.ADDRESSED if mode.overhears and not self._platform.can_overhear else mode

    async def rank(self, place: Place, person: Person, *, of_workspace: bool = True) -> Rank:
        """Return a person's rank in the workspace or, if not `of_workspace`, over this conversation alone."""
        own_dm = place.visibility is Visibility.DM and (not of_workspace or place.workspace == f"dm-{place.channel}")
        if person.is_admin or own_dm:
            return Rank.ADMIN
        policy = await self._memory.workspaces.policy(place.workspace)
        return Rank.MEMBER if person.groups.isdisjoint(policy.admin_groups) else Rank.APPOINTED

    async def announce(self, place: Place) -> None:
        """Say in a channel, once, that the bot has started to listen. If it has stopped, the next start is news."""
        workspaces = self._memory.workspaces
        listens = place.visibility is not Visibility.DM and (await self.mode(place)).overhears
        if listens == (await workspaces.listening_since(place) is not None):
            return
        if await workspaces.set_listening(place, self._memory.clock() if listens else None) and listens:
            try:
                await self._platform.post(place, LISTENING_NOTICE)
            except PlatformError as error:
                log.warning("Could not say in channel %s that the bot listens: %s", place.channel, error)
