"""The store as lines. None holds a number of the store's own, so a store that read them writes the same again."""

from collections.abc import Iterator
from typing import Any

from memory.records import storage
from memory.records.entries import Kind, Role
from memory.store.backend import Column, Table
from memory.store.database import Db, Row, moment
from memory.store.dump import tables
from memory.store.dump.tables import Line

_PLACE_KEYS = {
    "channels": ("channel_id", ("workspace", "channel")),
    "conversations": ("conversation_id", ("workspace", "channel", "thread")),
}


def lines(db: Db) -> Iterator[Line]:
    """Give each workspace's places and records, these in the order of their storing; then the rest."""
    yield {"type": "export", "format": storage.EXPORT_FORMAT}
    sides = tables.sides(db)
    for workspace in db.execute("SELECT * FROM workspaces ORDER BY external_id").fetchall():
        yield from _places(db, workspace)
        yield from _records(db, workspace["id"], sides)
    for kind, table in tables.loose(db).items():
        yield from ({"type": kind, **row} for row in _loose(db, table))
    # Last, since they bar only what comes later: someone who opts out may keep what is stored.
    for digest, until in db.execute("SELECT digest, time FROM tombstones ORDER BY digest"):
        yield {"type": "tombstone", "digest": digest.hex(), "until": until}
    yield {"type": "end"}


def _places(db: Db, workspace: Row) -> Iterator[Line]:
    here = {"workspace": workspace["external_id"]}
    yield {"type": "workspace", **here, "platform": workspace["platform"], "policy": workspace["policy"]}
    sql = """SELECT *, ch.external_id AS channel FROM channels ch JOIN conversations c ON c.channel_id = ch.id
             WHERE workspace_id = ? ORDER BY ch.external_id, thread"""
    for row in db.execute(sql, (workspace["id"],)):
        line = {"type": "conversation", **here, **_place(row)}
        if not row["thread"]:
            line |= {key: row[key] for key in ("name", "category", "owner")}
            line["listening_since"] = _time(row["listening_since"])
        yield line | {key: row[key] for key in ("window_start", "fresh_at", "partner")}


def _records(db: Db, workspace: int, sides: list[Table]) -> Iterator[Line]:
    # Only ids are sorted, so that no text reaches a temporary file.
    ids = """SELECT r.id FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
             WHERE p.workspace_id = ? ORDER BY r.id"""
    sql = """SELECT e.*, m.mined, m.revised, u.uid FROM entries e
             LEFT JOIN messages m ON m.record_id = e.id LEFT JOIN uids u ON u.record_id = e.id WHERE e.id = ?"""
    episodes: dict[int, str] = {}
    for (record,) in db.execute(ids, (workspace,)):
        row = db.execute(sql, (record,)).fetchone()
        line = {"type": row["kind"], "workspace": row["workspace"], **_place(row)}
        line |= {"time": _time(row["time"]), **{key: row[key] for key in ("author", "author_name", "text")}}
        if row["kind"] == Kind.MESSAGE:
            if row["episode_id"] not in episodes:
                episodes[row["episode_id"]] = row["message_id"]
                yield _episode(db, row)
            line |= _message(row) | {"episode": episodes[row["episode_id"]]}
        else:
            line["uid"] = row["uid"].hex()
            if summarised := db.execute("SELECT id FROM episodes WHERE journal_id = ?", (record,)).fetchone():
                line["episode"] = episodes.get(summarised[0])
        for table in sides:
            line |= _side(db, table, row)
        yield line | _sources(db, row)


def _place(row: Row) -> Line:
    line = {"channel": row["channel"], "thread": row["thread"] or None, "visibility": row["visibility"]}
    return line | ({"private_thread": True} if row["private"] else {})


def _message(row: Row) -> Line:
    line = {"id": row["message_id"], "reply_to": row["reply_to"], "bot": row["role"] == Role.ASSISTANT}
    return line | {"role": row["role"]} | {key: bool(row[key]) for key in ("addressed", "by_admin", "mined", "revised")}


def _episode(db: Db, opening: Row) -> Line:
    """An episode goes by the id of its first message."""
    row = db.execute("SELECT * FROM episodes WHERE id = ?", (opening["episode_id"],)).fetchone()
    line = {"type": "episode", "workspace": opening["workspace"], "channel": opening["channel"]}
    line |= {"episode": opening["message_id"], "first": _time(row["first"]), "last": _time(row["last"])}
    return line | {"state": row["state"], "due": row["due"], **{key: bool(row[key]) for key in ("addressed", "held")}}


def _side(db: Db, table: Table, record: Row) -> Line:
    sql = f"SELECT * FROM {table.name} WHERE record_id = ? ORDER BY {', '.join(table.key) or 1}"
    rows = [_row(db, table, row) for row in db.execute(sql, (record["id"],)).fetchall()]
    if rows and tables.FLAT.get(record["kind"]) == table.name:
        return {key: value for key, value in rows[0].items() if key != "workspace_id"}
    return {table.name: rows[0] if tables.is_single(table) else rows} if rows else {}


def _sources(db: Db, record: Row) -> Line:
    sql = """SELECT s.rests, s.quote, s.carried, e.workspace, e.channel, e.message_id, u.uid
             FROM sources s CROSS JOIN entries e ON e.id = s.source_id LEFT JOIN uids u ON u.record_id = e.id
             WHERE s.record_id = ? ORDER BY e.workspace, e.id"""
    rows = db.execute(sql, (record["id"],)).fetchall()
    links = [
        {**_reference(row), "rests": bool(row["rests"]), "quote": row["quote"]}
        | ({"carried": row["carried"]} if row["carried"] else {})
        for row in rows
    ]
    if record["kind"] == Kind.MESSAGE:
        return {"links": links} if links else {}
    return {"sources": [row["message_id"] for row in rows if row["rests"] and row["message_id"]], "links": links}


def _reference(row: Row) -> Line:
    if row["uid"]:
        return {"uid": row["uid"].hex()}
    return {"workspace": row["workspace"], "channel": row["channel"], "id": row["message_id"]}


def _loose(db: Db, table: Table) -> Iterator[Line]:
    by_workspace = "workspace_id" in table.key
    order = [f'"{name}"' for name in table.key if name != "workspace_id"]
    first = ["(SELECT external_id FROM workspaces WHERE id = workspace_id)"] if by_workspace else []
    for row in db.execute(f"SELECT * FROM {table.name} ORDER BY {', '.join(first + order)}"):
        yield _row(db, table, row)


def _row(db: Db, table: Table, row: Row) -> Line:
    return {column.name: _value(db, column, row[column.name]) for column in table.columns}


def _value(db: Db, column: Column, value: Any) -> Any:
    if value is None:
        return None
    if column.target == "records":
        sql = "SELECT * FROM entries e LEFT JOIN uids u ON u.record_id = e.id WHERE e.id = ?"
        return _reference(db.execute(sql, (value,)).fetchone())
    if column.target == "workspaces":
        return {"workspace": db.execute("SELECT external_id FROM workspaces WHERE id = ?", (value,)).fetchone()[0]}
    if column.target:
        own, keys = _PLACE_KEYS[column.target]
        place = db.execute(f"SELECT * FROM places WHERE {own} = ?", (value,)).fetchone()
        return {key: place[key] for key in keys}
    if column.name in tables.TIME_COLUMNS and column.type == "REAL":
        return _time(value)
    if column.type == "BOOLEAN":
        return int(value)
    return value.hex() if isinstance(value, bytes) else value


def _time(seconds: float | None) -> str | None:
    return None if seconds is None else moment(seconds).isoformat().replace("+00:00", "Z")
