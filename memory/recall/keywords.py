"""A query's terms against the keyword index: how rare each is, and which records have most of them."""

import math
from dataclasses import dataclass

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from memory.recall.question import Query
from memory.store import search
from memory.store.database import Db
from memory.store.packing import Ints
from memory.store.sqlite import keywords

# A commoner term proposes only its newest records, though it still scores in any record that is proposed.
MAX_POSTINGS = 1500
_MOST_WITH_BOTH = 300
_MAX_RANKED = 4000
_EARLIER_WEIGHT = 0.6
_SHORTEST_MISSPELT = 5
_MOST_SPELLINGS = 3
_MOST_CORRECTED = 4


@dataclass(frozen=True)
class Term:
    """A term in each spelling that counts for it, and its weight: its rarity, less if it is only implied."""

    spellings: tuple[str, ...]
    weight: float
    found: bool


def match(db: Db, workspace: int, query: Query) -> tuple[list[Term], list[int]]:
    """Weigh a query's terms, and rank the workspace's records by the weight that they hold, newest first in a tie."""
    size = search.size(db, workspace)
    # A name is searched for only when it is all that there is.
    shares = dict.fromkeys(query.earlier_terms, _EARLIER_WEIGHT) | dict.fromkeys(query.terms or query.name_terms, 1.0)
    terms, lists, corrected = [], [], 0
    for term, share in shares.items():
        spellings = [term]
        ids = keywords.postings(db, workspace, [term], MAX_POSTINGS)
        if not len(ids) and len(term) >= _SHORTEST_MISSPELT and term.isalpha() and corrected < _MOST_CORRECTED:
            corrected += 1
            spellings += _near_spellings(db, workspace, term)
            ids = np.unique(np.concatenate([keywords.postings(db, workspace, [s], MAX_POSTINGS) for s in spellings]))
        terms.append(Term(tuple(spellings), share * _rarity(_frequency(ids, size), size), bool(len(ids))))
        lists.append(ids)
    rarest = sorted((at for at, term in enumerate(terms) if term.found), key=lambda at: -terms[at].weight)[:2]
    if len(rarest) > 1 and len(lists[rarest[1]]) >= MAX_POSTINGS:
        # An old record that has both is worth proposing, though either list may stop short of it.
        both = keywords.postings(db, workspace, [terms[at].spellings[0] for at in rarest], _MOST_WITH_BOTH)
        for at in rarest:
            lists[at] = np.union1d(lists[at], both)
    return terms, _ranked(lists, [term.weight for term in terms])


def _frequency(newest: Ints, size: int) -> float:
    """Count a term's records. Where its list stops short, assume that the rest of the history is like that stretch."""
    return len(newest) * (max(1, size / float(np.ptp(newest))) if len(newest) >= MAX_POSTINGS else 1)


def _rarity(count: float, size: int) -> float:
    """BM25's inverse document frequency. A small store is treated as larger, since it proves no word common."""
    return math.log(1 + (max(size, count, 100) - count + 0.5) / (max(count, 1) + 0.5))


def _near_spellings(db: Db, workspace: int, term: str) -> list[str]:
    """A slip of one letter, or a longer or shorter form: `photo` for `photograph`."""
    known = [word for start in {term[:2], term[0] + term[2]} for word in keywords.starting_with(db, workspace, start)]
    slips = [word for word, *_ in process.extract(term, known, scorer=OSA.distance, score_cutoff=1)]
    forms = [w for w in known if len(w) >= _SHORTEST_MISSPELT and (w.startswith(term) or term.startswith(w))]
    return list(dict.fromkeys(slips + forms))[:_MOST_SPELLINGS]


def _ranked(lists: list[Ints], weights: list[float]) -> list[int]:
    if not lists:
        return []
    ids, places = np.unique(np.concatenate(lists), return_inverse=True)
    scores = np.bincount(places, np.repeat(weights, [len(found) for found in lists]))
    ranked: list[int] = ids[np.argsort(scores, kind="stable")[::-1][:_MAX_RANKED]].tolist()
    return ranked
