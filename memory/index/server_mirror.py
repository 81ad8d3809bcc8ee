"""Keeps a collection on a Chroma server in step with SQLite, and carries on without it through an outage."""

import asyncio
import logging
import secrets
import shutil
import time
from pathlib import Path

from filelock import FileLock, Timeout

from memory.errors import MnemobotError
from memory.index.chroma import ChromaError
from memory.index.chroma_server import ServerCollection
from memory.index.mirror import DIRECTORY_PREFIX
from memory.index.vector_store import WithChroma
from memory.records.audience import Scope
from memory.store import chunks
from memory.store.chunks import VectorQuery
from memory.store.database import Database
from memory.store.packing import Floats

log = logging.getLogger(__name__)

BATCH_CHUNKS = 64
RETRY_SECONDS = 5.0


class ServerMirror(WithChroma):
    """The collection is trusted only while its stamp is the one that SQLite holds.

    So a server that lost its data, or a database restored from a backup, leads to a rebuild. An outage does not: the
    changes wait in their queue.
    """

    def __init__(self, db: Database, folder: Path, url: str) -> None:
        super().__init__()
        self._db = db
        self._folder = folder
        self._url = url
        self._collection: ServerCollection | None = None
        self._busy = asyncio.Lock()
        # The stamp that the server was last seen to have.
        self._stamp: str | None = None
        self._retry_at: float | None = None

    async def sync(self) -> None:
        """Apply the queued changes, unless the server is out or they are being applied already."""
        if self._busy.locked() or self._resting:
            return
        stamp, behind, _ = await self._db.read(chunks.mirror_state)
        if behind or stamp != self._stamp:
            await self._write(afresh=False)

    async def rebuild(self) -> bool:
        """Fill a new collection from SQLite. False if the server is out, or another process is writing to it."""
        return await self._write(afresh=True)

    async def search_outside(self, scope: Scope, vector: Floats, probe: VectorQuery) -> list[int] | None:
        """Search the server, or return None if it is out or behind."""
        stamp, behind, _ = await self._db.read(chunks.mirror_state)
        if self._collection is None or self._busy.locked() or behind or stamp != self._stamp:
            return None
        try:
            return await self._collection.nearest(scope, vector, probe.kinds, probe.limit)
        except ChromaError as error:
            self._note_outage(error)
            return None

    async def close(self) -> None:
        async with self._busy:
            if self._collection:
                await self._collection.close()

    @property
    def _resting(self) -> bool:
        return self._retry_at is not None and time.monotonic() < self._retry_at

    async def _write(self, *, afresh: bool) -> bool:
        async with self._busy:
            try:
                self._folder.mkdir(parents=True, exist_ok=True)
                with FileLock(self._folder / "chroma.lock", blocking=False, thread_local=False):
                    # Disowned first, so that the collection is replaced even if an outage outlasts this process.
                    if afresh and await self._db.read(chunks.mirror_stamp) != "":
                        await self._db.write(chunks.start_mirror)
                    if self._resting:
                        return False
                    await self._bring_in_step()
            except Timeout:
                return False
            except ChromaError as error:
                self._note_outage(error)
                return False
            except OSError as error:
                raise MnemobotError(
                    f"Cannot write in {self._folder} ({error.strerror}): check its permissions and the free disk space."
                ) from error
            if self._retry_at:
                log.info("The Chroma server answers again, and is up to date.")
            self._retry_at = None
            return True

    async def _bring_in_step(self) -> None:
        # An embedded index from before would keep vectors that are erased later.
        for old in self._folder.glob(f"{DIRECTORY_PREFIX}*"):
            await asyncio.to_thread(shutil.rmtree, old)
        collection = self._collection = self._collection or ServerCollection(self._url, self._name())
        found, stamp = await collection.stamp(), await self._db.read(chunks.mirror_stamp)
        if not stamp or found != stamp:
            await self._refill(collection)
        else:
            self._stamp = stamp
        while changes := await self._db.read(chunks.unmirrored, BATCH_CHUNKS):
            await collection.apply(changes.current, changes.gone)
            await self._settle(collection, changes.upto)

    async def _refill(self, collection: ServerCollection) -> None:
        await self._db.write(chunks.start_mirror)
        await collection.replace()
        after = 0
        while batch := await self._db.read(chunks.mirrored, after, BATCH_CHUNKS):
            await collection.apply(batch)
            after = batch[-1].id
        await self._settle(collection, 0)

    async def _settle(self, collection: ServerCollection, upto: int) -> None:
        stamp = f"server-{secrets.token_hex(8)}"
        await collection.set_stamp(stamp)
        await self._db.write(chunks.settle_mirror, stamp, upto)
        self._stamp = stamp

    def _name(self) -> str:
        """The name is kept outside the database, so that two stores restored from one backup do not share it."""
        note = self._folder / "collection"
        if not (note.exists() and note.stat().st_size):
            note.write_text(f"mnemobot-{secrets.token_hex(8)}")
        return note.read_text().strip()

    def _note_outage(self, error: ChromaError) -> None:
        if self._retry_at is None:
            log.warning(
                "The Chroma server failed (%s), so SQLite is searched until it is back. "
                "Check that it runs at MNEMOBOT_CHROMA_URL.",
                error,
            )
        self._stamp, self._retry_at = None, time.monotonic() + RETRY_SECONDS
