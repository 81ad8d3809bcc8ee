"""The processes that each hear some of a workspace's events, and the changes that they report to one another."""

from collections.abc import Sequence
from dataclasses import dataclass

from memory.store.arrays import strings
from memory.store.backend import Db

# Stands for changes that nobody can name.
MISSED = ""
_KEPT = "interval '1 minute'"
_AGE = "extract(epoch FROM clock_timestamp() - seen)::float8"


@dataclass(frozen=True)
class Reports:
    """A workspace's latest serial, its changes as (serial, listener, text), and each listener's seconds of silence."""

    latest: int
    changes: list[tuple[int, int, str]]
    silent: dict[int, float]
    caught_up: set[int]


def report(db: Db, workspace: str, listener: int, changes: Sequence[str], caught_up: bool, gone_seconds: float) -> int:
    """Add changes, note that their listener is there, and remove those that have been silent too long.

    Return the latest serial.
    """
    sql = """INSERT INTO listeners VALUES (?1, ?2, clock_timestamp(), ?3)
             ON CONFLICT (workspace, id) DO UPDATE SET seen = clock_timestamp(), caught_up = ?3"""
    db.execute(sql, (workspace, listener, caught_up))
    if db.execute(f"DELETE FROM listeners WHERE workspace = ? AND {_AGE} > ?", (workspace, gone_seconds)).rowcount:
        _add(db, workspace, 0, [MISSED])
    _add(db, workspace, listener, changes)
    # The latest stays for its serial.
    sql = f"""WITH old AS (SELECT serial, serial = (SELECT max(serial) FROM reports WHERE workspace = ?1) AS latest
                           FROM reports WHERE workspace = ?1 AND time < clock_timestamp() - {_KEPT}),
              gone AS (DELETE FROM reports WHERE workspace = ?1 AND serial IN (SELECT serial FROM old WHERE NOT latest))
              UPDATE reports SET change = ?2
              WHERE workspace = ?1 AND change != ?2 AND serial IN (SELECT serial FROM old WHERE latest)"""
    db.execute(sql, (workspace, MISSED))
    return _latest(db, workspace)


def leave(db: Db, workspace: str, listener: int) -> None:
    """Remove a listener. Events may have been on their way to it, which makes all earlier changes needless."""
    db.execute("DELETE FROM listeners WHERE workspace = ? AND id = ?", (workspace, listener))
    _add(db, workspace, listener, [MISSED])
    db.execute("DELETE FROM reports WHERE workspace = ? AND serial < ?", (workspace, _latest(db, workspace)))


def since(db: Db, workspace: str, serial: int) -> Reports:
    """Read what was reported after a serial."""
    latest = _latest(db, workspace)
    sql = "SELECT serial, listener, change FROM reports WHERE workspace = ? AND serial > ? ORDER BY serial"
    changes = list(db.tuples(sql, (workspace, serial))) if latest > serial else []
    rows = list(db.tuples(f"SELECT id, {_AGE}, caught_up FROM listeners WHERE workspace = ?", (workspace,)))
    return Reports(latest, changes, {row[0]: row[1] for row in rows}, {row[0] for row in rows if row[2]})


def _add(db: Db, workspace: str, listener: int, changes: Sequence[str]) -> None:
    """Serials have no holes, so a reader can tell that it has missed some."""
    if changes:
        sql = """INSERT INTO reports SELECT ?1, ?2 + number, ?3, change, clock_timestamp()
                 FROM unnest(?4) WITH ORDINALITY AS given (change, number)"""
        db.execute(sql, (workspace, _latest(db, workspace), listener, strings(changes)))


def _latest(db: Db, workspace: str) -> int:
    return int(
        db.execute("SELECT coalesce(max(serial), 0) FROM reports WHERE workspace = ?", (workspace,)).fetchone()[0]
    )
