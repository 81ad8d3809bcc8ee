"""Keeps Chroma's folder in step with SQLite, in the one process that owns it.

A damaged folder is rebuilt at once. A server that fails is waited for instead, which `server_mirror` does.
"""

import asyncio
import logging
import secrets
import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import ParamSpec, TypeVar

from filelock import FileLock, Timeout

from memory.errors import MnemobotError
from memory.index.chroma import Chroma, ChromaError
from memory.index.vector_store import WithChroma
from memory.records.audience import Scope
from memory.store import chunks
from memory.store.chunks import VectorQuery
from memory.store.database import Database
from memory.store.packing import Floats

P = ParamSpec("P")
T = TypeVar("T")
log = logging.getLogger(__name__)

# Chroma stalls the event loop for about a millisecond a vector.
BATCH_CHUNKS = 24
DIRECTORY_PREFIX = "vectors-"


class Mirror(WithChroma):
    """A directory is trusted only while its stamp is the one that SQLite holds.

    The stamp is off the directory during every write and while it opens. So a kill, a crash inside Chroma or a
    database restored from a backup all lead to a rebuild.
    """

    def __init__(self, db: Database, folder: Path) -> None:
        super().__init__()
        self._db = db
        self._folder = folder
        self._ownership = FileLock(folder / "chroma.lock", thread_local=False)
        self._busy = asyncio.Lock()
        self._chroma: Chroma | None = None
        self._stamp = ""
        self._rebuilding = False

    async def sync(self) -> None:
        """Apply the queued changes, unless another process owns the folder or a rebuild is under way."""
        if self._rebuilding:
            return
        async with self._busy:
            stamp, behind, wanted = await self._db.read(chunks.mirror_state)
            if self._chroma and not (stamp == self._stamp and self._stamp_file().exists()):
                await self._shut()
            if (behind or (wanted and not self._chroma)) and self._own():
                try:
                    await self._open(stamp)
                    await self._drain()
                except ChromaError as error:
                    log.warning("Rebuilding the vector index (%s).", error)
                    await self._rebuild()

    async def rebuild(self) -> bool:
        """Fill a new directory from SQLite and remove every other. False if another process owns the folder."""
        async with self._busy:
            owned = self._own()
            if owned:
                await self._rebuild()
            return owned

    async def search_outside(self, scope: Scope, vector: Floats, probe: VectorQuery) -> list[int] | None:
        """Search Chroma, or return None if it is not open here, is busy or is behind."""
        if self._chroma is None or self._busy.locked():
            return None
        async with self._busy:
            stamp, behind, _ = await self._db.read(chunks.mirror_state)
            if self._chroma is None or behind or stamp != self._stamp:
                return None
            try:
                return await _blocking(self._chroma.nearest, scope, vector, probe.kinds, probe.limit)
            except ChromaError:
                self._stamp_file().unlink(missing_ok=True)
                return None

    async def close(self) -> None:
        async with self._busy:
            await self._shut()
            self._ownership.release(force=True)

    def _own(self) -> bool:
        if not Path(self._ownership.lock_file).exists():
            self._ownership.release(force=True)
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            if not self._ownership.is_locked:
                self._ownership.acquire(blocking=False)
        except Timeout:
            return False
        except OSError as error:
            raise self._unwritable(error) from error
        return True

    async def _open(self, stamp: str) -> None:
        if self._chroma:
            return
        self._stamp = stamp
        if not stamp:
            await self._rebuild()
            return
        if not self._stamp_file().exists():
            raise ChromaError("its folder is missing, or out of step")
        sample = await self._db.read(chunks.mirrored, 0, 1)
        self._stamp_file().unlink()
        await _blocking(self._connect, filled=True)
        if self._chroma and sample:
            await _blocking(self._chroma.check, sample[0])
        self._stamp_file().touch()

    async def _drain(self) -> None:
        while self._chroma and (changes := await self._db.read(chunks.unmirrored, BATCH_CHUNKS)):
            self._stamp_file().unlink(missing_ok=True)
            await _blocking(self._chroma.apply, changes.current, changes.gone)
            await self._settle(changes.upto)

    async def _rebuild(self) -> None:
        self._rebuilding = True
        try:
            await self._shut()
            await self._db.write(chunks.start_mirror)
            for old in self._folder.glob(f"{DIRECTORY_PREFIX}*"):
                await _blocking(shutil.rmtree, old)
            self._stamp = f"{DIRECTORY_PREFIX}{secrets.token_hex(4)}/"
            after = 0
            while batch := await self._db.read(chunks.mirrored, after, BATCH_CHUNKS):
                await _blocking((self._chroma or await _blocking(self._connect)).apply, batch)
                after = batch[-1].id
            if self._chroma:
                await self._settle(0)
                await self._drain()
        except (ChromaError, OSError) as error:
            raise self._unwritable(error) from error
        finally:
            self._rebuilding = False

    async def _settle(self, upto: int) -> None:
        self._stamp = f"{Path(self._stamp).parts[0]}/{secrets.token_hex(4)}.stamp"
        self._stamp_file().touch()
        await self._db.write(chunks.settle_mirror, self._stamp, upto)

    def _connect(self, *, filled: bool = False) -> Chroma:
        self._chroma = Chroma(self._folder / Path(self._stamp).parts[0], filled=filled)
        return self._chroma

    async def _shut(self) -> None:
        chroma, self._chroma = self._chroma, None
        if chroma:
            with suppress(ChromaError):
                await _blocking(chroma.close)

    def _stamp_file(self) -> Path:
        return self._folder / self._stamp

    def _unwritable(self, error: Exception) -> MnemobotError:
        return MnemobotError(
            f"Cannot write the vector index in {self._folder} ({error}): check its permissions and the free disk space."
        )


async def _blocking(work: Callable[P, T], *args: P.args, **kwargs: P.kwargs) -> T:
    """Run on a thread. A cancelled caller waits for it, so that nothing else touches Chroma meanwhile."""
    running = asyncio.ensure_future(asyncio.to_thread(work, *args, **kwargs))
    try:
        return await asyncio.shield(running)
    except asyncio.CancelledError:
        await asyncio.gather(running, return_exceptions=True)
        raise
