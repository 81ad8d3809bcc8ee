"""What the classes of operations share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from typing import Concatenate, ParamSpec, TypeVar

from memory.api.erasure import Erasure, OtherShards
from memory.api.messages import Messages
from memory.api.upkeep import Upkeep
from memory.api.workspaces import Workspaces
from memory.budgets import Budgets, Limits
from memory.clock import Clock
from memory.index.index import Index
from memory.llm.client import ModelClient
from memory.llm.model import ChatModel
from memory.recall.recaller import Recaller
from memory.records.audience import Scope
from memory.records.entries import Entry, Place, Viewer
from memory.records.facts import Claim, Fact, Outcome, Trigger, Verdict
from memory.records.results import Action
from memory.store import audit, people, places, tombstones, verdicts
from memory.store.database import Database, Db
from memory.text.secrets import storable
from memory.write.dreaming.dreamer import Dreamer
from memory.write.lookup import Lookup
from memory.write.reader import Screen
from memory.write.writer import Writer

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(eq=False, repr=False)
class Parts:
    """What the operations are built on, wired together. These hold all of a memory's state."""

    db: Database
    index: Index
    model: ChatModel
    clock: Clock
    quiet_seconds: float
    sweep_within: timedelta
    limits: Limits
    other_shards: OtherShards

    def __post_init__(self) -> None:
        db, index, clock = self.db, self.index, self.clock
        self.processes = db.processes
        self.messages = Messages(db, clock, self.quiet_seconds)
        self.budgets = Budgets(db, clock, self.limits)
        if isinstance(self.model, ModelClient):
            self.model = self.model.metered(self.budgets)
        self.recaller = Recaller(db, index)
        self.lookup = Lookup(db, self.recaller, clock)
        self.writer = Writer(db, index, self.model, self.lookup, self.budgets, clock)
        self.screen = Screen(db, self.writer.reader)
        self.dreamer = Dreamer(db, self.model if self.writer.reader.dreams else None, clock, self.lookup)
        self.upkeep = Upkeep(db, index, self.writer, clock, self.sweep_within)
        self.erasure = Erasure(db, self.upkeep, clock, self.other_shards)
        self.workspaces = Workspaces(db, self.upkeep, self.quiet_seconds)


class Operations:
    """The operations on one subject. Each checks its viewer's rights, and reads only what they may."""

    def __init__(self, parts: Parts) -> None:
        self._parts = parts
        self._db = parts.db
        self._clock = parts.clock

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

    async def _audit_gone(self, viewer: Viewer, action: str, versions: Sequence[Claim], place: Place) -> None:
        """Record what was done to a fact that is no longer stored. One's own personal fact is not named."""
        person, detail = audit.naming(versions)
        own = versions[0].subject.person == viewer.user
        await self._audit(viewer, action, person=person, detail="key:" if own else detail, place=place)
