"""What the classes of operations share."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Concatenate, ParamSpec, TypeVar

from memory.clock import Clock
from memory.records.audience import Scope
from memory.records.entries import Entry, Place, Viewer
from memory.records.facts import Fact, Outcome, Trigger, Verdict
from memory.records.results import Action
from memory.store import audit, people, places, tombstones, verdicts
from memory.store.database import Database, Db
from memory.text.secrets import storable

P = ParamSpec("P")
T = TypeVar("T")


class Operations:
    """The operations on one subject. Each checks its viewer's rights, and reads only what they may."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def _read(
        self, viewer: Viewer, query: Callable[Concatenate[Db, Scope, P], T], *args: P.args, **kwargs: P.kwargs
    ) -> T:
        """Run a query within the viewer's scope, which is worked out in the same transaction."""
        return await self._db.read(lambda db: query(db, places.scope(db, viewer), *args, **kwargs))

    async def _commit_verdict(
        self, viewer: Viewer, verdict: Verdict, trigger: Trigger, read: Sequence[Entry]
    ) -> Verdict:
        """Record a verdict on some messages that were `read`, and store what it accepts."""
        done = await self._db.write(verdicts.commit, viewer, [verdict], trigger, self._clock(), read)
        return done[0] if done else replace(verdict, outcome=Outcome.REJECTED, reason="the message has changed")

    async def _audit(
        self,
        viewer: Viewer,
        action: str,
        *,
        person: str = "",
        detail: str = "",
        place: Place | None = None,
        wide: bool = False,
    ) -> None:
        """Record an edit for the admins who can read its place or, if `wide`, for all. No content may go into it."""
        taken, where = Action(self._clock(), viewer.user, action, person, detail, wide), place or viewer.place

        def add(db: Db) -> None:
            audit.add(db, where, taken)
            if viewer.user and not tombstones.opted_out(db, where.workspace, viewer.user):
                workspace = places.workspace_id(db, where.workspace)
                people.note_name(db, workspace, viewer.user, storable(viewer.name), taken.time)

        await self._db.write(add)

    async def _audit_fact(self, viewer: Viewer, action: str, fact: Fact) -> None:
        """Record an edit of a fact for the admins who can read it."""
        await self._audit(viewer, action, person=fact.claim.subject.person, detail=f"fact:{fact.id}", place=fact.place)
