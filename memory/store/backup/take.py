"""A backup: a SQLite file with one snapshot of the store, followed by its checksum. Every call blocks."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from filelock import FileLock

from memory.errors import MnemobotError
from memory.records.storage import Keys
from memory.store import marks
from memory.store.database import moment, require_driver
from memory.store.marks import UpkeepTask
from memory.store.sqlite import copies
from memory.store.sqlite.connection import Connection, connect, explained, open_lock
from memory.store.sqlite.encryption import unlock
from memory.store.sqlite.migrate import format_of, migrate

# SQLite reads no further than its last page, so any tool still opens the file.
_SEAL = b"mnemobot sha256:"
_SEAL_BYTES = len(_SEAL) + hashlib.sha256().digest_size
_CHUNK_BYTES = 2**20
_JSON_LINES = b'{"type"'
_SOME_DAY = moment(2**33)


def take(store: Path, target: Path, keys: Keys, *, url: str | None = None) -> None:
    """Copy a store, whoever has it open, and verify the copy. Only an earlier backup is ever written over."""
    with explained(target):
        if target.exists() and (_same(target, store) or not _sealed_digest(target)):
            raise MnemobotError(f"{target} exists and is not a backup, so it stays: give another name.")
    if url:
        _take_from_postgres(url, store, target, keys)
        return
    with as_it_is(store, keys) as (db, key), _sealing(store, target) as draft:
        try:
            copies.write(db, draft, keys.current, db_key=key)
        except Exception:
            _require_sound(db, store)
            raise
        with closing(connect(draft, keys.current)) as copy:
            _require_sound(copy, store)
            if marks.owed(copy, UpkeepTask.SWEEP_TEXT, _SOME_DAY) is not None:
                # Until the store's own sweep, its keyword index may hold erased words.
                copy.keywords.rebuild()
                copy.execute("VACUUM")


def _take_from_postgres(url: str, store: Path, target: Path, keys: Keys) -> None:
    require_driver()
    from memory.store.postgres import loading as postgres

    with explained(store.parent):
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with _sealing(store, target) as draft, closing(connect(draft, keys.current)) as copy:
        with postgres.snapshot(url) as (server, applied):
            migrate(copy, target, applied)
            postgres.copy_to_sqlite(server, copy)
        _require_sound(copy, "The database")


@contextmanager
def _sealing(store: Path, target: Path) -> Iterator[Path]:
    with FileLock(store.with_name("backup.lock")), explained(target), copies.replacing(target) as draft:
        yield draft
        seal = _SEAL + _digest(draft, draft.stat().st_size)
        with draft.open("ab") as file:
            file.write(seal)


@contextmanager
def as_it_is(store: Path, keys: Keys) -> Iterator[tuple[Connection, str | None]]:
    """Open a store without creating, encrypting or upgrading it, and tell with which key."""
    with explained(store):
        if not store.exists():
            raise MnemobotError(f"There is no memory in {store.parent} yet: check MNEMOBOT_DATA_DIR.")
        with open_lock(store):
            db, key = unlock(store, keys)
        with closing(db):
            if not format_of(db, store):
                raise MnemobotError(f"{store} is empty: restore a backup, or start the bot to begin afresh.")
            yield db, key


@contextmanager
def verified(file: Path, store: Path | None, keys: Keys) -> Iterator[tuple[Connection, str | None]]:
    """Open a backup that is whole, and tell with which key. A plain copy of a stopped store will do too."""
    if not file.is_file():
        raise MnemobotError(f"There is no file {file}: give the path of a backup.")
    if store and _same(file, store):
        raise MnemobotError(f"{file} is the store itself: give the path of a backup.")
    with explained(file):
        with file.open("rb") as opened:
            if opened.read(len(_JSON_LINES)) == _JSON_LINES:
                raise MnemobotError(f"{file} is an export, not a backup: load it with `mnemobot import`.")
        sealed = _sealed_digest(file)
        if sealed and sealed != _digest(file, file.stat().st_size - _SEAL_BYTES):
            raise MnemobotError(f"{file} is damaged (its checksum differs): restore another backup.")
        db, key = unlock(file, keys)
        with closing(db):
            if fault := copies.damage(db) or (not format_of(db, file) and "it is empty"):
                raise MnemobotError(f"{file} is damaged ({fault}): restore another backup.")
            yield db, key


def _require_sound(db: Connection, store: Path | str) -> None:
    if fault := copies.damage(db):
        raise MnemobotError(f"{store} is damaged ({fault}), so no backup was made: restore an earlier one.")


def _same(file: Path, store: Path) -> bool:
    return store.exists() and file.samefile(store)


def _sealed_digest(file: Path) -> bytes | None:
    if not file.is_file() or file.stat().st_size < _SEAL_BYTES:
        return None
    with file.open("rb") as opened:
        opened.seek(-_SEAL_BYTES, os.SEEK_END)
        return opened.read() if opened.read(len(_SEAL)) == _SEAL else None


def _digest(file: Path, size: int) -> bytes:
    digest = hashlib.sha256()
    with file.open("rb") as opened:
        while chunk := opened.read(min(_CHUNK_BYTES, size - opened.tell())):
            digest.update(chunk)
    return digest.digest()
