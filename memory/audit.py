"""What was written or refused, and who edited what."""

from memory.facts import Outcome, Proposal
from memory.log import storable
from memory.records import Place, Viewer
from memory.store import actions, people, places, proposals, tombstones
from memory.store.actions import Action
from memory.store.database import Database, Db


class Audit:
    """Each trail shows a viewer only what happened where they can read."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def record(self, place: Place, action: Action, actor_name: str = "") -> None:
        """Record an edit or an erasure."""

        def add(db: Db) -> None:
            actions.add(db, place, action)
            if action.actor and not tombstones.opted_out(db, place.workspace, action.actor):
                workspace = places.workspace_id(db, place.workspace)
                people.note_name(db, workspace, action.actor, storable(actor_name), action.time)

        await self._db.write(add)

    async def edits(self, viewer: Viewer, *, wide: bool, limit: int, offset: int = 0) -> list[Action]:
        """Load a page of edits and erasures, newest first. `wide` adds those that concern the whole workspace."""
        return await self._db.read(
            lambda db: actions.newest(db, places.scope(db, viewer), wide=wide, limit=limit, offset=offset)
        )

    async def writes(self, viewer: Viewer, outcome: Outcome | None, *, limit: int, offset: int = 0) -> list[Proposal]:
        """Load a page of the gate's verdicts, newest first."""
        return await self._db.read(
            lambda db: proposals.newest(db, places.scope(db, viewer), outcome, limit=limit, offset=offset)
        )
