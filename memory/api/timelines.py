"""The query behind `Facts.timeline`: what held when for a subject, under any of its names."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from memory.recall.links import Links
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.facts import About, Fact, Subject, upcoming
from memory.records.history import Validity, validities
from memory.records.results import Cited
from memory.store import facts, histories, links, receipts, records
from memory.store.database import Db

_MOST_LINKS = 200
_MOST_ENTRIES = 40
# Times are compared to a millisecond.
_ROUNDING = 0.002


@dataclass(frozen=True)
class Timeline:
    """A page of when a subject's own facts and those that name it held, and of the journal entries on a thing."""

    subject: Subject
    values: list[Validity]
    entries: list[Cited]
    # Of values and entries, on all pages.
    total: int


def gather(
    db: Db,
    scope: Scope,
    subject: Subject,
    now: datetime,
    span: slice,
    is_private: Callable[[Subject], bool],
    count_to: int | None,
) -> Timeline:
    """Gather what a scope can read of a subject, or of the one person whom a thing's name means, earliest first.

    Of a subject that `is_private`, only the facts that name it are given. The total stops at `count_to`, which must not
    lie within the span.
    """
    linked = Links(db, scope, now)
    if subject.about is About.THING:
        meant = {each.subject for each in linked.named_in([subject.id])[0]}
        if len(meant) == 1 and not (only := meant.pop()).shared:
            subject = only
    selves = list(dict.fromkeys(same for each in linked.same_as(subject) for same in linked.same_as(each)))
    naming = {version for each in selves for version in linked.naming(each, _MOST_LINKS)}
    own = [] if is_private(subject) else selves
    names = [name for each in selves if each.about is About.THING for name in linked.names_of(each)]
    entries = records.get(db, links.mentioning(db, scope, Kind.JOURNAL, names, _MOST_ENTRIES), scope)
    # To count only so far, the earliest keys are read, and more of them until they hold enough.
    for widening in count():
        within = histories.beginning(db, scope.workspace, own, 2 * count_to * 4**widening) if count_to else None
        # Only the keys whose versions do not simply follow each other are replayed before the page is known.
        plain, tangled = histories.starts(db, scope, own, naming, within)
        replayed = _values(facts.get(db, tangled, scope), own, naming, now)
        dated = [(start, False, version) for version, start in plain.items()]
        dated += [(round(value.start.timestamp(), 3), False, value.versions[0].id) for value in replayed]
        dated += [(round(entry.time.timestamp(), 3), True, entry.id) for entry in entries]
        if not (within and count_to) or sum(start < within.until - _ROUNDING for start, *_ in dated) >= count_to:
            break
    page = sorted(dated)[span]
    loaded = _values(facts.alike(db, scope, [id_ for *_, id_ in page if id_ in plain]), own, naming, now)
    values = [value for value in loaded if any(id_ == value.versions[0].id for *_, id_ in page)]
    values += [one for one in replayed if (round(one.start.timestamp(), 3), False, one.versions[0].id) in page]
    cited = receipts.cite(db, scope, [id_ for _, is_entry, id_ in page if is_entry])
    values.sort(key=lambda value: (value.start, value.versions[0].id))
    return Timeline(subject, values, [entry for entry in cited if isinstance(entry, Cited)], len(dated[:count_to]))


def _values(
    versions: Sequence[Fact], selves: Sequence[Subject], naming: Collection[int], now: datetime
) -> list[Validity]:
    own = [fact for fact in versions if fact.claim.subject in selves]
    others = [fact for fact in versions if fact.claim.subject not in selves]
    return [
        *validities(own, now),
        *(Validity((fact,), fact.claim.since or now) for fact in upcoming(own, now=now)),
        *(validity for validity in validities(others, now) if any(fact.id in naming for fact in validity.versions)),
    ]
