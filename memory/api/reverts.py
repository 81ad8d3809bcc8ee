"""Undoing a troll's work, or a raid's."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.records.audience import Scope
from memory.records.entries import Kind, Viewer
from memory.records.facts import Fact, holding, slots
from memory.records.results import Action
from memory.records.rights import Rank
from memory.store import audit, facts, places, records, reverts
from memory.store.database import Db


@dataclass(frozen=True)
class Restored:
    """One fact: the newest version that goes, and the values that hold without those that go."""

    taken: Fact
    values: list[Fact]


@dataclass(frozen=True)
class Reverted:
    """What a revert takes, of what the viewer can read."""

    counts: Counter[Kind]
    facts: list[Restored]


class Reverts(Operations):
    """A workspace's own admins revert in every channel, and appointed ones in those that they can read.

    A `person` of None means everyone, which is not for appointed admins. DMs are never touched.
    """

    async def preview(self, viewer: Viewer, person: str | None, since: datetime | None) -> Reverted:
        """Show what `revert` would take."""
        _require(viewer, person, since)
        return await self._read(viewer, self._preview, person, since)

    async def revert(self, viewer: Viewer, person: str | None, since: datetime | None) -> Reverted:
        """Take back what was written, so that the earlier values hold again."""
        _require(viewer, person, since)

        def revert(db: Db) -> Reverted:
            scope, now = places.scope(db, viewer), self._clock()
            shown = self._preview(db, scope, person, since)
            ids = reverts.written(db, scope, person, since, only_readable=viewer.rank is not Rank.ADMIN)
            for versions in slots(facts.get(db, ids)):
                whose, detail = audit.naming([fact.claim for fact in versions])
                audit.add(db, versions[-1].place, Action(now, viewer.user, "took back", whose, detail))
            reverts.take_back(db, ids, now)
            return shown

        reverted = await self._db.write(revert)
        span = f" since {since:%Y-%m-%d %H:%M %Z}" if since else ""
        action = f"took back all the writing{span}"
        await self._audit(viewer, action if person else f"{action} of everyone", person=person or "", wide=True)
        await self._parts.upkeep.empty_log()
        return reverted

    def _preview(self, db: Db, scope: Scope, person: str | None, since: datetime | None) -> Reverted:
        ids = set(reverts.written(db, scope, person, since, only_readable=True))
        restored = [
            Restored(taken[-1], holding((fact for fact in versions if fact.id not in ids), now=self._clock()))
            for versions in slots(facts.alike(db, scope, ids, but=()))
            if (taken := [fact for fact in versions if fact.id in ids])
        ]
        restored.sort(key=lambda each: (not each.taken.claim.subject.shared, -each.taken.id))
        return Reverted(records.count_kinds(db, ids), restored)


def _require(viewer: Viewer, person: str | None, since: datetime | None) -> None:
    viewer.rank.require(Rank.APPOINTED if person else Rank.ADMIN)
    if not (person or since):
        raise MnemobotError("Name a member, a time, or both.")
