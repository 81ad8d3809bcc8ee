"""The parts that serve one Slack workspace."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

from bot.platforms.slack.api import Identity, SlackApi, SlackError
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.members import Members
from bot.platforms.slack.people import People
from bot.platforms.slack.posting import Poster
from bot.platforms.slack.translation import Translator

# Well within the time for which a look-up is kept.
RENEW_SECONDS = 600.0

log = logging.getLogger(__name__)


class Workspace:
    """What exists once the bot's token has been accepted."""

    def __init__(self, api: SlackApi, identity: Identity, clock: Callable[[], float]) -> None:
        self.api, self.identity = api, identity
        # As of the last look at the socket. A token that is revoked stays so.
        self.has_socket = self.is_revoked = False
        self.people = People(api, identity.team, clock)
        self.members = Members(api, clock)
        self.channels = Channels(api, identity.team, clock, self.members.counted)
        self.translator = Translator(api, identity, self.people, self.channels, clock)
        self.poster = Poster(api)

    def distrust(self) -> None:
        """Forget all that was looked up, since events were missed."""
        for part in (self.people, self.members, self.channels):
            part.clear()

    async def keep_fresh(self) -> None:
        """List the people, and then renew what is in use, a little at a time, so that no question has to."""
        await _tried(self.people.renew)
        while True:
            renewals = [*self.members.renewals(), self.channels.renew, self.people.renew]
            async with asyncio.TaskGroup() as running:
                for renew in renewals:
                    await asyncio.sleep(RENEW_SECONDS / len(renewals))
                    running.create_task(_tried(renew))


async def _tried(renew: Callable[[], Awaitable[object]]) -> None:
    try:
        await renew()
    except SlackError as error:
        log.debug("A look-up was not renewed: %s", error)
