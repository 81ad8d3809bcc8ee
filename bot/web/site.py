"""What every route shares, and how a grant becomes a viewer."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bot.app import Bot
from bot.protocol.events import Caller, Person
from bot.protocol.members import Member, Members, home_of
from bot.web.no_platform import NoPlatform
from memory import Memory
from memory.errors import NotEntitledError
from memory.records.entries import Place, Viewer, Visibility
from memory.records.grants import Grant

_LEFT = "You are no longer a member of this workspace."
_CHANNEL_CLOSED = "This token is for a channel that its owner cannot be shown to read now: make another."


@dataclass(frozen=True)
class Visitor:
    """Who sent a request, as their platform describes them at this moment."""

    memory: Memory
    # That of their workspace's platform, with its `platform`, `access`, `responder` and `commands`.
    bot: Bot
    grant: Grant
    person: Person
    workspace_name: str
    # Read and write everything through this. Its place is the person's own DM, or the channel that a token is for.
    viewer: Viewer
    # The ids of the stored channels that they can read.
    channels: frozenset[str]

    @property
    def caller(self) -> Caller:
        return Caller(self.viewer.place, self.person)

    async def require_right_to_post(self) -> None:
        """Refuse a channel's token whose owner could not say the same in the chat. Reading proves no right to write."""
        place, platform = self.viewer.place, self.bot.platform
        if not self.grant.channel:
            return
        if isinstance(platform, Members) and not await platform.may_post(place, self.person.id):
            raise NotEntitledError("This token's owner cannot post in its channel now, so it cannot write there.")
        await self.memory.grants.require_trust(self.grant, place, await self.bot.access.rank(place, self.person))


class Site:
    """One memory, served at `url` to the members of the `bots`' workspaces."""

    def __init__(self, memory: Memory, bots: Sequence[Bot], url: str) -> None:
        self.memory = memory
        self.url = url
        self._bots = {bot.platform.name: bot for bot in bots}
        self._without_platform = Bot(memory, NoPlatform())

    async def visitor(self, grant: Grant) -> Visitor:
        """Ask the platform whether a grant's holder still belongs, with what rank, and what they can read."""
        await self.memory.grants.admit(grant)
        bot = self._bots.get(grant.platform, self._without_platform)
        if isinstance(bot.platform, Members):
            member = await bot.platform.member(grant.workspace, grant.person)
        else:
            member = await self._as_stored(grant)
        if member is None:
            raise NotEntitledError(_LEFT)
        viewer = await bot.access.viewer(member.home, member.person, alone=True)
        if grant.channel:
            viewer = await bot.access.viewer(await self._channel(bot, grant, viewer), member.person, alone=False)
        viewer = self.memory.grants.limited(grant, replace(viewer, one_workspace=not member.home.is_own_workspace))
        channels = frozenset(await self.memory.stats.channel_names(viewer))
        return Visitor(self.memory, bot, grant, member.person, member.workspace_name, viewer, channels)

    async def _as_stored(self, grant: Grant) -> Member:
        workspaces = self.memory.workspaces
        name = (await workspaces.names(grant.workspace, [grant.person])).get(grant.person, grant.person)
        home = home_of(grant.workspace, grant.person)
        if dms := await workspaces.dms_of(grant.workspace, grant.person):
            home = replace(home, channel=dms[0])
        return Member(Person(grant.person, name, grant.admin), home, grant.workspace)

    async def _channel(self, bot: Bot, grant: Grant, owner: Viewer) -> Place:
        """Describe a token's channel, if its owner can read it. With no platform, the operator's word is the proof."""
        wanted = Place(grant.workspace, grant.channel)
        if owner.audience is not None:
            if grant.channel in owner.audience.channels:
                return await bot.platform.locate(wanted)
        else:
            stored = next(
                (each for each in await self.memory.workspaces.channels(grant.workspace) if each == wanted), None
            )
            place = stored or replace(wanted, visibility=Visibility.PUBLIC)
            if place.visibility is not Visibility.DM and (
                grant.by_operator or (stored and stored.visibility is Visibility.PUBLIC)
            ):
                return place
        raise NotEntitledError(_CHANNEL_CLOSED)
