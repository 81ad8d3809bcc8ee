"""Putting a backup in the place of a store. Every call blocks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from datetime import datetime
from pathlib import Path

import sqlcipher3

from memory.errors import MnemobotError, WrongKeyError
from memory.records.storage import NOTHING, Extent, Keys, RestorePlan
from memory.store import chunks, erasure, marks, places
from memory.store.backup import replay, take
from memory.store.backup.replay import Erasures
from memory.store.database import Db, moment
from memory.store.sqlite import copies
from memory.store.sqlite.connection import connect, explained, open_lock, require_alone
from memory.store.sqlite.encryption import unlock
from memory.store.sqlite.migrate import format_of, migrate

_RESTORED_MARK = "restored"


def plan_restore(file: Path, store: Path, keys: Keys) -> RestorePlan:
    """Verify a backup, and check that it could be restored now."""
    with take.verified(file, store, keys) as (source, _), explained(store), _held(store, keys) as later:
        present = None if later else NOTHING
        with suppress(sqlcipher3.DatabaseError):
            present = _extent(later.store) if later else present
        return RestorePlan(_extent(source), present)


def restore(file: Path, store: Path, keys: Keys, now: datetime) -> Extent:
    """Restore a backup, whole or not at all. Return what is left of it after the later erasures."""
    with take.verified(file, store, keys) as (source, key), explained(store):
        store.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with open_lock(store), copies.replacing(store) as draft, _present(store, keys) as later:
            copies.write(source, draft, keys.current, db_key=key)
            with closing(connect(draft, keys.current)) as db:
                migrate(db, file)
                db.execute("BEGIN")
                if later:
                    replay.apply(db, later, now)
                _resume(db, now)
                db.commit()
                db.execute("PRAGMA journal_mode = WAL").fetchall()
                return _extent(db)


def restored_at(db: Db) -> datetime | None:
    """Return when the store last came from a backup. What was asked before then may have been answered already."""
    seconds = marks.number(db, _RESTORED_MARK)
    return None if seconds is None else moment(seconds)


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
            later = Erasures.of(db) if format_of(db, store) else None
        except sqlcipher3.DatabaseError as error:
            raise _unreadable(store) from error
        yield later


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


def _extent(db: Db) -> Extent:
    sql = """SELECT count(*) FILTER (WHERE kind = 'message'), count(*) FILTER (WHERE kind = 'fact'), max(time)
             FROM records"""
    messages, facts, newest = db.execute(sql).fetchall()[0]
    return Extent(messages, facts, None if newest is None else moment(newest), frozenset(places.workspaces(db)))
