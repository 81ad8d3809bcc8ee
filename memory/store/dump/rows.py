"""A dump's values as the store's own. One that is not sound raises KeyError, TypeError or ValueError."""

from collections.abc import Collection
from datetime import UTC, datetime
from decimal import Decimal
from typing import Any

from memory.records.entries import Message, Place, Visibility
from memory.records.facts import About, Change, Outcome, Trigger
from memory.store import places, tombstones
from memory.store.backend import Column, Table
from memory.store.database import Db, moment
from memory.store.dump import tables
from memory.store.dump.tables import Line
from memory.text.secrets import storable

_CHOICES = {"about": About, "change": Change, "trigger": Trigger, "outcome": Outcome}


def time_of(value: Any) -> datetime:
    """Read a time as the dump writes it."""
    time = datetime.fromisoformat(value)
    return time if time.tzinfo else time.replace(tzinfo=UTC)


def text_of(line: Line, key: str) -> str:
    """Read text that may be null or missing."""
    value = line.get(key)
    if isinstance(value, dict | list):
        raise TypeError(f"`{key}` is not text")
    return "" if value is None else storable(str(value))


def place_of(line: Line) -> Place:
    """Read the place that a line or a reference names."""
    return Place(
        str(line["workspace"]),
        str(line["channel"]),
        str(line.get("thread") or ""),
        Visibility(line["visibility"]) if "visibility" in line else None,
        bool(line.get("private_thread")),
    )


def name_of(reference: Line) -> tuple[str, ...]:
    """Read what a record goes by: its uid or, for a message, its workspace, channel and id."""
    keys = ("uid",) if "uid" in reference else ("workspace", "channel", "id")
    return tuple(str(reference[key]) for key in keys)


def find(db: Db, name: tuple[str, ...]) -> int | None:
    """Look a record up by what it goes by."""
    if len(name) == 1:
        row = db.execute("SELECT record_id FROM uids WHERE uid = ?", (bytes.fromhex(name[0]),)).fetchone()
    else:
        sql = """SELECT record_id FROM workspaces w CROSS JOIN channels ch ON ch.workspace_id = w.id
                 CROSS JOIN messages m ON m.channel_id = ch.id
                 WHERE w.external_id = ? AND ch.external_id = ? AND m.external_id = ?"""
        row = db.execute(sql, name).fetchone()
    return int(row[0]) if row else None


def barred(db: Db, place: Place, row: Line, time: datetime | None = None) -> bool:
    """Tell whether a place, or a person whom a row names, was erased after a time or at any."""
    people = {text_of(row, key) for key in ("author", *tables.PERSON_COLUMNS)}
    return any(tombstones.bars_message(db, Message(place, "", person, time or moment(0), "")) for person in people)


def translated(db: Db, table: Table, row: Line) -> Line:
    """Read a row. A column that it lacks keeps its default, and a reference to what is not stored is None."""
    values = {column.name: _value(db, column, row[column.name]) for column in table.columns if column.name in row}
    if table.name in tables.FLAT.values():
        values |= {name: choices(values[name]) for name, choices in _CHOICES.items() if name in values}
    return values


def insert(db: Db, table: str, values: Line) -> None:
    """Store a row, unless its key is taken."""
    db.execute(f"{inserting(table, values)} ON CONFLICT DO NOTHING", tuple(values.values()))


def inserting(table: str, columns: Collection[str]) -> str:
    """Return the statement that stores a row."""
    names = ", ".join(f'"{name}"' for name in columns)
    return f"INSERT INTO {table} ({names}) VALUES ({', '.join('?' * len(columns))})"


def complete(db: Db, table: Table, values: Line, column: str) -> None:
    """Fill in a row's reference to a record that came later. A row whose key it is part of had to wait whole."""
    if column in table.key:
        insert(db, table.name, values)
        return
    others = {name: value for name, value in values.items() if name in table.key or (not table.key and name != column)}
    where, given = _matching({column: None, **others})
    db.execute(f'UPDATE {table.name} SET "{column}" = ? WHERE {where}', (values[column], *given))


def holds(db: Db, table: str, values: Line) -> bool:
    """Tell whether a table has this very row."""
    where, given = _matching(values)
    return db.execute(f"SELECT 1 FROM {table} WHERE {where}", given).fetchone() is not None


def _matching(values: Line) -> tuple[str, list[Any]]:
    where = " AND ".join(f'"{name}" {"IS NULL" if value is None else "= ?"}' for name, value in values.items())
    return where, [value for value in values.values() if value is not None]


def _value(db: Db, column: Column, value: Any) -> Any:
    if value is None:
        return None
    if column.target == "records":
        return find(db, name_of(value))
    if column.target == "workspaces":
        return places.workspace_id(db, str(value["workspace"])) or None
    if column.target:
        place_ids = places.find(db, place_of(value))
        return place_ids and (place_ids.channel if column.target == "channels" else place_ids.conversation)
    if column.type == "BLOB":
        return bytes.fromhex(value)
    if column.type == "BOOLEAN" and isinstance(value, int):
        return bool(value)
    if isinstance(value, str):
        is_time = column.name in tables.TIME_COLUMNS and column.type == "REAL"
        return time_of(value).timestamp() if is_time else storable(value)
    return float(value) if isinstance(value, Decimal) else value
