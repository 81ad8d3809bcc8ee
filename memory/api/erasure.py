"""Every way in which something is forgotten, for a platform, the operator, or an operation that has checked rights."""

import logging
from collections.abc import Awaitable, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager
from typing import TypeVar

from memory.api.upkeep import Upkeep
from memory.clock import Clock
from memory.errors import MnemobotError
from memory.records.entries import Message
from memory.records.facts import Fact
from memory.records.results import Erased
from memory.store import consent, edits, erasure, handovers, tombstones
from memory.store.database import Database, read_by
from memory.text.secrets import prepared

T = TypeVar("T")
log = logging.getLogger(__name__)


class Erasure:
    """When a method returns, the text is in no row. On SQLite it is in no log either, unless a long read holds that.

    Wherever a workspace may be None, that means all of them, those in the `other_shards` too.
    """

    preview = read_by(erasure.preview_person)

    def __init__(self, db: Database, upkeep: Upkeep, clock: Clock, other_shards: "OtherShards") -> None:
        self._db = db
        self._upkeep = upkeep
        self._clock = clock
        self.other_shards = other_shards

    async def messages(self, workspace: str, channel: str, ids: Collection[str]) -> Erased:
        """Erase messages. `channel` may be their thread's id."""
        return await self._tidied(await self._db.write(erasure.delete_messages, workspace, channel, ids, self._clock()))

    async def edit(self, message: Message) -> bool:
        """Erase a stored message's old text, and have the new one read afresh. False if nothing changed."""
        if changed := await self._db.write(edits.take_edit, prepared(message), self._clock()):
            await self._upkeep.empty_log()
        return changed

    async def records(self, ids: Collection[int]) -> Erased:
        """Erase records of any kind by the store's ids."""
        return await self._tidied(await self._db.write(erasure.erase, ids, self._clock()))

    async def facts(self, versions: Collection[Fact]) -> Erased:
        """Erase versions of facts, and mask their values wherever they were carried."""
        return await self._tidied(await self._db.write(erasure.forget_key, versions, self._clock()))

    async def place(self, workspace: str, channel: str | None, *, deleted: bool) -> Erased:
        """Erase a channel, a thread or, given None, the workspace. Unless it was `deleted`, its settings stay."""
        erased = await self._db.write(erasure.forget_place, workspace, channel, self._clock(), deleted=deleted)
        return await self._tidied(erased)

    async def preview_other_shards(self, workspace: str | None, person: str) -> Erased:
        """Count what it would take from the other shards, which `preview` leaves out."""
        counts, unreached = await self._elsewhere(workspace, lambda other: other.preview(None, person))
        return sum(counts, Erased(unreached=unreached))

    async def person(self, workspace: str | None, person: str, *, hand_over: bool = False) -> Erased:
        """Erase all that a person wrote and every fact about them, and sweep the files at once.

        Only this store's facts can be handed over, since the person was shown no others.
        """
        forget = handovers.forget_person if hand_over else erasure.forget_person
        erased = await self._db.write(forget, workspace, person, self._clock())
        try:
            await self._upkeep.sweep_at_once()
        finally:
            # A sweep that fails, as for want of disk space, stays owed. Nothing would bring the request to the others.
            counts, unreached = await self._elsewhere(workspace, lambda other: other.person(None, person))
        return sum(counts, erased + Erased(unreached=unreached))

    async def opt_out(self, workspace: str | None, person: str) -> tuple[str, ...]:
        """Store nothing more of a person's. Return the other shards that could not be told."""
        await self._db.write(consent.opt_out, workspace, person, self._clock())
        return (await self._elsewhere(workspace, lambda other: other.opt_out(None, person)))[1]

    async def opt_in(self, workspace: str | None, person: str) -> bool:
        """End an opt-out, and tell whether there was one."""
        ended, _ = await self._elsewhere(workspace, lambda other: other.opt_in(None, person))
        return await self._db.write(consent.opt_in, workspace, person, self._clock()) or any(ended)

    async def opted_out(self, workspace: str | None, person: str) -> bool:
        """Tell whether a person has opted out."""
        return await self._db.read(tombstones.opted_out, workspace or tombstones.EVERY_WORKSPACE, person)

    async def _elsewhere(
        self, workspace: str | None, work: Callable[["Erasure"], Awaitable[T]]
    ) -> tuple[list[T], tuple[str, ...]]:
        return await self.other_shards.each(work) if workspace is None else ([], ())

    async def _tidied(self, erased: Erased) -> Erased:
        await self._upkeep.empty_log()
        self._upkeep.worker.wake()
        return erased


class OtherShards:
    """`find` gives each store's name, as people are told it, and a way to open it."""

    def __init__(self, find: Callable[[], Mapping[str, Callable[[], AbstractAsyncContextManager[Erasure]]]]) -> None:
        self._find = find

    def __bool__(self) -> bool:
        return bool(self._find())

    async def each(self, work: Callable[[Erasure], Awaitable[T]]) -> tuple[list[T], tuple[str, ...]]:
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
