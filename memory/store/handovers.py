"""Shared facts that someone leaves behind when they are forgotten. Each waits as a proposal that is nobody's."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from memory.records.changes import standing
from memory.records.entries import Kind, Visibility
from memory.records.facts import About, Claim, Fact, Outcome, Proposal, Subject, Trigger, Verdict, same_value
from memory.records.results import Erased
from memory.records.trust import HANDED_OVER, HANDOVER_DAYS
from memory.store import erasure, facts, people, places, proposals
from memory.store.database import Db, listed
from memory.store.links import ALIAS_KEYS
from memory.text.terms import folded, unspaced, words

_WAITS = timedelta(days=HANDOVER_DAYS)
# A shorter value of theirs, such as an age, means other things elsewhere.
_IDENTIFYING_CHARS = 5


def offered(db: Db, workspace: str | None, person: str, now: datetime) -> list[Fact]:
    """List a person's shared facts that could be handed over, in a workspace or in all."""
    sql = """SELECT json_group_array(id) FROM records r CROSS JOIN places p ON p.conversation_id = r.conversation_id
             WHERE author = ?1 AND kind = ?2 AND visibility != 'dm' AND (?3 IS NULL OR +workspace = ?3)"""
    stated = [
        fact for fact in facts.get(db, listed(db, sql, (person, Kind.FACT, workspace))) if fact.claim.subject.shared
    ]
    found = []
    for name in sorted({fact.place.workspace for fact in stated}):
        if places.policy(db, name).handover:
            number = places.workspace_id(db, name)
            signs = _signs_of(db, number, person)
            own = (fact for fact in stated if fact.place.workspace == name and not _is_about(fact.claim, signs))
            found += [fact for fact in own if _would_be_lost(db, number, fact, now)]
    return found


def forget_person(db: Db, workspace: str | None, person: str, now: datetime) -> Erased:
    """Erase a person, and put what they offer before the admins, without their name or their quotes."""
    left = offered(db, workspace, person, now)
    erased = erasure.forget_person(db, workspace, person, now)
    for fact in left:
        claim = replace(fact.claim, speaker="", evidence=(), confidence=1.0, by_admin=False)
        verdict = Verdict(claim, Outcome.WAITING, HANDED_OVER)
        proposals.add(db, places.ensure(db, fact.place, current=False), verdict, Trigger.COMMAND, now)
    return erased


def is_handed_over(proposal: Proposal) -> bool:
    """Tell whether a proposal is such a fact."""
    return proposal.verdict.reason == HANDED_OVER


def lapsed(db: Db, now: datetime) -> list[int]:
    """List those that have waited too long."""
    sql = """SELECT json_group_array(p.record_id) FROM workspaces w CROSS JOIN proposals p ON p.workspace_id = w.id
             WHERE p.outcome = 'waiting' AND p.reason = ? AND p.learned <= ?"""
    return listed(db, sql, (HANDED_OVER, (now - _WAITS).timestamp()))


def _would_be_lost(db: Db, workspace: int, fact: Fact, now: datetime) -> bool:
    """Tell whether a value stands where it was stated, on its speaker's word alone."""
    versions = [
        other
        for other in facts.everywhere(db, workspace, fact.claim.subject)
        if other.claim.key == fact.claim.key
        if other.conversation == fact.conversation
        or (other.place.visibility is Visibility.PUBLIC and not other.place.private_thread)
    ]
    without = standing([other for other in versions if other.claim.speaker != fact.claim.speaker], now)
    stands = any(other.id == fact.id for other in standing(versions, now))
    return stands and not any(same_value(other.claim.value, fact.claim.value) for other in without)


def _signs_of(db: Db, workspace: int, person: str) -> list[Sequence[str]]:
    """List the words that would tell of a person: their id, any part of a name of theirs, a number or an address."""
    about = [fact.claim for fact in facts.everywhere(db, workspace, Subject(About.PERSON, person))]
    names = [name for who, name in people.all_names(db, workspace) if who == person]
    names += [claim.value for claim in about if claim.key in ALIAS_KEYS or claim.key.endswith("_name")]
    values = [
        claim.value
        for claim in about
        if len(claim.value) >= _IDENTIFYING_CHARS and any(char.isdigit() or char == "@" for char in claim.value)
    ]
    parts = [[word] for name in names for word in words(name.replace("_", " ")) if len(word) > 1]
    whole = [words(text.replace("_", " ")) or [folded(text)] for text in (person, *names, *values) if text.strip()]
    return [*parts, *whole]


def _is_about(claim: Claim, signs: Collection[Sequence[str]]) -> bool:
    text = f"{claim.subject.id if claim.subject.about is About.THING else ''} {claim.key} {claim.value}"
    said = f" {' '.join(words(text.replace('_', ' ')))} "
    return any(
        f" {' '.join(sign)} " in said
        or ((unspaced(sign[0]) or not sign[0].isalnum()) and "".join(sign) in folded(text))
        for sign in signs
    )
