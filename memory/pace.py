"""When the process has more to do than it can, background work waits, so that replies stay quick."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

# A reply makes dozens of trips to the store. Work gives way once a trip that does nothing takes this long.
DISTILLING_SECONDS = 0.01
# Embedding is later to do so, since a message is not found by its meaning until then.
EMBEDDING_SECONDS = 0.025
# After this long, one piece of work is done anyway, so that a chat which is always busy cannot starve memory.
LONGEST_WAIT_SECONDS = 20
Trip = Callable[[], Awaitable[object]]
_PILED_UP_SECONDS = 1
_TRIPS = 3
_PAUSE_SECONDS = 0.25


class Pace:
    """Measures load as a reply feels it: by an empty `trip` through the event loop and the store's queue of reads.

    Distilling searches too, so it goes by the queue of searches. Embedding does not, so it waits only if they pile up.
    """

    def __init__(self, trip: Trip, now: Callable[[], float] = time.monotonic, *, search: Trip | None = None) -> None:
        self._trip, self._search = trip, search or trip
        self._now = now
        self._replies = 0
        self.embedding_is_behind = False

    @contextmanager
    def reply(self) -> Iterator[None]:
        """Note that someone waits for a reply."""
        self._replies += 1
        try:
            yield
        finally:
            self._replies -= 1

    async def give_way(self, slow_seconds: float) -> bool:
        """Wait for as long as replies are under way and time is short. Tell whether that has ended."""
        deadline = self._now() + LONGEST_WAIT_SECONDS
        while self._replies and await self._is_short_of_time(slow_seconds):
            if self._now() >= deadline:
                return False
            await asyncio.sleep(_PAUSE_SECONDS)
        return True

    async def _is_short_of_time(self, slow_seconds: float) -> bool:
        """Embedding runs at a low priority, so it would be starved by work that should give way before it does."""
        if slow_seconds < EMBEDDING_SECONDS:
            return self.embedding_is_behind or await self._seconds(self._search) > slow_seconds
        return await self._seconds(self._trip) > slow_seconds or await self._seconds(self._search) > _PILED_UP_SECONDS

    async def _seconds(self, trip: Trip) -> float:
        started = self._now()
        for _ in range(_TRIPS):
            await trip()
        return (self._now() - started) / _TRIPS
