"""A query's terms against the keyword index: how rare each is, and which records have most of them."""

import math
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from memory.recall.other_languages import other_forms
from memory.recall.question import Query
from memory.store import keywords, search
from memory.store.database import Db
from memory.store.packing import Ints
from memory.text.terms import terms as terms_of

# A commoner term proposes only its newest records, though it still scores in any record that is proposed.
MAX_POSTINGS = 1500
_MOST_WITH_BOTH = 300
_MAX_RANKED = 4000
_EARLIER_WEIGHT = 0.6


@dataclass(frozen=True)
class Term:
    """A term in each spelling that counts for it, and its weight: its rarity, less if it is only implied."""

    spellings: tuple[str, ...]
    weight: float
    found: bool


def match(db: Db, workspace: int, query: Query, read: dict[str, Ints] | None = None) -> tuple[list[Term], list[int]]:
    """Weigh a query's terms, and rank the workspace's records by the weight that they hold, newest first in a tie.

    Queries that are made together may share the postings that they have `read`.
    """
    size = search.size(db, workspace) - len(query.own)
    # A name is searched for only when it is all that there is.
    shares = dict.fromkeys(query.earlier_terms, _EARLIER_WEIGHT) | dict.fromkeys(query.terms or query.name_terms, 1.0)
    aside = [term for term in query.aside_terms if term not in shares]
    meant = {term: slip.terms for word, slip in query.slips.items() for term in terms_of(word)}
    spelt = {
        term: tuple(dict.fromkeys((term, *meant.get(term, ()), *other_forms(db, workspace, query, term))))
        for term in (*shares, *aside)
    }
    postings = {} if read is None else read
    postings |= keywords.postings_of_each(db, workspace, {*chain(*spelt.values())} - postings.keys(), MAX_POSTINGS)
    terms, lists = [], []
    for term, spellings in spelt.items():
        found, share = [postings[spelling] for spelling in spellings], shares.get(term, query.aside_weight)
        ids = np.unique(np.concatenate(found)) if len(found) > 1 else found[0]
        for record in query.own:
            ids = ids[ids != record]
        weight = share * query.keywords[term].share if term in query.keywords else share
        terms.append(Term(spellings, weight * _rarity(_frequency(ids, size), size), bool(len(ids))))
        lists.append(ids)
    if len(query.terms) > 1 and (borrowed := len(query.earlier_terms)):
        # With a subject of its own it may be no follow-up, so a long turn before it must not outweigh that.
        terms[:borrowed] = _capped(terms[:borrowed], _EARLIER_WEIGHT * _weight(terms[borrowed : len(shares)]))
    if shares and aside:
        terms[len(shares) :] = _capped(terms[len(shares) :], query.aside_weight * _weight(terms[: len(shares)]))
    rarest = sorted((at for at, term in enumerate(terms) if term.found), key=lambda at: -terms[at].weight)[:2]
    if len(rarest) > 1 and len(lists[rarest[1]]) >= MAX_POSTINGS - len(query.own):
        # An old record that has both is worth proposing, though either list may stop short of it.
        both = keywords.postings(db, workspace, [terms[at].spellings[0] for at in rarest], _MOST_WITH_BOTH)
        for at in rarest:
            lists[at] = np.union1d(lists[at], both)
    return terms, _ranked(lists, [term.weight for term in terms])


def _weight(terms: list[Term]) -> float:
    return sum(term.weight for term in terms)


def _capped(terms: list[Term], most: float) -> list[Term]:
    """Scale some terms down, so that however many they are, together they weigh no more than this."""
    scale = min(1, most / _weight(terms))
    return [replace(term, weight=term.weight * scale) for term in terms]


def _frequency(newest: Ints, size: int) -> float:
    """Count a term's records. Where its list stops short, assume that the rest of the history is like that stretch."""
    return len(newest) * (max(1, size / float(np.ptp(newest))) if len(newest) > 0.99 * MAX_POSTINGS else 1)


def _rarity(count: float, size: int) -> float:
    """BM25's inverse document frequency. A small store is treated as larger, since it proves no word common."""
    return math.log(1 + (max(size, count, 100) - count + 0.5) / (max(count, 1) + 0.5))


def _ranked(lists: list[Ints], weights: list[float]) -> list[int]:
    if not lists:
        return []
    ids, places = np.unique(np.concatenate(lists), return_inverse=True)
    scores = np.bincount(places, np.repeat(weights, [len(found) for found in lists]))
    ranked: list[int] = ids[np.argsort(scores, kind="stable")[::-1][:_MAX_RANKED]].tolist()
    return ranked
