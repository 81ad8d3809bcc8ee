"""All that is looked up of one Slack workspace, and the audiences that it proves."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from bot.platforms.slack.api import Identity, SlackApi, SlackError
from bot.platforms.slack.audience import Channel, Readers, Standing, must_belong, readable, readers_in, sole_reader
from bot.platforms.slack.changes import DM, Change, Changes
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.members import Members
from bot.platforms.slack.peers import Peers
from bot.platforms.slack.people import People
from bot.platforms.slack.posting import Poster
from bot.platforms.slack.translation import Translator
from bot.protocol.platform import PlatformError
from memory.api.listeners import Listener
from memory.records.entries import Audience
from memory.worker import cancel_all

# Well within the time for which a look-up is kept.
RENEW_SECONDS = 600.0

log = logging.getLogger(__name__)


class Workspace:
    """What exists once the bot's token has been accepted."""

    def __init__(
        self, api: SlackApi, identity: Identity, clock: Callable[[], float], listener: Listener | None
    ) -> None:
        self.api, self.identity = api, identity
        # As of the last look at the socket.
        self.has_socket = False
        self.people = People(api, identity.team, clock)
        self.members = Members(api, clock)
        self.channels = Channels(api, identity.team, clock, self.members.counted, self._opened)
        self.changes = Changes(identity, self.people, self.channels, self.members)
        self.peers = Peers(listener, self.changes.apply, self.distrust)
        self.translator = Translator(api, identity, self.people, self.channels, clock)
        self.poster = Poster(api, identity)
        self._renewing: asyncio.Task[None] | None = None

    async def close(self) -> None:
        """End all that goes on in the background."""
        await cancel_all([self._renewing] if self._renewing else [])
        await self.poster.close()
        await self.peers.leave()

    def found(self, change: Change) -> None:
        """Take a change that no event reported as such, and pass it on."""
        self.changes.apply(change)
        self.peers.tell(change)

    def distrust(self) -> None:
        """Forget all that was looked up, since events were missed."""
        for part in (self.people, self.members, self.channels):
            part.clear()
        if self._renewing:
            self._renewing.cancel()
        self._renewing = asyncio.create_task(self._keep_fresh())

    async def _keep_fresh(self) -> None:
        """List the people, and then renew what is in use, a little at a time, so that no question has to."""
        await _tried(self.people.renew)
        while True:
            renewals = [*self.members.renewals(), self.channels.renew, self.people.renew]
            async with asyncio.TaskGroup() as running:
                for renew in renewals:
                    await asyncio.sleep(RENEW_SECONDS / len(renewals))
                    running.create_task(_tried(renew))

    async def prove_audience(self, here: str, asker: str | None) -> Audience:
        """Prove what everyone in the conversation `here` can read or, given `asker`, what they can."""
        await self.peers.confirm()
        if not asker:
            await self.channels.confirm(here)
        if (readers := await self._readers(here, asker)) is None:
            return Audience(frozenset({here}))
        await self.members.look_up(_needed(await self._sources(), here, readers))
        # That may have waited for a rate limit, while people came and went.
        await self.peers.confirm()
        sources = await self._sources()
        if (readers := await self._readers(here, asker)) is None:
            return Audience(frozenset({here}))
        members = self.members.proved(_needed(sources, here, readers))
        if asker and (dm := self.channels.known_dm_with(asker)):
            sources.append(dm)
            members[dm.id] = frozenset({asker})
        return Audience(readable(readers, sources, members) | {here})

    async def can_read(self, channel: str, user: str) -> bool:
        """Prove that someone can read a conversation that the bot is in."""
        try:
            await self.peers.confirm()
        except PlatformError:
            return False
        found, standing = await self.channels.find(channel), (await self.people.standings([user]))[user]
        if found is None or standing not in (Standing.MEMBER, Standing.GUEST):
            return False
        return (found.public and standing is Standing.MEMBER) or user in (await self.members.of(channel) or ())

    def _opened(self, user: str, dm: str) -> None:
        self.peers.tell(Change(DM, dm, user))

    async def _sources(self) -> list[Channel]:
        return list((await self.channels.joined()).values())

    async def _readers(self, here: str, asker: str | None) -> Readers | None:
        if asker:
            return sole_reader(asker, (await self.people.standings([asker]))[asker])
        channel = await self.channels.find(here)
        if channel is None or channel.shared:
            return None
        present = await self.members.of(here)
        return None if present is None else readers_in(channel, await self.people.standings(present))


def _needed(sources: list[Channel], here: str, readers: Readers) -> dict[str, frozenset[str]]:
    return {source.id: needed for source in sources if source.id != here and (needed := must_belong(source, readers))}


async def _tried(renew: Callable[[], Awaitable[object]]) -> None:
    try:
        await renew()
    except SlackError as error:
        log.debug("A look-up was not renewed: %s", error)
