"""Following links from what a question names to what it asks about."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from memory.recall.links import Links, is_alias
from memory.recall.question import Query, clipped
from memory.recall.ranking import is_relevant
from memory.recall.subjects import SubjectFacts
from memory.records.audience import Scope
from memory.records.entries import Question
from memory.records.facts import About, Fact, Subject, holding
from memory.records.history import validities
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
class LinkPath:
    """The facts that lead from something that the question names to a subject. A named subject's has none."""

    subject: Subject
    steps: tuple[Fact, ...]
    # The question's terms that neither the names nor the steps account for.
    unexplained: frozenset[str]
    # The question speaks of the last step.
    asked_for: bool = True


def follow(db: Db, scope: Scope, question: Question, query: Query, known: SubjectFacts) -> list[LinkPath]:
    """Return the subjects that a question names, and those one or two links away that it might mean."""
    if not query.terms:
        return []
    walk = _Walk(Links(db, scope, question.time), known, question, query)
    paths = {path.subject: path for path in walk.starts()}
    frontier = list(paths.values())
    for most in _HOPS:
        onward = [step for path in frontier if path.asked_for and path.unexplained for step in walk.steps(path)]
        best = sorted(onward, key=lambda path: (len(path.unexplained), not path.asked_for, -path.steps[-1].id))
        fresh = {path.subject: path for path in reversed(best) if path.subject not in paths}
        frontier = [path for path in best if fresh.get(path.subject) is path][:most]
        paths |= {path.subject: path for path in frontier}
    return list(paths.values())


def boosts(paths: Sequence[LinkPath], weighed: Iterable[tuple[Fact, Mapping[str, float]]]) -> dict[int, float]:
    """Pick the facts at the paths' ends that answer the rest of the question, and the steps that lead to them."""
    if not (paths := [path for path in paths if path.steps and path.unexplained]):
        return {}
    scores: dict[int, float] = {}
    best_first: dict[Subject, list[tuple[Fact, Mapping[str, float]]]] = {}
    for fact, signals in sorted(weighed, key=lambda pair: -sum(pair[1].values())):
        scores[fact.id] = sum(signals.values())
        best_first.setdefault(fact.claim.subject, []).append((fact, signals))
    boosted: dict[int, float] = {}
    for path in paths:
        steps = {fact.id for fact in path.steps}
        own = [pair for pair in best_first.get(path.subject, ()) if pair[0].id not in steps]
        answers = [fact for fact, signals in own if is_relevant(signals) and path.unexplained & _terms_of(fact)]
        weight = _LINK_WEIGHT if answers else _LINK_WEIGHT / 2
        if path.asked_for and not answers:
            answers = [fact for fact, _ in own if not is_alias(fact)][:_MOST_GUESSES]
        for fact in (*answers, *path.steps) if answers else ():
            # An answer is of no use without its steps, so they rank as high.
            lag = max(scores[answers[0].id] - scores.get(fact.id, 0), 0) if fact.id in steps else 0
            boosted[fact.id] = max(weight + lag, boosted.get(fact.id, 0))
    return boosted


def rivals(paths: Sequence[LinkPath], boosted: Collection[int], found: Sequence[Fact]) -> set[int]:
    """Pick the facts that would pass for an answer that a link has settled: the same key, of an unlinked subject."""
    steps = {fact.id for path in paths for fact in path.steps}
    ends = {path.subject for path in paths if path.steps and path.asked_for}
    keys = {f.claim.key for f in found if f.id in boosted and f.id not in steps and f.claim.subject in ends}
    reached = {path.subject for path in paths}
    return {f.id for f in found if f.claim.key in keys and f.claim.subject not in reached and f.id not in boosted}


class _Walk:
    def __init__(self, graph: Links, known: SubjectFacts, question: Question, query: Query) -> None:
        self._graph, self._known, self._question, self._query = graph, known, question, query

    def starts(self) -> list[LinkPath]:
        asked = frozenset(self._query.terms)
        people = [LinkPath(Subject(About.PERSON, person), (), asked) for person in self._query.people]
        (named,) = self._graph.named_in([f"{clipped(self._question.text)} {self._query.earlier_text}"], people=False)
        things = [
            LinkPath(subject, (alias,), asked - _terms_of(alias))
            if alias
            else LinkPath(subject, (), asked - _name(subject))
            for subject, alias in named
            if subject.shared or subject.id not in self._query.people
        ]
        return [*things[:_MOST_STARTS], *people[:_MOST_STARTS]]

    def steps(self, path: LinkPath) -> Iterator[LinkPath]:
        """Go to what the subject's facts name, and to the subjects whose facts name it."""
        outward = self._valid(self._known.of([path.subject], aside=bool(path.steps) and not is_alias(path.steps[-1])))
        for fact, named in zip(outward, self._graph.named_in([fact.claim.value for fact in outward]), strict=True):
            for subject, alias in named:
                yield _extended(path, subject, fact, alias)
        naming = self._graph.get(self._graph.naming(path.subject, _MOST_INBOUND))
        inward = [(fact, _extended(path, fact.claim.subject, fact, None)) for fact in naming]
        # That others like or use a thing too says nothing of it, unless that is what is asked.
        inward = [(fact, step) for fact, step in inward if step.asked_for or step.subject.shared]
        versions = self._graph.alike([fact.id for fact, _ in inward])
        if self._query.past_period:
            more = self._known.of((step.subject for _, step in inward), aside=True)
            versions = list({version.id: version for version in (*versions, *more)}.values())
        for fact, step in inward:
            own = [version for version in versions if version.claim.subject == step.subject]
            if fact.id in (each.id for each in self._valid(own)):
                yield step

    def _valid(self, versions: Sequence[Fact]) -> list[Fact]:
        """List those of one subject's versions that held in the period asked about, or else those that hold now."""
        now, period = self._question.time, self._query.past_period
        then = (
            [one.fact for one in validities(versions, now) if one.touches(period.start, period.end)] if period else []
        )
        return then or sorted(holding(versions, now=now), key=lambda fact: (fact.claim.time, fact.id))


def _extended(path: LinkPath, subject: Subject, fact: Fact, alias: Fact | None) -> LinkPath:
    explained = _terms_of(fact) | _name(subject)
    asked_for = is_alias(fact) or bool(path.unexplained & explained)
    return LinkPath(subject, (*path.steps, fact, *filter(None, [alias])), path.unexplained - explained, asked_for)


def _name(subject: Subject) -> set[str]:
    return set(terms(subject.id)) if subject.about is About.THING else set()


def _terms_of(fact: Fact) -> set[str]:
    claim = fact.claim
    return set(terms(" ".join([claim.key.replace("_", " "), claim.value, *(item.quote for item in claim.evidence)])))
