"""How much one sender may ask, and how much the web may take from the chat."""

import asyncio
import math
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Hashable
from contextlib import asynccontextmanager
from http import HTTPStatus

from cachetools import LRUCache

from bot.documents.reading import MAX_BYTES
from bot.web.errors import WebError

REQUESTS_PER_MINUTE = 600
MAX_BODY_BYTES = 1_000_000
# A document, and the form around it.
MAX_UPLOAD_BYTES = MAX_BYTES + MAX_BODY_BYTES
MAX_SIGN_IN_BYTES = 1000
MAX_ADDRESS_BYTES = 16_000
BODY_SECONDS = 120
# Each request has at most one read waiting in the store's queue, so a reply's read is never behind more than these.
WORKING_IN_ALL = 8
WORKING_PER_SENDER = 2
WAITING_PER_SENDER = 50
_SENDERS_KEPT = 10_000


class Rates:
    """A token bucket for each sender, which holds a minute's requests."""

    def __init__(self, per_minute: int = REQUESTS_PER_MINUTE, now: Callable[[], float] = time.monotonic) -> None:
        self._per_minute = per_minute
        self._now = now
        self._left: LRUCache[Hashable, tuple[float, float]] = LRUCache(_SENDERS_KEPT)

    def take(self, sender: Hashable) -> None:
        """Count a request, or refuse it."""
        now = self._now()
        left, then = self._left.get(sender, (self._per_minute, now))
        left = min(self._per_minute, left + (now - then) * self._per_minute / 60)
        if left < 1:
            raise WebError(
                HTTPStatus.TOO_MANY_REQUESTS,
                f"That is more than {self._per_minute} requests a minute: wait a moment, and try again.",
                retry_seconds=math.ceil((1 - left) * 60 / self._per_minute),
            )
        self._left[sender] = (left - 1, now)


class Turns:
    """Lets each sender have a few requests under way, and a few more waiting."""

    def __init__(self) -> None:
        self._present: Counter[Hashable] = Counter()
        self._working: dict[Hashable, asyncio.Semaphore] = {}

    @asynccontextmanager
    async def of(self, sender: Hashable) -> AsyncIterator[None]:
        """Wait for a sender's turn, or refuse at once if too many of theirs wait."""
        if self._present[sender] >= WORKING_PER_SENDER + WAITING_PER_SENDER:
            message = "Too many of your requests are waiting: let them finish, and try again."
            raise WebError(HTTPStatus.TOO_MANY_REQUESTS, message, retry_seconds=1)
        self._present[sender] += 1
        try:
            async with self._working.setdefault(sender, asyncio.Semaphore(WORKING_PER_SENDER)):
                yield
        finally:
            self._present[sender] -= 1
            if not self._present[sender]:
                del self._present[sender], self._working[sender]
