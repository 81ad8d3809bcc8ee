"""A call of the `remember` tool, put through the gate."""

from collections.abc import Sequence
from dataclasses import replace

from memory.records.facts import About, Fact, Outcome, Subject, Verdict, overlaps, same_value
from memory.records.keys import normalise
from memory.records.reasons import Reason
from memory.records.tools import ME, Remember
from memory.text import quotes
from memory.text.terms import terms
from memory.write import gate
from memory.write.proposals import GateContext, ProposedFact
from memory.write.schemas import day_of


def judge(call: Remember, context: GateContext, *, asked: bool) -> list[Verdict]:
    """Tie a call to the speaker's present message that has its quote, and to the held value that it ends."""
    present = [message for message in context.messages if message.id not in context.old]
    words = call.quote or call.said or call.value
    message = next((one for one in reversed(present) if quotes.find_part(words, one.text, "")), present[-1])
    about = call.about
    subjects = [Subject(About.PERSON, message.author)] if about == ME else context.subjects.get(about, ())
    held = [fact for fact in context.held if fact.claim.subject in subjects]
    of_key = [fact for fact in held if fact.claim.key == normalise(call.key)]
    ends = _ended(call, held, of_key)
    dates = (day_of(call.starts), day_of(call.until))
    cited = ((message, words),)
    verdicts = gate.judge(
        ProposedFact(about, call.key, call.value, cited, call.said, call.add, ends, *dates, asked), context
    )
    if not ends and any(_would_lose_the_rest(call, fact) for fact in of_key):
        return [replace(verdicts[0], outcome=Outcome.REJECTED, reason=Reason.NOTHING_TO_END)]
    return verdicts


def _ended(call: Remember, held: Sequence[Fact], of_key: Sequence[Fact]) -> tuple[Fact, ...]:
    """Find the value that a call ends: under its key or else under one other, and never by a mere part."""
    if not call.ends:
        return tuple(of_key) if len(of_key) == 1 and not call.value else ()
    same = [fact for fact in held if same_value(fact.claim.value, call.ends)]
    return tuple([fact for fact in same if fact in of_key] or (same if len(same) == 1 else ()))


def _would_lose_the_rest(call: Remember, fact: Fact) -> bool:
    """Tell whether a call ends only some words of a value, and would replace it without the others."""
    rest = set(terms(fact.claim.value)).difference(terms(call.ends))
    partial = bool(call.ends and rest) and overlaps(fact.claim.value, call.ends)
    return partial and not call.add and rest.isdisjoint(terms(call.value))
