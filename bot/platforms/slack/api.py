"""Slack's Web API: the scopes that it needs, retries, and every failure as one line."""

import asyncio
import random
import time
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from http import HTTPStatus
from logging import ERROR, getLogger
from typing import Any

import aiohttp
from slack_sdk.errors import SlackApiError, SlackClientError
from slack_sdk.http_retry.builtin_async_handlers import AsyncConnectionErrorRetryHandler
from slack_sdk.web.async_client import AsyncWebClient
from yarl import URL

from bot.platforms.slack.text.markup import Json
from bot.protocol.platform import PlatformError
from bot.protocol.views import Download
from memory.errors import MnemobotError

DEFAULT_API_URL = "https://slack.com/api/"
TIMEOUT_SECONDS = 30
RATE_LIMIT_RETRIES = 4
# A call that someone waits for, and that can be done without, waits no longer for a rate limit.
SHORT_WAIT_SECONDS = 1.0
PAGE_ITEMS = 500
MAX_DOWNLOAD_BYTES = 50 * 2**20
UNREACHABLE = "unreachable"
RATE_LIMITED = "ratelimited"
_PASSING = frozenset(
    {UNREACHABLE, RATE_LIMITED, "internal_error", "fatal_error", "service_unavailable", "request_timeout"}
)
_FILE_HOSTS = frozenset({"files.slack.com", "files.slack-gov.com"})
_TOKEN_CURES = {
    "SLACK_BOT_TOKEN": "copy the Bot User OAuth Token (xoxb-…) from the app's OAuth & Permissions page",
    "SLACK_APP_TOKEN": "make an app-level token (xapp-…) with connections:write on the app's Basic Information page",
}

# Below this level Slack's libraries log whole payloads, and so people's words.
library_log = getLogger("bot.platforms.slack.library")
library_log.setLevel(ERROR)
_KINDS = ("channels", "groups", "im", "mpim")

# Without these the bot cannot hear, answer, or prove an audience.
REQUIRED_SCOPES = frozenset(
    {"chat:write", "commands", "users:read", *(f"{kind}:{verb}" for kind in _KINDS for verb in ("history", "read"))}
)
# What is lost without each of the others.
AGENT_SCOPE = "assistant:write"
OPTIONAL_SCOPES = {
    AGENT_SCOPE: "the bot has no side pane, which also needs the agent_view of the current manifest",
    "app_mentions:read": "the mention that invites the bot to a channel goes unanswered",
    "files:read": "shared files and canvases cannot be read",
    "channels:join": "the bot must be invited to each channel that an admin picks in its welcome",
    "files:write": "exports cannot be sent",
    "im:write": "the App Home and exports work only for people who have a DM with the bot",
    "pins:read": "new pins go unnoticed (it goes with the events pin_added and pin_removed)",
    "reactions:write": "there are no receipts, and no sign that the bot is working",
    "usergroups:read": "user groups cannot be appointed as admins",
}


class SlackError(PlatformError):
    """A failed call. `code` is Slack's name for the failure."""

    def __init__(self, code: str, text: str, retry_seconds: float = 0) -> None:
        super().__init__(text)
        self.code, self.retry_seconds = code, retry_seconds

    @property
    def may_pass(self) -> bool:
        """Whether the same call may succeed later."""
        return self.code in _PASSING


@contextmanager
def ignoring(*codes: str) -> Iterator[None]:
    """Suppress the failures that have one of some codes."""
    try:
        yield
    except SlackError as error:
        if error.code not in codes:
            raise


@dataclass(frozen=True)
class Identity:
    """Whose token this is, and what it may do. `scopes` is None if Slack did not say."""

    team: str
    user: str
    bot: str
    name: str
    url: str
    scopes: frozenset[str] | None


def check_token_shapes(bot_token: str, app_token: str) -> None:
    """Refuse tokens that cannot work, before Slack is asked."""
    if bot_token.startswith("xapp-") and app_token.startswith("xoxb-"):
        raise MnemobotError("SLACK_BOT_TOKEN and SLACK_APP_TOKEN are swapped: the bot token is the one with xoxb-.")
    check_token_shape("SLACK_BOT_TOKEN", bot_token, "xoxb-")
    check_token_shape("SLACK_APP_TOKEN", app_token, "xapp-")


def check_token_shape(name: str, token: str, prefix: str) -> None:
    """Refuse one token that is missing or of another kind."""
    if not token:
        raise MnemobotError(f"{name} is not set: {_TOKEN_CURES[name]}.")
    if not (token.startswith(prefix) and token.isascii() and token.isprintable()):
        raise MnemobotError(f"{name} is not the right kind of token: {_TOKEN_CURES[name]}.")


class SlackApi:
    """Calls made with the bot's token. Failures are SlackError.

    Slack limits each method for the whole workspace, and posts for each channel. Once it has refused a call, no other
    under that limit is sent until the time that it named. A `patient` call waits for that, and any other fails.
    """

    def __init__(self, session: aiohttp.ClientSession, token: str, url: str | None) -> None:
        self._session, self._token = session, token
        self._url = (url or DEFAULT_API_URL).rstrip("/") + "/"
        self.client = AsyncWebClient(
            token,
            base_url=self._url,
            session=session,
            logger=library_log,
            retry_handlers=[AsyncConnectionErrorRetryHandler()],
        )
        self._limited_until: dict[str, float] = {}

    def is_limited(self, method: str) -> bool:
        """Tell whether a call would have to wait out a rate limit."""
        return self._wait_for(method) > SHORT_WAIT_SECONDS

    async def identify(self) -> Identity:
        """Check the bot token, and learn whose it is."""
        with self._blaming("SLACK_BOT_TOKEN"):
            answer = await self._call("auth.test", self.client.auth_test)
        granted = answer.headers.get("x-oauth-scopes")
        scopes = frozenset(scope.strip() for scope in granted.split(",")) if granted else None
        return Identity(
            answer["team_id"], answer["user_id"], answer["bot_id"], answer["user"] or "", answer["url"] or "", scopes
        )

    async def socket_url(self, app_token: str) -> str:
        """Check the app token, and get an address that is good for one connection."""
        with self._blaming("SLACK_APP_TOKEN"):
            send = partial(self.client.apps_connections_open, app_token=app_token)
            return str((await self._call("apps.connections.open", send))["url"])

    async def get(self, method: str, *, patient: bool = True, **arguments: Any) -> Json:
        """Call a method that reads. These take no JSON."""
        send = partial(self.client.api_call, method, http_verb="GET", params=arguments)
        return _body(await self._call(method, send, patient=patient))

    async def post(self, method: str, *, patient: bool = True, **arguments: Any) -> Json:
        """Call a method that writes."""
        given = {name: value for name, value in arguments.items() if value is not None}
        limit = f"{method} {given['channel']}" if method == "chat.postMessage" else method
        send = partial(self.client.api_call, method, json=given)
        return _body(await self._call(method, send, patient=patient, limit=limit))

    async def pages(self, method: str, key: str, **arguments: Any) -> AsyncGenerator[Any, None]:
        """Yield the items of every page."""
        cursor = None
        while True:
            page = await self.get(method, **{"limit": PAGE_ITEMS, "cursor": cursor, **arguments})
            for item in page.get(key) or ():
                yield item
            if not (cursor := (page.get("response_metadata") or {}).get("next_cursor")):
                return

    async def respond(self, response_url: str, message: Json) -> None:
        """Answer a command or a press, through the address that came with it."""
        with self._failures("response_url"):
            async with self._session.post(response_url, json=message, proxy=self.client.proxy) as response:
                status = response.status
        if status != HTTPStatus.OK:
            raise SlackError(str(status), f"Slack refused an answer to a command (HTTP {status}): run it again.")

    async def upload(self, channel: str, file: Download) -> None:
        """Share a file in a conversation."""
        send = partial(self.client.files_upload_v2, channel=channel, filename=file.name, content=file.data)
        await self._call("files.upload", send)

    def hosts(self, url: str) -> bool:
        """Tell whether an address is Slack's own. An app can share a "file" at any address, to be sent the token."""
        try:
            target, api = URL(url), URL(self._url)
            is_api = (target.scheme, target.host, target.port) == (api.scheme, api.host, api.port)
        except ValueError:
            return False
        return is_api or (target.scheme == "https" and target.host in _FILE_HOSTS)

    async def download(self, url: str) -> bytes:
        """Fetch a file that was shared in Slack."""
        if not self.hosts(url):
            raise SlackError("foreign_file", "That file is kept outside Slack: upload a copy of it instead.")
        headers, data = {"Authorization": f"Bearer {self._token}"}, bytearray()
        with self._failures("files.download"):
            # Without files:read, Slack redirects to its sign-in page.
            async with self._session.get(url, headers=headers, allow_redirects=False, proxy=self.client.proxy) as file:
                if file.status != HTTPStatus.OK:
                    cure = "check that it still exists, and that the app has the files:read scope"
                    raise SlackError(str(file.status), f"Slack withheld that file (HTTP {file.status}): {cure}.")
                async for chunk in file.content.iter_any():
                    data += chunk
                    if len(data) > MAX_DOWNLOAD_BYTES:
                        raise SlackError("too_large", "That file is too large to read: share a smaller one.")
        return bytes(data)

    async def _call(
        self, method: str, send: Callable[[], Awaitable[Any]], *, patient: bool = True, limit: str = ""
    ) -> Any:
        limit = limit or method
        for _ in range(RATE_LIMIT_RETRIES + 1):
            while (wait := self._wait_for(limit)) > 0:
                if wait > SHORT_WAIT_SECONDS and not patient:
                    raise _rate_limited(method)
                # Not all at the same moment, or most would be refused again.
                await asyncio.sleep(wait * random.uniform(1, 1.05))
            try:
                with self._failures(method):
                    return await send()
            except SlackError as error:
                if error.code != RATE_LIMITED:
                    raise
                self._limited_until[limit] = time.monotonic() + error.retry_seconds
        raise _rate_limited(method)

    def _wait_for(self, limit: str) -> float:
        return self._limited_until.get(limit, 0) - time.monotonic()

    @contextmanager
    def _failures(self, method: str) -> Iterator[None]:
        try:
            yield
        except SlackApiError as error:
            if getattr(error.response, "status_code", None) == HTTPStatus.TOO_MANY_REQUESTS:
                seconds = str(error.response.headers.get("Retry-After"))
                raise _rate_limited(method, int(seconds) if seconds.isdecimal() else 1) from None
            body = getattr(error.response, "data", None)
            if not (isinstance(body, dict) and body.get("error")):
                raise self._unreachable("its answer was not Slack's") from None
            code, scope = str(body["error"]), body.get("needed")
            cure = (
                f"add the {scope} scope to the app and reinstall it"
                if scope
                else "try again, or see docs/running/slack.md"
            )
            raise SlackError(code, f"Slack refused {method} ({code}): {cure}.") from None
        except (aiohttp.ClientError, SlackClientError, TimeoutError) as error:
            raise self._unreachable(type(error).__name__) from None

    def _unreachable(self, cause: str) -> SlackError:
        cure = "check the network, and MNEMOBOT_SLACK_API_URL if it is set"
        return SlackError(UNREACHABLE, f"Slack's API could not be reached ({cause}): {cure}.")

    @contextmanager
    def _blaming(self, setting: str) -> Iterator[None]:
        try:
            yield
        except SlackError as error:
            if error.may_pass:
                raise
            raise SlackError(error.code, f"Slack refused {setting} ({error.code}): {_TOKEN_CURES[setting]}.") from None


def _rate_limited(method: str, retry_seconds: float = 0) -> SlackError:
    return SlackError(
        RATE_LIMITED, f"Slack's rate limit for {method} is reached: try again in a minute.", retry_seconds
    )


def _body(response: Any) -> Json:
    return response.data if isinstance(response.data, dict) else {}
