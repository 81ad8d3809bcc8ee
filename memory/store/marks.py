"""Upkeep that is owed, and small marks that outlive a restart."""

from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from memory.store.database import Db

# No chore is put off this long, unless a clock that ran ahead booked it.
_LONGEST_WAIT = timedelta(days=2)


class Chore(StrEnum):
    """What an erasure leaves to do."""

    SWEEP_TEXT = "sweep text"
    EMPTY_LOG = "empty log"
    SWEEP_VECTORS = "sweep vectors"


def owe(db: Db, chore: Chore, now: datetime, wait: timedelta = timedelta()) -> None:
    """Have a chore done within some time."""
    # One that is due may be under way. Joining it would start it again at once, so a busy store would never rest.
    name = _next(chore) if wait and owed(db, chore, now) is not None else chore
    sql = "INSERT INTO chores VALUES (?1, ?2, random()) ON CONFLICT DO UPDATE SET due = min(due, ?2), serial = random()"
    db.execute(sql, (name, (now + wait).timestamp()))


def owed(db: Db, chore: Chore, by: datetime) -> int | None:
    """Return the serial of a chore if it is due by a time."""
    sql = "SELECT serial FROM chores WHERE name = ?1 AND (due <= ?2 OR due > ?2 + ?3)"
    row = db.execute(sql, (chore, by.timestamp(), _LONGEST_WAIT.total_seconds())).fetchone()
    return int(row[0]) if row else None


def hasten(db: Db, chore: Chore, now: datetime) -> None:
    """Have a chore done now, if it is owed at all."""
    db.execute("UPDATE chores SET due = min(due, ?) WHERE name = ?", (now.timestamp(), chore))


def settle(db: Db, chore: Chore, serial: int) -> None:
    """Mark a chore done, unless it was asked for again meanwhile."""
    if db.execute("DELETE FROM chores WHERE name = ? AND serial = ?", (chore, serial)).rowcount:
        db.execute("UPDATE chores SET name = ? WHERE name = ?", (chore, _next(chore)))


def mark(db: Db, name: str) -> Any:
    """Read a mark, or None."""
    row = db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_mark(db: Db, name: str, value: str | float) -> None:
    """Write a mark."""
    db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))


def _next(chore: Chore) -> str:
    return f"{chore} next"
