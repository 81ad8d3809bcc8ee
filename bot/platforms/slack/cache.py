"""Look-ups that are kept, and that events keep true."""

import asyncio
import math
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from cachetools import TTLCache

T = TypeVar("T")

# Events report changes at once. This bounds the harm of one that never came.
LIFETIME_SECONDS = 900


@dataclass
class _Fetch(Generic[T]):
    task: asyncio.Task[T]
    # What events have reported since it began, which Slack's answer may or may not include.
    changes: list[Callable[[T], None]] = field(default_factory=list)


class Cache(Generic[T]):
    """Callers who ask at once share one fetch. A failure is not kept, and nor is a fetch that began before a `drop`."""

    def __init__(
        self,
        fetch: Callable[[str], Coroutine[Any, Any, T]],
        clock: Callable[[], float],
        lifetime_seconds: float = LIFETIME_SECONDS,
    ) -> None:
        self._fetch = fetch
        self._values: TTLCache[str, T] = TTLCache(math.inf, lifetime_seconds, clock)
        self._fetches: dict[str, _Fetch[T]] = {}

    async def get(self, key: str = "") -> T:
        """Return a value, fetching it unless it is fresh."""
        with suppress(KeyError):
            return self._values[key]
        return await self.renew(key)

    def peek(self, key: str = "") -> T | None:
        """Return a value if it is fresh."""
        # This runs for each member of a channel, and TTLCache.get is three times as slow.
        try:
            return self._values[key]
        except KeyError:
            return None

    async def renew(self, key: str = "") -> T:
        """Fetch a value. Meanwhile others get the one that is kept."""
        if key not in self._fetches:
            task = asyncio.create_task(self._keep(key))
            # Its callers may all have gone by the time that it fails.
            task.add_done_callback(lambda done: done.cancelled() or done.exception())
            self._fetches[key] = _Fetch(task)
        return await asyncio.shield(self._fetches[key].task)

    def __contains__(self, key: str) -> bool:
        return key in self._values

    def put(self, key: str, value: T) -> None:
        """Keep a value that is newer than any fetch."""
        self.drop(key)
        self._values[key] = value

    def change(self, key: str, change: Callable[[T], None]) -> None:
        """Change a value in place, and any that is on its way. Doing so twice must be the same as once."""
        if (kept := self.peek(key)) is not None:
            change(kept)
        if key in self._fetches:
            self._fetches[key].changes.append(change)

    def drop(self, key: str = "") -> None:
        """Forget a value that has changed."""
        self._values.pop(key, None)
        self._fetches.pop(key, None)

    def clear(self) -> None:
        """Forget every value."""
        self._values.clear()
        self._fetches.clear()

    async def _keep(self, key: str) -> T:
        fetch = self._fetches.get(key)
        try:
            value = await self._fetch(key)
        finally:
            stands = fetch is not None and fetch.task is asyncio.current_task() and self._fetches.get(key) is fetch
            if stands:
                del self._fetches[key]
        if fetch and stands:
            for change in fetch.changes:
                change(value)
            self.put(key, value)
        return value
