"""In a busy chat, overheard messages wait a moment for one another: a dozen are stored far more cheaply together."""

import asyncio
from collections.abc import Hashable

from cachetools import TTLCache

WAIT_SECONDS = 0.1
# The chat is busy while this many conversations have had a message within this time.
BUSY_CONVERSATIONS = 5
RECENT_SECONDS = 0.1


class Batching:
    """A conversation's messages come one at a time, so one that follows another closely never waits."""

    def __init__(self) -> None:
        self._recent: TTLCache[Hashable, None] = TTLCache(1000, RECENT_SECONDS)
        self._due: asyncio.Event | None = None

    async def wait(self, conversation: Hashable) -> None:
        """Return at once, or together with the others that have come meanwhile."""
        waits = conversation not in self._recent and len(self._recent) >= BUSY_CONVERSATIONS
        self._recent[conversation] = None
        if not waits:
            return
        if self._due is None or self._due.is_set():
            self._due = asyncio.Event()
            asyncio.get_running_loop().call_later(WAIT_SECONDS, self._due.set)
        await self._due.wait()
        self._recent[conversation] = None
