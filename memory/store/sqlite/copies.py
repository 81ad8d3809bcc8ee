"""Copying a whole store, and putting a copy in a file's place so that a kill leaves one or the other."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import sqlcipher3

from memory.store.sqlite.connection import Connection

_COMPANIONS = ("-wal", "-shm", "-journal")


def write(db: Connection, target: Path, key: str | None, *, db_key: str | None) -> None:
    """Write one snapshot of a store, without its free space, into an empty file."""
    if key == db_key:
        db.execute("VACUUM INTO ?", (str(target),))
        return
    db.execute("ATTACH ? AS target KEY ?", (str(target), key or ""))
    try:
        db.execute("BEGIN")
        (version,) = db.execute("PRAGMA main.user_version").fetchall()[0]
        db.execute("SELECT sqlcipher_export('target')").fetchall()
        db.execute(f"PRAGMA target.user_version = {version}")
        db.commit()
    finally:
        db.rollback()
        db.execute("DETACH target")


def damage(db: Connection) -> str | None:
    """Read every page, index and link, and describe the first fault."""
    try:
        verdict = str(db.execute("PRAGMA integrity_check(1)").fetchall()[0][0])
        orphans = db.execute('SELECT "table" FROM pragma_foreign_key_check LIMIT 1').fetchall()
    except (sqlcipher3.DatabaseError, UnicodeDecodeError, MemoryError) as error:
        return str(error) or "a page is unreadable"
    if verdict != "ok":
        return verdict.splitlines()[-1]
    return f"a row of {orphans[0][0]} has lost its parent" if orphans else None


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give an empty, private file that takes the place of `path` if the block succeeds. Nothing may have it open."""
    discard_draft(path)
    path, draft = path.resolve(), _draft(path)
    try:
        draft.touch(mode=0o600)
        if path.exists() and hasattr(os, "chown"):
            # Run through sudo, this must not take the file away from the service's user.
            with suppress(PermissionError):
                os.chown(draft, path.stat().st_uid, path.stat().st_gid)
        yield draft
        with draft.open("r+b") as file:
            os.fsync(file.fileno())
        _remove(path, _COMPANIONS)
        draft.replace(path)
        _sync_folder(path.parent)
    finally:
        discard_draft(path)


@contextmanager
def scratch(folder: Path) -> Iterator[Path]:
    """Give an empty, private folder that is removed afterwards or, after a kill, at the next use of its name."""
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(mode=0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder)


def discard_draft(path: Path) -> None:
    """Remove what an interrupted copy left, where no erasure would reach it."""
    _remove(_draft(path), ("", *_COMPANIONS))


def _draft(path: Path) -> Path:
    real = path.resolve()
    return real.with_name(f"{real.name}.partial")


def _remove(path: Path, suffixes: tuple[str, ...]) -> None:
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _sync_folder(folder: Path) -> None:
    # Windows and some network file systems cannot.
    with suppress(OSError):
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
