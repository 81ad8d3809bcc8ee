"""Keep a Socket Mode connection up, and the bot in step with it."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Any

from slack_bolt.adapter.socket_mode.async_handler import AsyncSocketModeHandler

from bot.platforms.slack.api import TIMEOUT_SECONDS, library_log
from bot.platforms.slack.events import Events
from bot.platforms.slack.interactions import Interactions
from bot.platforms.slack.listeners import build_app
from bot.platforms.slack.workspace import Workspace
from bot.protocol.platform import Core, PlatformError
from bot.slack_text import Json
from memory.errors import MnemobotError

CHECK_SECONDS = 5
RETRY_SECONDS = 30

log = logging.getLogger(__name__)


class Connection:
    """One workspace's socket, with the tasks that its envelopes start."""

    def __init__(self, workspace: Workspace, core: Core, app_token: str) -> None:
        self._workspace, self._core, self._app_token = workspace, core, app_token
        self._events = Events(workspace, core)
        self._tasks: set[asyncio.Task[Any]] = set()
        self._greeted = asyncio.Event()

    async def run(self) -> None:
        """Serve until cancelled."""
        api = self._workspace.api
        url = await api.socket_url(self._app_token)
        app = build_app(self._workspace.identity, self._event, Interactions(self._workspace, self._core), self._spawn)
        handler = AsyncSocketModeHandler(
            app, self._app_token, logger=library_log, web_client=api.client, ping_interval=CHECK_SECONDS
        )
        client = handler.client
        client.wss_uri = url
        client.message_listeners.append(self._frame)
        try:
            await _connect(handler)
            self._spawn(self._catch_up_after_each_greeting())
            while True:
                await asyncio.sleep(CHECK_SECONDS)
                self._workspace.has_socket = await client.is_connected()
                # After a failed attempt the client would try the same single-use address for ever.
                if not self._workspace.has_socket:
                    client.wss_uri = None
        finally:
            self._workspace.has_socket = False
            await client.close()  # type: ignore[no-untyped-call]
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    async def _frame(self, _client: object, frame: dict[str, Any], _raw: str | None) -> None:
        if frame.get("type") == "hello":
            self._workspace.has_socket = True
            self._workspace.people.clear()
            self._workspace.channels.clear()
            self._greeted.set()

    async def _event(self, body: Json) -> None:
        # The client starts a task for each envelope, and does not end them when it closes.
        if task := asyncio.current_task():
            self._own(task)
        await self._events.handle(body)

    async def _catch_up_after_each_greeting(self) -> None:
        while await self._greeted.wait():
            self._greeted.clear()
            try:
                places = await self._workspace.channels.in_sight()
                await self._core.connected([self._workspace.identity.team], places)
            except Exception as error:  # noqa: BLE001
                _report("Catching up on Slack failed, and will be tried again", error)
                asyncio.get_running_loop().call_later(RETRY_SECONDS, self._greeted.set)
            else:
                log.info("Connected to Slack, with %d conversations in sight.", len(places))

    def _spawn(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._own(task)
        task.add_done_callback(_report_failure)

    def _own(self, task: asyncio.Task[Any]) -> None:
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


async def _connect(handler: AsyncSocketModeHandler) -> None:
    try:
        async with asyncio.timeout(TIMEOUT_SECONDS):
            await handler.connect_async()  # type: ignore[no-untyped-call]
    except TimeoutError:
        raise PlatformError(
            "Slack's socket could not be opened: let this machine make WebSocket connections."
        ) from None


def _report_failure(task: asyncio.Task[None]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _report("A Slack interaction went unanswered", error)


def _report(what: str, error: BaseException) -> None:
    if isinstance(error, MnemobotError):
        log.warning("%s: %s", what, error)
    else:
        log.error("%s", what, exc_info=error)
