"""The one way in which a claim becomes a fact or a memo: at once, or after review. Also its undoing."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from itertools import product, takewhile

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Role, Viewer
from memory.records.facts import (
    Change,
    Claim,
    Fact,
    Outcome,
    Proposal,
    Reason,
    Trigger,
    Verdict,
    holding,
    outranks,
    same_value,
)
from memory.records.reconcile import DECLINED, UNDONE, reconcile
from memory.store import (
    changes,
    consent,
    endorsements,
    erasure,
    facts,
    memos,
    people,
    places,
    proposals,
    records,
    tombstones,
)
from memory.store.database import Db

APPROVED = "accepted in review"


def commit(
    db: Db,
    where: Viewer,
    verdicts: Sequence[Verdict],
    trigger: Trigger,
    now: datetime,
    read: Sequence[Entry] = (),
    *,
    history: bool = False,
) -> list[Verdict]:
    """Record the gate's verdicts on the messages `read`, store the facts that follow, and return the final verdicts.

    The messages are `history` if they were learned or imported.
    """
    # While the model was reading, a message may have been erased or edited. Nothing of its old text may be written.
    stale = {entry.id for entry in records.changed(db, read)}
    stale |= endorsements.reverted(db, (item.record for verdict in verdicts for item in verdict.claim.evidence))
    fresh = [
        verdict
        for verdict in verdicts
        if not stale.intersection([item.record for item in verdict.claim.evidence] or [entry.id for entry in read])
    ]
    final: list[Verdict] = []
    leader = None
    fresh.sort(key=lambda verdict: verdict.claim.time)
    for after, verdict in enumerate(fresh, 1):
        endings = [] if verdict.follows else [one.claim for one in takewhile(lambda one: one.follows, fresh[after:])]
        held_back = leader if verdict.follows and verdict.kept and leader and not leader.kept else None
        tied = replace(verdict, outcome=held_back.outcome, reason=held_back.reason) if held_back else verdict
        final.append(_commit(db, where, tied, trigger, now, read, endings, history=history))
        if history:
            changes.overtake(db, where.place, final[-1])
        leader = leader if verdict.follows else final[-1]
    return final


def commit_typed(db: Db, viewer: Viewer, name: str, verdict: Verdict, now: datetime) -> Verdict:
    """Commit what a viewer, who goes by `name`, typed in a command."""
    if tombstones.opted_out(db, viewer.place.workspace, viewer.user):
        return replace(verdict, outcome=Outcome.REJECTED, reason="you have opted out")
    place_ids = places.ensure(db, viewer.place)
    places.claim_dm(db, place_ids, viewer.user)
    if verdict.kept:
        people.note_name(db, place_ids.workspace, viewer.user, name, now)
    return commit(db, viewer, [verdict], Trigger.AGENT if viewer.agent else Trigger.COMMAND, now)[0]


def waiting(db: Db, scope: Scope, proposal: int) -> Proposal | None:
    """Load a readable proposal, if it still waits."""
    return next((one for one in proposals.get(db, [proposal], scope) if one.verdict.outcome is Outcome.WAITING), None)


def waiting_after(db: Db, scope: Scope, after: int) -> list[int]:
    """List the readable proposals that wait and are newer than an id, oldest first."""
    sql = f"""SELECT e.id FROM proposals f CROSS JOIN entries e ON e.id = f.record_id
              WHERE f.workspace_id = :workspace AND outcome = 'waiting' AND f.record_id > :after AND {records.READABLE}
              ORDER BY 1"""
    return [row[0] for row in db.execute(sql, records.readable(scope) | {"after": after})]


def overruling(db: Db, scope: Scope, proposal: Proposal, now: datetime) -> list[Fact]:
    """List the values, locked or an admin's, that accepting a proposal would overrule."""
    claim = proposal.verdict.claim
    held = holding(facts.of_subjects(db, scope, [claim.subject], claim.key), now=now)
    return [fact for fact in held if outranks(fact, claim)]


def accept(db: Db, proposal: Proposal, overruled: list[Fact], now: datetime) -> Fact | None:
    """Store a proposal where it was made, with the standing of what it overrules. None if its people have opted out."""
    claim = replace(proposal.verdict.claim, confidence=1.0)
    place_ids = places.find(db, proposal.place)
    refused = claim.is_report and consent.refuses_reports(db, proposal.place.workspace, claim.subject.id)
    if place_ids is None or refused or tombstones.bars_claim(db, proposal.place.workspace, claim):
        decline(db, proposal)
        return None
    proposals.decide(db, proposal.id, Outcome.ACCEPTED, APPROVED)
    claim = replace(claim, by_admin=claim.by_admin or bool(overruled))
    stored = facts.add(db, place_ids, claim, proposal.trigger, now, locked=any(fact.locked for fact in overruled))
    sources = records.sources_of(db, proposal.id)
    records.link(db, stored, (one.id for one in sources if one.kind is Kind.FACT or one.role is Role.ASSISTANT))
    return facts.get(db, [stored])[0]


def accept_memo(db: Db, proposal: Proposal, where: Viewer, now: datetime) -> Verdict:
    """Store a proposed memo where it was made. One for a channel or the workspace is now the word of `where.user`."""
    claim = proposal.verdict.claim
    place_ids = places.find(db, proposal.place)
    if place_ids is None or tombstones.bars_claim(db, proposal.place.workspace, claim):
        decline(db, proposal)
        return Verdict(claim, Outcome.REJECTED, "forgotten or opted out")
    adopted = replace(claim, speaker=where.user) if claim.subject.shared else claim
    verdict, holders = memos.store(db, place_ids, where, Verdict(adopted, Outcome.ACCEPTED, APPROVED), now)
    proposals.decide(db, proposal.id, verdict.outcome, verdict.reason)
    if verdict.outcome is Outcome.ACCEPTED:
        proposals.credit(db, holders[0], claim, records.sources_of(db, proposal.id))
    records.link(db, proposal.id, holders)
    return verdict


def decline(db: Db, proposal: Proposal) -> None:
    """Turn a proposal down, so that its messages never yield it again."""
    proposals.decide(db, proposal.id, Outcome.REJECTED, DECLINED)


def undo(db: Db, fact: Fact, now: datetime) -> None:
    """Remove one statement, so that what it replaced holds again and its messages never yield it again."""
    workspace = places.workspace_id(db, fact.place.workspace)
    versions = [one for one in facts.everywhere(db, workspace, fact.claim.subject) if _go_together(one, fact)]
    proposed = proposals.everywhere(db, workspace, fact.claim.subject)
    for claim, proposal in product((version.claim for version in (fact, *versions)), proposed):
        own = proposal.verdict.claim
        made_it = own.time == claim.time or not set(own.evidence).isdisjoint(claim.evidence)
        if proposal.verdict.kept and made_it and own.key == claim.key and same_value(own.value, claim.value):
            proposals.decide(db, proposal.id, Outcome.REJECTED, UNDONE)
    erasure.erase(db, [fact.id, *(version.id for version in versions)], now)


def _commit(
    db: Db,
    where: Viewer,
    verdict: Verdict,
    trigger: Trigger,
    now: datetime,
    read: Sequence[Entry],
    endings: Sequence[Claim],
    *,
    history: bool,
) -> Verdict:
    claim = verdict.claim
    place_ids = places.ensure(db, where.place, current=not read)
    if tombstones.bars_claim(db, where.place.workspace, claim):
        verdict = replace(verdict, outcome=Outcome.REJECTED, reason="forgotten or opted out", redact=True)
    elif claim.is_report and consent.refuses_reports(db, where.place.workspace, claim.subject.id):
        verdict = replace(verdict, outcome=Outcome.REJECTED, reason=Reason.NO_REPORTS, redact=True)
    if claim.kind is not Kind.FACT:
        return memos.commit(db, where, verdict, trigger, now, [entry.id for entry in read])
    scope = places.scope(db, where)
    versions = facts.of_subjects(db, scope, [claim.subject])
    earlier = [found.verdict for found in proposals.drawn_from(db, (item.record for item in claim.evidence))]
    verdict, repeated = reconcile(verdict, versions, earlier, place_ids.conversation, trigger, now)
    undecided = verdict.outcome is Outcome.ACCEPTED or verdict.reason == Reason.DOUBTFUL
    if reviewed := undecided and changes.is_reviewed(db, where, claim):
        verdict = changes.weigh(db, scope, verdict, endings, now, history=history)
    made = [proposals.add(db, place_ids, verdict, trigger, now, read=[entry.id for entry in read])]
    if repeated:
        facts.corroborate(db, repeated.id, claim)
    elif verdict.outcome is Outcome.ACCEPTED:
        held = holding((version for version in versions if version.claim.key == claim.key), now=now)
        locked = claim.by_admin and any(fact.locked for fact in held)
        yields = reviewed and changes.disputes_hidden(db, place_ids.workspace, claim, versions if history else ())
        made.append(facts.add(db, place_ids, claim, trigger, now, locked=locked, yields=yields))
        if not claim.evidence and where.user == claim.speaker:
            endorsements.note_groups(db, made[-1], places.policy(db, where.place.workspace).trusted_among(where.groups))
    if verdict.outcome is not Outcome.REJECTED and (ended := _retracted_version(db, claim, versions)):
        for record in made:
            records.link(db, record, [ended.id])
    return verdict


def _retracted_version(db: Db, claim: Claim, versions: Sequence[Fact]) -> Fact | None:
    """Find the version whose value a retraction bears without having said it, as "I sold my car" does."""
    said = [item.record for item in claim.evidence]
    if claim.change is not Change.RETRACT or not said or not proposals.borrowed(db, claim.value, said):
        return None
    stated = (fact for fact in reversed(versions) if fact.claim.change is not Change.RETRACT)
    return next((fact for fact in stated if fact.claim.key == claim.key and fact.claim.value == claim.value), None)


def _go_together(one: Fact, other: Fact) -> bool:
    """Tell whether one version ends a value in favour of the other, which came of the same words."""
    words = [[(item.record, item.quote) for item in fact.claim.evidence] for fact in (one, other)]
    ends = [fact.claim.change is Change.RETRACT for fact in (one, other)]
    return bool(words[0]) and words[0] == words[1] and one.learned == other.learned and ends[0] != ends[1]
