"""Counts and lists of what a scope can read."""

from memory.audience import Scope
from memory.records import Place
from memory.store import places, records
from memory.store.database import Db


def channels(db: Db, scope: Scope) -> list[Place]:
    """List the readable channels."""
    sql = f"""SELECT * FROM places WHERE workspace_id = :workspace AND thread = '' AND {records.READABLE}
              ORDER BY channel_name, channel"""
    return [places.place_of(row) for row in db.execute(sql, records.readable(scope))]
