"""Search by meaning: embeds what is stored, and finds the chunks nearest to a question."""

import asyncio
from collections.abc import Callable
from pathlib import Path

from memory.index.embedder import Embedder
from memory.index.mirror import Mirror
from memory.index.pgvector import PgVector
from memory.index.vector_store import VectorStore
from memory.pace import EMBEDDING
from memory.store import chunks, vectors
from memory.store.database import Database, Db
from memory.store.packing import pack_rows
from memory.text.traits import traits_of

# The more texts are sorted by length together, the less is padded.
BATCH_RECORDS = 1024
STEP_RECORDS = 128
# While serving, new messages and replies wait for the write that stores vectors.
WRITE_RECORDS = 32
# Vectors are added by one process at a time, beside whatever is added to their workspaces.
_VECTORS = ("(vectors)",)
# The claim of a process that embeds all that waits, which the others then leave alone.
_IN_BULK = "embed all"


class Index:
    """All of its pending work is rows in the database, so any process may do it and a kill loses none."""

    def __init__(self, db: Database, folder: Path | None, embedder: Embedder, server: str | None = None) -> None:
        self.embedder = embedder
        self._db = db
        self.store = _store(db, folder, server)
        self._embedding = asyncio.Lock()
        self._adopted = False

    async def keep_up(self) -> None:
        """Do the same as `catch_up` in short steps, each of which gives way to replies."""
        if self._db.processes.is_shared:
            while await self._embed_a_share():
                pass
            return
        embedded, half_a_step = await self._embed_step(0), STEP_RECORDS // 2
        try:
            while len(embedded) >= half_a_step:
                # The cores would otherwise be idle while a step is stored.
                embedded, _ = await asyncio.gather(self._embed_step(embedded[-1].record), self._store_step(embedded))
                # The first step gathered while the worker rested, so only a later one tells of a lack of time.
                self._db.pace.embedding_is_behind = len(embedded) >= half_a_step
        finally:
            self._db.pace.embedding_is_behind = False
        await self._store_step(embedded)

    async def catch_up(self, progress: Callable[[int], None] | None = None) -> int:
        """Embed what lacks a vector and bring Chroma in step. `progress` gets the size of each batch stored."""
        done = 0
        async with self._embedding, self._db.processes.claim(_IN_BULK):
            await self._adopt()
            embedded = await self._embed(0, BATCH_RECORDS)
            # A short batch is the last: in a busy chat there is always one more, and Chroma would never get its turn.
            while len(embedded) == BATCH_RECORDS:
                following = self._embed(embedded[-1].record, BATCH_RECORDS)
                saved, embedded = await asyncio.gather(self._save(embedded, progress), following)
                done += saved
            done += await self._save(embedded, progress)
            await self._recompute()
        await self.store.sync()
        return done

    async def rebuild(self) -> bool:
        """Write Chroma afresh, so that no file holds an erased vector. False if another process owns its folder."""
        return await self.store.rebuild()

    async def warm(self) -> None:
        """Load the model and open Chroma, so that the first question waits for neither."""
        await self.embedder.embed(["warm"])
        await self.store.sync()

    async def close(self) -> None:
        """Close Chroma and give up its folder."""
        await self.store.close()

    def usable(self, db: Db) -> bool:
        """Tell whether the stored vectors are this embedder's."""
        return vectors.embedder(db) == self.embedder.name

    async def _embed_a_share(self) -> bool:
        """Take a step beside other processes, and tell whether it was a full one."""
        await self._db.pace.give_way(EMBEDDING)
        async with self._embedding:
            await self._adopt()
            # By conversation, since each message joins the chunk of those before it.
            async with self._db.processes.share(self._waiting, _claim_of, STEP_RECORDS) as batch:
                await self._store_step(await self._encode([(record, text) for record, text, _ in batch]))
        return len(batch) == STEP_RECORDS

    async def _embed_step(self, after: int) -> list[vectors.Embedded]:
        await self._db.pace.give_way(EMBEDDING)
        async with self._embedding:
            await self._adopt()
            return await self._embed(after, STEP_RECORDS)

    async def _store_step(self, embedded: list[vectors.Embedded]) -> None:
        for start in range(0, len(embedded), WRITE_RECORDS):
            await self._save(embedded[start : start + WRITE_RECORDS], None)
        await self._recompute()
        await self.store.sync()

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

    async def _waiting(self, limit: int) -> list[tuple[int, str, int]]:
        batch = await self._db.read(vectors.waiting_by_conversation, limit)
        return batch if batch and await self._db.processes.free([_IN_BULK]) else []

    async def _embed(self, after: int, limit: int) -> list[vectors.Embedded]:
        return await self._encode(await self._db.read(vectors.waiting, limit, after))

    async def _encode(self, batch: list[tuple[int, str]]) -> list[vectors.Embedded]:
        def work() -> list[vectors.Embedded]:
            rows = self.embedder.encode([text for _, text in batch], bulk=True)
            return [
                vectors.Embedded(record, text, traits_of(text), packed)
                for (record, text), packed in zip(batch, pack_rows(rows), strict=True)
            ]

        return await asyncio.to_thread(work) if batch else []


def _claim_of(waiting: tuple[int, str, int]) -> str:
    return f"embed {waiting[2]}"


def _store(db: Database, folder: Path | None, server: str | None) -> VectorStore:
    """Only a store in PostgreSQL has no folder."""
    if folder is None:
        return PgVector()
    if not server:
        return Mirror(db, folder)
    from memory.index.server_mirror import ServerMirror  # Its HTTP client is slow to import.

    return ServerMirror(db, folder, server)
