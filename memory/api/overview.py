"""The operator's figures. They cover the whole store whatever the audience, so they are never for chat."""

import asyncio
from datetime import date, timedelta

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.records.storage import Spent
from memory.store import counts, episodes, places, usage, vectors
from memory.store.database import read_by

READ_SECONDS = 5


class Overview(Operations):
    """What `stats`, the health check and the metrics show."""

    records = read_by(counts.by_workspace)
    backlog = read_by(episodes.backlog)
    unindexed = read_by(vectors.backlog)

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
        return await self._db.backend.size()

    async def undistilled(self) -> int:
        """Count the episodes that a consolidation would distil."""
        return len(await self._db.read(episodes.pending))

    async def spent(self, days: int | None = None) -> list[Spent]:
        """Total the model calls by purpose, costliest first: all, or those of the last days in UTC, today included."""
        since = self._clock().date() - timedelta(days - 1) if days else date.min
        return await self._db.read(usage.by_purpose, since=since)
