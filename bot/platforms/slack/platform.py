"""Slack, behind the bot's platform protocol."""

import logging
import re
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from urllib.parse import urlsplit

import aiohttp

from bot.platforms.inbox import Inbox
from bot.platforms.slack import PLATFORM
from bot.platforms.slack.api import (
    OPTIONAL_SCOPES,
    REQUIRED_SCOPES,
    TIMEOUT_SECONDS,
    Identity,
    SlackApi,
    check_token_shape,
    check_token_shapes,
)
from bot.platforms.slack.connection import Connection
from bot.platforms.slack.history import MESSAGE_ID, read_history
from bot.platforms.slack.past import SlackPast
from bot.platforms.slack.workspace import Workspace
from bot.protocol.events import Incoming, Person
from bot.protocol.members import Member
from bot.protocol.platform import Core, Draft, PlatformError, Posted
from bot.protocol.shares import WHOLE
from bot.protocol.views import Button
from memory.errors import MnemobotError
from memory.records.entries import Audience, Place
from memory.records.policy import Mode

log = logging.getLogger(__name__)


class SlackPlatform:
    """One workspace, served over Socket Mode."""

    name = PLATFORM
    default_mode = Mode.LISTEN
    reviews_changes = False
    can_overhear = True
    overhearing_cure = ""
    message_link = re.compile(r"https?://[^/]*\bslack\b[^/]*/(?:archives|client)/", re.IGNORECASE)

    def __init__(
        self,
        bot_token: str,
        app_token: str,
        *,
        api_url: str | None = None,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._bot_token, self._app_token, self._api_url, self._clock = bot_token, app_token, api_url, clock
        self._connected: Workspace | None = None
        self._inbox = Inbox()
        self.past = SlackPast(lambda: self._workspace)

    @property
    def me(self) -> Person:
        return Person(self._workspace.identity.user, self._workspace.identity.name)

    @property
    def is_online(self) -> bool:
        return self._connected is not None and self._connected.has_socket and not self._connected.changes.is_revoked

    @property
    def waiting_since(self) -> datetime | None:
        return self._inbox.waiting_since

    def serves(self, workspace: str) -> bool:
        """Tell whether the tokens are for a workspace, which is not known until they have been accepted."""
        return self._connected is not None and workspace == self._connected.identity.team

    def share(self) -> str:
        """Name the workspace. Processes with other tokens may serve others from the same database."""
        return self._workspace.identity.team

    def covering(self, shares: Collection[str]) -> list[list[str]]:
        """Find the shares that have the workspace."""
        return [[share] for share in shares if share in (WHOLE, self.share())]

    async def serve(self, core: Core) -> None:
        """Connect, and pass events on until cancelled."""
        async with _session() as session:
            check_token_shapes(self._bot_token, self._app_token)
            api = SlackApi(session, self._bot_token, self._api_url)
            identity = await _sign_in(api)
            for warning in _scope_warnings(identity):
                log.warning("%s", warning)
            self._connected = Workspace(api, identity, self._clock, core.listener(identity.team))
            await Connection(self._connected, core, self._app_token, self._inbox).run()

    async def audience(self, place: Place, asker: Person | None) -> Audience:
        """Prove what everyone in `place` can read now, or, given `asker`, what they can."""
        workspace = self._workspace
        if place.workspace != workspace.identity.team:
            return Audience(frozenset({place.channel}))
        return await workspace.prove_audience(place.channel, asker.id if asker else None)

    async def can_read(self, place: Place, person: str) -> bool:
        """Prove that a member can read a conversation now."""
        workspace = self._workspace
        return place.workspace == workspace.identity.team and await workspace.can_read(place.channel, person)

    async def member(self, workspace: str, person: str) -> Member | None:
        """Ask afresh about someone. Without a socket, changes of membership go unheard, so nothing is proved."""
        known = self._workspace
        if not self.is_online:
            raise PlatformError("Slack is not connected.")
        await known.peers.confirm()
        if workspace != known.identity.team or (found := await known.people.present(person)) is None:
            return None
        home = await known.channels.place((await known.channels.dm_with(person)).id)
        return Member(found, home, (urlsplit(known.identity.url).hostname or workspace).partition(".")[0])

    async def may_post(self, place: Place, person: str) -> bool:
        """Tell whether someone has joined a channel. Slack does not show a bot who may post there."""
        await self._workspace.peers.confirm()
        return person in (await self._workspace.members.of(place.channel) or ())

    def reply(self, message: Incoming) -> AbstractAsyncContextManager[Draft]:
        """Start answering a message."""
        return self._workspace.poster.reply(message)

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        """Post Markdown, mentioning only `ping`."""
        return await self._workspace.poster.post(place, text, ping, buttons)

    async def acknowledge(self, message: Incoming) -> None:
        """Mark a message as remembered."""
        await self._workspace.poster.acknowledge(message)

    async def history(
        self,
        place: Place,
        *,
        after: str | None,
        limit: int,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Sequence[Incoming]:
        """Return the newest `limit` messages after an id, oldest first. Only catching up waits for a thread's."""
        floors = [after or "", f"{since.timestamp() - 0.001:.6f}" if since else ""]
        oldest = max(filter(MESSAGE_ID.fullmatch, floors), key=float, default=None)
        messages = await read_history(self._workspace.api, place, oldest, limit, until, patient=since is not None)
        await self._workspace.peers.read()
        return [await self._workspace.translator.incoming(place.channel, message) for message in messages]

    async def locate(self, place: Place) -> Place:
        """Describe a conversation as it is now."""
        await self._workspace.peers.confirm()
        return await self._workspace.channels.place(place.channel, place.thread)

    async def groups(self, workspace: str) -> Mapping[str, str]:
        """Return the user groups' handles."""
        return {group.id: group.handle or "group" for group in await self._workspace.people.groups()}

    async def join(self, place: Place) -> None:
        """Enter a public channel. Only an invitation opens a private one."""
        try:
            await self._workspace.api.post("conversations.join", channel=place.channel)
        except PlatformError as error:
            raise PlatformError(f"Type /invite @{self.me.name} in each, and I will listen there.") from error
        self._workspace.channels.channel_changed(place.channel)
        self._workspace.members.bot_moved(place.channel)

    def link(self, place: Place, message_id: str) -> str | None:
        """Return a message's permalink."""
        identity = self._workspace.identity
        if not (identity.url and place.workspace == identity.team and MESSAGE_ID.fullmatch(message_id)):
            return None
        link = f"{identity.url.rstrip('/')}/archives/{place.channel}/p{message_id.replace('.', '')}"
        return f"{link}?thread_ts={place.thread}&cid={place.channel}" if place.thread else link

    @property
    def _workspace(self) -> Workspace:
        if self._connected is None:
            raise PlatformError("Slack is not connected yet: try again in a moment.")
        return self._connected


async def check_bot_token(token: str, api_url: str | None) -> list[str]:
    """Check the bot token and its scopes without connecting. Return a line for each missing optional scope."""
    check_token_shape("SLACK_BOT_TOKEN", token, "xoxb-")
    async with _session() as session:
        return _scope_warnings(await _sign_in(SlackApi(session, token, api_url)))


async def check_app_token(token: str, api_url: str | None) -> None:
    """Check the app token without connecting."""
    check_token_shape("SLACK_APP_TOKEN", token, "xapp-")
    async with _session() as session:
        await SlackApi(session, token, api_url).socket_url(token)


async def _sign_in(api: SlackApi) -> Identity:
    identity = await api.identify()
    if identity.scopes is not None and (missing := REQUIRED_SCOPES - identity.scopes):
        cure = "add them under OAuth & Permissions, and reinstall the app"
        raise MnemobotError(f"The Slack app lacks scopes that it needs ({', '.join(sorted(missing))}): {cure}.")
    return identity


def _session() -> aiohttp.ClientSession:
    return aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=TIMEOUT_SECONDS))


def _scope_warnings(identity: Identity) -> list[str]:
    return [
        f"The Slack app lacks the {scope} scope, so {loss}: add it, and reinstall the app."
        for scope, loss in OPTIONAL_SCOPES.items()
        if identity.scopes is not None and scope not in identity.scopes
    ]
