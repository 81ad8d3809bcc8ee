"""The one way in which a claim becomes a fact or a memo."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memory.facts import Change, Claim, Fact, Outcome, Trigger, Verdict, holding
from memory.records import Entry, Kind, Viewer
from memory.store import consent, facts, memos, people, places, proposals, records, tombstones
from memory.store.database import Db
from memory.write.reasons import Reason
from memory.write.reconcile import reconcile


def commit(
    db: Db, where: Viewer, verdicts: Sequence[Verdict], trigger: Trigger, now: datetime, read: Sequence[Entry] = ()
) -> list[Verdict]:
    """Record the gate's verdicts on the messages `read`, store the facts that follow, and return the final verdicts."""
    # While the model was reading, a message may have been erased or edited. Nothing of its old text may be written.
    stale = {entry.id for entry in records.changed(db, read)}
    fresh = [
        verdict
        for verdict in verdicts
        if not stale.intersection([item.record for item in verdict.claim.evidence] or [entry.id for entry in read])
    ]
    final: list[Verdict] = []
    leader = None
    for verdict in sorted(fresh, key=lambda verdict: verdict.claim.time):
        held_back = leader if verdict.follows and verdict.kept and leader and not leader.kept else None
        tied = replace(verdict, outcome=held_back.outcome, reason=held_back.reason) if held_back else verdict
        final.append(_commit(db, where, tied, trigger, now, read))
        leader = leader if verdict.follows else final[-1]
    return final


def commit_typed(db: Db, viewer: Viewer, name: str, verdict: Verdict, now: datetime) -> Verdict:
    """Commit what a viewer, who goes by `name`, typed in a command."""
    if tombstones.opted_out(db, viewer.place.workspace, viewer.user):
        return replace(verdict, outcome=Outcome.REJECTED, reason="you have opted out")
    site = places.ensure(db, viewer.place)
    places.claim_dm(db, site, viewer.user)
    if verdict.kept:
        people.note_name(db, site.workspace, viewer.user, name, now)
    return commit(db, viewer, [verdict], Trigger.COMMAND, now)[0]


def _commit(db: Db, where: Viewer, verdict: Verdict, trigger: Trigger, now: datetime, read: Sequence[Entry]) -> Verdict:
    claim = verdict.claim
    site = places.ensure(db, where.place, current=not read)
    if tombstones.bars_claim(db, where.place.workspace, claim):
        verdict = replace(verdict, outcome=Outcome.REJECTED, reason="forgotten or opted out", redact=True)
    elif claim.is_report and consent.refuses_reports(db, where.place.workspace, claim.subject.id):
        verdict = replace(verdict, outcome=Outcome.REJECTED, reason=Reason.NO_REPORTS, redact=True)
    if claim.kind is not Kind.FACT:
        return memos.commit(db, where, verdict, trigger, now, [entry.id for entry in read])
    versions = facts.of_subjects(db, places.scope(db, where), [claim.subject])
    earlier = [found.verdict for found in proposals.drawn_from(db, (item.record for item in claim.evidence))]
    verdict, repeated = reconcile(verdict, versions, earlier, site.conversation, trigger, now)
    made = [proposals.add(db, site, verdict, trigger, now, read=[entry.id for entry in read])]
    if repeated:
        facts.corroborate(db, repeated.id, claim)
    elif verdict.outcome is Outcome.ACCEPTED:
        held = holding((version for version in versions if version.claim.key == claim.key), now=now)
        locked = claim.by_admin and any(fact.locked for fact in held)
        made.append(facts.add(db, site, claim, trigger, now, locked=locked))
    if verdict.outcome is not Outcome.REJECTED and (ended := _lender(db, claim, versions)):
        for record in made:
            records.link(db, record, [ended.id])
    return verdict


def _lender(db: Db, claim: Claim, versions: Sequence[Fact]) -> Fact | None:
    """Find the version whose value a retraction bears without having said it, as "I sold my car" does."""
    said = [item.record for item in claim.evidence]
    if claim.change is not Change.RETRACT or not said or not proposals.borrowed(db, claim.value, said):
        return None
    stated = (fact for fact in reversed(versions) if fact.claim.change is not Change.RETRACT)
    return next((fact for fact in stated if fact.claim.key == claim.key and fact.claim.value == claim.value), None)
