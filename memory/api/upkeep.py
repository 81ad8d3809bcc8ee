"""Work on the whole store: distilling, indexing, clearing the files of what was erased, and ending old messages."""

import asyncio
import logging
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from memory.clock import Clock
from memory.errors import StoreError
from memory.index import chroma
from memory.index.index import Index
from memory.index.vector_store import WithChroma
from memory.records.results import Consolidated
from memory.store import erasure, handovers, keywords, listed_facts, marks, places, vectors
from memory.store.database import Database
from memory.store.marks import UpkeepTask
from memory.worker import Worker
from memory.write.writer import Writer

log = logging.getLogger(__name__)

EXPIRE_EVERY = timedelta(minutes=10)
_WARN_EVERY = timedelta(hours=1)
_LONG_AGO = datetime.min.replace(tzinfo=UTC)


class Upkeep:
    """Does the work that is left waiting in the database, whichever process left it."""

    def __init__(self, db: Database, index: Index, writer: Writer, clock: Clock, sweep_within: timedelta) -> None:
        self._db = db
        self._index = index
        self._writer = writer
        self._clock = clock
        self._next_expiry = _LONG_AGO
        self._next_warning = _LONG_AGO
        self._sweep_within = sweep_within
        self.worker = Worker("Upkeep", self._step)

    async def consolidate(self, progress: Callable[[int], None] | None = None) -> Consolidated:
        """Close every open episode, distil all that are pending, and make the results searchable."""
        report = await self._writer.consolidate(progress=progress)
        await self.update_index()
        return report

    async def update_index(self, progress: Callable[[int], None] | None = None) -> None:
        """Make all that is stored searchable. `progress` gets the size of each batch."""
        await self._index.catch_up(progress)
        await self.list_facts()

    async def list_facts(self) -> None:
        """Bring the list of the facts that stand up to date. On a full disk, it is read as it was."""
        with suppress(StoreError):
            while await self._db.quick_read(listed_facts.is_behind, self._clock()):
                await self._db.write(listed_facts.refresh, self._clock())

    async def warm_index(self) -> None:
        """Load what a search needs, so that the first question does not wait for it."""
        await self._index.warm()

    async def warm_background_work(self) -> None:
        """Load what indexing and writing would otherwise load at first use, among the first messages."""
        if isinstance(self._index.store, WithChroma):
            await asyncio.to_thread(chroma.library)
        await self._writer.reader.warm()

    async def reset_index(self) -> None:
        """Build the keyword index afresh and discard every vector. `update_index` and an early `sweep` do the rest."""
        # A model that cannot be loaded must fail before it costs the vectors that there are.
        await self._index.embedder.embed(["check"])
        await self._db.write(erasure.owe_sweep, self._clock())
        await self._db.write(keywords.rebuild)
        after: int | None = 0
        while after is not None:
            after = await self._db.write(keywords.index_again, after)
        await self._db.write(vectors.start_afresh)
        await self._db.write(erasure.owe_sweep, self._clock())

    async def empty_log(self) -> None:
        """Take erased text out of the write-ahead log."""
        await self._do(UpkeepTask.EMPTY_LOG, self._clock())

    async def sweep(self, *, early: bool = False) -> bool:
        """Do the tasks that are due or, if `early`, all that are owed. False if another process holds some up.

        Where the disk has no room for it, or an old snapshot is in its way, the database's sweep stays owed, and the
        log says so.
        """
        # A sweep is booked for the longest wait, so that a shorter one also applies to those already owed.
        by = self._clock() + erasure.SWEEP_WITHIN - (timedelta() if early else self._sweep_within)
        order = (UpkeepTask.EMPTY_LOG, UpkeepTask.SWEEP_TEXT, UpkeepTask.EMPTY_LOG, UpkeepTask.SWEEP_VECTORS)
        done = {task: await self._do(task, by) for task in order}
        return all(done.values())

    async def sweep_at_once(self) -> None:
        """Sweep, or have the worker begin to. A server's vacuum overwrites nothing, so nobody need wait for it."""
        if self._db.processes.is_shared and self.worker.is_running:
            self.worker.wake()
        else:
            await self.sweep()

    async def expire(self) -> None:
        """Blank the messages that are older than their workspace keeps them, and erase handovers that have lapsed."""
        now = self._clock()
        for workspace, days in (await self._db.read(places.retentions)).items():
            while await self._db.write(erasure.expire, workspace, now - timedelta(days=days), now):
                await self.empty_log()
        if lapsed := await self._db.read(handovers.lapsed, now):
            await self._db.write(erasure.erase, lapsed, now)
            await self.empty_log()
        self._next_expiry = now + EXPIRE_EVERY

    def expire_soon(self) -> None:
        """Apply a new retention period without waiting for the next round."""
        self._next_expiry = _LONG_AGO
        self.worker.wake()

    async def _step(self) -> None:
        if self._clock() >= self._next_expiry:
            await self.expire()
        await self.sweep()

    async def _do(self, task: UpkeepTask, by: datetime) -> bool:
        # So that an idle round claims nothing.
        if self._db.processes.is_shared and await self._db.read(marks.owed, task, by) is None:
            return True
        async with self._db.processes.claim(task):
            serial = await self._db.read(marks.owed, task, by)
            if serial is None or (task is UpkeepTask.SWEEP_TEXT and not await self._can_vacuum()):
                return True
            if task is not UpkeepTask.EMPTY_LOG:
                # Only a task that is due counts as under way, so that an erasure meanwhile waits for the next.
                await self._db.write(marks.hasten, task, self._clock())
            match task:
                case UpkeepTask.EMPTY_LOG:
                    done = await self._db.backend.empty_log()
                case UpkeepTask.SWEEP_TEXT:
                    done = await self._sweep_text()
                case UpkeepTask.SWEEP_VECTORS:
                    done = await self._index.rebuild()
            if done:
                await self._db.write(marks.settle, task, serial)
            return done

    async def _can_vacuum(self) -> bool:
        lacking = await self._db.backend.lacks_for_vacuum()
        if lacking and self._clock() >= self._next_warning:
            self._next_warning = self._clock() + _WARN_EVERY
            log.warning("The sweep that clears fragments of erased text waits for %s.", lacking)
        return not lacking

    async def _sweep_text(self) -> bool:
        await self._db.write(keywords.rebuild)
        done = await self._db.backend.vacuum()
        await self._db.write(marks.owe, UpkeepTask.EMPTY_LOG, _LONG_AGO)
        return done
