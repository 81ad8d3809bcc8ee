"""One Socket Mode connection, which leaves it to its owner to open the next."""

import asyncio
import json
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

from slack_sdk.socket_mode.aiohttp import SocketModeClient

from bot.platforms.inbox import Inbox
from bot.platforms.slack.api import TIMEOUT_SECONDS, SlackApi, library_log
from bot.platforms.slack.listeners import Listeners
from bot.protocol.platform import PlatformError

CHECK_SECONDS = 5
# Slack's reasons for closing a connection that is in good order, as it does every few hours.
_REFRESHES = frozenset({"warning", "refresh_requested"})


class Socket(SocketModeClient):
    """The library's client closes a connection before it opens the next, and so misses what comes in between."""

    def __init__(self, listeners: Listeners, api: SlackApi, app_token: str, inbox: Inbox) -> None:
        super().__init__(app_token, library_log, api.client, auto_reconnect_enabled=False, ping_interval=CHECK_SECONDS)
        self._api, self._greeted, self._changed = api, asyncio.Event(), asyncio.Event()
        # Why Slack has asked for a new connection, once it has.
        self._reason: str | None = None
        self._asked_at = 0.0
        self.successor: Socket | None = None
        self.socket_mode_request_listeners.append(listeners.handle)
        # The client reads no further frame until these return.
        self.on_message_listeners.append(lambda _: inbox.wait_for_space())
        self.on_close_listeners.append(self._on_close)

    @property
    def is_being_refreshed(self) -> bool:
        return self._reason in _REFRESHES

    @property
    def due_for(self) -> float:
        """The seconds since Slack asked for a new connection."""
        return time.monotonic() - self._asked_at

    async def open(self, on_hello: Callable[[], Awaitable[None]]) -> None:
        """Return once Slack has said hello, or raise PlatformError."""
        self._on_hello = on_hello
        self.wss_uri = await self.issue_new_wss_url()
        try:
            async with asyncio.timeout(TIMEOUT_SECONDS), asyncio.TaskGroup() as tasks:
                connecting = tasks.create_task(self.connect())  # type: ignore[no-untyped-call]
                while not (await asyncio.wait([connecting], timeout=CHECK_SECONDS / 2))[0]:
                    # After a failed attempt the client would try the same single-use address for ever.
                    self.wss_uri = None
                await self._greeted.wait()
        except TimeoutError:
            raise PlatformError(
                "Slack's socket could not be opened: let this machine make WebSocket connections."
            ) from None

    async def wait_until_due(self) -> None:
        """Return once the connection is lost, or Slack has asked for a new one."""
        while self._reason is None and await self.is_connected():
            await self._wait_for_change()

    async def wait_until_lost(self) -> None:
        """Return once nothing more can arrive."""
        while await self.is_connected():
            await self._wait_for_change()

    async def issue_new_wss_url(self) -> str:
        return await self._api.socket_url(self.app_token)

    async def enqueue_message(self, message: str) -> None:
        # Not through the queue, or the connection's end could be noticed before its reason.
        if '"disconnect"' in message and (frame := json.loads(message)).get("type") == "disconnect":
            self._reason, self._asked_at = str(frame.get("reason")), time.monotonic()
            self._changed.set()
        else:
            await super().enqueue_message(message)

    async def run_message_listeners(self, message: dict[str, Any], raw_message: str) -> None:
        if message.get("type") == "hello":
            await self._on_hello()
            self._greeted.set()
        else:
            await super().run_message_listeners(message, raw_message)

    async def send_message(self, message: str) -> None:
        if self.successor and not await self.is_connected():
            await self.successor.send_message(message)
        else:
            await super().send_message(message)

    async def _on_close(self, _: object) -> None:
        self._changed.set()

    async def _wait_for_change(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), CHECK_SECONDS)
        self._changed.clear()
