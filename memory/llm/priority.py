"""On a server that answers one call at a time, let replies go first."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

# After this long a background call stops giving way, so that a busy chat cannot starve memory.
YIELD_SECONDS = 180
# A server that then answers it this soon, among the replies, can serve both at once.
QUICK_SECONDS = 10


class ReplyPriority:
    """Background calls wait while any reply runs, and start again if one interrupts them."""

    def __init__(self, yield_seconds: float = YIELD_SECONDS) -> None:
        self._yield_seconds = yield_seconds
        self._shared_until = 0.0
        self._replies = 0
        self._clear = asyncio.Event()
        self._clear.set()
        self._interruptible: set[asyncio.Task[Any]] = set()

    @contextmanager
    def reply(self) -> Iterator[None]:
        """Hold the server for a reply."""
        self._replies += 1
        self._clear.clear()
        while self._interruptible:
            self._interruptible.pop().cancel()
        try:
            yield
        finally:
            self._replies -= 1
            if not self._replies:
                self._clear.set()

    async def background(self, call: Callable[[], Coroutine[Any, Any, Result]]) -> Result:
        """Run a call in a gap between replies."""
        now = asyncio.get_running_loop().time
        deadline = now() + self._yield_seconds
        while now() >= self._shared_until and await self._gap_before(deadline):
            task = asyncio.create_task(call())
            self._interruptible.add(task)
            try:
                return await task
            except asyncio.CancelledError:
                caller = asyncio.current_task()
                if task in self._interruptible or (caller and caller.cancelling()):
                    raise
            finally:
                self._interruptible.discard(task)
        began = now()
        result = await call()
        # Otherwise a server that always has some reply under way would do one round of work in each `yield_seconds`.
        quick = self._replies and now() - began < QUICK_SECONDS
        self._shared_until = now() + self._yield_seconds if quick else 0
        return result

    async def _gap_before(self, deadline: float) -> bool:
        try:
            async with asyncio.timeout_at(deadline):
                while self._replies:
                    await self._clear.wait()
        except TimeoutError:
            return False
        return True
