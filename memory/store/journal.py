"""Journal entries, as people list and correct them."""

from dataclasses import replace
from datetime import datetime

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store import edits, places, records, search
from memory.store.database import Db


def newest(db: Db, scope: Scope, channel: str | None, *, limit: int, offset: int) -> list[int]:
    """List a page of the readable entries, of one channel or of all."""
    if channel:
        rooms = {room.id for room in places.rooms(db, scope.workspace) if room.channel == channel}
        scope = replace(scope, rooms=scope.rooms & rooms)
    return search.newest_fitting(db, scope, search.Filter((Kind.JOURNAL,)), offset + limit)[offset:]


def rewrite(db: Db, entry: int, text: str, now: datetime) -> None:
    """Replace an entry's text, and erase what came of the words that it loses. It still goes with its sources."""
    for found in records.get(db, [entry]):
        edits.rewrite(db, found, text, now)
