"""Riding out a store that cannot be written, as on a full disk or while its server is down."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable
from typing import TypeAlias

from memory.api.messages import Messages
from memory.errors import StoreError, UnreachableError
from memory.worker import Worker

log = logging.getLogger(__name__)

# Later messages are read from the platform's history afterwards. It has no list of erasures, so those always wait.
MOST_HELD_MESSAGES = 10_000
Work: TypeAlias = Callable[[], Awaitable[object]]


class HeldEvents:
    """Holds events, in order, from a failed write until there is space. Then `resume` picks up whatever else failed."""

    def __init__(self, messages: Messages, resume: Work) -> None:
        self._messages = messages
        self._resume = resume
        self._held: deque[Work] = deque()
        self._cause = StoreError()
        self._emptied = asyncio.Event()
        self._failures_made_good = messages.failed_writes
        self.worker = Worker("Storing events", self.work_off)

    @property
    def stalled(self) -> bool:
        return bool(self._held) or self._failures_made_good != self._messages.failed_writes

    async def store(self, work: Work, *, later: Work | None = None) -> None:
        """Store an event, or hold it and raise, so that it is not acknowledged. A message gives its `later` form."""
        try:
            if self._held:
                raise type(self._cause)(f"An event waits in memory. {self._cause}")
            await work()
        except StoreError as error:
            if not self._held:
                self._cause = error
                self._emptied.clear()
            if later is None or len(self._held) < MOST_HELD_MESSAGES:
                self._held.append(later or work)
            raise

    async def wait_to_store(self, work: Work) -> None:
        """Store an event on which more depends, waiting for as long as the database's server is out of reach."""
        try:
            await self.store(work)
        except UnreachableError:
            await self._emptied.wait()

    async def work_off(self) -> None:
        """Store what is held, and fail while that is impossible."""
        if not self.stalled:
            return
        failures = self._messages.failed_writes
        await self._messages.require_space()
        while self._held:
            try:
                await self._held[0]()
            except StoreError:
                raise
            except Exception:
                log.exception("A held event failed")
            self._held.popleft()
        self._emptied.set()
        await self._resume()
        self._failures_made_good = failures
        log.info("The store can be written again.")
