"""Which tables a dump carries, read from the schema so that a new kind of record needs no code here."""

from dataclasses import replace
from typing import Any

from memory.store.backend import Column, Db, Table

Line = dict[str, Any]

# Written and read by code of their own.
CORE = {"workspaces", "channels", "conversations", "episodes", "records", "messages", "sources", "uids", "tombstones"}
# Tables that hang on no record, by the `type` of their lines. Each row belongs to a workspace or a conversation.
LOOSE = {"name": "names", "action": "actions", "dream": "dreams", "digest": "digests"}
# Made again from the records.
DERIVED = {"keywords", "vocabulary", "unembedded", "windows", "vectors", "unmirrored", "tallies"}
DERIVED |= {"keywords_content", "postings", "listed_facts", "listed_counts", "tangled_facts", "unlisted_facts"}
# The state of one installation, which means nothing in another.
OPERATIONAL = {"learning", "learning_parts", "chores", "dreamt", "marks", "revisions", "usage", "member_usage"}
OPERATIONAL |= {"grants", "format", "claims", "counts", "commits", "listeners", "reports"}
# A side table's row stands in its record's line under the table's name, but for these, whose columns stand there.
FLAT = {"fact": "facts", "proposal": "proposals"}

TIME_COLUMNS = {"time", "since", "until", "learned", "last_used", "listening_since", "due", "ended"}
# A row that names a forgotten person in one of these is not read back.
PERSON_COLUMNS = {"person", "actor", "owner", "partner", "subject"}
_PLACE_COLUMNS = {"workspace_id": "workspaces", "channel_id": "channels", "conversation_id": "conversations"}
_OWN = ("id", "record_id")
_DECLARED = CORE | DERIVED | OPERATIONAL | set(LOOSE.values())


def named(db: Db) -> dict[str, Table]:
    """Describe every table, without the store's own number for each row."""
    return {table.name: _described(table) for table in db.tables()}


def loose(db: Db) -> dict[str, Table]:
    """Describe the tables that hang on no record, by the `type` of their lines."""
    described = named(db)
    return {kind: described[name] for kind, name in LOOSE.items()}


def sides(db: Db) -> list[Table]:
    """List the side tables: those not named above whose rows go with the record in their `record_id`."""
    return [
        _described(table)
        for table in db.tables()
        if table.name not in _DECLARED and ("record_id", "records") in {(one.name, one.target) for one in table.columns}
    ]


def unnamed(db: Db) -> list[str]:
    """List the tables that are not named above."""
    return [table.name for table in db.tables() if table.name not in _DECLARED]


def is_single(side: Table) -> bool:
    """Tell whether a record has at most one row in a side table."""
    return side.key == ("record_id",)


def _described(table: Table) -> Table:
    return replace(table, columns=tuple(_placed(each) for each in table.columns if each.name not in _OWN))


def _placed(column: Column) -> Column:
    return replace(column, target=column.target or _PLACE_COLUMNS.get(column.name, ""))
