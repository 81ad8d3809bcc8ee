"""The stores of a bot's other processes, which a person's wishes must reach too."""

import logging
from collections.abc import Awaitable, Callable, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Generic, TypeVar

from memory.errors import MnemobotError

log = logging.getLogger(__name__)

Store = TypeVar("Store")
T = TypeVar("T")


class Siblings(Generic[Store]):
    """`find` gives each store's name, as people are told it, and a way to open it."""

    def __init__(self, find: Callable[[], Mapping[str, Callable[[], AbstractAsyncContextManager[Store]]]]) -> None:
        self._find = find

    def __bool__(self) -> bool:
        return bool(self._find())

    async def each(self, work: Callable[[Store], Awaitable[T]]) -> tuple[list[T], tuple[str, ...]]:
        """Do some work in every store. Return its results, and the names of the stores that it did not reach."""
        results, unreached = [], []
        for name, opened in self._find().items():
            try:
                async with opened() as store:
                    results.append(await work(store))
            except MnemobotError as error:
                log.warning("Could not reach %s: %s", name, error)
                unreached.append(name)
        return results, tuple(unreached)
