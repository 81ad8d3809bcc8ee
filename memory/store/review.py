"""What people decide about the gate's verdicts: accepting or declining a write that waits, and undoing one."""

from dataclasses import replace
from datetime import datetime
from itertools import product

from memory.audience import Scope
from memory.facts import Change, Fact, Outcome, Proposal, Verdict, holding, outranks, same_value
from memory.records import Entry, Kind, Role, Viewer
from memory.store import consent, erasure, facts, memos, places, proposals, records, tombstones
from memory.store.database import Db
from memory.write.reconcile import DECLINED, UNDONE

APPROVED = "accepted in review"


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
    site = places.find(db, proposal.place)
    refused = claim.is_report and consent.refuses_reports(db, proposal.place.workspace, claim.subject.id)
    if site is None or refused or tombstones.bars_claim(db, proposal.place.workspace, claim):
        decline(db, proposal)
        return None
    proposals.decide(db, proposal.id, Outcome.ACCEPTED, APPROVED)
    claim = replace(claim, by_admin=claim.by_admin or bool(overruled))
    stored = facts.add(db, site, claim, proposal.trigger, now, locked=any(fact.locked for fact in overruled))
    drew_on = (one.id for one in _sources(db, proposal) if one.kind is Kind.FACT or one.role is Role.ASSISTANT)
    records.link(db, stored, drew_on)
    return facts.get(db, [stored])[0]


def accept_memo(db: Db, proposal: Proposal, where: Viewer, now: datetime) -> Verdict:
    """Store a proposed memo where it was made. One for a channel or the workspace is now the word of `where.user`."""
    claim = proposal.verdict.claim
    site = places.find(db, proposal.place)
    if site is None or tombstones.bars_claim(db, proposal.place.workspace, claim):
        decline(db, proposal)
        return Verdict(claim, Outcome.REJECTED, "forgotten or opted out")
    adopted = replace(claim, speaker=where.user) if claim.subject.shared else claim
    verdict, holders = memos.store(db, site, where, Verdict(adopted, Outcome.ACCEPTED, APPROVED), now)
    proposals.decide(db, proposal.id, verdict.outcome, verdict.reason)
    if verdict.outcome is Outcome.ACCEPTED:
        proposals.credit(db, holders[0], claim, _sources(db, proposal))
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


def _go_together(one: Fact, other: Fact) -> bool:
    """Tell whether one version ends a value in favour of the other, which came of the same words."""
    words = [[(item.record, item.quote) for item in fact.claim.evidence] for fact in (one, other)]
    ends = [fact.claim.change is Change.RETRACT for fact in (one, other)]
    return bool(words[0]) and words[0] == words[1] and one.learned == other.learned and ends[0] != ends[1]


def _sources(db: Db, proposal: Proposal) -> list[Entry]:
    rows = db.execute("SELECT source_id FROM sources WHERE record_id = ?", (proposal.id,)).fetchall()
    return records.get(db, (row[0] for row in rows))
