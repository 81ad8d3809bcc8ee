"""Whether a recall that was made early may still be used."""

from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.entries import Viewer
from memory.records.results import Recalled
from memory.store import facts, places, records
from memory.store.database import Db


class Snapshot(NamedTuple):
    """How things stood just before a recall."""

    scope: Scope
    newest_fact: int


def snapshot(db: Db, viewer: Viewer) -> Snapshot:
    """Note how things stand."""
    return Snapshot(places.scope(db, viewer), facts.newest(db))


def still_valid(db: Db, viewer: Viewer, before: Snapshot, recalled: Recalled) -> bool:
    """Tell whether the audience and each line are the same, and no fact has come that the reply should know.

    Other news is no different from news that comes while the model writes.
    """
    entries, scope = [hit.entry for hit in recalled.hits], places.scope(db, viewer)
    if scope != before.scope or records.changed(db, entries):
        return False
    ids = [entry.id for entry in entries]
    return not facts.any_after(db, before.newest_fact, speaker=viewer.user, conversation=scope.conversation, beside=ids)
