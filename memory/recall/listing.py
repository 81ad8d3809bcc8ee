"""All that a search finds, with its true totals, where recall gives only the best."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from itertools import accumulate

from memory.recall.choosing import names_in
from memory.recall.current_values import Outdated, standing
from memory.recall.question import MAX_TERMS, clipped
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.facts import Fact
from memory.records.results import Item, Listing
from memory.store import endorsements, facts, listing, people, records, search
from memory.store.database import Db
from memory.store.listing import Selection
from memory.store.search import NOTES, Filter
from memory.text.terms import terms

# No reply has space for more.
_MOST_RECORDS = 2000
_MOST_CHARS = 1_000_000
_MOST_RELATED = 24
_MOST_KEYS = 5
# What a line adds to its text.
_LINE_CHARS = 45
# Read on each side of a record. A summary brings up to twice `_BEHIND` of its sources instead.
_AROUND = 5
_BEHIND = 30
# Facts by id, each with whether it still stands.
_Stated = dict[int, tuple[Fact, bool]]


@dataclass(frozen=True)
class ListingQuery:
    """What is to be listed. Without words, that is all that passes the filters."""

    words: str
    wanted: Filter
    # The scope that the records must come from, which may be one channel of the viewer's.
    within: Scope
    now: datetime
    document: int = 0
    # Records that are no news to the asker.
    but: frozenset[int] = frozenset()
    # Where a period's messages are longer than this, journal entries stand for them.
    page_chars: int = _MOST_CHARS


def wordings(words: str) -> list[list[str]]:
    """Read words as alternatives, each a list of terms."""
    found = (terms(each)[:MAX_TERMS] for each in re.split(r"[,，、|]| OR ", clipped(words)))
    return list(filter(None, found))[:MAX_TERMS]


def is_in_order(asked: ListingQuery) -> bool:
    """Tell whether a search reads a period or a document from its start. Others get the best or the newest first."""
    return not asked.words and (asked.wanted.since != Filter.since or bool(asked.document))


def everything(db: Db, scope: Scope, asked: ListingQuery, ranked: Sequence[int]) -> Listing:
    """List the records that have the words, led by the best of those `ranked`, and then the others of `ranked`."""
    kinds = tuple(kind for kind in asked.wanted.kinds if kind is not Kind.FACT)
    wanted = replace(asked.wanted, kinds=kinds)
    chosen = Selection(wanted, wordings(asked.words), asked.document, but=asked.but)
    # Words such as "who" have no terms, and can match by meaning only.
    exact = bool(chosen.wordings or not asked.words)
    totals = listing.totals(db, asked.within, chosen) if exact else {}
    sizes, summarised = _sizes(db, asked, chosen, totals) if exact else ({}, False)
    stated, related_facts = _facts(db, scope, asked, chosen, ranked) if Kind.FACT in asked.wanted.kinds else ({}, {})
    near = listing.among(db, asked.within, replace(chosen, wordings=()), ranked)
    worded = listing.among(db, asked.within, chosen, near) if exact else set()
    lengths = {id_: len(fact.claim.value) for id_, (fact, _) in stated.items()}
    # Facts lead where a matter or a person is asked about, and follow what was said in a period or a channel.
    lengths = lengths | sizes if asked.words or asked.wanted.people else sizes | lengths
    fitting = [id_ for id_, chars in zip(lengths, accumulate(lengths.values()), strict=True) if chars <= _MOST_CHARS]
    best = [id_ for id_ in ranked if id_ in worded or id_ in stated]
    related = [id_ for id_ in ranked if id_ in related_facts or (id_ in near and id_ not in worded)][:_MOST_RELATED]
    ids = list(dict.fromkeys([*best, *fitting, *related, *related_facts]))
    found = _described(db, scope, ids[:_MOST_RECORDS], asked.now, stated | related_facts)
    lacking = {*related, *related_facts}
    return Listing(
        [replace(item, related=item.entry.id in lacking) for item in found.items],
        totals | ({Kind.FACT: len(stated)} if stated else {}),
        found.names,
        complete=len(fitting) == len(lengths) and max(len(ids), len(sizes)) <= _MOST_RECORDS,
        summarised=summarised,
    )


def around(db: Db, scope: Scope, record: int, now: datetime) -> Listing:
    """List a readable message or passage among its neighbours, or a summary with its sources."""
    summary = any(each.kind in (Kind.JOURNAL, Kind.SUMMARY) for each in records.get(db, [record], scope))
    side, kinds = _BEHIND if summary else _AROUND, (Kind.MESSAGE, *NOTES)
    found = records.around(db, scope, record, kinds, before=side, after=side)
    return _described(db, scope, [each.id for each in found if each.kind in kinds], now, {})


def _described(db: Db, scope: Scope, ids: Sequence[int], now: datetime, stated: _Stated) -> Listing:
    """Load records that were found within a scope, in the order given."""
    entries = {entry.id: entry for entry in records.get(db, ids)}
    rests = search.rested_on(db, [id_ for id_, entry in entries.items() if entry.kind is Kind.JOURNAL])
    quoting = search.facts_quoting(db, [*entries, *(source for _, source in rests)])
    outdated = Outdated(facts.alike(db, scope, quoting), now, rests)
    writers = people.behind(db, entries.values())
    items = [
        Item(entry, stated[id_][0], outdated=not stated[id_][1])
        if id_ in stated
        else Item(entry, outdated=outdated.rests_on_one(entry), writers=tuple(writers.get(id_, ())))
        for id_ in ids
        if (entry := entries.get(id_))
    ]
    marks = endorsements.marks_of(db, scope.workspace, entries)
    items = [replace(item, marks=marks[item.entry.id]) if item.entry.id in marks else item for item in items]
    said = [item.entry for item in items if not item.fact]
    return Listing(items, {}, names_in(db, scope, said, [item.fact for item in items if item.fact], writers))


def _sizes(db: Db, asked: ListingQuery, chosen: Selection, totals: Mapping[Kind, int]) -> tuple[dict[int, int], bool]:
    """List records with their lengths, and tell whether journal entries stand for messages there."""

    def of(selection: Selection, *kinds: Kind) -> dict[int, int]:
        narrowed = replace(selection, wanted=replace(selection.wanted, kinds=kinds))
        return listing.sizes(db, asked.within, narrowed, _MOST_RECORDS + 1, newest_first=not is_in_order(asked))

    if asked.words or len(chosen.wanted.kinds) < 2:
        return of(chosen, *chosen.wanted.kinds), False
    said = of(chosen, Kind.MESSAGE)
    long = sum(said.values()) + len(said) * _LINE_CHARS > asked.page_chars
    if long and is_in_order(asked) and Kind.JOURNAL in totals and not chosen.wanted.people:
        return of(replace(chosen, unsummarised=True), Kind.MESSAGE, Kind.JOURNAL), True
    return said, False


def _facts(
    db: Db, scope: Scope, asked: ListingQuery, chosen: Selection, ranked: Sequence[int]
) -> tuple[_Stated, _Stated]:
    """Return the facts that have the words, and those close in meaning with everyone's values of the same keys."""
    load = partial(_shown, db, scope, asked)
    unworded = replace(chosen, wordings=())
    if not asked.words:
        return load(listing.versions(db, asked.within, unworded)), {}
    worded = load(listing.versions(db, asked.within, chosen)) if chosen.wordings else {}
    worded = {id_: pair for id_, pair in worded.items() if _has_words(pair[0], chosen.wordings)}
    near = load(ranked)
    best = [*(near[id_][0] for id_ in ranked if id_ in near), *(fact for fact, _ in worded.values())]
    # "Rust" asks for the facts with that value, and "lives" for all of a key.
    sought = {term for each in chosen.wordings for term in each}
    keys = list(dict.fromkeys(fact.claim.key for fact in best if sought.isdisjoint(terms(fact.claim.value))))
    alike = load(listing.versions(db, asked.within, unworded, keys[:_MOST_KEYS])) if keys else {}
    return worded, {id_: pair for id_, pair in (near | alike).items() if id_ not in worded}


def _shown(db: Db, scope: Scope, asked: ListingQuery, ids: Sequence[int]) -> _Stated:
    """Keep the versions that stand and, if a period is asked for, those that have ended. Tell which stand."""
    versions, wanted = facts.alike(db, scope, ids), set(ids)
    shown = {fact.id: (fact, True) for fact in standing(versions, asked.now)}
    if (asked.wanted.since, asked.wanted.until) != (Filter.since, Filter.until):
        shown |= {fact.id: (fact, False) for fact in Outdated(versions, asked.now).facts}
    return {id_: pair for id_, pair in shown.items() if id_ in wanted}


def _has_words(fact: Fact, alternatives: Sequence[Sequence[str]]) -> bool:
    """The rest of a message may be about something else than the fact that it is quoted for."""
    held = set(terms(" ".join([facts.text_of(fact.claim), *(item.quote for item in fact.claim.evidence)])))
    return any(map(held.issuperset, alternatives))
