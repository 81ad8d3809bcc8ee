"""Undoing a troll's work, or a raid's."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from memory.api.base import Operations
from memory.errors import MnemobotError
from memory.records.audience import Scope
from memory.records.entries import Kind, Viewer
from memory.records.facts import Fact, holding, slots
from memory.records.results import Action
from memory.records.rights import Rank
from memory.store import audit, facts, people, places, records, reverts, tombstones, verdicts
from memory.store.database import Db
from memory.text.secrets import storable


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

    async def preview_versions(self, viewer: Viewer, numbers: Collection[int]) -> Reverted:
        """Show what `revert_versions` would take."""
        viewer.rank.require(Rank.APPOINTED)
        return await self._read(viewer, lambda db, scope: self._without(db, scope, _chosen(db, viewer, numbers)))

    async def revert_versions(self, viewer: Viewer, numbers: Collection[int]) -> Reverted:
        """Take back those of some versions of facts that are readable, so that the earlier values hold again."""
        viewer.rank.require(Rank.APPOINTED)

        def revert(db: Db) -> Reverted:
            ids, now = _chosen(db, viewer, numbers), self._clock()
            shown = self._without(db, places.scope(db, viewer), ids)
            for fact in facts.get(db, ids):
                audit.add(db, fact.place, Action(now, viewer.user, "took back", *audit.naming([fact.claim])))
                verdicts.undo(db, fact, now)
            if ids and not tombstones.opted_out(db, workspace, viewer.user):
                people.note_name(db, places.workspace_id(db, workspace), viewer.user, storable(viewer.name), now)
            return shown

        workspace = viewer.place.workspace
        reverted = await self._db.write(revert)
        await self._parts.upkeep.empty_log()
        return reverted

    def _preview(self, db: Db, scope: Scope, person: str | None, since: datetime | None) -> Reverted:
        return self._without(db, scope, set(reverts.written(db, scope, person, since, only_readable=True)))

    def _without(self, db: Db, scope: Scope, ids: set[int]) -> Reverted:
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


def _chosen(db: Db, viewer: Viewer, numbers: Collection[int]) -> set[int]:
    """A fact that a member has let out of their DM is readable, and still theirs alone to take back."""
    return {
        fact.id
        for fact in facts.get(db, numbers, places.scope(db, viewer))
        if viewer.is_admin_of(fact.place) and (not fact.everywhere or fact.claim.speaker == viewer.user)
    }
