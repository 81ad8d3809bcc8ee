"""Facts, as people view and edit them."""

from collections.abc import Collection
from dataclasses import replace

from memory.api.erasure import Erasure
from memory.clock import Clock
from memory.errors import NotEntitledError
from memory.records.entries import OPERATOR, Audience, Viewer, Visibility
from memory.records.facts import (
    About,
    Change,
    Claim,
    Fact,
    Outcome,
    Subject,
    Trigger,
    Verdict,
    holding,
    same_value,
    upcoming,
)
from memory.records.keys import normalise
from memory.records.reasons import WITHHELD, Reason
from memory.store import consent, facts, people, places, proposals, verdicts
from memory.store.database import Database, Db
from memory.text.secrets import storable
from memory.write.gate import judge_command, names_a_credential, verdict_on
from memory.write.reader import Screen

_LOCKED = "An admin has locked that fact, so only an admin can remove it."


class Facts:
    """Everything here is seen through a viewer, and so under the audience rule."""

    def __init__(self, db: Database, erasure: Erasure, screen: Screen, clock: Clock) -> None:
        self._screen = screen
        self._db = db
        self._erasure = erasure
        self._clock = clock

    async def history(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the readable versions of one of a subject's facts, or of all, oldest first."""
        chosen = None if key is None else normalise(key)
        return await self._db.read(lambda db: facts.of_subjects(db, places.scope(db, viewer), [subject], chosen))

    async def current(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the values that hold for this viewer."""
        return holding(await self.history(viewer, subject, key), now=self._clock())

    async def current_and_coming(self, viewer: Viewer, subject: Subject) -> list[Fact]:
        """List the values that hold for this viewer, and then those that are announced."""
        versions, now = await self.history(viewer, subject), self._clock()
        return [*holding(versions, now=now), *upcoming(versions, now=now)]

    async def version(self, viewer: Viewer, number: int) -> Fact | None:
        """Load one version, if it is readable."""
        return next(iter(await self._db.read(lambda db: facts.get(db, [number], places.scope(db, viewer)))), None)

    async def stated(self, viewer: Viewer) -> list[Fact]:
        """List the readable versions that the viewer stated, in the order in which they were learned."""
        versions = await self._db.read(lambda db: facts.stated_by(db, places.scope(db, viewer), viewer.user))
        return sorted(versions, key=lambda fact: fact.id)

    async def reports(self, viewer: Viewer) -> list[Fact]:
        """List the readable versions that other members have stated about the viewer, held or not."""
        return [fact for fact in await self.history(viewer, Subject(About.PERSON, viewer.user)) if fact.claim.is_report]

    async def takes_reports(self, viewer: Viewer) -> bool:
        """Tell whether other members may have things noted about the viewer."""
        return not await self._db.read(consent.refuses_reports, viewer.place.workspace, viewer.user)

    async def allow_reports(self, viewer: Viewer, *, allowed: bool) -> None:
        """Let other members have things noted about the viewer in this workspace, or refuse that."""
        await self._db.write(consent.allow_reports, viewer.place.workspace, viewer.user, allowed=allowed)

    async def mentions(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List all that `forget` can name: the readable versions, then the proposals that were never stored."""
        unstored = await self._db.read(_unstored, viewer, subject)
        wanted = [fact for fact in unstored if key is None or fact.claim.key == normalise(key)]
        return [*await self.history(viewer, subject, key), *wanted]

    async def shared(self, viewer: Viewer) -> list[Fact]:
        """List the values of shared facts that hold for this viewer, and then those that are announced."""
        versions = await self._db.read(lambda db: facts.shared(db, places.scope(db, viewer)))
        return [*holding(versions, now=self._clock()), *upcoming(versions, now=self._clock())]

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
        verdict = await self.judge(viewer, subject, key, value, by_admin=by_admin, change=change)
        return await self.commit(viewer, verdict, name)

    async def judge(
        self, viewer: Viewer, subject: Subject, key: str, value: str, *, by_admin: bool, change: Change
    ) -> Verdict:
        """Do the first half of `set`, which stores nothing."""
        typed = Claim(subject, storable(key), storable(value), viewer.user, self._clock(), change=change)
        verdict = judge_command(replace(typed, by_admin=by_admin))
        claim = verdict.claim
        if verdict.kept and change is not Change.RETRACT:
            named = f"{subject.id} {claim.key}" if subject.about is About.THING else claim.key
            screening = await self._screen(viewer, named, claim.value)
            found = screening.found | (
                {Reason.CREDENTIAL} if screening.unread and names_a_credential(claim.key) else set()
            )
            confided = viewer.place.visibility is Visibility.DM and subject == Subject(About.PERSON, viewer.user)
            faults = found - {Reason.SENSITIVE} if confided or _is_operators(viewer) else found
            verdict = verdict_on(claim, next((reason for reason in WITHHELD if reason in faults), None))
        return replace(verdict, outcome=Outcome.REJECTED, reason=Reason.HEARSAY) if claim.is_report else verdict

    async def commit(self, viewer: Viewer, verdict: Verdict, name: str = "") -> Verdict:
        """Do the second half of `set`."""
        now = self._clock()
        dated = replace(verdict, claim=replace(verdict.claim, time=now))
        return await self._db.write(verdicts.commit_typed, viewer, storable(name), dated, now)

    async def adopt(self, admin: str, name: str, fact: Fact) -> Verdict:
        """Restate a value as an admin's own, with its audience and its dates, so that it outlives its source."""
        claim = replace(fact.claim, speaker=admin, evidence=(), confidence=1.0, by_admin=True)
        where = Viewer(fact.place, admin, audience=Audience())

        def commit(db: Db) -> Verdict:
            if not facts.get(db, [fact.id]):
                return Verdict(claim, Outcome.REJECTED, "it was erased meanwhile")
            people.note_name(db, places.workspace_id(db, fact.place.workspace), admin, storable(name), self._clock())
            return verdicts.commit(db, where, [Verdict(claim, Outcome.ACCEPTED)], Trigger.COMMAND, self._clock())[0]

        return await self._db.write(commit)

    async def lock(self, versions: Collection[Fact], *, locked: bool) -> None:
        """Let only admins change these values, or everyone again."""
        await self._db.write(facts.set_locked, [fact.id for fact in versions], locked=locked)

    async def undo(self, fact: Fact, *, by_admin: bool = False) -> None:
        """Take one version back, so that the one before it holds again."""
        if fact.locked and not by_admin:
            raise NotEntitledError(_LOCKED)
        await self._db.write(verdicts.undo, fact, self._clock())

    async def erasable(self, viewer: Viewer, subject: Subject, key: str, *, by_admin: bool = False) -> list[Fact]:
        """List the `mentions` of a fact that `forget` would take, or raise if the viewer may not erase it."""
        seen = await self.mentions(viewer, subject, key)
        if _is_anothers(viewer, subject, by_admin=by_admin):
            if seen and not (seen := [fact for fact in seen if fact.claim.speaker == viewer.user]):
                raise NotEntitledError("That fact is about someone else, so only they or an admin can erase it.")
        elif not by_admin and subject.shared and any(fact.claim.speaker != viewer.user for fact in seen):
            raise NotEntitledError("Someone else has stated that fact, so only an admin can erase it.")
        if any(fact.locked and not _rules(viewer, fact, by_admin=by_admin) for fact in seen):
            raise NotEntitledError(_LOCKED)
        return seen

    async def forget(
        self, viewer: Viewer, subject: Subject, key: str, *, by_admin: bool = False, only: Collection[str] | None = None
    ) -> list[Fact]:
        """Erase a fact for good, or `only` some of its values, and return the `mentions` that the viewer could see.

        A personal fact goes from the whole workspace. A shared one goes only where the viewer can read it, since the
        same key may name another thing behind another door. Of another member's, only the viewer's own reports go.
        """
        seen = await self.erasable(viewer, subject, key, by_admin=by_admin)
        erasing = {fact.id: fact for fact in seen}
        wholly = not (subject.shared or _is_anothers(viewer, subject, by_admin=by_admin))
        for workspace in {fact.place.workspace for fact in seen} if wholly else ():
            hidden = await self._db.read(_everywhere, workspace, subject, seen[0].claim.key)
            erasing |= {fact.id: fact for fact in hidden if _rules(viewer, fact, by_admin=by_admin) or not fact.locked}
        chosen = [
            fact for fact in erasing.values() if only is None or any(same_value(fact.claim.value, one) for one in only)
        ]
        if chosen:
            await self._erasure.facts(chosen)
        return [fact for fact in seen if fact in chosen]


def _is_anothers(viewer: Viewer, subject: Subject, *, by_admin: bool) -> bool:
    return not (subject.shared or by_admin or subject.id == viewer.user)


def _rules(viewer: Viewer, fact: Fact, *, by_admin: bool) -> bool:
    """A DM shows facts from other workspaces, where the viewer's rank does not hold."""
    return by_admin and fact.place.workspace == viewer.place.workspace


def _is_operators(viewer: Viewer) -> bool:
    """The operator may edit, in a file, what a DM holds."""
    return viewer.user == OPERATOR and viewer.place.visibility is Visibility.DM


def _everywhere(db: Db, workspace: str, subject: Subject, key: str) -> list[Fact]:
    return [fact for fact in facts.everywhere(db, places.workspace_id(db, workspace), subject) if fact.claim.key == key]


def _unstored(db: Db, viewer: Viewer, subject: Subject) -> list[Fact]:
    """Give the proposals that waited or were refused as versions, which is how erasure takes them."""
    scope = places.scope(db, viewer)
    own = not subject.shared and subject.id == scope.own
    workspaces = places.workspaces(db) if own and scope.at_home else [viewer.place.workspace]
    proposed = [one for name in workspaces for one in proposals.everywhere(db, places.workspace_id(db, name), subject)]
    proposed = [one for one in proposed if one.verdict.claim.key and not one.verdict.kept]
    readable = {one.id for one in proposals.get(db, [one.id for one in proposed], scope)}
    return [
        Fact(one.id, one.verdict.claim, one.place, 0, one.judged, one.trigger)
        for one in proposed
        if one.id in readable or (own and one.verdict.claim.speaker == scope.own)
    ]
