"""The query behind `Facts.timeline`: what held when for a subject, under any of its names."""

from dataclasses import dataclass
from datetime import datetime

from memory.recall.links import Links
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.facts import About, Subject, upcoming
from memory.records.history import Validity, validities
from memory.records.results import Cited
from memory.store import links, receipts
from memory.store.database import Db

_MOST_LINKS = 200
_MOST_ENTRIES = 40


@dataclass(frozen=True)
class Timeline:
    """When each of a subject's own facts and of those that name it held, and the journal entries on a thing."""

    subject: Subject
    values: list[Validity]
    entries: list[Cited]


def gather(db: Db, scope: Scope, subject: Subject, now: datetime) -> Timeline:
    """Gather what a scope can read of a subject, or of the one person whom a thing's name means."""
    linked = Links(db, scope, now)
    if subject.about is About.THING:
        meant = {each.subject for each in linked.named_in([subject.id])[0]}
        if len(meant) == 1 and not (only := meant.pop()).shared:
            subject = only
    selves = list(dict.fromkeys(same for each in linked.same_as(subject) for same in linked.same_as(each)))
    naming = {fact.id: fact.claim.subject for each in selves for fact in linked.naming(each, _MOST_LINKS)}
    others = [fact for other in set(naming.values()).difference(selves) for fact in linked.versions(other)]
    names = [name for each in selves if each.about is About.THING for name in linked.names_of(each)]
    entries = receipts.cite(db, scope, links.mentioning(db, scope, Kind.JOURNAL, names, _MOST_ENTRIES))
    own = [fact for each in selves for fact in linked.versions(each)]
    values = [
        *validities(own, now),
        *(Validity((fact,), fact.claim.since or now) for fact in upcoming(own, now=now)),
        *(validity for validity in validities(others, now) if any(fact.id in naming for fact in validity.versions)),
    ]
    return Timeline(subject, values, [entry for entry in entries if isinstance(entry, Cited)])
