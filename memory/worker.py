"""A loop that works off rows in the database, and outlasts any failure."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import TypeVar

from memory.errors import MnemobotError, UnreachableError

T = TypeVar("T")
log = logging.getLogger(__name__)

# Timers fall due, and other processes add work, without waking the loop.
POLL_SECONDS = 0.5
MAX_BACKOFF_SECONDS = 60
# How often a database's server is tried while it is out of reach. The store logs that once, for all who wait.
RETRY_SECONDS = 1.0


class Worker:
    """Repeats `step`, which tells whether it found anything to do."""

    def __init__(self, name: str, step: Callable[[], Awaitable[object]], poll_seconds: float = POLL_SECONDS) -> None:
        self.name = name
        self._poll_seconds = poll_seconds
        self._step = step
        self._woken = asyncio.Event()
        self._task: asyncio.Task[object] | None = None

    @property
    def is_running(self) -> bool:
        return self._task is not None and not self._task.done()

    def wake(self) -> None:
        """Look for work now."""
        self._woken.set()

    async def run(self) -> None:
        """Work until cancelled."""
        self._task, backoff = asyncio.current_task(), 1.0
        while True:
            self._woken.clear()
            try:
                busy = await self._step()
            except UnreachableError:
                await asyncio.sleep(RETRY_SECONDS)
                continue
            except MnemobotError as error:
                log.warning("%s waits %.0f s: %s", self.name, backoff, error)
            except Exception:
                log.exception("%s failed, and tries again in %.0f s", self.name, backoff)
            else:
                backoff = 1.0
                if not busy:
                    with suppress(TimeoutError):
                        async with asyncio.timeout(self._poll_seconds):
                            await self._woken.wait()
                continue
            await asyncio.sleep(backoff)
            backoff = min(backoff * 2, MAX_BACKOFF_SECONDS)


async def despite_outage(work: Callable[[], Awaitable[T]]) -> T:
    """Try some work again for as long as the database's server is out of reach."""
    while True:
        with suppress(UnreachableError):
            return await work()
        await asyncio.sleep(RETRY_SECONDS)


async def cancel_all(tasks: Collection[asyncio.Task[object]]) -> None:
    """Cancel some tasks, and wait until they have ended."""
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
