"""On a server that answers one call at a time, let replies go first."""

import asyncio
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

Result = TypeVar("Result")

# After this long a background call stops giving way, so that a busy chat cannot starve memory.
PATIENCE_SECONDS = 180
# A server that then answers it this soon, among the replies, has room for both.
ROOMY_SECONDS = 10


class ReplyPriority:
    """Background calls wait while any reply runs, and start again if one interrupts them."""

    def __init__(self, patience_seconds: float = PATIENCE_SECONDS) -> None:
        self._patience_seconds = patience_seconds
        self._roomy_until = 0.0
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
        deadline = now() + self._patience_seconds
        while now() >= self._roomy_until and await self._gap_before(deadline):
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
        # Otherwise a server that always has some reply under way would do one round of work in each spell of patience.
        roomy = self._replies and now() - began < ROOMY_SECONDS
        self._roomy_until = now() + self._patience_seconds if roomy else 0
        return result

    async def _gap_before(self, deadline: float) -> bool:
        try:
            async with asyncio.timeout_at(deadline):
                while self._replies:
                    await self._clear.wait()
        except TimeoutError:
            return False
        return True
