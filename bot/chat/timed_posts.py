"""Posting what falls due: reminders, and channels' digests."""

import asyncio
from abc import ABC, abstractmethod
from typing import ClassVar, Generic, TypeVar

from bot.chat.access import Access
from bot.protocol.events import Caller
from bot.protocol.platform import Platform
from memory import Memory
from memory.records.entries import Place

T = TypeVar("T")


class TimedPosts(ABC, Generic[T]):
    """Each post is claimed, by a process that serves its workspace. A terminal is given those `only_for` its user."""

    at_once: ClassVar[int]

    def __init__(self, memory: Memory, platform: Platform, access: Access, only_for: Caller | None) -> None:
        self._memory = memory
        self._platform = platform
        self._access = access
        self._only_for = only_for
        self._posting = asyncio.Lock()
        # A terminal is there from the start. Other platforms say when they are.
        self.connected = only_for is not None

    async def post_due(self) -> bool:
        """Make some of the posts that are due, and tell whether there were any."""
        if not self.connected or (self._memory.processes.is_shared and not self._platform.is_online):
            return False
        async with self._posting, self._memory.processes.share(self._ours, self._claim, self.at_once) as due:
            for result in await asyncio.gather(*map(self._post, due), return_exceptions=True):
                if result:
                    raise result
        return bool(due)

    async def _ours(self, limit: int) -> list[T]:
        only = self._only_for
        served = [each for each in await self._due() if self._platform.serves(self._place(each).workspace)]
        return [each for each in served if only is None or self._is_for(each, only)][:limit]

    def _is_for(self, due: T, caller: Caller) -> bool:
        return self._place(due) == caller.place

    @abstractmethod
    async def _due(self) -> list[T]: ...

    @abstractmethod
    def _place(self, due: T) -> Place: ...

    @abstractmethod
    def _claim(self, due: T) -> str: ...

    @abstractmethod
    async def _post(self, due: T) -> None: ...
