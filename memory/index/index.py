"""Search by meaning: embeds what is stored, and finds the chunks nearest to a question."""

import asyncio
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from memory.index.embedder import Embedder
from memory.index.exact import ExactSearch, VectorQuery
from memory.index.mirror import Mirror
from memory.pace import EMBEDDING_SECONDS
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store import chunks, vectors
from memory.store.database import Database, Db
from memory.store.packing import Floats, pack
from memory.text.traits import traits_of

if TYPE_CHECKING:
    from memory.index.server_mirror import ServerMirror

# The more texts are sorted by length together, the less is padded.
BATCH_RECORDS = 1024
# While serving, new messages wait for the write that stores a batch.
STEP_RECORDS = 256
# Vectors are added by one process at a time, beside whatever is added to their workspaces.
_VECTORS = ("(vectors)",)
# The kinds that `windows.mirrored` selects.
IN_CHROMA = tuple(kind for kind in Kind if kind not in (Kind.MESSAGE, Kind.FACT, Kind.PROPOSAL))
# Chroma's filter takes 3 ms for each thousand pairs of a channel and a kind, and the exact search's next to nothing.
MOST_FILTER_LABELS = 1000


class Index:
    """All of its pending work is rows in the database, so any process may do it and a kill loses none."""

    def __init__(self, db: Database, folder: Path | None, embedder: Embedder, server: str | None = None) -> None:
        self.embedder = embedder
        self._db = db
        self._mirror = folder and (_server_mirror(db, folder, server) if server else Mirror(db, folder))
        self.exact = ExactSearch()
        self._embedding = asyncio.Lock()
        self._adopted = False

    async def keep_up(self) -> None:
        """Do the same as `catch_up` in short steps, each of which gives way to replies."""
        more = True
        while more:
            await self._db.pace.give_way(EMBEDDING_SECONDS)
            async with self._embedding:
                await self._adopt()
                embedded = await self._embed(0, STEP_RECORDS)
                await self._save(embedded, None)
                await self._recompute()
            if self._mirror:
                await self._mirror.sync()
            more = len(embedded) == STEP_RECORDS

    async def catch_up(self, progress: Callable[[int], None] | None = None) -> int:
        """Embed what lacks a vector and bring Chroma in step. `progress` gets the size of each batch stored."""
        done = 0
        async with self._embedding:
            await self._adopt()
            embedded = await self._embed(0, BATCH_RECORDS)
            # A short batch is the last: in a busy chat there is always one more, and Chroma would never get its turn.
            while len(embedded) == BATCH_RECORDS:
                following = self._embed(embedded[-1].record, BATCH_RECORDS)
                saved, embedded = await asyncio.gather(self._save(embedded, progress), following)
                done += saved
            done += await self._save(embedded, progress)
            await self._recompute()
        if self._mirror:
            await self._mirror.sync()
        return done

    async def rebuild(self) -> bool:
        """Write Chroma afresh, so that no file holds an erased vector. False if another process owns its folder."""
        return not self._mirror or await self._mirror.rebuild()

    async def warm(self) -> None:
        """Load the model and open Chroma, so that the first question waits for neither."""
        await self.embedder.embed(["warm"])
        if self._mirror:
            await self._mirror.sync()

    async def close(self) -> None:
        """Close Chroma and give up its folder."""
        if self._mirror:
            await self._mirror.close()

    def usable(self, db: Db) -> bool:
        """Tell whether the stored vectors are this embedder's."""
        return vectors.embedder(db) == self.embedder.name

    def suits_chroma(self, scope: Scope, probe: VectorQuery) -> bool:
        """Tell whether Chroma holds all that a probe asks for, and its filter can say so at little cost."""
        plain = not (probe.people or probe.period) and set(probe.kinds) <= set(IN_CHROMA)
        return plain and bool(self._mirror) and 0 < len(scope.channels) * len(probe.kinds) <= MOST_FILTER_LABELS

    async def nearest_in_chroma(self, scope: Scope, vector: Floats, probe: VectorQuery) -> list[int] | None:
        """Search Chroma for a probe that suits it, or return None if the exact search must stand in for it."""
        return await self._mirror.nearest(scope, vector, probe.kinds, probe.limit) if self._mirror else None

    async def _adopt(self) -> None:
        if self._adopted:
            return
        stored = await self._db.read(vectors.embedder)
        if stored != self.embedder.name:
            if stored:
                # A misspelt name must fail before it costs the vectors that there are.
                await self.embedder.embed(["check"])
            await self._db.write(vectors.adopt, self.embedder.name)
            if stored:
                await self.rebuild()
        self._adopted = True

    async def _recompute(self) -> None:
        while stale := await self._db.read(chunks.stale, BATCH_RECORDS):
            await self._db.append(_VECTORS, chunks.recompute, stale)

    async def _save(self, embedded: list[vectors.Embedded], progress: Callable[[int], None] | None) -> int:
        if not embedded:
            return 0
        saved = await self._db.append(_VECTORS, vectors.save, self.embedder.name, embedded)
        if progress:
            progress(saved)
        return saved

    async def _embed(self, after: int, limit: int) -> list[vectors.Embedded]:
        batch = await self._db.read(vectors.waiting, limit, after)

        def work() -> list[vectors.Embedded]:
            rows = self.embedder.encode([text for _, text in batch], bulk=True)
            return [
                vectors.Embedded(record, text, traits_of(text), pack(row))
                for (record, text), row in zip(batch, rows, strict=True)
            ]

        return await asyncio.to_thread(work) if batch else []


def _server_mirror(db: Database, folder: Path, server: str) -> "ServerMirror":
    from memory.index.server_mirror import ServerMirror  # Its HTTP client is slow to import.

    return ServerMirror(db, folder, server)
