"""With `review-changes` on, holding back what an untrusted member would do to someone else's shared fact."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.changes import is_history, links_in, only_repeats, standing
from memory.records.entries import Kind, Place, Viewer
from memory.records.facts import About, Change, Claim, Fact, Outcome, Reason, Subject, Verdict, same_value
from memory.records.keys import is_vague, reuse
from memory.records.policy import Policy
from memory.records.trust import CHANGES_ANOTHERS, HANDED_OVER, OVERTAKEN
from memory.store import endorsements, facts, places, proposals, records
from memory.store.database import Db, array, listed
from memory.store.links import ALIAS_KEYS
from memory.text.terms import terms

# What was read this long after it was said is taken to have come from a history.
_READ_LATE = timedelta(days=1)


class _Stated(NamedTuple):
    subject: Subject
    key: str
    value: str


def is_reviewed(db: Db, where: Viewer, claim: Claim) -> bool:
    """Tell whether a claim is an untrusted member's, about something shared, in a workspace that reviews changes."""
    if claim.by_admin or not claim.subject.shared:
        return False
    policy = places.policy(db, where.place.workspace)
    return policy.review_changes and not _is_trusted(db, policy, where, claim)


def weigh(db: Db, scope: Scope, verdict: Verdict, endings: Sequence[Claim], now: datetime, *, history: bool) -> Verdict:
    """Have such a claim wait if it, or one of the `endings` that come with it, touches what others have stated."""
    claim = verdict.claim
    waits = replace(verdict, outcome=Outcome.WAITING, reason=CHANGES_ANOTHERS)

    def passes(others: Sequence[Fact]) -> bool:
        return history and _is_old_talk(db, scope, claim, others)

    for ending in (each for each in endings if each.subject.shared):
        ended = _versions(db, scope, ending)
        if _by_others(ended, ending) and not passes(standing(ended, now)):
            return waits
    versions = _versions(db, scope, claim)
    values = standing(versions, now)
    if _by_others(versions, claim):
        # A version of their own would put their name on the value, and take its trust away.
        if only_repeats(claim, values):
            return replace(verdict, outcome=Outcome.DUPLICATE, reason="already stored")
        return verdict if passes(values) or (is_history(claim, values) and not _was_edited(db, claim)) else waits
    rivals = [] if claim.change is Change.RETRACT else _rivals(db, scope, claim, now)
    return waits if rivals and not passes(rivals) else verdict


def overtake(db: Db, place: Place, verdict: Verdict) -> None:
    """Let a history's claim end the wait of the earlier ones in its channel, so that only the last is reviewed."""
    claim = verdict.claim
    counts = verdict.outcome is Outcome.ACCEPTED or _disputes(verdict)
    if not (counts and claim.kind is Kind.FACT and claim.subject.shared and claim.change is Change.SET):
        return
    for each in proposals.everywhere(db, places.workspace_id(db, place.workspace), claim.subject):
        earlier = each.verdict.claim
        same = earlier.key == claim.key and _room(each.place) == _room(place)
        old = earlier.time < claim.time and each.judged - earlier.time > _READ_LATE
        if same and old and _disputes(each.verdict):
            proposals.decide(db, each.id, Outcome.REJECTED, OVERTAKEN)


def disputes_hidden(db: Db, workspace: int, claim: Claim, weighed: Sequence[Fact]) -> bool:
    """Tell whether others have stated the key beyond the versions `weighed`. A verdict on it would betray them."""
    seen = {fact.id for fact in weighed}
    stated = facts.everywhere(db, workspace, claim.subject)
    return _by_others([fact for fact in stated if fact.claim.key == claim.key and fact.id not in seen], claim)


def may_merge(db: Db, workspace: str, versions: Sequence[Fact]) -> bool:
    """Tell whether a dream may file versions under one key, which could put a member's value over another's."""
    policy = places.policy(db, workspace)
    if not (policy.review_changes and versions[0].claim.subject.shared):
        return True
    ids = {fact.id for fact in versions}
    return len({fact.claim.speaker for fact in versions}) == 1 or endorsements.trusted(db, policy, ids) == ids


def _is_trusted(db: Db, policy: Policy, where: Viewer, claim: Claim) -> bool:
    if not claim.evidence:
        return where.user == claim.speaker and bool(policy.trusted_among(where.groups))
    said = records.get(db, (item.record for item in claim.evidence))
    return bool(endorsements.trusted(db, policy, [entry.id for entry in said if entry.author == claim.speaker]))


def _versions(db: Db, scope: Scope, claim: Claim) -> list[Fact]:
    return facts.of_subjects(db, scope, [claim.subject], claim.key)


def _by_others(versions: Sequence[Fact], claim: Claim) -> bool:
    return any(fact.claim.speaker != claim.speaker for fact in versions)


def _room(place: Place) -> tuple[str, str]:
    return place.channel, place.thread * place.private_thread


def _disputes(verdict: Verdict) -> bool:
    return verdict.outcome is Outcome.WAITING and verdict.reason not in (Reason.DOUBTFUL, HANDED_OVER)


def _is_old_talk(db: Db, scope: Scope, claim: Claim, values: Sequence[Fact]) -> bool:
    """Tell whether a history only moves on from its own members' talk: no address, and nothing that is endorsed."""
    plain = not any(links_in(each.value) for each in (claim, *(fact.claim for fact in values)))
    if not (values and plain and all(fact.learned - fact.claim.time > _READ_LATE for fact in values)):
        return False
    return not (_was_edited(db, claim) or endorsements.marks_of(db, scope.workspace, [each.id for each in values]))


def _was_edited(db: Db, claim: Claim) -> bool:
    sql = "SELECT 1 FROM messages WHERE revised AND record_id IN (SELECT value FROM json_each(?))"
    return db.execute(sql, (array(item.record for item in claim.evidence),)).fetchone() is not None


def _rivals(db: Db, scope: Scope, claim: Claim, now: datetime) -> list[Fact]:
    """Find others' values for which a claim could be taken, though its subject or its key is spelt otherwise."""
    sql = f"""SELECT json_group_array(json_array(f.about, f.subject, f.key, f.value))
              FROM facts f CROSS JOIN records r ON r.id = f.record_id
              CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE f.workspace_id = :workspace AND f.about IN ('channel', 'workspace', 'thing')
              AND r.author != :speaker AND {records.READABLE}"""
    rows = listed(db, sql, records.readable(scope) | {"speaker": claim.speaker})
    stated = [_Stated(Subject(About(about), subject), key, value) for about, subject, key, value in rows]
    names = {claim.subject.id} if claim.subject.about is About.THING else set()
    renames = bool(names) and claim.key in ALIAS_KEYS
    if renames:
        names.add(claim.value)
    same = {claim.subject} | {each.subject for each in stated if any(_is_called(each, name) for name in names)}
    slots = {
        (each.subject, each.key)
        for each in stated
        if (renames and each.subject in same) or _resembles(claim, each, one_subject=each.subject in same)
    }
    versions = facts.of_subjects(db, scope, {subject for subject, _ in slots}) if slots else []
    values = standing([fact for fact in versions if (fact.claim.subject, fact.claim.key) in slots], now)
    return [fact for fact in values if renames or not same_value(fact.claim.value, claim.value)]


def _is_called(stated: _Stated, name: str) -> bool:
    own = (stated.subject.id, stated.value) if stated.key in ALIAS_KEYS else (stated.subject.id,)
    return stated.subject.about is About.THING and any(_nested(_terms(each), _terms(name)) for each in own)


def _resembles(claim: Claim, stated: _Stated, *, one_subject: bool) -> bool:
    """A wrong address does the most harm, so between two addresses a looser likeness counts."""
    keys = _terms(claim.key), _terms(stated.key)
    if one_subject:
        alike = reuse(claim.key, [stated.key]) == stated.key or _nested(*keys)
        return (alike and not is_vague(claim.key)) or (bool(keys[0] & keys[1]) and _both_links(claim, stated))
    if claim.subject.about is stated.subject.about is About.CHANNEL:
        return False
    labels = keys[0] | _name(claim.subject), keys[1] | _name(stated.subject)
    return (bool(labels[0]) and labels[0] == labels[1]) or (_nested(*labels) and _both_links(claim, stated))


def _both_links(claim: Claim, stated: _Stated) -> bool:
    return bool(links_in(claim.value) and links_in(stated.value))


def _name(subject: Subject) -> frozenset[str]:
    return _terms(subject.id if subject.about is About.THING else "")


def _nested(one: frozenset[str], other: frozenset[str]) -> bool:
    return bool(one and other) and (one <= other or other <= one)


def _terms(name: str) -> frozenset[str]:
    return frozenset(terms(name.replace("_", " ")))
