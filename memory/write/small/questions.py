"""What the embedded model is asked: one short question about one statement at a time."""

import re
from collections.abc import Sequence
from dataclasses import replace

from pydantic import Field

from memory.llm.model import Turn
from memory.records.entries import Entry, Visibility
from memory.records.facts import About, Change, Claim, Reason
from memory.records.keys import is_list, is_vague, normalise
from memory.records.tools import Shape
from memory.text.escaping import quoted
from memory.text.terms import terms
from memory.write.small import stance
from memory.write.small.clauses import Clause, clauses, spans
from memory.write.small.gate import Guess
from memory.write.small.phrases import FIRST_PERSON, I_AM, lazily, phrases
from memory.write.small.statements import Statement, without_request

MAX_SHOWN_CHARS = 240
# Above what the schema's limits allow, so that no answer is cut off.
PAIR_TOKENS = 400
# A statement refused for one of these would be refused under any key and value, so the model is not asked.
HOPELESS = (
    Reason.CREDENTIAL,
    Reason.SENSITIVE,
    Reason.ORDER,
    Reason.JOKE,
    Reason.HEARSAY,
)


class KeyValue(Shape):
    """A fact as a key and a value."""

    key: str = Field(max_length=32)
    value: str = Field(max_length=80)


_EXAMPLES = {
    "I'm a locksmith these days": KeyValue(key="job", value="locksmith"),
    "on lichess I am rook_4b": KeyValue(key="lichess_username", value="rook_4b"),
    "Jeg kjører en gammel Volvo": KeyValue(key="car", value="Volvo"),
    "swapped Chrome for Vivaldi": KeyValue(key="browser", value="Vivaldi"),
    "we chose Lato for the posters": KeyValue(key="poster_font", value="Lato"),
    "Ωραία, μένω στην Πάτρα": KeyValue(key="location", value="Πάτρα"),
    "Henrik looks after the kiln": KeyValue(key="kiln_owner", value="Henrik"),
}
_TASK = "Give the fact in the sentence as a key and a value. Copy the value exactly from the sentence, untranslated."
# The model's word for one of these is trusted to replace a value, though the sentence does not use it.
_SINGLE = frozenset({"editor", "operating_system", "os", "browser", "job", "occupation", "car", "diet", "shell"})
# These are filled only on the sentence's own wording, since the model files much else under them.
_GUARDED = frozenset({"name", "age", "location", "city", "birthday", "username"})
_ACCOUNTS = ("_handle", "_username", "_id")
# One word, or a few that are all names or numbers.
_BARE_VALUE = re.compile(r"(?: is| are| ?[=:]) (?P<value>(?:[A-Z\d]\S* ){0,3}[A-Z\d]\S*|\S+)$")
_OBJECT_THEN_PLACE = lazily(
    r"\b(?:an?|the|el|la|le|les|il|une?|una|uma?|eine?n?|stud\w+|teach\w*)(?: [\w-]+){1,3} (?:in|at|à|a|en|em|bei) $"
)
_INSTEAD = phrases("now|these days|instead")
_NAME_OR_NUMBER = re.compile(r"(?<= )(?!I\b)(?:[A-Z]\w+|\w*\d\w*)")


def _shown(statement: Statement) -> str:
    """Return the words that the model sees: the statement, or its whole sentence if that says too little alone."""
    sentence = statement.clause.sentence
    alone = len(statement.words.split()) > 3 or len(sentence) > MAX_SHOWN_CHARS // 2
    return (statement.words if alone else without_request(sentence))[:MAX_SHOWN_CHARS]


def pair_prompt(statement: Statement) -> list[Turn]:
    """Ask for a statement's key and value."""
    shots = [
        (Turn("user", quoted(text)), Turn("assistant", pair.model_dump_json())) for text, pair in _EXAMPLES.items()
    ]
    return [Turn("system", _TASK), *(turn for shot in shots for turn in shot), Turn("user", quoted(_shown(statement)))]


def evident_pair(statement: Statement) -> KeyValue | None:
    """Read a statement such as "my editor is Kakoune", which needs no model."""
    bare = _BARE_VALUE.search(statement.words)
    key = normalise(statement.key)
    if bare and key and normalise(statement.words[: bare.start()]).endswith(key):
        return KeyValue.model_construct(key=key, value=bare["value"])
    return None


def note(statement: Statement, message: Entry) -> Guess:
    """Propose the statement itself, for when no key and value do it justice."""
    shared = statement.shared and message.place.visibility is not Visibility.DM
    return Guess("notes", statement.words, message, About.CHANNEL if shared else About.PERSON)


def proposal(pair: KeyValue, statement: Statement, message: Entry, held: Sequence[Claim]) -> Guess:
    """Turn the model's answer into a proposal that loses nothing, and whose key can overwrite nothing unrelated."""
    whole = note(statement, message)
    about = whole.about
    mine = [
        claim
        for claim in held
        if claim.subject.about is about and claim.subject.id in (message.author, message.place.channel)
    ]
    replaced = next((claim.key for claim in mine if _is_replaced(claim, statement, pair)), "")
    key = normalise(replaced or statement.key or pair.key)
    if is_vague(key) or FIRST_PERSON.fullmatch(pair.value) or not _carries(pair.value, key, statement):
        return whole
    if not (replaced or statement.key) and _is_mere_setting(pair.value, statement):
        return whole
    keyed = replace(whole, key=key, value=_with_the_rest(pair.value, key, statement))
    introduced = key == "name" and re.fullmatch(rf"(?i:{I_AM}) [A-Z]\w+", statement.words)
    if replaced or statement.key or introduced or _is_worded(key, statement.words):
        return keyed
    if key in _SINGLE or statement.clause.foreign:
        return keyed
    return whole if key in _GUARDED or key.endswith(_ACCOUNTS) else replace(keyed, change=Change.ADD)


def _with_the_rest(value: str, key: str, statement: Statement) -> str:
    """The model gives only the first of "Pixel and Dot", and of "Rails 7.1"."""
    rest = r"(?:(?:,|,? and) [A-Z]\w+)+" if is_list(key) else r" v?\d+(?:(?:\.\d+)+|$)"
    longer = re.search(re.escape(value) + rest, statement.words)
    return longer[0] if longer else value


def _is_mere_setting(value: str, statement: Statement) -> bool:
    """Tell whether a value only says where, as "Turku" does in "I run a sauna in Turku"."""
    return any(_OBJECT_THEN_PLACE.search(statement.words[:start]) for start, _ in spans(value, statement.words))


def _carries(value: str, key: str, statement: Statement) -> bool:
    """Tell whether a value was said, adds to its key, and has one of the statement's names or numbers if it has any."""
    if not spans(value, _shown(statement)) or (terms(value) and set(terms(value)) <= set(terms(key))):
        return False
    if spans(f"until {value}", statement.words):
        return False
    names = [name for name in _NAME_OR_NUMBER.findall(statement.words) if not spans(name, key.replace("_", " "))]
    return not names or any(name.casefold() in value.casefold() for name in names)


def _is_worded(key: str, words: str) -> bool:
    """Tell whether the sentence has the words of a key, or at least the one that sets a compound key apart."""
    return any(spans(word, words) for word in terms(key)[:-1] or terms(key))


def _is_replaced(claim: Claim, statement: Statement, pair: KeyValue) -> bool:
    """Tell whether a held value gives way to the new one, as in "switched from A to B" or "not A any more, B now"."""
    if is_list(claim.key) or spans(claim.value, pair.value):
        return False
    instead = not statement.key and _INSTEAD.search(statement.words)
    return any(
        stance.is_denied(clause, clause.start + start)
        for clause in (clauses(statement.clause.sentence) if instead else [statement.clause])
        for start, _ in spans(claim.value, clause.text)
    )


def retractions(message: Entry, held: Sequence[Claim]) -> list[Guess]:
    """Propose to end each of the speaker's values that they name and say is over."""
    ending = [clause for clause in clauses(message.text) if stance.says_ended(clause) or stance.says_not_so(clause)]
    return [
        Guess(claim.key, claim.value, message, change=Change.RETRACT)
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
