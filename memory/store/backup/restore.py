"""Putting a backup in the place of a store, in either database. Every call blocks.

It is first copied to a draft, in SQLite, which is upgraded and rid of what was erased since. The draft then takes the
place of the store's file, or its rows that of PostgreSQL's.
"""

import secrets
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import sqlcipher3

from memory.errors import MnemobotError, WrongKeyError
from memory.records.storage import NOTHING, Extent, Keys, RestorePlan
from memory.store import chunks, erasure, marks, places
from memory.store.backup import replay, take
from memory.store.backup.replay import Erasures
from memory.store.database import Db, moment, require_driver
from memory.store.dump.tables import DERIVED
from memory.store.sqlite import copies, loading
from memory.store.sqlite.connection import Connection, connect, explained, open_lock, require_alone
from memory.store.sqlite.encryption import unlock
from memory.store.sqlite.migrate import format_of, migrate

_RESTORED_MARK = "restored"


def plan_restore(file: Path, store: Path, keys: Keys, *, url: str | None = None) -> RestorePlan:
    """Verify a backup, and check that it could be restored now."""
    with take.verified(file, None if url else store, keys) as (source, _):
        backup = extent(source)
    if url:
        require_driver()
        from memory.store.postgres import loading as postgres

        with postgres.held(url, commit=False) as server:
            return RestorePlan(backup, extent(server))
    with explained(store), _held(store, keys) as later:
        present = None if later else NOTHING
        with suppress(sqlcipher3.DatabaseError):
            present = extent(later.store) if later else present
        return RestorePlan(backup, present)


def restore(file: Path, store: Path, keys: Keys, now: datetime, *, url: str | None = None) -> Extent:
    """Restore a backup, whole or not at all, to a file or a `url`. Return what is left after the later erasures."""
    with explained(store):
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        return _to_postgres(file, store, keys, now, url) if url else _to_file(file, store, keys, now)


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


def _to_file(file: Path, store: Path, keys: Keys, now: datetime) -> Extent:
    with (
        take.verified(file, store, keys) as (source, key),
        open_lock(store),
        copies.replacing(store) as draft,
        _present(store, keys) as later,
    ):
        copies.write(source, draft, keys.current, db_key=key)
        with closing(connect(draft, keys.current)) as db:
            _finish(db, file, later, now)
            db.execute("PRAGMA journal_mode = WAL").fetchall()
            return extent(db)


def _to_postgres(file: Path, store: Path, keys: Keys, now: datetime, url: str) -> Extent:
    require_driver()
    from memory.store.postgres import loading as postgres

    with postgres.held(url, commit=True) as server, open_lock(store), ExitStack() as stack:
        later = Erasures.of(server, postgres.last_ids(server)["records"])
        if not later.last_record and not later.tombstones:
            # This is the move, so the file that the bot used until now knows what was erased last.
            later = stack.enter_context(_present(store, keys)) or later
        source, key = stack.enter_context(take.verified(file, None, keys))
        draft, own_key = stack.enter_context(copies.scratch(store.with_name("restore"))), f"x'{secrets.token_hex(32)}'"
        copies.write(source, draft, own_key, db_key=key)
        db = stack.enter_context(closing(connect(draft, own_key)))
        _finish(db, file, later, now)
        postgres.copy_from_sqlite(server, db, DERIVED)
        return extent(db)


def _finish(db: Connection, file: Path, later: Erasures | None, now: datetime) -> None:
    migrate(db, file)
    db.execute("BEGIN")
    if later:
        replay.apply(db, later, now)
    _resume(db, now)
    db.commit()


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
    marks.set_mark(db, _RESTORED_MARK, now.timestamp())
    chunks.start_mirror(db)
    erasure.owe_sweep(db, now, at_once=True)
