"""The queue of writes that wait for an admin."""

from dataclasses import dataclass
from datetime import datetime

from memory.clock import Clock
from memory.errors import MnemobotError
from memory.facts import Fact, Proposal, Verdict
from memory.records import Viewer
from memory.store import chores, places, proposals, review
from memory.store.database import Database, Db, moment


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
            overruled = review.overruling(db, places.scope(db, viewer), proposal, self._clock())
            if overruled and not may_overrule:
                raise MnemobotError("That would overrule an admin, so ask one to set the value.")
            return review.accept(db, proposal, overruled, self._clock())

        if fact := await self._db.write(accept):
            return fact
        raise MnemobotError(f"Write {write} is rejected instead: it was forgotten since, or its author has opted out.")

    async def accept_memo(self, viewer: Viewer, write: int, there: Viewer) -> Verdict:
        """Store a waiting memo. `there` is the viewer that everyone shares in the place where it was proposed."""
        return await self._db.write(
            lambda db: review.accept_memo(db, _waiting(db, viewer, write), there, self._clock())
        )

    async def reject(self, viewer: Viewer, write: int) -> None:
        """Turn a waiting write down."""
        await self._db.write(lambda db: review.decline(db, _waiting(db, viewer, write)))

    async def unreported(self, viewer: Viewer, limit: int) -> Unreported:
        """Find what a digest in the viewer's place has to tell."""

        def find(db: Db) -> Unreported:
            scope = places.scope(db, viewer)
            ids = review.waiting_after(db, scope, int(chores.mark(db, _mark("after", viewer)) or 0))
            return Unreported(proposals.get(db, ids[:limit], scope), len(ids), max(ids, default=0))

        return await self._db.read(find)

    async def reported_at(self, viewer: Viewer) -> datetime | None:
        """Return when a digest was last tried in the viewer's place."""
        seconds = await self._db.read(chores.mark, _mark("at", viewer))
        return None if seconds is None else moment(seconds)

    async def note_reported(self, viewer: Viewer, last: int | None) -> None:
        """Note that a digest told of the writes up to `last` or, given None, could not be posted."""

        def note(db: Db) -> None:
            chores.set_mark(db, _mark("at", viewer), self._clock().timestamp())
            if last:
                chores.set_mark(db, _mark("after", viewer), last)

        await self._db.write(note)


def _waiting(db: Db, viewer: Viewer, write: int) -> Proposal:
    if proposal := review.waiting(db, places.scope(db, viewer), write):
        return proposal
    raise MnemobotError(f"No write {write} is waiting: /memory-admin review lists those that are.")


def _mark(name: str, viewer: Viewer) -> str:
    return f"digest {name} {viewer.place.workspace} {viewer.place.channel}"
