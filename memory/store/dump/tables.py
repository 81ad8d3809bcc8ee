"""Which tables a dump carries, read from the schema so that a new kind of record needs no code here."""

from dataclasses import dataclass
from typing import Any

from memory.store.database import Db

Line = dict[str, Any]

# Written and read by code of their own.
CORE = {"workspaces", "channels", "conversations", "episodes", "records", "messages", "sources", "uids", "tombstones"}
# Tables that hang on no record, by the `type` of their lines. Each row belongs to a workspace or a conversation.
LOOSE = {"name": "names", "action": "actions", "dream": "dreams", "digest": "digests"}
# Made again from the records.
DERIVED = {"keywords", "vocabulary", "unembedded", "windows", "vectors", "unmirrored", "tallies"}
DERIVED |= {"listed_facts", "listed_counts", "tangled_facts", "unlisted_facts"}
# The state of one installation, which means nothing in another.
OPERATIONAL = {"learning", "learning_parts", "chores", "dreamt", "marks", "revisions", "usage", "member_usage"}
OPERATIONAL |= {"grants"}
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
    return [describe(db, name) for name in unnamed(db) if db.execute(sql, (name,)).fetchone()]


def unnamed(db: Db) -> list[str]:
    """List the tables that are not named above."""
    sql = """SELECT name FROM pragma_table_list
             WHERE schema = 'main' AND type IN ('table', 'virtual') AND name NOT GLOB 'sqlite_*' ORDER BY name"""
    named = CORE | DERIVED | OPERATIONAL | set(LOOSE.values())
    return [row[0] for row in db.execute(sql).fetchall() if row[0] not in named]
