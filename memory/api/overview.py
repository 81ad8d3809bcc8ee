"""The operator's figures. They cover the whole store whatever the audience, so they are never for chat."""

import asyncio
import os
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta
from pathlib import Path

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.records.storage import Backlog, Spent
from memory.store import counts, episodes, places, usage, vectors

READ_SECONDS = 5


class Overview(Operations):
    """What `stats`, the health check and the metrics show."""

    async def is_readable(self) -> bool:
        """Tell whether the store answers a small query in good time."""
        try:
            async with asyncio.timeout(READ_SECONDS):
                await self._db.quick_read(places.workspace_id, "")
        except (MnemobotError, TimeoutError):
            return False
        return True

    async def size(self) -> int:
        """Total the bytes that the store takes."""
        return await asyncio.to_thread(_bytes_in, self._db.path.parent)

    async def records(self) -> dict[str, Counter[str]]:
        """Count each workspace's records by kind."""
        return await self._db.read(counts.by_workspace)

    async def backlog(self) -> Backlog:
        """Count the episodes that are not distilled yet, by their state."""
        return await self._db.read(episodes.backlog)

    async def undistilled(self) -> int:
        """Count the episodes that a consolidation would distil."""
        return len(await self._db.read(episodes.pending))

    async def unindexed(self) -> int:
        """Count the records that lack a vector."""
        return await self._db.read(vectors.backlog)

    async def spent(self, days: int | None = None) -> list[Spent]:
        """Total the model calls by purpose, costliest first: all, or those of the last days in UTC, today included."""
        since = self._clock().date() - timedelta(days - 1) if days else date.min
        return await self._db.read(usage.by_purpose, since=since)


def _bytes_in(folder: Path) -> int:
    """Files may come and go meanwhile."""
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(FileNotFoundError):
                total += Path(parent, name).stat().st_size
    return total
