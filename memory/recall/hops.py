"""Following links from what a question names to what it asks about."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory.recall.candidates import Pool
from memory.recall.links import Links, is_alias
from memory.recall.question import clipped
from memory.recall.ranking import is_relevant
from memory.records.audience import Scope
from memory.records.entries import Question
from memory.records.facts import About, Fact, Subject
from memory.records.history import validities
from memory.store import links
from memory.store.database import Db
from memory.text.terms import terms

_MOST_STARTS = 4
_MOST_INBOUND = 30
# How many subjects each hop may reach.
_HOPS = (6, 4)
# Where none of a reached subject's facts has the question's words, so many are shown in case they mean the same.
_MOST_GUESSES = 3
_LINK_WEIGHT = 0.5


@dataclass(frozen=True)
class Trail:
    """The facts that lead from something that the question names to a subject. A named subject's has none."""

    subject: Subject
    steps: tuple[Fact, ...]
    # The question's terms that neither the names nor the steps account for.
    unexplained: frozenset[str]
    # The question speaks of the last step.
    asked_for: bool = True


def follow(db: Db, scope: Scope, question: Question, pool: Pool) -> list[Trail]:
    """Return the subjects that a question names, and those one or two links away that it might mean."""
    if not (pool.query.terms and links.any_facts(db, scope)):
        return []
    walk = _Walk(Links(db, scope, question.time), question, pool)
    trails = {trail.subject: trail for trail in walk.starts()}
    frontier = list(trails.values())
    for most in _HOPS:
        onward = [step for trail in frontier if trail.asked_for and trail.unexplained for step in walk.steps(trail)]
        best = sorted(onward, key=lambda trail: (len(trail.unexplained), not trail.asked_for, -trail.steps[-1].id))
        fresh = {trail.subject: trail for trail in reversed(best) if trail.subject not in trails}
        frontier = [trail for trail in best if fresh.get(trail.subject) is trail][:most]
        trails |= {trail.subject: trail for trail in frontier}
    return list(trails.values())


def boosts(trails: Sequence[Trail], weighed: Iterable[tuple[Fact, Mapping[str, float]]]) -> dict[int, float]:
    """Pick the facts at the trails' ends that answer the rest of the question, and the steps that lead to them."""
    best_first = sorted(weighed, key=lambda pair: -sum(pair[1].values()))
    scores = {fact.id: sum(signals.values()) for fact, signals in best_first}
    boosted: dict[int, float] = {}
    for trail in (trail for trail in trails if trail.steps and trail.unexplained):
        steps = {fact.id for fact in trail.steps}
        own = [pair for pair in best_first if pair[0].claim.subject == trail.subject and pair[0].id not in steps]
        answers = [fact for fact, signals in own if trail.unexplained & _terms_of(fact) and is_relevant(signals)]
        weight = _LINK_WEIGHT if answers else _LINK_WEIGHT / 2
        if trail.asked_for and not answers:
            answers = [fact for fact, _ in own if not is_alias(fact)][:_MOST_GUESSES]
        for fact in (*answers, *trail.steps) if answers else ():
            # An answer is of no use without its steps, so they rank as high.
            lag = max(scores[answers[0].id] - scores.get(fact.id, 0), 0) if fact.id in steps else 0
            boosted[fact.id] = max(weight + lag, boosted.get(fact.id, 0))
    return boosted


def rivals(trails: Sequence[Trail], boosted: Collection[int], found: Sequence[Fact]) -> set[int]:
    """Pick the facts that would pass for an answer that a link has settled: the same key, of an unlinked subject."""
    steps = {fact.id for trail in trails for fact in trail.steps}
    ends = {trail.subject for trail in trails if trail.steps and trail.asked_for}
    keys = {f.claim.key for f in found if f.id in boosted and f.id not in steps and f.claim.subject in ends}
    reached = {trail.subject for trail in trails}
    return {f.id for f in found if f.claim.key in keys and f.claim.subject not in reached and f.id not in boosted}


class _Walk:
    def __init__(self, web: Links, question: Question, pool: Pool) -> None:
        self._web, self._question, self._query = web, question, pool.query

    def starts(self) -> list[Trail]:
        asked = frozenset(self._query.terms)
        people = [Trail(Subject(About.PERSON, person), (), asked) for person in self._query.people]
        (named,) = self._web.named_in([f"{clipped(self._question.text)} {self._query.earlier_text}"], people=False)
        things = [
            Trail(subject, (alias,), asked - _terms_of(alias)) if alias else Trail(subject, (), asked - _name(subject))
            for subject, alias in named
            if subject.shared or subject.id not in self._query.people
        ]
        return [*things[:_MOST_STARTS], *people[:_MOST_STARTS]]

    def steps(self, trail: Trail) -> Iterator[Trail]:
        """Go to what the subject's facts name, and to the subjects whose facts name it."""
        outward = self._valid(trail.subject)
        for fact, named in zip(outward, self._web.named_in([fact.claim.value for fact in outward]), strict=True):
            for subject, alias in named:
                yield _extended(trail, subject, fact, alias)
        for fact in self._web.naming(trail.subject, _MOST_INBOUND):
            # That others like or use a thing too says nothing of it, unless that is what is asked.
            step = _extended(trail, fact.claim.subject, fact, None)
            if (step.asked_for or step.subject.shared) and fact.id in (each.id for each in self._valid(step.subject)):
                yield step

    def _valid(self, subject: Subject) -> list[Fact]:
        """List a subject's facts that held in the period asked about, or else those that hold now."""
        story, period = validities(self._web.versions(subject), self._question.time), self._query.past_period
        then = [each.fact for each in story if period and each.touches(period.start, period.end)]
        return then or [each.fact for each in story if each.end is None]


def _extended(trail: Trail, subject: Subject, fact: Fact, alias: Fact | None) -> Trail:
    explained = _terms_of(fact) | _name(subject)
    asked_for = is_alias(fact) or bool(trail.unexplained & explained)
    return Trail(subject, (*trail.steps, fact, *filter(None, [alias])), trail.unexplained - explained, asked_for)


def _name(subject: Subject) -> set[str]:
    return set(terms(subject.id)) if subject.about is About.THING else set()


def _terms_of(fact: Fact) -> set[str]:
    claim = fact.claim
    return set(terms(" ".join([claim.key.replace("_", " "), claim.value, *(item.quote for item in claim.evidence)])))
