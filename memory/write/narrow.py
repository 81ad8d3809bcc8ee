"""What the embedded model is asked: one short question about one sentence at a time."""

import re
from collections.abc import Sequence
from typing import Literal

from pydantic import Field

from memory.facts import About, Change, Claim
from memory.llm.model import Turn
from memory.records import Entry, Visibility
from memory.terms import terms
from memory.write import stance
from memory.write.clauses import Clause, clauses, spans
from memory.write.keys import is_list, is_vague, normalise
from memory.write.proposals import Proposal, Shape
from memory.write.statements import Statement, without_request
from memory.write.transcript import quoted

MAX_SHOWN_CHARS = 240
# Above what the schemas' limits allow, so that no answer is cut off.
PAIR_TOKENS = 400
KIND_TOKENS = 30
# A statement refused for one of these would be refused under any key and value, so the model is not asked.
HOPELESS = (
    stance.Reason.CREDENTIAL,
    stance.Reason.SENSITIVE,
    stance.Reason.ORDER,
    stance.Reason.JOKE,
    stance.Reason.HEARSAY,
)


class Pair(Shape):
    """A fact as a key and a value."""

    key: str = Field(max_length=32)
    value: str = Field(max_length=80)


class Kind(Shape):
    """What sort of thing a sentence says."""

    kind: Literal["biography", "now", "technical", "chatter"]


def _examples(task: str, *rows: tuple[str, Shape]) -> tuple[Turn, ...]:
    pairs = [(Turn("user", quoted(text)), Turn("assistant", answer.model_dump_json())) for text, answer in rows]
    return (Turn("system", task), *(turn for pair in pairs for turn in pair))


_PAIR = _examples(
    "Give the fact in the sentence as a key and a value. Copy the value exactly from the sentence, untranslated.",
    ("I'm a locksmith these days", Pair(key="job", value="locksmith")),
    ("on lichess I am rook_4b", Pair(key="lichess_username", value="rook_4b")),
    ("Jeg kjører en gammel Volvo", Pair(key="car", value="Volvo")),
    ("swapped Chrome for Vivaldi", Pair(key="browser", value="Vivaldi")),
    ("we chose Lato for the posters", Pair(key="poster_font", value="Lato")),
    ("Ωραία, μένω στην Πάτρα", Pair(key="location", value="Πάτρα")),
    ("Henrik looks after the kiln", Pair(key="kiln_owner", value="Henrik")),
)
_KIND = _examples(
    "Sort each chat sentence.\n"
    "biography: a lasting fact about the writer, such as job, home, family, belongings, habits.\n"
    "now: what the writer is doing or feeling at the moment.\n"
    "technical: about a piece of code or a bug.\n"
    "chatter: anything else.",
    ("I'm a locksmith", Kind(kind="biography")),
    ("I'm in the queue at the bank", Kind(kind="now")),
    ("I pass the buffer to the parser", Kind(kind="technical")),
    ("I knit socks most evenings", Kind(kind="biography")),
    ("takk, det var hyggelig", Kind(kind="chatter")),
    ("my socks are wet", Kind(kind="now")),
    ("Jeg kjører en gammel Volvo", Kind(kind="biography")),
    ("I have a loop that never ends", Kind(kind="technical")),
    ("I owe you one", Kind(kind="chatter")),
    ("my desk is in room 12", Kind(kind="biography")),
)
# The model's word for one of these is trusted to replace a value, though the sentence does not use it.
_SINGLE = frozenset(
    {"editor", "operating_system", "os", "browser", "job", "occupation", "car", "diet", "shell", "phone"}
)
# These are filled only on the sentence's own wording, since the model files much else under them.
_GUARDED = frozenset({"name", "age", "location", "city", "birthday", "username", "employer", "company"})


def shown(statement: Statement) -> str:
    """Return the words that the model sees: the clause, or its whole sentence if that is short."""
    clause = statement.clause
    alone = len(without_request(clause.text).split()) > 3 or len(clause.sentence) > MAX_SHOWN_CHARS // 2
    return without_request(clause.text if alone else clause.sentence)[:MAX_SHOWN_CHARS]


def kind_prompt(statement: Statement) -> list[Turn]:
    """Ask whether a statement lasts."""
    return [*_KIND, Turn("user", quoted(shown(statement)))]


def pair_prompt(statement: Statement) -> list[Turn]:
    """Ask for a statement's key and value."""
    return [*_PAIR, Turn("user", quoted(shown(statement)))]


def proposal(pair: Pair | None, statement: Statement, message: Entry, held: Sequence[Claim]) -> Proposal:
    """Turn the model's answer into a proposal whose key can overwrite nothing unrelated.

    Where the answer is of no use, the statement itself is kept, as a note.
    """
    words = without_request(statement.clause.text)
    shared = statement.shared and message.place.visibility is not Visibility.DM
    about = About.CHANNEL if shared else About.PERSON
    note = Proposal("notes", words, (message,), about)
    if pair is None or not spans(pair.value, shown(statement)):
        return note
    mine = [claim for claim in held if claim.subject.about is about and (shared or claim.subject.id == message.author)]
    replaced = next((claim.key for claim in mine if _is_replaced(claim, statement, pair)), "")
    key = normalise(replaced or statement.key or pair.key)
    if is_vague(key) or set(terms(pair.value)) <= set(terms(key)):
        return note
    if replaced or statement.key or _is_worded(key, words) or key in _SINGLE or statement.clause.foreign:
        return Proposal(key, pair.value, (message,), about)
    return note if key in _GUARDED else Proposal(key, pair.value, (message,), about, change=Change.ADD)


def _is_worded(key: str, words: str) -> bool:
    """Tell whether the sentence has the words of a key, or at least the one that sets a compound key apart."""
    return any(spans(word, words) for word in terms(key)[:-1] or terms(key))


def _is_replaced(claim: Claim, statement: Statement, pair: Pair) -> bool:
    """Tell whether the statement gives up a held value for the new one, as in "switched from A to B"."""
    clause = statement.clause
    old = spans(claim.value, clause.text)
    if not old or is_list(claim.key) or spans(claim.value, pair.value):
        return False
    return stance.is_denied(clause, clause.start + old[0][0])


def retractions(message: Entry, held: Sequence[Claim]) -> list[Proposal]:
    """Propose to end each of the speaker's values that they name and say is over."""
    ending = [clause for clause in clauses(message.text) if stance.says_ended(clause) or stance.says_not_so(clause)]
    return [
        Proposal(claim.key, claim.value, (message,), change=Change.RETRACT)
        for claim in held
        if claim.subject.about is About.PERSON and claim.subject.id == message.author
        if any(_ends(claim, clause) for clause in ending)
    ]


def _ends(claim: Claim, clause: Clause) -> bool:
    named = spans(claim.value, clause.text)
    if not named:
        return stance.says_ended(clause) and bool(spans(f"my {claim.key}", clause.text))
    start, end = named[0]
    over_after = re.match(r" (?:any ?more|died|passed away)", clause.text[end:], re.IGNORECASE)
    return bool(over_after) or stance.is_denied(clause, clause.start + start, claim.key, claim.value)
