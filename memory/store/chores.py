"""Upkeep that is owed, and small marks that outlive a restart."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from memory.store.database import Db


class Chore(StrEnum):
    """What an erasure leaves to do."""

    SWEEP_TEXT = "sweep text"
    EMPTY_LOG = "empty log"
    SWEEP_VECTORS = "sweep vectors"


def owe(db: Db, chore: Chore, by: datetime) -> None:
    """Have a chore done by a time."""
    sql = "INSERT INTO chores VALUES (?1, ?2, 1) ON CONFLICT DO UPDATE SET due = min(due, ?2), serial = serial + 1"
    db.execute(sql, (chore, by.timestamp()))


def owed(db: Db, chore: Chore, by: datetime) -> int | None:
    """Return the serial of a chore if it is due by a time."""
    row = db.execute("SELECT serial FROM chores WHERE name = ? AND due <= ?", (chore, by.timestamp())).fetchone()
    return int(row[0]) if row else None


def settle(db: Db, chore: Chore, serial: int) -> None:
    """Mark a chore done, unless it was asked for again meanwhile."""
    db.execute("DELETE FROM chores WHERE name = ? AND serial = ?", (chore, serial))


def mark(db: Db, name: str) -> Any:
    """Read a mark, or None."""
    row = db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def set_mark(db: Db, name: str, value: str | float) -> None:
    """Write a mark."""
    db.execute("INSERT OR REPLACE INTO marks VALUES (?, ?)", (name, value))
