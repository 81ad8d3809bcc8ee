"""Share changes with the other processes that have a socket, since Slack gives each event to only one."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from bot.platforms.inbox import report
from bot.platforms.slack.changes import Change
from bot.protocol.platform import PlatformError
from memory.api.listeners import MISSED, Listener
from memory.errors import StoreError

REPORT_SECONDS = 1.0
# A process that has been silent this long may be keeping a change to itself, so proofs wait for it.
LATE_SECONDS = 3.0
# After this long it closes its socket,
CUT_OFF_SECONDS = 10.0
# so that after this long the others can forget what they have looked up, and go on without it.
GONE_SECONDS = 15.0
WAIT_SECONDS = 0.1
LEAVE_SECONDS = 2.0
MOST_UNREPORTED = 10_000


class Peers:
    """Without a listener there are no others, and nothing here does anything."""

    def __init__(
        self, listener: Listener | None, apply: Callable[[Change], None], distrust: Callable[[], None]
    ) -> None:
        self._listener, self._apply, self._distrust = listener, apply, distrust
        self._unreported: list[str] = []
        self._reporting, self._has_news = asyncio.Lock(), asyncio.Event()
        # When the last report that was committed began.
        self._reported_at = -math.inf
        self._has_others = False
        # Whether another has a socket and has caught up, and how to tell that of this process.
        self.another_hears = False
        self.is_caught_up: Callable[[], bool] = lambda: False

    def tell(self, change: Change | None) -> None:
        """Have a change reported at once. None says that events were missed."""
        if self._listener:
            self._unreported.append(change.encoded() if change else MISSED)
            self._has_news.set()

    async def commit(self) -> None:
        """Return once all that was told is in the database, or raise StoreError."""
        if self._unreported:
            async with self._reporting:
                if self._unreported:
                    await self._report()

    async def read(self) -> set[int]:
        """Apply what the others have reported, and return those that are late. A failure is StoreError."""
        if self._listener is None:
            return set()
        news = await self._listener.news()
        self._has_others = bool(news.silent)
        for change in news.changes:
            if change != MISSED:
                self._apply(Change.decoded(change))
        if MISSED in news.changes:
            self._distrust()
        late = {other for other, seconds in news.silent.items() if seconds > LATE_SECONDS}
        self.another_hears = bool(news.caught_up - late)
        return late

    async def confirm(self) -> None:
        """Return once look-ups have every change that any process has heard, or raise PlatformError."""
        if self._listener is None:
            return
        try:
            late, deadline = await self.read(), time.monotonic() + 2 * GONE_SECONDS
            while late and time.monotonic() < deadline:
                await asyncio.sleep(WAIT_SECONDS)
                late &= await self.read()
        except StoreError as error:
            raise PlatformError(str(error)) from error
        if late:
            raise PlatformError("Another of the bot's processes does not answer: try again in a moment.")

    async def wait_until_known(self) -> None:
        """Return once the others would wait for this process. Only then may it open a socket."""
        while self._listener and self._is_cut_off:  # noqa: ASYNC110 - it turns on the time
            await asyncio.sleep(WAIT_SECONDS)
        with suppress(StoreError):
            await self.read()

    async def run(self, close_sockets: Callable[[], Awaitable[None]]) -> None:
        """Stay in touch until cancelled."""
        if self._listener is None:
            return
        async with asyncio.TaskGroup() as tasks:
            tasks.create_task(self._keep_reporting())
            while True:
                await asyncio.sleep(REPORT_SECONDS)
                # A process that is alone keeps its socket, and so holds the deletes that no history would show.
                if self._has_others and self._is_cut_off:
                    await close_sockets()

    async def leave(self) -> None:
        """Spare the others the wait, once the sockets are closed."""
        if self._listener:
            with suppress(StoreError, TimeoutError):
                await asyncio.wait_for(self._listener.leave(), LEAVE_SECONDS)

    @property
    def _is_cut_off(self) -> bool:
        return time.monotonic() - self._reported_at > CUT_OFF_SECONDS

    async def _keep_reporting(self) -> None:
        while True:
            self._has_news.clear()
            try:
                async with self._reporting:
                    await self._report()
                await self.read()
            except Exception as error:  # noqa: BLE001
                if not isinstance(error, StoreError):
                    report("Slack's changes could not be shared with other processes", error)
                await asyncio.sleep(REPORT_SECONDS)
            else:
                with suppress(TimeoutError):
                    async with asyncio.timeout(REPORT_SECONDS):
                        await self._has_news.wait()

    async def _report(self) -> None:
        assert self._listener is not None
        if len(self._unreported) > MOST_UNREPORTED:
            self._unreported = [MISSED]
        began, changes = time.monotonic(), list(self._unreported)
        await self._listener.report(changes, caught_up=self.is_caught_up(), gone_seconds=GONE_SECONDS)
        del self._unreported[: len(changes)]
        self._reported_at = began
