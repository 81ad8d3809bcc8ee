"""Putting backups in the place of a store, in either database. Every call blocks.

They are first made into one draft, in SQLite, which is upgraded and rid of what was erased since. The draft then takes
the place of the store's file, or its rows that of PostgreSQL's.
"""

import logging
import secrets
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import sqlcipher3

from memory.errors import MnemobotError, WrongKeyError
from memory.records.storage import NOTHING, Extent, Keys, RestorePlan
from memory.store import chunks, erasure, marks, places
from memory.store.backup import merging, replay, take
from memory.store.backup.merging import Part
from memory.store.backup.replay import Erasures
from memory.store.database import Db, moment, require_driver
from memory.store.dump.tables import DERIVED
from memory.store.sqlite import copies, loading
from memory.store.sqlite.connection import Connection, connect, explained, open_lock, require_alone
from memory.store.sqlite.encryption import unlock
from memory.store.sqlite.migrate import format_of, migrate

log = logging.getLogger(__name__)

_RESTORED_MARK = "restored"
_IN_USE = "the memory in use"


def plan_restore(files: Path | Sequence[Path], store: Path, keys: Keys, *, url: str | None = None) -> RestorePlan:
    """Verify backups, and check that they could be restored now."""
    backups = []
    for file in _listed(files):
        with take.verified(file, None if url else store, keys) as (source, _):
            if source.execute("PRAGMA journal_mode").fetchall()[0][0] == "wal":
                # It is a store itself, and what its bot did from now on would be lost.
                require_alone(source, file, "restored")
            backups.append(extent(source))
    if url:
        require_driver()
        from memory.store.postgres import loading as postgres

        with postgres.held(url, commit=False) as server:
            return RestorePlan(tuple(backups), extent(server))
    with explained(store), _held(store, keys) as later:
        present = None if later else NOTHING
        with suppress(sqlcipher3.DatabaseError):
            present = extent(later.store) if later else present
        return RestorePlan(tuple(backups), present)


def restore(
    files: Path | Sequence[Path],
    store: Path,
    keys: Keys,
    now: datetime,
    *,
    url: str | None = None,
    keep: bool = False,
    say: Callable[[str], None] = log.info,
) -> Extent:
    """Restore a backup, or merge several, whole or not at all. Return what is left after the later erasures.

    With a `url` they go to that database, and not to the `store`. With `keep`, what is there is merged with them.
    """
    with explained(store), ExitStack() as stack:
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        stack.enter_context(open_lock(store))
        work = _Restore(_listed(files), store, keys, now, say, stack)
        return work.to_postgres(url, keep=keep) if url else work.to_file(keep=keep)


def restored_at(db: Db) -> datetime | None:
    """Return when the store last came from a backup. What was asked before then may have been answered already."""
    seconds = marks.number(db, _RESTORED_MARK)
    return None if seconds is None else moment(seconds)


def extent(db: Db) -> Extent:
    """Count what a store holds."""
    sql = """SELECT count(*) FILTER (WHERE kind = 'message'), count(*) FILTER (WHERE kind = 'fact'), max(time)
             FROM records"""
    messages, facts, newest = db.execute(sql).fetchall()[0]
    return Extent(messages, facts, None if newest is None else moment(newest), frozenset(places.workspaces(db)))


class _Restore:
    def __init__(
        self, files: list[Path], store: Path, keys: Keys, now: datetime, say: Callable[[str], None], stack: ExitStack
    ) -> None:
        self._files, self._store, self._keys, self._now, self._say, self._stack = files, store, keys, now, say, stack
        # Known to this process alone, so that no copy which a kill leaves behind can be read.
        self._scratch_key = f"x'{secrets.token_hex(32)}'"
        self._scratch = stack.enter_context(copies.scratch(store.with_name("restore.partial")))

    def to_file(self, *, keep: bool) -> Extent:
        store, key = self._store, self._keys.current
        with copies.replacing(store) as draft, _present(store, self._keys) as later:
            kept = []
            if keep and later:
                kept.append(Part(_IN_USE, self._copy(store, self._spare(), self._scratch_key), in_use=True))
            with closing(self._draft(draft, key, kept, later)) as db:
                db.execute("PRAGMA journal_mode = WAL").fetchall()
                return extent(db)

    def to_postgres(self, url: str, *, keep: bool) -> Extent:
        require_driver()
        from memory.store.postgres import loading as postgres

        with postgres.held(url, commit=True) as server:
            later, kept = Erasures.of(server, postgres.last_ids(server)["records"]), []
            if keep:
                postgres.copy_to_sqlite(server, copy := self._opened(self._spare(), self._scratch_key))
                kept.append(Part(_IN_USE, copy, in_use=True))
            elif not later.last_record and not later.tombstones:
                # This is the move, so the file that the bot used until now knows what was erased last.
                later = self._stack.enter_context(_present(self._store, self._keys)) or later
            db = self._draft(self._spare(), self._scratch_key, kept, later)
            postgres.copy_from_sqlite(server, db, DERIVED)
            return extent(db)

    def _draft(self, draft: Path, key: str | None, kept: list[Part], later: Erasures | None) -> Connection:
        if kept or len(self._files) > 1:
            parts = [Part(str(file), self._copy(file, self._spare(), self._scratch_key)) for file in self._files]
            db = self._opened(draft, key)
            later = merging.merge(db, [*kept, *parts], None if kept else later, self._now, self._say)
        else:
            db = self._copy(self._files[0], draft, key)
        db.execute("BEGIN")
        if later:
            replay.apply(db, later, self._now)
        _resume(db, self._now)
        db.commit()
        return db

    def _copy(self, file: Path, to: Path, key: str | None) -> Connection:
        with take.verified(file, None, self._keys) as (source, its_key):
            copies.write(source, to, key, db_key=its_key)
        return self._opened(to, key, file)

    def _opened(self, path: Path, key: str | None, name: Path | None = None) -> Connection:
        """Open a file, and bring it to the present format."""
        db = self._stack.enter_context(closing(connect(path, key)))
        migrate(db, name or path)
        return db

    def _spare(self) -> Path:
        (path := self._scratch / secrets.token_hex(8)).touch(mode=0o600)
        return path


def _listed(files: Path | Sequence[Path]) -> list[Path]:
    """A file that is named twice counts once."""
    return [files] if isinstance(files, Path) else list({file.resolve(): file for file in files}.values())


@contextmanager
def _held(store: Path, keys: Keys) -> Iterator[Erasures | None]:
    if not store.exists():
        yield None
        return
    with open_lock(store), _present(store, keys) as later:
        yield later


@contextmanager
def _present(store: Path, keys: Keys) -> Iterator[Erasures | None]:
    """Open the store that is to be replaced, if there is one."""
    if not store.exists() or not store.stat().st_size:
        yield None
        return
    try:
        db, _ = unlock(store, keys)
    except (WrongKeyError, sqlcipher3.DatabaseError) as error:
        raise _unreadable(store) from error
    with closing(db):
        try:
            require_alone(db, store, "replaced")
            later = Erasures.of(db, _last_record(db)) if format_of(db, store) else None
        except sqlcipher3.DatabaseError as error:
            raise _unreadable(store) from error
        yield later


def _last_record(db: Db) -> int:
    with suppress(sqlcipher3.DatabaseError):
        return loading.last_ids(db).get("records", 0)
    return 0


def _unreadable(store: Path) -> MnemobotError:
    return MnemobotError(
        f"{store} is damaged or has another key, so what was erased since the backup cannot be read: check "
        f"MNEMOBOT_DATA_KEY, or move {store.parent} away to restore the backup as it is."
    )


def _resume(db: Db, now: datetime) -> None:
    db.execute("UPDATE messages SET reply_due = 0 WHERE reply_due")
    # Any of these may have been revoked since.
    db.execute("DELETE FROM grants")
    # A merge gives channels other ids, so the scopes that a process has kept for the backup's stamps no longer fit.
    db.execute("UPDATE tallies SET rooms = random()")
    marks.set_mark(db, _RESTORED_MARK, now.timestamp())
    chunks.start_mirror(db)
    erasure.owe_sweep(db, now, at_once=True)
