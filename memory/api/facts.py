"""Facts, as people edit them."""

from collections.abc import Collection, Iterable
from dataclasses import replace

from memory.api.fact_lists import FactLists, is_anothers
from memory.errors import MnemobotError, NotEntitledError
from memory.records.entries import OPERATOR, Audience, Place, Viewer, Visibility
from memory.records.facts import (
    WITHHELD,
    About,
    Change,
    Claim,
    Fact,
    Outcome,
    Reason,
    Subject,
    Trigger,
    Verdict,
    same_value,
)
from memory.records.keys import normalise
from memory.records.rights import Rank
from memory.store import consent, counts, facts, people, places, verdicts
from memory.store.database import Db
from memory.text.secrets import storable
from memory.write.gate import judge_command, names_a_credential, verdict_on

_LOCKED = "An admin has locked that fact, so only an admin can remove it."
_ERASED_MEANWHILE = "it was erased meanwhile"


class Facts(FactLists):
    """A viewer edits only what they can read."""

    async def erase_report(self, viewer: Viewer, number: int) -> Fact:
        """Erase one report about the viewer, and leave their own word."""
        report = next((fact for fact in await self.reports(viewer) if fact.id == number), None)
        if report is None:
            raise MnemobotError("That report is gone. /memory reports lists those that I have.")
        if report.locked:
            raise NotEntitledError(_LOCKED)
        await self._parts.erasure.facts([report])
        return report

    async def takes_reports(self, viewer: Viewer) -> bool:
        """Tell whether other members may have things noted about the viewer."""
        return not await self._db.read(consent.refuses_reports, viewer.place.workspace, viewer.user)

    async def allow_reports(self, viewer: Viewer, *, allowed: bool) -> None:
        """Let other members have things noted about the viewer in this workspace, or refuse that."""
        await self._db.write(consent.allow_reports, viewer.place.workspace, viewer.user, allowed=allowed)

    def may_edit(self, viewer: Viewer, fact: Fact) -> bool:
        """Tell whether a listed fact is the viewer's to change."""
        own = fact.claim.subject == Subject(About.PERSON, viewer.user)
        return viewer.is_admin_of(fact.place) or (own and not fact.locked)

    async def editable(self, viewer: Viewer, number: int) -> Fact:
        """Load a version that is the viewer's to change, or raise."""
        fact = await self.version(viewer, number)
        if fact is None:
            raise MnemobotError("That fact is gone. /memory show lists those that I have.")
        if not self.may_edit(viewer, fact):
            raise NotEntitledError("Only an admin can change that fact.")
        return fact

    async def place_to_edit(self, viewer: Viewer, fact: Fact) -> Place:
        """Return where a fact was stated, or the viewer's place if they can no longer be shown to belong there."""
        place, audience = fact.place, viewer.audience or Audience()
        readable = {each.channel for each in (*await self._read(viewer, counts.channels), viewer.place)}
        belongs = place.workspace == viewer.place.workspace and (
            place.channel in readable or (place.visibility is Visibility.DM and not fact.everywhere)
        )
        shut_out = place.private_thread and place.thread not in audience.private_threads
        return place if belongs and not shut_out else viewer.place

    async def set(
        self, viewer: Viewer, subject: Subject, key: str, value: str, *, change: Change = Change.SET
    ) -> Verdict:
        """State a fact as the viewer, with the weight of their rank. It has the audience of their place."""
        (await self._db.quick_read(places.policy, viewer.place.workspace)).require_on(viewer.place)
        verdict = await self._commit(viewer, await self._judge(viewer, subject, key, value, change))
        if verdict.kept and viewer.is_admin:
            await self._audit_latest(viewer, "set", verdict.claim)
        return verdict

    async def set_from_file(
        self, viewer: Viewer, subject: Subject, key: str, changes: Iterable[tuple[Change, str]]
    ) -> None:
        """Make all the changes that an edited file asks for in one fact, or raise with the reason why not."""
        viewer.rank.require(Rank.ADMIN)
        judged = [await self._judge(viewer, subject, key, value, change) for change, value in changes]
        # A value that will be refused goes first, so that the old ones stay and the refusal is on record.
        for verdict in sorted(judged, key=lambda verdict: verdict.kept):
            if not (stored := await self._commit(viewer, verdict)).kept:
                raise MnemobotError(f"{stored.reason}.")
        await self._audit(viewer, "edited the facts in a file", person=subject.person)

    async def adopt(self, viewer: Viewer, numbers: Collection[int]) -> list[Fact]:
        """Restate versions as an admin's own, with their audience and dates, so that they outlive their sources."""
        viewer.rank.require(Rank.APPOINTED)
        if not (readable := await self._read(viewer, lambda db, scope: facts.get(db, numbers, scope))):
            raise MnemobotError(f"Not adopted: {_ERASED_MEANWHILE}.")
        adopted = _under_admin(viewer, readable)
        for fact in adopted:
            if not (verdict := await self._db.write(self._adopt, viewer, fact)).kept:
                raise MnemobotError(f"Not adopted: {verdict.reason}.")
        await self._audit_latest(viewer, "adopted", adopted[0].claim)
        return adopted

    async def lock(self, viewer: Viewer, everyone: Viewer, subject: Subject, key: str) -> None:
        """Let only admins change a fact. `everyone` is the viewer that all in the admin's place share."""
        viewer.rank.require(Rank.APPOINTED)
        # The admin may see a newer value than the people here do, and theirs must hold too.
        if not (held := [*await self.current(viewer, subject, key), *await self.current(everyone, subject, key)]):
            raise MnemobotError("That fact has no value to lock.")
        held = _under_admin(viewer, held)
        await self._db.write(facts.set_locked, [fact.id for fact in held], locked=True)
        await self._audit_fact(viewer, "locked", held[0])

    async def unlock(self, viewer: Viewer, subject: Subject, key: str) -> Fact:
        """Let members change a fact again, and return the newest version that was locked."""
        viewer.rank.require(Rank.APPOINTED)
        if not (locked := [fact for fact in await self.history(viewer, subject, key) if fact.locked]):
            raise MnemobotError("That fact is not locked.")
        locked = _under_admin(viewer, locked)
        await self._db.write(facts.set_locked, [fact.id for fact in locked], locked=False)
        await self._audit_fact(viewer, "unlocked", locked[-1])
        return locked[-1]

    async def undo(self, viewer: Viewer, subject: Subject | None = None, key: str | None = None) -> Fact:
        """Take back the latest version that the viewer stated, so that the one before it holds again."""
        stated = [
            fact
            for fact in await self._read(viewer, facts.stated_by, viewer.user)
            if subject in (None, fact.claim.subject) and (not key or fact.claim.key == normalise(key))
        ]
        if not stated:
            raise MnemobotError("I have stored nothing like that from you, so there is nothing to undo.")
        last = max(stated, key=lambda fact: fact.id)
        if last.locked and not viewer.is_admin_of(last.place):
            raise NotEntitledError(_LOCKED)
        await self._db.write(verdicts.undo, last, self._clock())
        await self._audit_gone(viewer, "undid", [last.claim], last.place)
        return last

    async def erasable(self, viewer: Viewer, subject: Subject, key: str) -> list[Fact]:
        """List the `mentions` of a fact that `forget` would take, or raise if the viewer may not erase it."""
        stored, proposed = await self._stored_and_proposed(viewer, subject, key)
        seen = [*stored, *proposed]
        if subject.person != viewer.user:
            seen = [fact for fact in seen if fact.place.workspace == viewer.place.workspace]
        seen = await self._isolated_among(viewer, seen) or seen
        if is_anothers(viewer, subject):
            if seen and not (seen := [fact for fact in seen if fact.claim.speaker == viewer.user]):
                raise NotEntitledError("That fact is about someone else, so only they or an admin can erase it.")
        elif not viewer.is_admin and subject.shared and seen:
            # A proposal that was refused, or waits, does not make its speaker an author of the fact.
            own = [fact.claim.value for fact in seen if fact.claim.speaker == viewer.user]
            if not own or any(fact.claim.speaker != viewer.user for fact in seen if fact in stored):
                raise NotEntitledError("Someone else has stated that fact, so only an admin can erase it.")
            seen = [fact for fact in seen if any(same_value(fact.claim.value, value) for value in own)]
        if any(fact.locked and not viewer.is_admin_of(fact.place) for fact in seen):
            raise NotEntitledError(_LOCKED)
        return seen

    async def forget(
        self, viewer: Viewer, subject: Subject, key: str, *, only: Collection[str] | None = None
    ) -> list[Fact]:
        """Erase a fact for good, or `only` some of its values, and return the `mentions` that the viewer could see.

        A personal fact goes from the whole workspace. A shared one goes only where the viewer can read it, since the
        same key may name another thing in another channel. Of another member's, only the viewer's own reports go.
        In an isolated channel that has versions of its own, only those go.
        """
        seen = await self.erasable(viewer, subject, key)
        erasing = {fact.id: fact for fact in seen}
        wholly = not (subject.shared or is_anothers(viewer, subject) or await self._isolated_among(viewer, seen))
        for workspace in {fact.place.workspace for fact in seen} if wholly else ():
            hidden = await self._db.read(_everywhere, workspace, subject, seen[0].claim.key)
            erasing |= {fact.id: fact for fact in hidden if viewer.is_admin_of(fact.place) or not fact.locked}
        chosen = [
            fact for fact in erasing.values() if only is None or any(same_value(fact.claim.value, one) for one in only)
        ]
        if chosen:
            await self._parts.erasure.facts(chosen)
        erased = [fact for fact in seen if fact in chosen]
        # Values are picked in chat, where taking back one's own is no edit for the admins to hear of.
        if erased and (only is None or subject.person != viewer.user):
            await self._audit_gone(viewer, "forgot", [fact.claim for fact in erased], erased[-1].place)
        return erased

    async def _isolated_among(self, viewer: Viewer, versions: Iterable[Fact]) -> list[Fact]:
        """Pick the versions that were stated in the viewer's channel, if that is isolated."""
        here = viewer.place
        policy = await self._db.quick_read(places.policy, here.workspace)
        return [fact for fact in versions if fact.place.channel == here.channel and policy.isolates(fact.place)]

    async def _judge(self, viewer: Viewer, subject: Subject, key: str, value: str, change: Change) -> Verdict:
        typed = Claim(subject, storable(key), storable(value), viewer.user, self._clock(), change=change)
        verdict = judge_command(replace(typed, by_admin=viewer.is_admin))
        claim = verdict.claim
        if verdict.kept and change is not Change.RETRACT:
            named = f"{subject.id} {claim.key}" if subject.about is About.THING else claim.key
            screening = await self._parts.screen(viewer, named, claim.value)
            found = screening.found | (
                {Reason.CREDENTIAL} if screening.unread and names_a_credential(claim.key) else set()
            )
            confided = viewer.place.visibility is Visibility.DM and subject == Subject(About.PERSON, viewer.user)
            faults = found - {Reason.SENSITIVE} if confided or _is_operators(viewer) else found
            verdict = verdict_on(claim, next((reason for reason in WITHHELD if reason in faults), None))
        return replace(verdict, outcome=Outcome.REJECTED, reason=Reason.HEARSAY) if claim.is_report else verdict

    async def _commit(self, viewer: Viewer, verdict: Verdict) -> Verdict:
        now = self._clock()
        dated = replace(verdict, claim=replace(verdict.claim, time=now))
        return await self._db.write(verdicts.commit_typed, viewer, storable(viewer.name), dated, now)

    def _adopt(self, db: Db, admin: Viewer, fact: Fact) -> Verdict:
        claim = replace(fact.claim, speaker=admin.user, evidence=(), confidence=1.0, by_admin=True)
        if not facts.get(db, [fact.id]):
            return Verdict(claim, Outcome.REJECTED, _ERASED_MEANWHILE)
        now, where = self._clock(), Viewer(fact.place, admin.user, audience=Audience())
        people.note_name(db, places.workspace_id(db, fact.place.workspace), admin.user, storable(admin.name), now)
        return verdicts.commit(db, where, [Verdict(claim, Outcome.ACCEPTED)], Trigger.COMMAND, now)[0]

    async def _audit_latest(self, viewer: Viewer, action: str, claim: Claim) -> None:
        """The fact may have been erased meanwhile."""
        if versions := await self.history(viewer, claim.subject, claim.key):
            await self._audit_fact(viewer, action, max(versions, key=lambda fact: fact.id))


def _under_admin(viewer: Viewer, versions: Iterable[Fact]) -> list[Fact]:
    if chosen := [fact for fact in versions if viewer.is_admin_of(fact.place)]:
        return chosen
    raise NotEntitledError("That fact was stated in another workspace: ask one of its admins.")


def _is_operators(viewer: Viewer) -> bool:
    """The operator may edit, in a file, what a DM holds."""
    return viewer.user == OPERATOR and viewer.place.visibility is Visibility.DM


def _everywhere(db: Db, workspace: str, subject: Subject, key: str) -> list[Fact]:
    return [fact for fact in facts.everywhere(db, places.workspace_id(db, workspace), subject) if fact.claim.key == key]
