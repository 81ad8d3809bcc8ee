"""Which values stand, and which records tell of values that no longer do."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import chain

from memory.records.entries import Entry, Kind, Role
from memory.records.facts import Change, Fact, holding, slot_of, slots, upcoming
from memory.records.history import validities
from memory.text.terms import folded, terms


def standing(versions: Sequence[Fact], now: datetime) -> list[Fact]:
    """Return the values that hold, each with the end that is announced for it, and then those that start later."""
    held = holding(versions, now=now)
    if not any(fact.claim.since and fact.claim.since > now for fact in versions):
        return held
    ends: dict[tuple[object, ...], datetime] = {}
    for of_key in slots(versions):
        for start in sorted({fact.claim.since for fact in of_key if fact.claim.since and fact.claim.since > now}):
            for value in {*map(_valued, holding(of_key, now=now))} - {*map(_valued, holding(of_key, now=start))}:
                ends.setdefault(value, start)
    return [*(_ending(fact, ends.get(_valued(fact))) for fact in held), *upcoming(versions, now=now)]


class Outdated:
    """The versions that were replaced or withdrawn or have expired, and the records that told them before that."""

    def __init__(self, versions: Sequence[Fact], now: datetime, rests: Iterable[tuple[int, int]] = ()) -> None:
        """`rests` pairs each summary that will be asked about with each of its sources."""
        self.standing = standing(versions, now)
        ids = {fact.id for fact in self.standing}
        others = [fact for fact in versions if fact.id not in ids and fact.claim.change is not Change.RETRACT]
        self._now = now
        self._changed: dict[tuple[str, str, str], list[Fact]] = {slot_of(fact): [] for fact in others}
        for fact in versions:
            self._changed.get(slot_of(fact), []).append(fact)
        newest = [fact for fact in self.standing if slot_of(fact) in self._changed]
        values = set(map(_valued, newest))
        self.facts = [fact for fact in others if _valued(fact) not in values]
        self._ends: dict[int, datetime] = {}
        self._news = {(slot_of(fact), item.record) for fact in newest for item in fact.claim.evidence}
        self._near_to: dict[int, set[int]] = {}
        self._worded: dict[str, list[Fact]] = {}
        self._quoted: dict[int, list[Fact]] = {}
        for fact in self.facts:
            for wording in _wordings(fact):
                self._worded.setdefault(wording, []).append(fact)
            for item in fact.claim.evidence:
                self._quoted.setdefault(item.record, []).append(fact)
        for summary, source in rests:
            self._quoted.setdefault(summary, []).extend(self._quoted.get(source, ()))

    def rests_on_one(self, entry: Entry) -> bool:
        """Tell whether a record is the evidence of such a version, or sums that evidence up."""
        return any(self._precedes_end(entry, fact) for fact in self._quoted.get(entry.id, ()))

    def tells(self, entry: Entry, among: Collection[Fact]) -> bool:
        """Tell whether a record is the evidence of one of some of its `facts`, or repeated it while it held."""
        if not among:
            return False
        near = self._near(entry)
        return bool(near) and any(
            self._precedes_end(entry, fact)
            and (_is_evidence(entry, fact) or (self._may_repeat(entry, fact) and _repeats(entry, fact)))
            for fact in among
            if fact.id in near
        )

    def _near(self, entry: Entry) -> set[int]:
        """Pick the versions that quote a record, or whose words it has. Each record is asked about several times."""
        if entry.id not in self._near_to:
            worded = map(self._worded.__getitem__, filter(folded(entry.text).__contains__, self._worded))
            self._near_to[entry.id] = {fact.id for fact in chain(self._quoted.get(entry.id, ()), *worded)}
        return self._near_to[entry.id]

    def _precedes_end(self, entry: Entry, fact: Fact) -> bool:
        """The correction itself often names the old value."""
        return (end := self._end(fact)) is None or entry.time < end

    def _may_repeat(self, entry: Entry, fact: Fact) -> bool:
        return self._end(fact) is not None and (slot_of(fact), entry.id) not in self._news

    def _end(self, fact: Fact) -> datetime | None:
        """A key is replayed once, and only if some record tells of it."""
        if of_key := self._changed.pop(slot_of(fact), None):
            self._ends |= {
                each.id: one.end for one in validities(of_key, self._now) if one.end for each in one.versions
            }
        return self._ends.get(fact.id)


def states(entry: Entry, fact: Fact) -> bool:
    """Tell whether a record is a version's evidence, or repeats it."""
    return _is_evidence(entry, fact) or _repeats(entry, fact)


def _valued(fact: Fact) -> tuple[object, ...]:
    return *slot_of(fact), *fact.claim.value.casefold().split()


def _ending(fact: Fact, end: datetime | None) -> Fact:
    return replace(fact, claim=replace(fact.claim, until=min(end, fact.claim.until or end))) if end else fact


def _is_evidence(entry: Entry, fact: Fact) -> bool:
    return any(item.record == entry.id for item in fact.claim.evidence)


def _wordings(fact: Fact) -> set[str]:
    return {folded(words) for words in (fact.claim.value, *(item.carried for item in fact.claim.evidence)) if words}


def _repeats(entry: Entry, fact: Fact) -> bool:
    """A value, or the words that carried it, are repeated by its subject, by the bot and by summaries."""
    claim, text = fact.claim, folded(entry.text)
    wordings = _wordings(fact)
    if not any(each in text and re.search(rf"(?<![a-z0-9]){re.escape(each)}(?![a-z0-9])", text) for each in wordings):
        return False
    if claim.subject.shared:
        return not set(terms(f"{claim.subject.id} {claim.key}")).isdisjoint(terms(text))
    if entry.kind is not Kind.MESSAGE or entry.role is Role.ASSISTANT:
        return not set(terms(f"{fact.subject_name} {claim.key}")).isdisjoint(terms(text))
    return entry.author == claim.subject.id
