"""The facts that bear on a question, and which statements they have overtaken."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from memory.recall import hops, trust
from memory.recall.candidates import Found, Pool
from memory.recall.current_values import Outdated, states
from memory.recall.hops import LinkPath
from memory.recall.links import is_alias
from memory.recall.question import Wants
from memory.recall.ranking import Standalone, is_relevant, note_signals
from memory.recall.subjects import SubjectFacts
from memory.records.audience import Scope
from memory.records.dreams import STALE_CONFIDENCE
from memory.records.entries import Entry, Kind, Question
from memory.records.facts import About, Fact, Subject, slot_of, slots
from memory.records.history import Validity, validities
from memory.records.results import Hit
from memory.store import endorsements, facts, search
from memory.store.database import Db
from memory.store.links import any_facts
from memory.text.terms import terms

_MOST_SPEAKERS = 6
# Of the facts that rest on the sources of recalled summaries.
_MOST_BEHIND_SUMMARIES = 60
_MOST_QUOTES = 3
_MOST_ENDED = 3
_NAMED_WEIGHT = 0.3
_ASKER_WEIGHT = 0.1
_HELD_THEN_WEIGHT = 0.4


@dataclass(frozen=True)
class ShownFact:
    """A fact to show. `current` is false for one that held in the time asked about, and holds no longer."""

    fact: Fact
    hit: Hit
    current: bool
    # When it held, if the question is about the past.
    held: tuple[Validity, ...] = ()

    @property
    def relevant(self) -> bool:
        return is_relevant(self.hit.signals) or "link" in self.hit.signals

    def boosted(self, signal: str, weight: float) -> "ShownFact":
        """Return it with one more signal, unless that has no weight."""
        if not weight:
            return self
        signals = {**self.hit.signals, signal: weight}
        return replace(self, hit=Hit(self.hit.entry, sum(signals.values()), signals))

    def with_history(self, history: Mapping[int, list[Validity]]) -> "ShownFact":
        """Return it with its own validities, given everyone's by version."""
        return replace(self, held=tuple(history[self.fact.id])) if self.fact.id in history else self


@dataclass(frozen=True)
class RecalledFacts:
    """Facts, best first; the versions that no longer hold; and those of them that would pass for the answer."""

    known: list[ShownFact]
    outdated: Outdated
    misleading: list[Fact]

    def outdates(self, entry: Entry) -> bool:
        """Tell whether a message or summary gives a value that has since been replaced or withdrawn."""
        ended = self.outdated.facts
        return bool(ended) and (self.outdated.rests_on_one(entry) or self.outdated.tells(entry, ended))

    def misleads(self, entry: Entry) -> bool:
        """Tell whether it gives such a value for the very thing that is asked about, and nothing newer."""
        return self.outdated.tells(entry, self.misleading) and not any(
            states(entry, item.fact) for item in self.known if item.relevant
        )


class Reached(NamedTuple):
    """The versions about those whom a question concerns, and the links by which it does."""

    versions: list[Fact]
    paths: list[LinkPath]


def reach(db: Db, scope: Scope, question: Question, found: Found) -> Reached | None:
    """Load the facts of the asker, of those asked about or present, and of what is linked. None if there are none."""
    has_facts, query = any_facts(db, scope), found.by_keyword.query
    if not (has_facts or scope.at_home):
        return None
    loaded = SubjectFacts(db, scope, found)
    loaded.of(_people(question.user, *query.people))
    paths = hops.follow(db, scope, question, query, loaded) if has_facts else []
    linked = [subject for path in paths for subject in (path.subject, *(f.claim.subject for f in path.steps))]
    loaded.of(path.subject for path in paths if all(map(is_alias, path.steps)))
    people = _people(question.user, *query.people, *question.speakers[:_MOST_SPEAKERS])
    return Reached(loaded.of([*people, *linked], aside=True), paths)


def facts_for(
    db: Db, scope: Scope, question: Question, pool: Pool, reached: Reached | None, shortlist: Collection[int]
) -> RecalledFacts:
    """Weigh the facts that were reached, and each that the search came upon."""
    if reached is None:
        return RecalledFacts([], Outdated([], question.time), [])
    versions, paths = reached
    rests = search.rested_on(db, shortlist)
    found = _found_facts(db, pool, shortlist, [source for _, source in rests])
    found |= {fact.id for path in paths for fact in path.steps}
    if found := found.difference(fact.id for fact in versions):
        versions = [*versions, *facts.alike(db, scope, found)]
    if not versions:
        return RecalledFacts([], Outdated([], question.time), [])
    outdated = Outdated(versions, question.time, rests)
    held, overtaken = outdated.standing, outdated.facts
    history, back_then = _history(versions, question, pool)
    then = {fact.id for validity in back_then for fact in validity.versions}
    ended = {validity.fact.id: validity.fact for validity in back_then if validity.end}
    weighed = _weighed(db, question, pool, held, [*_latest_of_each_key(overtaken), *ended.values()])
    asked = {slot_of(item.fact) for item in weighed if item.relevant}
    weighed = [item for item in weighed if item.current or item.fact.id in ended]
    links = hops.boosts(paths, ((item.fact, item.hit.signals) for item in weighed))
    weighed = [item.boosted("link", links.get(item.fact.id, 0)) for item in weighed]
    lifts = trust.weights(endorsements.marks_of(db, scope.workspace, [k.fact.id for k in weighed if k.relevant]))
    weighed = [item.boosted("trust", lifts.get(item.fact.id, 0) * trust.STANDALONE_SHARE) for item in weighed]
    # A model tends to take the newest or the nearest line for the answer, so those that cannot be it are left out.
    excluded = hops.rivals(paths, links, [item.fact for item in weighed]) | _later(history, back_then, pool)
    dated = _HELD_THEN_WEIGHT if pool.query.past_period else 0
    by_version: dict[int, list[Validity]] = {}
    for validity in history:
        by_version.setdefault(validity.fact.id, []).append(validity)
    wanted = [
        item.with_history(by_version).boosted("then", dated * (item.fact.id in then and item.relevant))
        for item in weighed
        if item.fact.id not in excluded and (item.relevant or (item.current and _in_profile(item, question)))
    ]
    misleading = [fact for fact in overtaken if slot_of(fact) in asked and fact.id not in then]
    return RecalledFacts(sorted(wanted, key=lambda item: -item.hit.score), outdated, misleading)


def _latest_of_each_key(overtaken: list[Fact]) -> list[Fact]:
    """An ended value only tells whether its key is asked about, and a key may have had hundreds."""
    return [fact for of_key in slots(overtaken) for fact in of_key[-_MOST_ENDED:]]


def _people(*ids: str) -> list[Subject]:
    return [Subject(About.PERSON, person) for person in ids if person]


def _found_facts(db: Db, pool: Pool, shortlist: Collection[int], sources: Collection[int]) -> set[int]:
    """Return the facts that the search found, and those that rest on what else it found."""
    found = [row.id for row in pool.others if row.kind == Kind.FACT]
    behind = sorted(search.facts_quoting(db, sources))[-_MOST_BEHIND_SUMMARIES:] if sources else []
    return {*found, *search.facts_quoting(db, shortlist), *behind}


def _weighed(db: Db, question: Question, pool: Pool, held: list[Fact], overtaken: list[Fact]) -> list[ShownFact]:
    by_id = {fact.id: fact for fact in (*overtaken, *held)}
    current, stored = {fact.id for fact in held}, facts.records_of(db, by_id)
    notes = [Standalone(_words(by_id[entry.id], entry), vector, entry.time.timestamp()) for entry, vector in stored]
    weighed = []
    for (entry, _), found in zip(stored, note_signals(pool, notes), strict=True):
        fact = by_id[entry.id]
        claim, person = fact.claim, None if fact.claim.subject.shared else fact.claim.subject.id
        signals = found | {
            "who": _NAMED_WEIGHT * (person in pool.query.people) + _ASKER_WEIGHT * (person == question.user),
            # These only order facts that are about as relevant as each other.
            "confidence": 0.05 * claim.confidence,
            "corroboration": 0.05 * (1 - 1 / max(fact.support, len(claim.evidence))),
        }
        weighed.append(ShownFact(fact, Hit(entry, sum(signals.values()), signals), fact.id in current))
    return weighed


def _words(fact: Fact, entry: Entry) -> set[str]:
    """People ask in the words that they stated a fact in, more often than by its key."""
    return set(terms(" ".join([entry.text, *(item.quote for item in fact.claim.evidence[:_MOST_QUOTES])])))


def _history(versions: list[Fact], question: Question, pool: Pool) -> tuple[list[Validity], list[Validity]]:
    """If the question is about the past, return every validity, and those of the period that it names, if any."""
    period = pool.query.past_period
    history = validities(versions, question.time) if period or Wants.PAST in pool.query.wants else []
    return history, [validity for validity in history if period is None or validity.touches(period.start, period.end)]


def _later(history: list[Validity], back_then: list[Validity], pool: Pool) -> set[int]:
    """Pick the values that replaced those of the period asked about, unless the present is asked about too."""
    ended = {slot_of(validity.fact) for validity in back_then if validity.end and Wants.LATEST not in pool.query.wants}
    return {each.fact.id for each in history if slot_of(each.fact) in ended} - {each.fact.id for each in back_then}


def _in_profile(item: ShownFact, question: Question) -> bool:
    subject = item.fact.claim.subject
    present = item.hit.signals["who"] > 0 or (not subject.shared and subject.id in question.speakers)
    return present and not item.fact.claim.is_report and item.fact.claim.confidence > STALE_CONFIDENCE
