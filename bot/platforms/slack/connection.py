"""Keep a Socket Mode connection up, and the bot in step with it."""

import asyncio
import logging
import time
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial

from bot.intake.gaps import MARGIN
from bot.platforms.inbox import ANY_TIME, Inbox, report
from bot.platforms.slack.events import Events
from bot.platforms.slack.interactions import Interactions
from bot.platforms.slack.listeners import Listeners
from bot.platforms.slack.recheck import Recheck
from bot.platforms.slack.sockets import Socket
from bot.platforms.slack.workspace import Workspace
from bot.protocol.platform import Core, PlatformError
from memory.worker import cancel_all

RETRY_SECONDS = 30
REOPEN_SECONDS = 5
# Slack warns about ten seconds before it closes a connection.
OVERLAP_SECONDS = 20
# Slack sends an event again after a minute, so a refresh that takes no longer than this loses none.
LONGEST_REFRESH_SECONDS = 10

log = logging.getLogger(__name__)


class Connection:
    """One workspace's sockets, with the tasks that their envelopes start."""

    def __init__(self, workspace: Workspace, core: Core, app_token: str, inbox: Inbox) -> None:
        self._workspace, self._core, self._app_token, self._inbox = workspace, core, app_token, inbox
        self._events = Events(workspace, core, inbox, self._missed_events)
        interactions = Interactions(workspace, core.commands)
        self._listeners = Listeners(workspace.identity, self._events, interactions, inbox.start)
        self._sockets: set[Socket] = set()
        self._retiring: set[asyncio.Task[None]] = set()
        self._catching_up: asyncio.Task[None] | None = None
        self._rechecking: asyncio.Task[None] | None = None
        self._is_behind = False
        # Only a first socket may find that nothing was missed, as another process was there.
        self._joins_others = False
        workspace.peers.is_caught_up = self._is_caught_up

    async def run(self) -> None:
        """Serve until cancelled."""
        sharing = asyncio.create_task(self._workspace.peers.run(self._cut_off))
        try:
            socket = await self._open(None)
            while True:
                opened = time.monotonic()
                await socket.wait_until_due()
                if not socket.is_being_refreshed:
                    self._workspace.has_socket = False
                    self._workspace.peers.tell(None)
                    await self._close(socket)
                    await asyncio.sleep(opened + REOPEN_SECONDS - time.monotonic())
                socket = await self._replace(socket)
        finally:
            self._workspace.has_socket = False
            await cancel_all([sharing, *self._retiring])
            await asyncio.gather(*map(self._close, list(self._sockets)))
            await self._inbox.close()
            await self._workspace.close()

    def _is_caught_up(self) -> bool:
        busy = self._inbox.waiting_since == ANY_TIME or self._core.is_catching_up
        return self._workspace.has_socket and not busy

    async def _cut_off(self) -> None:
        if self._sockets:
            log.warning("The database is out of reach, so Slack's events are left to the other processes for now.")
            await asyncio.gather(*map(self._close, list(self._sockets)))

    async def _replace(self, old: Socket) -> Socket:
        while True:
            try:
                return await self._open(old)
            except PlatformError as error:
                report("Connecting to Slack failed, and will be tried again", error)
                self._workspace.has_socket = await old.is_connected()
                await asyncio.sleep(REOPEN_SECONDS)

    async def _open(self, old: Socket | None) -> Socket:
        await self._workspace.peers.wait_until_known()
        socket = Socket(self._listeners, self._workspace.api, self._app_token, self._inbox)
        self._sockets.add(socket)
        try:
            await socket.open(partial(self._take_over, old))
        except PlatformError:
            await self._close(socket)
            raise
        if old:
            old.successor = socket
            self._retiring.add(task := asyncio.create_task(self._retire(old)))
            task.add_done_callback(self._retiring.discard)
        return socket

    async def _take_over(self, old: Socket | None) -> None:
        """Make up for what was missed between two sockets, before any event of the new one is stored."""
        overlapped = old is not None and await old.is_connected()
        self._workspace.has_socket = True
        if old is not None and not (overlapped and old.is_being_refreshed):
            self._workspace.peers.tell(None)
        if old is None or not old.is_being_refreshed or not (overlapped or old.due_for <= LONGEST_REFRESH_SECONDS):
            self._missed_events()
            self._joins_others = old is None and self._workspace.peers.another_hears
            return
        if not overlapped:
            self._workspace.distrust()
        # These are the conversations that may have had an event on its way.
        for place, last in self._events.latest():
            await self._core.missed(place, last)
            await self._core.missed(place, datetime.now(UTC) + MARGIN)

    async def _retire(self, old: Socket) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(old.wait_until_lost(), OVERLAP_SECONDS)
        await self._close(old)

    async def _close(self, socket: Socket) -> None:
        if socket in self._sockets:
            await socket.close()  # type: ignore[no-untyped-call]
            self._sockets.discard(socket)

    def _missed_events(self) -> None:
        self._workspace.distrust()
        self._is_behind, self._joins_others = True, False
        if self._catching_up is None or self._catching_up.done():
            self._catching_up = self._inbox.start(self._catch_up(), time=ANY_TIME)

    async def _catch_up(self) -> None:
        while self._is_behind:
            self._is_behind, missed = False, not self._joins_others
            try:
                places = await self._workspace.channels.in_sight()
                tell = self._core.connected if missed else self._core.joined_others
                await tell([self._workspace.identity.team], places)
            except Exception as error:  # noqa: BLE001
                report("Catching up on Slack failed, and will be tried again", error)
                self._is_behind = True
                await asyncio.sleep(RETRY_SECONDS)
            else:
                log.info("Connected to Slack, with %d conversations in sight.", len(places))
                if missed:
                    self._recheck()

    def _recheck(self) -> None:
        if self._rechecking:
            self._rechecking.cancel()
        self._rechecking = self._inbox.start(Recheck(self._workspace, self._core, self._events).run(), time=ANY_TIME)
