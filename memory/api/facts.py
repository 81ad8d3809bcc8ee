"""Facts, as people view and edit them."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import partial

from memory.api import timelines
from memory.api.base import Operations
from memory.api.timelines import Timeline
from memory.errors import MnemobotError, NotEntitledError
from memory.records.audience import Scope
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
    holding,
    same_value,
    upcoming,
)
from memory.records.keys import normalise
from memory.records.pages import EVERYTHING, ListFilter, Page
from memory.records.rights import Rank
from memory.store import consent, counts, facts, handovers, listed_facts, people, places, proposals, verdicts
from memory.store.database import Db
from memory.text.secrets import storable
from memory.write.gate import judge_command, names_a_credential, verdict_on

_LOCKED = "An admin has locked that fact, so only an admin can remove it."
_ERASED_MEANWHILE = "it was erased meanwhile"


class Facts(Operations):
    """Everything here is seen through a viewer, and so under the audience rule.

    A reply may draw on any readable fact, but only an admin is given another member's facts as a list.
    """

    async def history(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the readable versions of one of a subject's facts, or of all, oldest first."""
        chosen = None if key is None else normalise(key)
        return await self._read(viewer, facts.of_subjects, [subject], chosen)

    async def current(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List the values that hold for this viewer."""
        return holding(await self.history(viewer, subject, key), now=self._clock())

    async def versions(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """Give the `history` as a list for the viewer to read."""
        if _is_anothers(viewer, subject):
            viewer.rank.require(Rank.APPOINTED)
        return await self.history(viewer, subject, key)

    async def current_and_coming(self, viewer: Viewer, subject: Subject) -> list[Fact]:
        """List the values that hold for this viewer, and then those that are announced."""
        versions, now = await self.versions(viewer, subject), self._clock()
        return [*holding(versions, now=now), *upcoming(versions, now=now)]

    async def version(self, viewer: Viewer, number: int) -> Fact | None:
        """Load one version, if it is readable."""
        return next(iter(await self._read(viewer, lambda db, scope: facts.get(db, [number], scope))), None)

    async def timeline(
        self, viewer: Viewer, subject: Subject, *, limit: int | None = None, offset: int = 0, count_all: bool = True
    ) -> Timeline:
        """Gather what held when for a subject, or a page of that. A thing's name may turn out to be a person's.

        Without `count_all`, the total stops at one past the page, and a long timeline is read only that far.
        """
        span = slice(offset, None if limit is None else offset + limit)
        count_to = None if count_all or limit is None else span.stop + 1
        is_private = partial(_is_anothers, viewer)
        return await self._read(viewer, timelines.gather, subject, self._clock(), span, is_private, count_to)

    async def reports(self, viewer: Viewer) -> list[Fact]:
        """List the readable versions that other members have stated about the viewer, held or not."""
        return [fact for fact in await self.history(viewer, Subject(About.PERSON, viewer.user)) if fact.claim.is_report]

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

    async def mentions(self, viewer: Viewer, subject: Subject, key: str | None = None) -> list[Fact]:
        """List all that `forget` can name: the readable versions, then the proposals that were never stored."""
        unstored = await self._read(viewer, _unstored, viewer.place.workspace, subject)
        wanted = [fact for fact in unstored if key is None or fact.claim.key == normalise(key)]
        return [*await self.history(viewer, subject, key), *wanted]

    async def shared(self, viewer: Viewer) -> list[Fact]:
        """List the values of shared facts that hold for this viewer, and then those that are announced."""
        versions = await self._read(viewer, facts.shared)
        return [*holding(versions, now=self._clock()), *upcoming(versions, now=self._clock())]

    async def page(
        self,
        viewer: Viewer,
        wanted: ListFilter = EVERYTHING,
        *,
        limit: int,
        offset: int = 0,
        newest_first: bool = False,
        count_all: bool = True,
    ) -> Page[Fact]:
        """Load a page of the values that hold or are announced, by subject and key, and count them.

        Without `count_all`, the total may stop at one past the page.
        """
        if wanted.subject and _is_anothers(viewer, wanted.subject):
            viewer.rank.require(Rank.APPOINTED)
        await self._parts.upkeep.list_facts()
        span, only_of = slice(offset, offset + limit), None if viewer.is_admin else viewer.user
        count_to = None if count_all else span.stop + 1
        load = partial(listed_facts.page, newest_first=newest_first, only_of=only_of, count_to=count_to)
        return await self._read(viewer, load, wanted, self._clock(), span)

    async def page_to_moderate(self, viewer: Viewer, wanted: ListFilter, span: slice, count_to: int) -> Page[Fact]:
        """Load, for an admin, a page of what holds in the channels that they can read, newest first.

        With a filter, a total of `count_to` or more means at least so many.
        """
        viewer.rank.require(Rank.APPOINTED)
        await self._parts.upkeep.list_facts()

        def load(db: Db, scope: Scope) -> Page[Fact]:
            # What they said of themselves where they can no longer read is for their own list.
            within, now = replace(scope, own=""), self._clock()
            return listed_facts.page(db, within, wanted, now, span, newest_first=True, only_of=None, count_to=count_to)

        return await self._read(viewer, load)

    async def things(self, viewer: Viewer, part: str, limit: int) -> list[str]:
        """List the things of which something holds, and whose names have `part`, in lower case."""
        await self._parts.upkeep.list_facts()
        return await self._read(viewer, listed_facts.things, part, limit, self._clock())

    async def keys(
        self, viewer: Viewer, subject: Subject, part: str, limit: int, *, erasable: bool = False
    ) -> list[str]:
        """List the keys of a subject's `versions` that have `part`; if `erasable`, those of its proposals too."""
        if _is_anothers(viewer, subject):
            viewer.rank.require(Rank.APPOINTED)
        stored = await self._read(viewer, facts.keys_of, subject, part, limit)
        proposed = await self._read(viewer, facts.keys_of, subject, part, limit, proposed=True) if erasable else []
        return sorted({*stored, *proposed}, key=lambda key: (not key.replace("_", " ").startswith(part), key))[:limit]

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
        seen = await self.mentions(viewer, subject, key)
        if subject.person != viewer.user:
            seen = [fact for fact in seen if fact.place.workspace == viewer.place.workspace]
        seen = await self._isolated_among(viewer, seen) or seen
        if _is_anothers(viewer, subject):
            if seen and not (seen := [fact for fact in seen if fact.claim.speaker == viewer.user]):
                raise NotEntitledError("That fact is about someone else, so only they or an admin can erase it.")
        elif not viewer.is_admin and subject.shared and seen:
            # A proposal that was refused, or waits, does not make its speaker an author of the fact.
            stored = await self.history(viewer, subject, key)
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
        wholly = not (subject.shared or _is_anothers(viewer, subject) or await self._isolated_among(viewer, seen))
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


def _is_anothers(viewer: Viewer, subject: Subject) -> bool:
    return not (subject.shared or viewer.is_admin or subject.id == viewer.user)


def _under_admin(viewer: Viewer, versions: Iterable[Fact]) -> list[Fact]:
    if chosen := [fact for fact in versions if viewer.is_admin_of(fact.place)]:
        return chosen
    raise NotEntitledError("That fact was stated in another workspace: ask one of its admins.")


def _is_operators(viewer: Viewer) -> bool:
    """The operator may edit, in a file, what a DM holds."""
    return viewer.user == OPERATOR and viewer.place.visibility is Visibility.DM


def _everywhere(db: Db, workspace: str, subject: Subject, key: str) -> list[Fact]:
    return [fact for fact in facts.everywhere(db, places.workspace_id(db, workspace), subject) if fact.claim.key == key]


def _unstored(db: Db, scope: Scope, workspace: str, subject: Subject) -> list[Fact]:
    """Give the proposals that waited or were refused as versions, which is how erasure takes them."""
    own = not subject.shared and subject.id == scope.own
    workspaces = places.workspaces(db) if own and scope.at_home else [workspace]
    proposed = [one for name in workspaces for one in proposals.everywhere(db, places.workspace_id(db, name), subject)]
    proposed = [one for one in proposed if one.verdict.claim.key and not one.verdict.kept]
    proposed = [one for one in proposed if not handovers.is_handed_over(one)]
    readable = {one.id for one in proposals.get(db, [one.id for one in proposed], scope)}
    return [
        Fact(one.id, one.verdict.claim, one.place, 0, one.judged, one.trigger)
        for one in proposed
        if one.id in readable or (own and one.verdict.claim.speaker == scope.own)
    ]
