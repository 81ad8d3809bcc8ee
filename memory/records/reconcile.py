"""How a claim that passed the gate stands to what is known already."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from memory.records.facts import (
    Change,
    Claim,
    Fact,
    Outcome,
    Reason,
    Trigger,
    Verdict,
    holding,
    outranks,
    overlaps,
    same_value,
    upcoming,
)

UNDONE = "undone"
DECLINED = "declined in review"


def reconcile(
    verdict: Verdict,
    versions: Sequence[Fact],
    earlier: Sequence[Verdict],
    conversation: int,
    trigger: Trigger,
    now: datetime,
) -> tuple[Verdict, Fact | None]:
    """Return the final verdict, and the version that it corroborates, if any.

    `versions` are those of the claim's subject that are readable where it was made, so that no verdict betrays a
    hidden one. `earlier` are the verdicts already given on its evidence.
    """
    claim = verdict.claim
    if verdict.outcome is Outcome.REJECTED:
        return verdict, None
    if any(_stored_as(claim, version, trigger) for version in versions):
        return replace(verdict, outcome=Outcome.DUPLICATE, reason="already stored"), None
    if any(_with_a_person(other) and _same_statement(other.claim, claim) for other in earlier):
        return replace(verdict, outcome=Outcome.REJECTED, reason="already put to a person"), None
    if verdict.outcome is Outcome.WAITING:
        return verdict, None
    of_key = [version for version in versions if version.claim.key == claim.key]
    held = holding(of_key, now=now)
    then = [*holding(of_key, claim.time, now=claim.time), *upcoming(of_key, now=claim.time)]
    if claim.change is Change.RETRACT and not any(_ends(claim, fact) for fact in then):
        return replace(verdict, outcome=Outcome.REJECTED, reason="nothing to retract"), None
    if claim.is_report and any(outranks(fact, claim) and not _agrees(claim, fact) for fact in held):
        return replace(verdict, outcome=Outcome.REJECTED, reason=Reason.OWN_WORD), None
    if reason := _conflict(claim, held):
        return replace(verdict, outcome=Outcome.WAITING, reason=reason), None
    if repeated := next((fact for fact in held if _repeats(claim, fact, conversation)), None):
        return replace(verdict, outcome=Outcome.CORROBORATED), repeated
    return verdict, None


def _stored_as(claim: Claim, version: Fact, trigger: Trigger) -> bool:
    """One reading may find two facts of one value in a message, or a correction that an edit has added."""
    stored = version.claim
    if not _same_statement(stored, claim) or claim.time > max(item.time for item in stored.evidence):
        return False
    if stored.key == claim.key and same_value(stored.value, claim.value):
        return version.trigger is not trigger or (stored.since, stored.until) == (claim.since, claim.until)
    quoted = any(overlaps(one.quote, other.quote) for one in stored.evidence for other in claim.evidence)
    return version.trigger is not trigger and (quoted or overlaps(stored.value, claim.value))


def _same_statement(one: Claim, other: Claim) -> bool:
    """Two triggers often read one message, and need not agree on the key or on the value's exact words."""
    if not {item.record for item in one.evidence} & {item.record for item in other.evidence}:
        return False
    if one.subject != other.subject or (one.change is Change.RETRACT) != (other.change is Change.RETRACT):
        return False
    return overlaps(one.value, other.value) or (one.key == other.key and other.change is Change.SET)


def _with_a_person(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.WAITING or verdict.reason in (UNDONE, DECLINED)


def _ends(claim: Claim, fact: Fact) -> bool:
    return not claim.value or overlaps(claim.value, fact.claim.value)


def _agrees(claim: Claim, fact: Fact) -> bool:
    return claim.change is not Change.RETRACT and same_value(claim.value, fact.claim.value)


def _conflict(claim: Claim, held: Sequence[Fact]) -> str | None:
    if any(_agrees(claim, fact) for fact in held):
        return None
    # History that arrives late disputes nothing: it takes its place before the newer value.
    for fact in (fact for fact in held if fact.claim.time <= claim.time):
        if outranks(fact, claim):
            return "the fact is locked" if fact.locked else "an admin set another value"
        displaces = claim.change is Change.SET or (claim.change is Change.RETRACT and _ends(claim, fact))
        disputed = displaces and fact.claim.speaker != claim.speaker and fact.support > 1
        if claim.subject.shared and disputed and not claim.by_admin:
            return "others have confirmed another value"
    return None


def _repeats(claim: Claim, fact: Fact, conversation: int) -> bool:
    """A repeat made elsewhere has another audience, and one by someone else another speaker: each is a version."""
    return (
        _agrees(claim, fact)
        and (fact.conversation, fact.claim.speaker, fact.claim.change) == (conversation, claim.speaker, claim.change)
        and bool(claim.evidence and fact.claim.evidence)
        and claim.time >= fact.claim.time
        and (claim.since, claim.until) == (fact.claim.since, fact.claim.until)
    )
