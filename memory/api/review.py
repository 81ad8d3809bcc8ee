"""The queue of writes that wait for an admin."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from memory.clock import Clock
from memory.errors import MnemobotError
from memory.records.entries import Entry, Place, Viewer
from memory.records.facts import Fact, Outcome, Proposal, Verdict
from memory.records.results import Action, Cited
from memory.store import audit, marks, people, places, proposals, receipts, tombstones, verdicts
from memory.store.database import Database, Db, moment
from memory.text.secrets import storable


@dataclass(frozen=True)
class Unreported:
    """The waiting writes of which no digest has told."""

    oldest: list[Proposal]
    total: int
    last: int


class Review:
    """An admin sees, and decides, only the writes that were proposed where they can read."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def waiting(self, viewer: Viewer, write: int) -> Proposal:
        """Load a write that waits."""
        return await self._db.read(_waiting, viewer, write)

    async def accept(self, viewer: Viewer, write: int, *, may_overrule: bool = True) -> Fact:
        """Store a waiting write, with the audience of the place where it was proposed."""

        def accept(db: Db) -> Fact | None:
            proposal = _waiting(db, viewer, write)
            overruled = verdicts.overruling(db, places.scope(db, viewer), proposal, self._clock())
            if overruled and not may_overrule:
                raise MnemobotError("That would overrule an admin, so ask one to set the value.")
            return verdicts.accept(db, proposal, overruled, self._clock())

        if fact := await self._db.write(accept):
            return fact
        raise MnemobotError(f"Write {write} is rejected instead: it was forgotten since, or its author has opted out.")

    async def accept_memo(self, viewer: Viewer, write: int, there: Viewer) -> Verdict:
        """Store a waiting memo. `there` is the viewer that everyone shares in the place where it was proposed."""
        return await self._db.write(
            lambda db: verdicts.accept_memo(db, _waiting(db, viewer, write), there, self._clock())
        )

    async def reject(self, viewer: Viewer, write: int) -> None:
        """Turn a waiting write down."""
        await self._db.write(lambda db: verdicts.decline(db, _waiting(db, viewer, write)))

    async def unreported(self, viewer: Viewer, limit: int) -> Unreported:
        """Find what a digest in the viewer's place has to tell."""

        def find(db: Db) -> Unreported:
            scope = places.scope(db, viewer)
            ids = verdicts.waiting_after(db, scope, int(marks.mark(db, _mark("after", viewer)) or 0))
            return Unreported(proposals.get(db, ids[:limit], scope), len(ids), max(ids, default=0))

        return await self._db.read(find)

    async def reported_at(self, viewer: Viewer) -> datetime | None:
        """Return when a digest was last tried in the viewer's place."""
        seconds = await self._db.read(marks.mark, _mark("at", viewer))
        return None if seconds is None else moment(seconds)

    async def note_reported(self, viewer: Viewer, last: int | None) -> None:
        """Note that a digest told of the writes up to `last` or, given None, could not be posted."""

        def note(db: Db) -> None:
            marks.set_mark(db, _mark("at", viewer), self._clock().timestamp())
            if last:
                marks.set_mark(db, _mark("after", viewer), last)

        await self._db.write(note)


def _waiting(db: Db, viewer: Viewer, write: int) -> Proposal:
    if proposal := verdicts.waiting(db, places.scope(db, viewer), write):
        return proposal
    raise MnemobotError(f"No write {write} is waiting: /memory-admin review lists those that are.")


def _mark(name: str, viewer: Viewer) -> str:
    return f"digest {name} {viewer.place.workspace} {viewer.place.channel}"


class Audit:
    """Each trail shows a viewer only what happened where they can read."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def record(self, place: Place, action: Action, actor_name: str = "") -> None:
        """Record an edit or an erasure."""

        def add(db: Db) -> None:
            audit.add(db, place, action)
            if action.actor and not tombstones.opted_out(db, place.workspace, action.actor):
                workspace = places.workspace_id(db, place.workspace)
                people.note_name(db, workspace, action.actor, storable(actor_name), action.time)

        await self._db.write(add)

    async def edits(self, viewer: Viewer, *, wide: bool, limit: int, offset: int = 0) -> list[Action]:
        """Load a page of edits and erasures, newest first. `wide` adds those that concern the whole workspace."""
        return await self._db.read(
            lambda db: audit.newest(db, places.scope(db, viewer), wide=wide, limit=limit, offset=offset)
        )

    async def writes(self, viewer: Viewer, outcome: Outcome | None, *, limit: int, offset: int = 0) -> list[Proposal]:
        """Load a page of the gate's verdicts, newest first."""
        return await self._db.read(
            lambda db: proposals.newest(db, places.scope(db, viewer), outcome, limit=limit, offset=offset)
        )


class Receipts:
    """Follows sources, as far as a viewer can read."""

    def __init__(self, db: Database) -> None:
        self._db = db

    async def cite(self, viewer: Viewer, ids: Iterable[int]) -> list[Fact | Cited]:
        """Load the readable ones of some records, in the order given, each with its source."""
        return await self._db.read(lambda db: receipts.cite(db, places.scope(db, viewer), list(ids)))

    async def behind_last_reply(self, viewer: Viewer) -> tuple[Entry | None, list[Fact | Cited]]:
        """Load the bot's last reply in the viewer's place, and the memories that it was written with."""

        def load(db: Db) -> tuple[Entry | None, list[Fact | Cited]]:
            scope = places.scope(db, viewer)
            reply = receipts.last_reply(db, scope, viewer.place)
            return reply, receipts.cite(db, scope, receipts.prompt_of(db, reply)) if reply else []

        return await self._db.read(load)
