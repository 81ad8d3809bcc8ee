"""One trip to the store for many callers."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

from memory.errors import UnreachableError

T = TypeVar("T")
R = TypeVar("R")


class Groups(Generic[T, R]):
    """Gives `work` the items of all who wait, one group at a time. It returns a result for each.

    If it fails, each item is tried alone, so only the culprit fails. A server that is out of reach fails them all.
    """

    def __init__(self, work: Callable[[Sequence[T]], Awaitable[Sequence[R]]]) -> None:
        self._work = work
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._working: asyncio.Task[None] | None = None

    async def run(self, item: T) -> R:
        """Return an item's result, from work that begins after this call."""
        result: asyncio.Future[R] = asyncio.get_running_loop().create_future()
        self._waiting.append((item, result))
        if self._working is None or self._working.done():
            self._working = asyncio.create_task(self._work_off())
        return await result

    async def _work_off(self) -> None:
        while self._waiting:
            group, self._waiting = self._waiting, []
            await self._settle(group)

    async def _settle(self, waiting: list[tuple[T, asyncio.Future[R]]]) -> None:
        if not (group := [(item, result) for item, result in waiting if not result.cancelled()]):
            return
        try:
            values = await self._work([item for item, _ in group])
        except Exception as error:  # noqa: BLE001 - its caller raises it.
            for item, result in group:
                if len(group) > 1 and not isinstance(error, UnreachableError):
                    await self._settle([(item, result)])
                elif not result.cancelled():
                    result.set_exception(error)
        else:
            for (_, result), value in zip(group, values, strict=True):
                if not result.cancelled():
                    result.set_result(value)
