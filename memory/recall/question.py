"""A question, read for whom, when and what it asks about."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from enum import Flag, auto

from memory.recall.spelling import Slip
from memory.records.entries import Question, Role
from memory.text.languages.grammar import Language
from memory.text.languages.keywords import Keyword
from memory.text.terms import folded, terms, unspaced
from memory.text.times.periods import Period

# Of a long paste, the start and the end say what is wanted.
_READ_CHARS = 1200
MAX_TERMS = 32
# A follow-up has at most this many terms of its own.
_FOLLOW_UP_TERMS = 3
# A question with fewer terms, where a person counts as two, needs what is said beside it.
_ENOUGH_TERMS = 3
_SLIGHT_ASIDE, _NEEDED_ASIDE = 0.2, 0.9
WORD = re.compile(r"@?[^\W_]+")
_OWNING_WORD = re.compile(rf"({WORD.pattern})(['’]s\b)?")


class Wants(Flag):
    """What a question's wording asks for."""

    WHEN = auto()
    AMOUNT = auto()
    NAME = auto()
    LATEST = auto()
    PAST = auto()
    ASKER = auto()
    BOT = auto()
    EXPLANATION = auto()


_CUES = {
    Wants.WHEN: r"^\W*when\b|\bwhen (?:did|was|is|will|were|does|do|are|has)\b|\bhow long\b|\bago\b"
    r"|\b(?:what|which) (?:day|date|month|year|time)\b|\bhow many (?:day|week|month|year)s\b",
    Wants.AMOUNT: r"\bhow (?:many|much|long|old|often)\b",
    Wants.NAME: r"\b(?:where|who|which|names?|called)\b",
    Wants.LATEST: r"\b(?:now|current(?:ly)?|latest|still|recent(?:ly)?|these days|last time)\b",
    Wants.PAST: r"\b(?:before|previous(?:ly)?|used? to|formerly|originally|earlier|history|old|first|when did)\b",
    Wants.ASKER: r"(?<!tell )(?<!remind )(?<!show )(?<!give )\bme\b|\b(?:i|my|mine|myself|im)\b",
    Wants.BOT: r"\b(?:did you|you (?:had |have )?(?:\w+ed|said|told|gave|wrote|made|sent)"
    r"|your (?:answer|advice|reply))\b",
    Wants.EXPLANATION: r"\b(?:why|how (?!many|much|long|old|often)|summar|explain|discuss|think|opinion"
    r"|sa(?:y|id) about)",
}
_COMPILED_CUES = [(want.value, re.compile(cue)) for want, cue in _CUES.items()]
_REFERS_BACK = re.compile(
    r"\b(?:he|she|it|they|him|her|them|his|its|their|that|those|there|then)\b|^\W*(?:and|(?:what|how) about)\b"
)
_LITERAL = re.compile(
    r"\"([^\"]{3,80})\"|“([^”]{3,80})”|`([^`]{2,80})`|(?<!\w)'([^']{3,80})'(?!\w)"
    r"|\b(\w+(?:[-_.:/#]+\w+)+|\w*\d\w*)"
)
_PLEASANTRIES = frozenset(
    terms(
        """hi hey hello yo sup morning afternoon evening night good great nice cool awesome fine well ok okay k yes yeah
        yep nope sure thanks thank thx ty cheers please welcome sorry lol lmao haha hahaha hehe wow oh ah hmm bye
        goodbye see later everyone guys folks bot going today much lot got sounds perfect np gm gn whats hows day"""
    )
)
# Words about the asking itself, which the answer is unlikely to have.
_ASKING = frozenset(
    terms(
        """remember remind recall tell say mention talk discuss know kind type sort likely many much please happen
        summarise summarize"""
    )
)


@dataclass(frozen=True)
class Query:
    """What is searched for."""

    # For the embedder, without names and dates.
    text: str
    # The terms in order, without repeats.
    terms: tuple[str, ...]
    wants: Wants
    now: float
    period: Period | None = None
    # Those asked about, and the terms by which they were named.
    people: tuple[str, ...] = ()
    name_terms: tuple[str, ...] = ()
    # Quotations, ids and codes, folded, which count most where they stand exactly.
    literals: tuple[str, ...] = ()
    # What a follow-up takes from the turns before it.
    earlier_text: str = ""
    earlier_terms: tuple[str, ...] = ()
    # What is said beside the question itself, and how much all of that counts against the question.
    aside_text: str = ""
    aside_terms: tuple[str, ...] = ()
    aside_weight: float = 0
    # The readable channels that it names, as ids of `StoredChannel`s.
    channels: frozenset[int] = frozenset()
    # Its words that the workspace has never seen.
    slips: Mapping[str, Slip] = field(default_factory=dict)
    # The records that hold the question itself, which count for nothing.
    own: frozenset[int] = frozenset()
    # None for English. In another language, each term has a share of the weight and other forms.
    language: Language | None = None
    keywords: Mapping[str, Keyword] = field(default_factory=dict)
    # The embedder was not made for that language, so its cosines say little.
    unread: bool = False

    @property
    def past_period(self) -> Period | None:
        """The period asked about, if it has begun."""
        return self.period if self.period and 0 < self.period.start < self.now else None


def clipped(text: str) -> str:
    """Return as much of a question as is read."""
    half = _READ_CHARS // 2
    return (text if len(text) <= _READ_CHARS else f"{text[:half]} {text[-half:]}").encode(errors="replace").decode()


def is_pleasantry(found: Collection[str]) -> bool:
    """Tell whether some terms say nothing."""
    return _PLEASANTRIES.issuperset(found)


def is_small_talk(text: str) -> bool:
    """Tell whether a message is only greeting, thanks or laughter."""
    found = terms(clipped(text))
    if found:
        return is_pleasantry(found) and not re.search(r"(?i)\b(?:did|was|were)\b", text)
    return not re.search(r"(?i)\b(?:who|what|when|where|which|why)\b(?!['’]?s up)", text)


def earlier_turn(question: Question) -> str:
    """Return the turn that a follow-up leans on, or '' if the question stands alone."""
    own = [term for term in terms(clipped(question.text)) if term not in _ASKING]
    if len(own) > _FOLLOW_UP_TERMS or (own and not _REFERS_BACK.search(folded(question.text))):
        return ""
    said = [turn for turn in question.previous if turn.text != question.text and not is_small_talk(turn.text)]
    theirs = [turn for turn in said[-4:] if turn.role is Role.PERSON and turn.author == question.user]
    return clipped((theirs or said)[-1].text) if said else ""


def read(
    question: Question, period: Period | None, undated: str, people: Collection[str], names: Collection[str]
) -> Query:
    """Read a question, given its period, its text without that, whom it names and by which words."""
    text = clipped(question.text)
    lower = text.lower()
    wants = Wants(sum(bit for bit, cue in _COMPILED_CUES if cue.search(lower)))
    subject = _without(undated, names)
    found = dict.fromkeys(terms(subject))
    return Query(
        subject if WORD.search(subject) else text,
        tuple(term for term in found if term not in _ASKING)[:MAX_TERMS]
        or tuple(found if not (people or period) else ()),
        wants,
        question.time.timestamp(),
        period,
        tuple(dict.fromkeys((*people, *([question.user] if question.user and Wants.ASKER in wants else [])))),
        tuple(term for name in names for term in terms(name)),
        _literals(subject),
    )


def following(query: Query, earlier: Query) -> Query:
    """Complete a follow-up with what it leaves unsaid. "When did Bo lose his job?" leaves nothing."""
    if query.name_terms and len(query.terms) > 1:
        return query
    return replace(
        query,
        people=query.people or earlier.people,
        name_terms=query.name_terms or earlier.name_terms,
        earlier_text=earlier.text,
        earlier_terms=tuple(term for term in earlier.terms if term not in query.terms)[: MAX_TERMS // 4],
    )


def beside(query: Query, aside: Query) -> Query:
    """Add what is said beside a question. Only one that cannot stand alone takes its people or period from there."""
    size = len(query.terms) + 2 * bool(query.name_terms) + bool(query.period)
    leans = size < _ENOUGH_TERMS + 2 * (not query.name_terms and bool(_REFERS_BACK.search(folded(query.text))))
    if leans:
        query = replace(query, people=query.people or aside.people, period=query.period or aside.period)
    elif aside.name_terms and not query.people:
        query = replace(query, people=aside.people)
    return replace(
        query,
        name_terms=query.name_terms or aside.name_terms,
        literals=query.literals or aside.literals,
        keywords={**aside.keywords, **query.keywords},
        aside_text=aside.text,
        aside_terms=tuple(term for term in aside.terms if term not in query.terms and term not in _PLEASANTRIES)[
            : MAX_TERMS // 2
        ],
        aside_weight=_NEEDED_ASIDE if leans else _SLIGHT_ASIDE,
    )


def in_channels(query: Query, channels: frozenset[int]) -> Query:
    """Point a query at some channels. With no subject of its own, it asks for the latest talk there."""
    if _ASKING.issuperset(query.terms):
        query = replace(query, terms=(), wants=query.wants | Wants.LATEST)
    return replace(query, channels=channels)


def unnamed(text: str, names: Collection[str]) -> str:
    """Take names out, and put no English pronoun in their place."""
    for name in filter(unspaced, names):
        text = text.replace(name, " ")
    return WORD.sub(lambda found: "" if folded(found[0].lstrip("@")) in names else found[0], text)


def _without(text: str, names: Collection[str]) -> str:
    """Take names out: people seldom use their own, so a name would draw what others said to them."""

    def rest(found: re.Match[str]) -> str:
        if folded(found[1].lstrip("@")) not in names:
            return found[0]
        return "my" if found[2] else "I"

    for name in filter(unspaced, names):
        text = text.replace(name, " ")
    return _OWNING_WORD.sub(rest, text) if names else text


def _literals(text: str) -> tuple[str, ...]:
    quoted = (found[found.lastindex or 0] for found in _LITERAL.finditer(text))
    return tuple(dict.fromkeys(folded(literal) for literal in quoted if len(literal) > 2))[:8]
