"""The parts that serve one Slack workspace."""

from collections.abc import Callable

from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.people import People
from bot.platforms.slack.posting import Poster
from bot.platforms.slack.translation import Translator


class Workspace:
    """What exists once the bot's token has been accepted."""

    def __init__(self, api: SlackApi, identity: Identity, clock: Callable[[], float]) -> None:
        self.api, self.identity = api, identity
        # As of the last look at the socket. A token that is revoked stays so.
        self.has_socket = self.is_revoked = False
        self.people = People(api, identity.team, clock)
        self.channels = Channels(api, identity.team, clock)
        self.translator = Translator(api, identity, self.people, self.channels)
        self.poster = Poster(api)
