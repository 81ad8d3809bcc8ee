"""What one question needs of each subject: all its facts or, if it has very many, those that are most like it."""

from collections.abc import Iterable
from functools import cached_property, partial

import numpy as np

from memory.recall.candidates import Found
from memory.records.audience import Scope
from memory.records.facts import Fact, Subject
from memory.store import search, subjects
from memory.store.database import Db
from memory.store.packing import cosines

# More than a block can show of one subject.
MOST_VERSIONS = 40
# Of one that the question does not name.
MOST_ASIDE = 12
_WORDS_WEIGHT = 0.6
_PERIOD_WEIGHT = 0.2
# For one whose quote the keywords came upon, since people ask in the words that they stated it in.
_QUOTED_WEIGHT = 0.2


class SubjectFacts:
    """Loads each subject once. Use it within one `Database.read`."""

    def __init__(self, db: Db, scope: Scope, found: Found) -> None:
        self._db, self._scope, self._pool, self._vector = db, scope, found.by_keyword, found.vector
        self._versions: dict[Subject, list[Fact]] = {}

    def of(self, wanted: Iterable[Subject], *, aside: bool = False) -> list[Fact]:
        """Return some subjects' readable versions. A key comes with all of its versions, or none."""
        order = list(dict.fromkeys(wanted))
        if new := [subject for subject in order if subject not in self._versions]:
            self._versions |= {subject: [] for subject in new}
            most = MOST_ASIDE if aside else MOST_VERSIONS
            for fact in subjects.load(self._db, self._scope, new, most, partial(self._likeliest_keys, most)):
                self._versions[fact.claim.subject].append(fact)
        return [fact for subject in order for fact in self._versions[subject]]

    @cached_property
    def _quoted(self) -> set[int]:
        return set(search.facts_quoting(self._db, [row.id for row in self._pool.messages]))

    def _likeliest_keys(self, most: int, subject: Subject) -> set[str]:
        found, pool = subjects.outlines(self._db, self._scope, subject), self._pool
        times, matched = np.array(found.times), np.zeros(len(found.ids))
        all_terms = "".join(found.terms)
        for term in pool.terms:
            if spelt := [one for spelling in term.spellings if (one := f" {spelling} ") in all_terms]:
                matched[[at for one in spelt for at, terms in enumerate(found.terms) if one in terms]] += term.weight
        scores = _WORDS_WEIGHT * np.sqrt(matched / (sum(term.weight for term in pool.terms) or 1))
        scores += _QUOTED_WEIGHT * np.fromiter(map(self._quoted.__contains__, found.ids), bool)
        if period := pool.query.period:
            scores += _PERIOD_WEIGHT * ((period.start <= times) & (times < period.end))
        if (vector := self._vector()) is not None:
            embedded = np.array(found.embedded, bool)
            scores[embedded] += cosines(found.vectors, vector)
            # What was stated a moment ago is given the benefit of the doubt.
            scores[~embedded] += 1
        return {found.keys[at] for at in np.lexsort((times, scores))[-most:]}
