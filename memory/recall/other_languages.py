"""What recall does differently for a question that is not in English."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime

from memory.recall.question import MAX_TERMS, Query, Wants, clipped, read, unnamed
from memory.recall.spelling import Slip
from memory.records.entries import Question
from memory.store import keywords as index
from memory.store.database import Db
from memory.store.search import Candidate
from memory.text.languages import dates
from memory.text.languages.grammar import Language
from memory.text.languages.keywords import (
    Keyword,
    beginnings,
    content_words,
    forms,
    is_listed,
    keywords,
    speaks_of_self,
)
from memory.text.times.periods import Period, period_in

# Small talk has at most so many words that are more than grammar, none of them rarer than this on the Zipf scale.
_SMALL_TALK_WORDS, _FAMILIAR = 4, 3.5
# A rarer word is still sought by its meaning where no message has it.
_EVERYDAY = 4.0
# A question is small talk if it asks with the commonest words only, or with very common ones that nobody stated.
_COMMONEST, _VERY_COMMON = 5.5, 5.0
_LAUGHTER = re.compile(r"\w?(\w\w?)\1+\w?")
_CLAUSE = re.compile(r"[^,.!?¿，。、！？]+")
_ASKED_CLAUSE = re.compile(r"(?<![^,.!?¿，。、！？])[^,.!?¿，。、！？]*[?？]")
# A message is about some words if it has this share of their weight.
_COVERS = 0.75
# A clause repeats them if they have this share of its own.
_REPEATS = 0.65
_SHORT_CHARS, _MOST_READ = 80, 20


def period_of(text: str, now: datetime, language: Language | None) -> tuple[Period | None, str]:
    """Return the period that a text names, and the text without those words."""
    if language and (found := dates.in_english(text, language)):
        period, _ = period_in(dates.with_year(found[0], now.year), now)
        return period, found[1] if period else text
    return period_in(text, now)


def read_in(
    language: Language,
    question: Question,
    period: Period | None,
    undated: str,
    people: Sequence[str],
    names: Sequence[str],
) -> Query:
    """Do what `question.read` does for English."""
    text, subject = clipped(question.text), unnamed(undated, names)
    query = read(replace(question, user=""), period, subject, people, names)
    cues = {
        Wants.WHEN: language.when,
        Wants.AMOUNT: language.how_many,
        Wants.NAME: language.which,
        Wants.EXPLANATION: language.why,
    }
    wants = Wants(sum(want.value for want, words in cues.items() if language.pattern(words).search(text)))
    if speaks_of_self(subject, language):
        wants |= Wants.ASKER
        people = [*dict.fromkeys(filter(None, (*people, question.user)))]
    found = keywords(subject, language)
    kept = {*sorted(found, key=lambda term: -found[term].share)[:MAX_TERMS]}
    terms = tuple(term for term in found if term in kept) or (() if people or query.period else query.terms)
    return replace(query, terms=terms, wants=wants, people=tuple(people), language=language, keywords=found)


def true_slips(slips: Mapping[str, Slip], language: Language) -> dict[str, Slip]:
    """Keep the words that the language lacks, as the workspace does. The embedder is given them as they are."""
    return {word: Slip(slip.terms, ()) for word, slip in slips.items() if not is_listed(word, language)}


def other_forms(db: Db, workspace: int, query: Query, term: str) -> list[str]:
    """List the workspace's terms that are forms of the same word. The index itself knows only English endings."""
    if not (query.language and term in query.keywords):
        return []
    return [
        form
        for start in beginnings(query.keywords[term].stem, query.language)
        for form in forms(start, index.starting_with(db, workspace, start), query.language)
    ]


def is_small_talk(text: str, query: Query, found: Sequence[Candidate]) -> bool:
    """Tell small talk by its shape: a few everyday words, that others say by themselves or that nothing is about."""
    language = query.language
    if not language or query.people or query.period or query.channels or query.literals or query.earlier_text:
        return False
    text = clipped(text)
    said = _frequencies(text, language)
    if query.wants or len(said) > _SMALL_TALK_WORDS or min(said, default=_EVERYDAY) < _FAMILIAR:
        return False
    own, rows = keywords(text, language), [row for row in found if not row.to_bot]
    if asked := " ".join(_ASKED_CLAUSE.findall(text)):
        rarest = min(_frequencies(asked, language), default=_COMMONEST)
        told = (row for row in rows if not _ASKED_CLAUSE.search(row.text[-_SHORT_CHARS:]))
        return rarest >= _COMMONEST or (rarest >= _VERY_COMMON and not any(_is_about(row, own) for row in told))
    about = [row for row in rows if _is_about(row, own)]
    clauses = (clause for row in about[:_MOST_READ] for clause in _CLAUSE.findall(row.text[:_SHORT_CHARS]))
    if not about:
        return min(said, default=_EVERYDAY) >= _EVERYDAY
    return any(_only_repeats(clause, own, language) for clause in clauses)


def _is_about(row: Candidate, own: Mapping[str, Keyword]) -> bool:
    held = (
        one for term, one in own.items() if f" {term} " in row.terms or (one.stem[3:] and f" {one.stem}" in row.terms)
    )
    return sum(one.share for one in held) > _COVERS * sum(one.share for one in own.values())


def _only_repeats(clause: str, own: Mapping[str, Keyword], language: Language) -> bool:
    """Tell whether a clause has some of these words and next to nothing else, as a greeting or thanks has."""
    found = keywords(clause, language)
    shared = sum(one.share for term, one in found.items() if term in own)
    return shared > _REPEATS * sum(one.share for one in found.values())


def _frequencies(text: str, language: Language) -> list[float]:
    words = (pair for group in content_words(text, language) for pair in group)
    return [frequency for word, frequency in words if not _LAUGHTER.fullmatch(word)]
