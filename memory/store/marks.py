"""State that outlives a restart: the upkeep that is owed (the table `chores`), and small named values."""

import secrets
from collections.abc import Iterable
from datetime import datetime, timedelta
from enum import StrEnum
from typing import Any

from memory.store.database import Db, strings

# No task is put off this long, unless a clock that ran ahead booked it.
_LONGEST_WAIT = timedelta(days=2)


class UpkeepTask(StrEnum):
    """What an erasure leaves to do."""

    SWEEP_TEXT = "sweep text"
    EMPTY_LOG = "empty log"
    SWEEP_VECTORS = "sweep vectors"


def owe(db: Db, task: UpkeepTask, now: datetime, wait: timedelta = timedelta()) -> None:
    """Have a task done within some time."""
    # One that is due may be under way. Joining it would start it again at once, so a busy store would never rest.
    name = _next(task) if wait and owed(db, task, now) is not None else task
    sql = """INSERT INTO chores VALUES (?1, ?2, ?3)
             ON CONFLICT (name) DO UPDATE SET due = min(chores.due, ?2), serial = ?3"""
    db.execute(sql, (name, (now + wait).timestamp(), secrets.randbits(63)))


def owed(db: Db, task: UpkeepTask, by: datetime) -> int | None:
    """Return the serial of a task if it is due by a time."""
    sql = "SELECT serial FROM chores WHERE name = ?1 AND (due <= ?2 OR due > ?2 + ?3)"
    row = db.execute(sql, (task, by.timestamp(), _LONGEST_WAIT.total_seconds())).fetchone()
    return int(row[0]) if row else None


def hasten(db: Db, task: UpkeepTask, now: datetime) -> None:
    """Have a task done now, if it is owed at all."""
    db.execute("UPDATE chores SET due = min(due, ?) WHERE name = ?", (now.timestamp(), task))


def settle(db: Db, task: UpkeepTask, serial: int) -> None:
    """Mark a task done, unless it was asked for again meanwhile."""
    if db.execute("DELETE FROM chores WHERE name = ? AND serial = ?", (task, serial)).rowcount:
        db.execute("UPDATE chores SET name = ? WHERE name = ?", (task, _next(task)))


def mark(db: Db, name: str) -> Any:
    """Read a mark that is text, or None."""
    row = db.execute("SELECT value FROM marks WHERE name = ?", (name,)).fetchone()
    return row[0] if row else None


def existing(db: Db, names: Iterable[str]) -> set[str]:
    """Return those of some names that a mark has."""
    sql = "SELECT name FROM marks WHERE name IN (SELECT value FROM json_each(?))"
    return {row[0] for row in db.execute(sql, (strings(names),))}


def number(db: Db, name: str) -> float | None:
    """Read a mark that is a number, which PostgreSQL keeps as text."""
    value = mark(db, name)
    return None if value is None else float(value)


def starting_with(db: Db, prefix: str) -> list[Any]:
    """Read the marks whose names begin alike."""
    return [row[0] for row in db.execute("SELECT value FROM marks WHERE name LIKE ?", (f"{prefix}%",))]


def named_below(db: Db, name: str) -> dict[str, Any]:
    """Read a mark and those whose names add a word to its own, by that word."""
    rows = db.execute("SELECT name, value FROM marks WHERE name = ? OR name LIKE ?", (name, f"{name} %"))
    return {row[0][len(name) + 1 :]: row[1] for row in rows}


def set_mark(db: Db, name: str, value: str | float) -> None:
    """Write a mark."""
    db.execute("INSERT INTO marks VALUES (?1, ?2) ON CONFLICT (name) DO UPDATE SET value = ?2", (name, value))


def _next(task: UpkeepTask) -> str:
    return f"{task} next"
