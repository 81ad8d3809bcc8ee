"""Sharing work and counts among the processes that serve one store. Where only one may, nothing leaves memory."""

import asyncio
import hashlib
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Iterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager
from contextvars import ContextVar
from datetime import timedelta
from typing import TypeVar
from weakref import WeakValueDictionary

from memory.store.backend import Db, Peers

T = TypeVar("T")

# How often a claim that another process has is asked for again.
RETRY_SECONDS = 0.1
# How far past the work that others have claimed more is looked for, at least.
_LOOK_AHEAD = 64


class Processes:
    """A claim is one task's, in all processes, until its block ends or its process dies or freezes.

    Each write made within the block first checks that the claim still holds, and raises LostClaimError if not.
    """

    def __init__(self, peers: Peers | None) -> None:
        self._peers = peers
        # Whether others may be serving too.
        self.is_shared = peers is not None
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        # A set is emptied when its block ends, since a task that was started within may outlive that.
        self._claims: ContextVar[tuple[set[int], ...]] = ContextVar("claims", default=())

    @asynccontextmanager
    async def claim(self, name: str) -> AsyncIterator[None]:
        """Wait for a claim."""
        async with self._lock(name):
            while True:
                async with self._among_peers([name]) as won:
                    if won:
                        yield
                        return
                await asyncio.sleep(RETRY_SECONDS)

    @asynccontextmanager
    async def claim_free(self, names: Collection[str]) -> AsyncIterator[set[str]]:
        """Take those of some claims that nobody has."""
        async with AsyncExitStack() as stack:
            free = []
            for name in names:
                if not (lock := self._lock(name)).locked():
                    await stack.enter_async_context(lock)
                    free.append(name)
            yield await stack.enter_async_context(self._among_peers(free))

    @asynccontextmanager
    async def share(
        self, find: Callable[[int], Awaitable[Sequence[T]]], claim_of: Callable[[T], str], most: int
    ) -> AsyncIterator[list[T]]:
        """Claim the first few free pieces of some work, of which `find` lists as many as it is asked for."""
        limit = most + max(_LOOK_AHEAD, 3 * most) * self.is_shared
        found = await find(limit)
        free = await self.free({claim_of(each) for each in found})
        async with self.claim_free(set([name for each in found if (name := claim_of(each)) in free][:most])) as won:
            if won and self.is_shared:
                # Whoever had a claim just now has done its work.
                found = await find(limit)
            yield [each for each in found if claim_of(each) in won][:most]

    async def free(self, names: Collection[str]) -> set[str]:
        """Pick the claims that nobody has."""
        free = {name for name in names if not self._lock(name).locked()}
        taken = await self._peers.taken(set(map(_number, free))) if self._peers and free else ()
        return {name for name in free if not taken or _number(name) not in taken}

    def checked(self, work: Callable[[Db], T]) -> Callable[[Db], T]:
        """Have a write depend on this task's claims."""
        if not (peers := self._peers) or not (names := set[int]().union(*self._claims.get())):
            return work

        def run(db: Db) -> T:
            peers.require(db, names)
            return work(db)

        return run

    @contextmanager
    def unchecked(self) -> Iterator[None]:
        """Let writes through whatever became of the claims, since they record what has happened."""
        token = self._claims.set(())
        try:
            yield
        finally:
            self._claims.reset(token)

    @property
    def claims_seem_held(self) -> bool:
        """Whether this task's claims held when that was last looked at, which was not long ago."""
        peers = self._peers
        return not peers or all(peers.seems_held(names) for names in self._claims.get() if names)

    async def add(self, name: str, amount: int, lasts: timedelta, *, unless: float = math.inf) -> bool:
        """Add to a count for a while, `unless` the other processes' part of it has reached a number."""
        return not self._peers or await self._peers.add(_number(name), amount, lasts, unless)

    async def first(self, name: str, within: timedelta) -> bool:
        """Note that this process does something, unless another has lately. Each remembers for itself what it did."""
        return await self.add(name, 1, within, unless=1)

    async def total(self, name: str, *, own: bool = False) -> int:
        """Return the other processes' part of a count or, with this one's `own`, all of it."""
        return await self._peers.total(_number(name), own=own) if self._peers else 0

    async def highest(self, names: Collection[str]) -> dict[str, int]:
        """Return the most that any process has added at once to each of some counts."""
        if not (self._peers and names):
            return {}
        named = {_number(name): name for name in names}
        return {named[number]: most for number, most in (await self._peers.highest(named)).items()}

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(name, asyncio.Lock())

    @asynccontextmanager
    async def _among_peers(self, names: Collection[str]) -> AsyncIterator[set[str]]:
        if not (self._peers and names):
            yield set(names)
            return
        named, won = {_number(name): name for name in names}, set[int]()
        token = self._claims.set((*self._claims.get(), won))
        try:
            won |= await self._peers.take(named)
            yield {named[number] for number in won}
        finally:
            won.clear()
            self._peers.release(named)
            self._claims.reset(token)


def _number(name: str) -> int:
    """The database holds no name, which may have a person's id in it."""
    return int.from_bytes(hashlib.blake2b(name.encode(errors="replace"), digest_size=8).digest(), signed=True)
