"""Which tables a dump carries, read from the schema so that a new kind of record needs no code here."""

from dataclasses import dataclass
from typing import Any

from memory.store.database import Db

Line = dict[str, Any]

# Written and read by code of their own, which knows these columns. Those after a bar are derived or operational.
CORE = {
    "workspaces": "external_id platform policy",
    "channels": "workspace_id external_id name category visibility owner listening_since",
    "conversations": "channel_id thread private window_start fresh_at partner",
    "episodes": "conversation_id first last addressed state held due journal_id | messages chars attempts error",
    "records": "kind conversation_id time author author_name text",
    "messages": "channel_id external_id role reply_to addressed by_admin episode_id mined revised"
    " | reply_due signal_due",
    "sources": "source_id rests quote carried",
    "uids": "uid",
    "tombstones": "digest time",
}
# Tables that hang on no record, by the `type` of their lines. Each row belongs to a workspace or a conversation.
LOOSE = {"name": "names", "action": "actions", "dream": "dreams"}
# Made again from the records.
DERIVED = {"keywords", "vocabulary", "unembedded", "windows", "vectors", "unmirrored", "tallies"}
# The state of one installation, which means nothing in another.
OPERATIONAL = {"chores", "dreamt", "marks", "revisions", "usage", "member_usage"}
# A side table's row stands in its record's line under the table's name, but for these, whose columns stand there.
FLAT = {"fact": "facts", "proposal": "proposals"}

TIME_COLUMNS = {"time", "since", "until", "learned", "last_used", "listening_since", "due", "ended"}
# A row that names a forgotten person in one of these is not read back.
PERSON_COLUMNS = {"person", "actor", "owner", "partner", "subject"}
_PLACE_COLUMNS = {"workspace_id": "workspaces", "channel_id": "channels", "conversation_id": "conversations"}


@dataclass(frozen=True)
class Column:
    """A stored column. `target` is the table whose ids it holds, if any."""

    name: str
    type: str
    target: str


@dataclass(frozen=True)
class DumpTable:
    """A table, without the store's own number for each row."""

    name: str
    columns: tuple[Column, ...]
    key: tuple[str, ...]

    @property
    def single(self) -> bool:
        """Whether a record has at most one row here."""
        return self.key == ("record_id",)

    @property
    def names(self) -> str:
        return ", ".join(f'"{column.name}"' for column in self.columns)


def describe(db: Db, name: str) -> DumpTable:
    """Read a table's definition."""
    targets = _PLACE_COLUMNS | {row["from"]: row["table"] for row in db.execute(f"PRAGMA foreign_key_list({name})")}
    rows = db.execute(f"PRAGMA table_info({name})").fetchall()
    columns = [Column(row["name"], row["type"], targets.get(row["name"], "")) for row in rows]
    key = [row["name"] for row in sorted(rows, key=lambda row: row["pk"]) if row["pk"]]
    return DumpTable(name, tuple(column for column in columns if column.name not in ("id", "record_id")), tuple(key))


def sides(db: Db) -> list[DumpTable]:
    """List the side tables: those not named above whose rows go with the record in their `record_id`."""
    sql = "SELECT 1 FROM pragma_foreign_key_list(?) WHERE [from] = 'record_id' AND [table] = 'records'"
    return [describe(db, name) for name in _unnamed(db) if db.execute(sql, (name,)).fetchone()]


def unaccounted(db: Db) -> list[str]:
    """List the tables and columns that a dump would lose, and the columns that hold ids which it cannot translate."""
    carried = [*sides(db), *(describe(db, name) for name in LOOSE.values())]
    lost = [name for name in _unnamed(db) if name not in {table.name for table in carried}]
    for name, known in CORE.items():
        lost += [f"{name}.{column.name}" for column in describe(db, name).columns if column.name not in known.split()]
    return lost + [
        f"{table.name}.{column.name}"
        for table in carried
        for column in table.columns
        if column.target not in ("records", *_PLACE_COLUMNS.values())
        and (column.target or (column.name.endswith("_id") and column.type == "INTEGER"))
    ]


def _unnamed(db: Db) -> list[str]:
    sql = """SELECT name FROM pragma_table_list
             WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
    named = set(CORE) | DERIVED | OPERATIONAL | set(LOOSE.values())
    return [row[0] for row in db.execute(sql).fetchall() if row[0] not in named]
