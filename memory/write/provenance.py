"""Tying a value to the words that gave it, though it may be reworded."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import groupby, pairwise

from memory.records.entries import Entry, Role
from memory.records.facts import Change, Claim, Evidence, Fact
from memory.text import quotes
from memory.text.terms import terms
from memory.write.proposals import GateContext
from memory.write.values import Source, checkable, clock_items

# The share of a value's new words that one other text must have for the value to count as copied from it.
_COPIED = 0.8
# The bot's words may give a name, and never a statement.
MAX_NAMED_CHARS = 80


@dataclass
class Provenance:
    """The quotes that a value rests on, and the held versions that it drew on."""

    quoted: dict[Entry, str]
    drew_on: list[Fact] = field(default_factory=list)
    # The id of the bot's message that named it, if one did.
    answers: tuple[int, ...] = ()

    def evidence(self, value: str, said: str) -> tuple[Evidence, ...]:
        """Give the quotes in order, noting in one of them the words that carried a value that none has verbatim."""
        ordered = sorted(self.quoted.items(), key=lambda pair: (pair[0].time, pair[0].id))
        words = [quote for _, quote in reversed(ordered)]
        carrier = carried = ""
        if value and not any(value.casefold() in quote.casefold() for quote in words):
            found = ((quote, quotes.find(wanted, quote)) for wanted in (value, said) if wanted for quote in words)
            best = quotes.closest(words, value)
            carrier, carried = next((pair for pair in found if pair[1]), (best, best))
        return tuple(Evidence.of(message, quote, carried if quote == carrier else "") for message, quote in ordered)


def trace(
    value: str,
    said: str,
    quoted: dict[Entry, str],
    context: GateContext,
    *,
    may_help: Iterable[Entry],
    related: Sequence[Fact],
) -> Provenance | None:
    """Find where a value came from. None if it has an invented name or number, or was copied from elsewhere.

    What the quoted messages lack may stand in one that `may_help`, which is then quoted too, or in a `related` fact.
    """
    found, latest = Provenance(dict(quoted)), max(message.time for message in quoted)
    authors = " ".join(one.author_name or one.author for one in context.messages if one.role is Role.PERSON)
    source = Source("\n".join([authors, *(message.text for message in quoted)]))
    missing = {item for item in checkable(value, latest, said or " ".join(quoted.values())) if not source.has(item)}
    wanted = {term for term in terms(value) if not term.isdecimal()}
    unsaid = wanted - source.terms
    if said and not any(map(str.isdecimal, said)):
        # "Noon" and "half past three" are told by no digits.
        missing -= clock_items(value)
    for fact in related:
        held = Source(fact.claim.value)
        if any(map(held.has, missing)) or _continues(value, fact.claim.value, unsaid & held.terms):
            found.drew_on.append(fact)
        missing, unsaid = {item for item in missing if not held.has(item)}, unsaid - held.terms
    for message in (message for message in may_help if message not in quoted):
        other = context.sources[message.id]
        # Any message may have a 3 in it.
        given = {item for item in missing if other.has(item) and not (said and item.rstrip(":").isdecimal())}
        own = quotes.own_words(message.text, code=True)
        if (given or _most(unsaid & other.terms, wanted)) and (words := _least_quote(own, message.text, value, given)):
            found.quoted[message] = words
            missing, unsaid = missing - given, unsaid - other.terms
    copied = _most(unsaid, wanted) and any(
        len(unsaid & one.terms) >= _COPIED * len(unsaid) for one in context.elsewhere
    )
    return None if missing or copied else found


def named_by_the_bot(
    value: str, cited: Collection[Entry], quoted: dict[Entry, str], context: GateContext
) -> Provenance | None:
    """Tie a value to a cited message of the bot's that a quote answers, as "I like that one" does a suggestion."""
    for before, message in pairwise(context.messages):
        answered = message in quoted and before in cited and before.role is Role.ASSISTANT
        if answered and len(value) <= MAX_NAMED_CHARS and quotes.has_words(value, before.text):
            return Provenance(dict(quoted), answers=(before.id,))
    return None


def is_pasted(value: str, messages: Collection[Entry]) -> bool:
    """Tell whether a value comes from what its messages only quote. Code counts as their own."""
    own = Source("\n".join(quotes.own_words(message.text, code=True) for message in messages))
    wanted = set(terms(value))
    return _most((wanted - own.terms) & Source("\n".join(message.text for message in messages)).terms, wanted)


def _continues(value: str, held: str, shared: Collection[str]) -> bool:
    """Tell whether a value keeps part of a held one, and not merely its opening, as "lives in Rome" does."""
    opening = set(terms(value)[:1]).intersection(terms(held)[:1]) if held[:1].islower() else set()
    return _most(set(shared) - opening, set(terms(held)) - opening)


def _least_quote(own: str, text: str, value: str, items: Collection[str]) -> str:
    """Quote as little as gives a value, since no model has chosen these words: the longest run that bears on it."""
    if found := quotes.find(value, own):
        return quotes.find(found, text)
    wanted = set(terms(value))

    def bears(word: str) -> bool:
        source = Source(word)
        return bool(wanted & source.terms) or any(map(source.has, items))

    runs = (" ".join(run) for bearing, run in groupby(own.split(), bears) if bearing)
    return quotes.find(quotes.closest(runs, value), text)


def _most(some: Collection[str], whole: Collection[str]) -> bool:
    return bool(some) and 2 * len(some) >= len(whole)


def is_the_bots(claim: Claim, context: GateContext) -> bool:
    """Tell whether a claim's value was named by the bot."""
    return any(message.id in claim.drew_on for message in context.messages)


def is_open_to_orders(claims: Sequence[Claim], cited: Collection[Entry], context: GateContext) -> bool:
    """Tell whether an order in pasted text, or that the bot recalled, could be behind claims whose quotes stand."""
    if any(is_the_bots(claim, context) for claim in claims):
        return True
    if not any(quotes.pasted(message.text) for message in context.messages):
        return False
    # A quote proves little where a held value gives way.
    slots = {(fact.claim.subject, fact.claim.key) for fact in context.held}
    displaces = any(claim.change is not Change.ADD and (claim.subject, claim.key) in slots for claim in claims)
    return displaces or any(quotes.pasted(message.text) for message in cited)
