"""When the process has more to do than it can, background work waits, so that replies stay quick."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import NamedTuple


class Threshold(NamedTuple):
    """Some work gives way once a trip to the store that does nothing takes so long, or so many recalls are under way.

    A reply makes dozens of such trips.
    """

    trip_seconds: float
    recalls: int


DISTILLING = Threshold(0.01, 2)
# Embedding is later to give way, since a message is not found by its meaning until then.
EMBEDDING = Threshold(0.025, 32)
# After this long, one piece of work is done anyway, so that a chat which is always busy cannot starve memory.
LONGEST_WAIT_SECONDS = 20
_TRIPS = 3
_PAUSE_SECONDS = 0.25
# One pause may be chance.
_LONG_WAIT_SECONDS = 2 * _PAUSE_SECONDS


class Pace:
    """Measures load as a reply feels it: by an empty `trip` through the event loop and the store's queue of reads."""

    def __init__(self, trip: Callable[[], Awaitable[object]], now: Callable[[], float] = time.monotonic) -> None:
        self._trip = trip
        self._now = now
        self._replies = 0
        self.recalls = 0
        self.embedding_is_behind = False
        self._at_once = sys.maxsize

    @contextmanager
    def reply(self) -> Iterator[None]:
        """Note that someone waits for a reply."""
        self._replies += 1
        try:
            yield
        finally:
            self._replies -= 1

    @contextmanager
    def recall(self) -> Iterator[None]:
        """Note that a recall runs, or waits for others."""
        self.recalls += 1
        try:
            yield
        finally:
            self.recalls -= 1

    async def give_way(self, threshold: Threshold) -> bool:
        """Wait for as long as replies are under way and time is short. Tell whether that has ended."""
        deadline = self._now() + LONGEST_WAIT_SECONDS
        while self._replies and await self._is_past(threshold):
            if self._now() >= deadline:
                return False
            await asyncio.sleep(_PAUSE_SECONDS)
        return True

    async def distil_at_once(self, most: int) -> int:
        """Give way, and then tell how many episodes may begin together.

        A long wait halves the number, since a full round would use up in one burst all the time that replies had left.
        """
        started, number = self._now(), min(self._at_once, most)
        if not await self.give_way(DISTILLING):
            number = 1
        elif self._now() - started >= _LONG_WAIT_SECONDS:
            number = max(number // 2, 1)
        else:
            number = min(number + 1, most)
        self._at_once = number
        return number

    async def _is_past(self, threshold: Threshold) -> bool:
        # Embedding runs at a low priority, so it would be starved by work that should give way before it does.
        if self.recalls >= threshold.recalls or (self.embedding_is_behind and threshold is not EMBEDDING):
            return True
        return await self._trip_seconds() > threshold.trip_seconds

    async def _trip_seconds(self) -> float:
        started = self._now()
        for _ in range(_TRIPS):
            await self._trip()
        return (self._now() - started) / _TRIPS
