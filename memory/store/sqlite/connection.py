"""One connection to a store's file, and its failures in an operator's words. Every call blocks."""

import re
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

import sqlcipher3
from filelock import FileLock

from memory.errors import MnemobotError, StoreError
from memory.store.backend import Column, KeywordIndex, Parameters, Table
from memory.store.sqlite.keywords import Fts5Index
from memory.store.sqlite.time_slices import Slices

# sqlcipher3 has the standard module's interface, but no type hints.
if TYPE_CHECKING:
    _Driver = sqlite3.Connection
else:
    _Driver = sqlcipher3.Connection

# Long enough to outwait another process's sweep of a very large store.
BUSY_MS = 120_000
# A file that is open elsewhere stays so, and waiting long would only delay the error.
_ALONE_BUSY_MS = 1000
# Of pages. Each connection's cache fills in time, so it counts in full toward the process's size.
CACHE_KB = 6000
# One recall reads a few megabytes.
SEARCH_CACHE_KB = 16000
_ACCESS = "give this user write access to it and its folder"
_CURES = {
    "disk is full": "free some disk space",
    "disk I/O error": "check the disk and its free space",
    "is locked": "stop the other program that is writing to it",
    "not a database": "restore a backup, or point MNEMOBOT_DATA_DIR at another folder",
    "malformed": "restore a backup",
    "readonly": _ACCESS,
    "unable to open": _ACCESS,
}


class Connection(_Driver):
    """A `Db`."""

    value_errors = (sqlcipher3.IntegrityError, sqlcipher3.ProgrammingError, sqlcipher3.InterfaceError)

    @cached_property
    def slices(self) -> Slices:
        return Slices()

    @property
    def keywords(self) -> KeywordIndex:
        return Fts5Index(self)

    def execute(self, sql: str, parameters: Any = (), /) -> sqlite3.Cursor:
        self.slices.give_way()
        return super().execute(_compiled_once(sql) if parameters else sql, parameters)

    def tuples(self, sql: str, parameters: Parameters) -> Iterator[tuple[Any, ...]]:
        self.slices.give_way()
        cursor = self.cursor()
        cursor.row_factory = None
        return cursor.execute(_compiled_once(sql), parameters)

    def insert(self, sql: str, parameters: Parameters) -> int:
        return self.execute(sql, parameters).lastrowid or 0

    def tables(self) -> list[Table]:
        sql = """SELECT name FROM pragma_table_list
                 WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
        return [self._table(row[0]) for row in self.execute(sql).fetchall()]

    def _table(self, name: str) -> Table:
        targets = {row["from"]: row["table"] for row in self.execute(f"PRAGMA foreign_key_list({name})")}
        rows = self.execute(f"PRAGMA table_info({name})").fetchall()
        columns = tuple(Column(row["name"], row["type"], targets.get(row["name"], "")) for row in rows)
        return Table(name, columns, tuple(row["name"] for row in sorted(rows, key=lambda row: row["pk"]) if row["pk"]))


@lru_cache(maxsize=1024)
def _compiled_once(sql: str) -> str:
    """SQLite compiles a statement afresh whenever a parameter is bound that stands alone as its limit."""
    return re.sub(r"\bLIMIT (?=[:?])", "LIMIT 0 + ", sql)


def connect(path: Path, key: str | None, cache_kb: int = CACHE_KB) -> Connection:
    """Open a file with a key, or with none. It raises if the key is not the file's."""
    db: Connection = sqlcipher3.connect(
        path, isolation_level=None, timeout=BUSY_MS / 1000, check_same_thread=False, factory=Connection
    )
    db.row_factory = sqlcipher3.Row
    # SQLCipher would report a wrong key on standard error, in three lines of its own.
    pragmas = ["cipher_log_level = NONE", *(["key = '{}'".format(key.replace("'", "''"))] if key else [])]
    # A row that is ever written without secure_delete leaves remains, so every connection sets it.
    pragmas += ["secure_delete = ON", "foreign_keys = ON", "synchronous = FULL", "user_version"]
    pragmas.append(f"cache_size = -{cache_kb}")
    try:
        for pragma in pragmas:
            db.execute(f"PRAGMA {pragma}").fetchall()
    except BaseException:
        db.close()
        raise
    return db


def open_lock(path: Path) -> FileLock:
    """Return the lock under which a store is opened, migrated or replaced."""
    return FileLock(path.with_name("open.lock"))


@contextmanager
def short_timeout(db: Connection, busy_ms: int) -> Iterator[None]:
    """Wait for other connections only briefly."""
    db.execute(f"PRAGMA busy_timeout = {busy_ms}").fetchall()
    try:
        yield
    finally:
        db.execute(f"PRAGMA busy_timeout = {BUSY_MS}").fetchall()


def require_alone(db: Connection, path: Path, purpose: str) -> None:
    """Fail if the file has any other connection. Hold its `open_lock`, so that none comes afterwards."""
    db.execute("PRAGMA locking_mode = EXCLUSIVE").fetchall()
    try:
        with short_timeout(db, _ALONE_BUSY_MS):
            db.execute("BEGIN EXCLUSIVE")
    except sqlcipher3.OperationalError as error:
        if "is locked" not in str(error):
            raise
        raise MnemobotError(f"{path} cannot be {purpose} while another mnemobot has it open: stop that one.") from None
    finally:
        db.execute("PRAGMA locking_mode = NORMAL").fetchall()
        db.rollback()


@contextmanager
def explained(path: Path) -> Iterator[None]:
    """Turn the failures that an operator can cure into one line. Any other is a bug, and keeps its traceback."""
    try:
        yield
    except sqlcipher3.DatabaseError as error:
        cure = next((cure for symptom, cure in _CURES.items() if symptom in str(error)), None)
        if cure is None:
            raise
        raise StoreError(f"Cannot use {path} ({error}): {cure}.") from error
    except OSError as error:
        raise StoreError(f"Cannot use {path} ({error.strerror}): check its folder's access and free space.") from error
