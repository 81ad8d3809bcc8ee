"""One commit for the writes that arrive together, since a disk may manage only a hundred commits a second."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Generic, TypeVar

from memory.store.database import Database, Db

T = TypeVar("T")


@dataclass(eq=False)
class _Write(Generic[T]):
    work: Callable[[Db], T]
    result: T | None = None


class Together(Generic[T]):
    """Whoever's turn it is commits for all who wait. If that fails, each tries alone, so only the culprit fails."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._turn = asyncio.Lock()
        self._waiting: list[_Write[T]] = []

    async def write(self, work: Callable[[Db], T]) -> T:
        """Run `work`, which must not return None, and return once it is committed."""
        self._waiting.append(own := _Write(work))
        async with self._turn:
            if own in self._waiting:
                group, self._waiting = self._waiting, []
                if len(group) > 1:
                    await self._try_all(group)
            return await self._db.write(work) if own.result is None else own.result

    async def _try_all(self, group: list[_Write[T]]) -> None:
        with suppress(Exception):
            results = await self._db.write(lambda db: [each.work(db) for each in group])
            for each, result in zip(group, results, strict=True):
                each.result = result
