"""Look-ups that are kept for a short while."""

import asyncio
from collections.abc import Callable, Coroutine
from typing import Any, Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    """Callers who ask at once share one fetch. A failure is not kept, and nor is a fetch that began before a `drop`."""

    def __init__(
        self, fetch: Callable[[str], Coroutine[Any, Any, T]], lifetime_seconds: float, clock: Callable[[], float]
    ) -> None:
        self._fetch, self._lifetime_seconds, self._clock = fetch, lifetime_seconds, clock
        # In order of expiry.
        self._entries: dict[str, tuple[float, asyncio.Task[T]]] = {}

    async def get(self, key: str = "") -> T:
        """Return a value, fetching it unless it is fresh."""
        if key not in self:
            task = asyncio.create_task(self._fetch(key))
            self._entries[key] = (self._clock() + self._lifetime_seconds, task)
            task.add_done_callback(lambda done: self._drop_failure(key, done))
        return await asyncio.shield(self._entries[key][1])

    def __contains__(self, key: str) -> bool:
        while self._entries and self._entries[oldest := next(iter(self._entries))][0] <= self._clock():
            del self._entries[oldest]
        return key in self._entries

    def drop(self, key: str = "") -> None:
        """Forget a value that has changed."""
        self._entries.pop(key, None)

    def clear(self) -> None:
        """Forget every value."""
        self._entries.clear()

    def _drop_failure(self, key: str, task: asyncio.Task[T]) -> None:
        if (task.cancelled() or task.exception()) and key in self._entries and self._entries[key][1] is task:
            del self._entries[key]
