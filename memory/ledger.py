"""Facts, as people view and edit them."""

from dataclasses import replace

from memory.clock import Clock
from memory.eraser import Eraser
from memory.facts import Change, Claim, Fact, Outcome, Subject, Trigger, Verdict, holding
from memory.log import storable
from memory.records import Viewer, Visibility
from memory.store import facts, people, places, verdicts
from memory.store.database import Database, Db
from memory.write.gate import judge_command
from memory.write.keys import normalise


class Ledger:
    """Everything here is seen through a viewer, and so under the audience rule."""

    def __init__(self, db: Database, eraser: Eraser, clock: Clock) -> None:
        self._db = db
        self._eraser = eraser
        self._clock = clock

    async def history(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the readable versions of one of a subject's facts, or of all, oldest first."""
        chosen = None if key is None else normalise(key)
        return await self._db.read(lambda db: facts.of_subjects(db, places.scope(db, viewer), [subject], chosen))

    async def current(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the values that hold for this viewer."""
        return holding(await self.history(viewer, subject, key), now=self._clock())

    async def shared(self, viewer: Viewer) -> list[Fact]:
        """List the values of shared facts that hold for this viewer."""
        return holding(await self._db.read(lambda db: facts.shared(db, places.scope(db, viewer))), now=self._clock())

    async def set(
        self,
        viewer: Viewer,
        subject: Subject,
        key: str,
        value: str,
        *,
        name: str = "",
        by_admin: bool = False,
        change: Change = Change.SET,
    ) -> Verdict:
        """State a fact as the viewer, who goes by `name`. It has the audience of the viewer's place."""
        now = self._clock()
        claim = Claim(subject, storable(key), storable(value), viewer.user, now, change=change, by_admin=by_admin)
        verdict = judge_command(claim, in_dm=viewer.place.visibility is Visibility.DM)
        if not (subject.shared or by_admin or subject.id == viewer.user):
            verdict = replace(verdict, outcome=Outcome.REJECTED, reason="only they or an admin can state that")

        def commit(db: Db) -> Verdict:
            site = places.ensure(db, viewer.place)
            places.claim_dm(db, site, viewer.user)
            if verdict.kept:
                people.note_name(db, site.workspace, viewer.user, storable(name), now)
            return verdicts.commit(db, viewer, [verdict], Trigger.COMMAND, now)[0]

        return await self._db.write(commit)

    async def forget(self, viewer: Viewer, subject: Subject, key: str) -> list[Fact]:
        """Erase a fact for good, and return the versions of it that the viewer could see.

        A personal fact goes from the whole workspace. A shared one goes only where the viewer can read it, since the
        same key may name another thing behind another door.
        """
        seen = await self.history(viewer, subject, key)
        doomed = {fact.id: fact for fact in seen}
        if seen and not subject.shared:
            workspace = viewer.place.workspace
            hidden = await self._db.read(lambda db: facts.everywhere(db, places.workspace_id(db, workspace), subject))
            doomed |= {fact.id: fact for fact in hidden if fact.claim.key == seen[0].claim.key}
        if doomed:
            await self._eraser.facts(list(doomed.values()))
        return seen
