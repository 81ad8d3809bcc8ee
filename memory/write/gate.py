"""The gate that a capable model's facts pass. The model has judged the language; this checks what can be checked."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from memory.records.entries import Entry, Role, Visibility
from memory.records.facts import (
    MAX_VALUE_CHARS,
    WITHHELD,
    About,
    Change,
    Claim,
    Evidence,
    Fact,
    Outcome,
    Reason,
    Subject,
    Verdict,
    same_value,
)
from memory.records.keys import holds_several, normalise
from memory.records.tools import ME
from memory.text import quotes
from memory.text.secrets import MASK, mask_secrets
from memory.write import provenance
from memory.write.proposals import GateContext, ProposedFact
from memory.write.values import checkable

ASKED_CONFIDENCE = 0.95
OVERHEARD_CONFIDENCE = 0.8
DOUBTFUL_CONFIDENCE = 0.5

# Keys that say that their value is a credential. "password_manager" names a program.
_PASSWORD_KEY = re.compile(r"(?:^|_)pass(?:word|phrase|code|wd)$")
_CREDENTIAL_KEY = re.compile(
    r"(?:^|_)(?:pass(?:word|phrase|code|wd)s?|pw|pwd|pin|cvv|token|secret|(?:pin|door|alarm|access|recovery)_codes?"
    r"|(?:api|secret|private|access|licen[cs]e)_key|(?:seed|recovery)_phrase)$"
)


def judge_command(claim: Claim) -> Verdict:
    """Judge the form of a value that someone typed in a command, which needs no evidence."""
    claim = replace(claim, key=normalise(claim.key), value=tidy(claim.value))
    return verdict_on(claim, _unfit(claim))


def judge(proposed: ProposedFact, context: GateContext) -> list[Verdict]:
    """Judge what a model proposed: its own value, and then the end of each value that it replaces."""
    subjects = context.subjects.get(proposed.about, ())
    quoted = _quoted(proposed, subjects)
    message = [*quoted][-1] if quoted else proposed.quotes[-1][0]
    subject = subjects[0] if subjects else Subject(About.PERSON, message.author if proposed.about == ME else "")
    claim = _claim(proposed, subject, message)
    reason = _withheld(proposed, claim, context) or _unfounded(proposed, quoted, context)
    if reason:
        return [_refusal(claim, proposed, reason)]
    quoted = {one: quotes.without(_parts(context, one, proposed), words, claim.value) for one, words in quoted.items()}
    if not quoted[message]:
        return [_refusal(claim, proposed, Reason.SENSITIVE)]
    quoted = {one: words for one, words in quoted.items() if words}
    over = claim.until is not None and claim.until <= claim.time
    had = [fact for fact in _of_key(claim, context.held) if over and same_value(fact.claim.value, claim.value)]
    if had or not claim.value:
        last = claim.until if not over else None
        ending = replace(claim, evidence=provenance.Provenance(quoted).evidence("", ""), since=claim.since or last)
        ended = [_ending(fact, ending, proposed, context) for fact in had or proposed.ends]
        return ended or [_refusal(replace(claim, change=Change.RETRACT), proposed, Reason.NOTHING_TO_END)]
    stated = _stated(claim, proposed, quoted, context)
    if stated.outcome is Outcome.REJECTED:
        return [stated]
    ended = [_ending(fact, stated.claim, proposed, context) for fact in _replaced(stated.claim, proposed, context)]
    return [stated, *(replace(verdict, follows=True) for verdict in ended)]


def verdict_on(claim: Claim, reason: Reason | None) -> Verdict:
    """Accept a claim, or reject it for a reason."""
    if reason is None:
        return Verdict(claim, Outcome.ACCEPTED)
    return Verdict(claim, Outcome.REJECTED, reason, redact=reason in WITHHELD)


def has_credential(text: str) -> bool:
    """Tell whether something in a text has the form of a token or a key, or was masked for that."""
    return MASK in mask_secrets(text)


def names_a_credential(key: str) -> bool:
    """Tell whether a key announces a credential, which is all that is known of a value that no model has read."""
    return _CREDENTIAL_KEY.search(key) is not None


def tidy(value: str) -> str:
    """Even out a value's spacing, unless it has lines, as a snippet does."""
    lines = value.strip().splitlines()
    return "\n".join(line.rstrip() for line in lines) if len(lines) > 1 else " ".join(value.split())


def _quoted(proposed: ProposedFact, subjects: Sequence[Subject]) -> dict[Entry, str]:
    """Find the quotes in people's messages. The last is the speaker's, who stated or settled the fact."""
    found: dict[Entry, str] = {}
    for message, words in proposed.quotes:
        if message.role is Role.PERSON and (quote := quotes.find_part(words, message.text, proposed.value)):
            found[message] = quotes.closest([quote, found.get(message, "")], proposed.value)
    said = list(found)
    people = [message for message, _ in proposed.quotes if message.role is Role.PERSON]
    # A supporting quote may be dropped, but the fact must not pass to the speaker before.
    if said and said[-1].author != people[-1].author:
        return {}
    own = [at for at, message in enumerate(said) if Subject(About.PERSON, message.author) in subjects]
    # What others answered to a person's own statement does not make it theirs.
    return {message: found[message] for message in (said[: own[-1] + 1] if own and not proposed.asked else said)}


def _claim(proposed: ProposedFact, subject: Subject, message: Entry) -> Claim:
    value = tidy(proposed.value)
    since = _midnight(proposed.starts, message)
    last_day = proposed.last_day
    own = subject.shared or subject.id == message.author
    return Claim(
        subject,
        normalise(proposed.key),
        (message.author_name or message.author) if value == ME else value,
        message.author,
        message.time,
        confidence=ASKED_CONFIDENCE if proposed.asked else OVERHEARD_CONFIDENCE,
        until=_midnight(last_day and last_day + timedelta(days=1), message),
        # An admin's passing remark about a member is no more than anyone's.
        by_admin=message.by_admin and (own or proposed.asked or message.addressed),
        since=since if since and since > message.time else None,
    )


def _midnight(day: date | None, message: Entry) -> datetime | None:
    return datetime.combine(day, time(), message.time.tzinfo) if day else None


def _is_confided(proposed: ProposedFact, claim: Claim) -> bool:
    """Only its subject's request in a DM can have a sensitive matter kept."""
    in_dm = proposed.quotes[-1][0].place.visibility is Visibility.DM
    return in_dm and proposed.asked and claim.subject == Subject(About.PERSON, claim.speaker)


def _withheld(proposed: ProposedFact, claim: Claim, context: GateContext) -> Reason | None:
    stated = f"{claim.value}\n{claim.key}\n{proposed.about}\n{proposed.said}"
    carriers = [claim.value, proposed.said, proposed.quotes[-1][1]]
    cited = {0, *(message.id for message, _ in proposed.quotes)}
    reasons = {
        part.reason
        for part in context.withheld
        if ((part.record in cited or part.reason is Reason.CREDENTIAL) and part.touches(stated))
        or (part.record in cited and any(_is_within(words, part.words, proposed) for words in carriers))
    }
    if _is_confided(proposed, claim):
        reasons.discard(Reason.SENSITIVE)
    formed = _unfit(claim) is Reason.CREDENTIAL
    return Reason.CREDENTIAL if formed else next((reason for reason in WITHHELD if reason in reasons), None)


def _is_within(words: str, part: str, proposed: ProposedFact) -> bool:
    """Tell whether some words stand in a withheld part, and nowhere else in the quotes."""
    rest = (quotes.without([part], quote, words) for _, quote in proposed.quotes if not quotes.find(quote, part))
    return quotes.has_words(words, part) and not any(quotes.has_words(words, piece) for piece in rest)


def _parts(context: GateContext, message: Entry, proposed: ProposedFact) -> list[str]:
    """List the words to cut out of a quote. A confided fact keeps its own."""
    confided = proposed.asked and message.place.visibility is Visibility.DM
    return [
        part.words
        for part in context.withheld
        if part.record in (0, message.id) or part.reason is Reason.CREDENTIAL
        if not (confided and part.reason is Reason.SENSITIVE and _concerns(part.words, proposed))
    ]


def _concerns(part: str, proposed: ProposedFact) -> bool:
    pairs = ((part, proposed.value), (proposed.value, part), (proposed.said, part), (proposed.quotes[-1][1], part))
    return any(quotes.has_words(*pair) for pair in pairs)


def _unfounded(proposed: ProposedFact, quoted: dict[Entry, str], context: GateContext) -> Reason | None:
    if not quoted:
        people = any(message.role is Role.PERSON for message, _ in proposed.quotes)
        return Reason.NOT_SAID if people else Reason.NOT_A_PERSON
    if all(message.id in context.old for message in quoted):
        return Reason.READ_BEFORE
    own = any(quotes.find(words, quotes.own_words(message.text, code=True)) for message, words in quoted.items())
    if not proposed.asked and (not own or provenance.is_pasted(proposed.value, quoted)):
        return Reason.PASTED
    return None if proposed.asked or context.learn_unasked else Reason.UNASKED


def _stated(claim: Claim, proposed: ProposedFact, quoted: dict[Entry, str], context: GateContext) -> Verdict:
    if reason := _unfit(claim) or _unentitled(claim, proposed, context):
        return _refusal(claim, proposed, reason)
    if claim.until and claim.until <= (claim.since or claim.time):
        return _refusal(claim, proposed, Reason.PASSING)
    of_key = _of_key(claim, context.held)
    helpers = [
        message
        for message in reversed(context.messages)
        if message.role is Role.PERSON and message.time <= claim.time
        if claim.subject.shared or message.author == claim.speaker
    ]
    said = next(filter(None, (quotes.find(proposed.said, message.text) for message in quoted)), "")
    value = claim.value
    # A held value is not stated again by a message that has none of it, or recalling it would strengthen it.
    related = [fact for fact in (*proposed.ends, *of_key) if said or not same_value(fact.claim.value, value)]
    found = provenance.trace(value, said, quoted, context, may_help=helpers, related=related)
    found = found or provenance.named_by_the_bot(value, [message for message, _ in proposed.quotes], quoted, context)
    if not found and not said:
        return _refusal(claim, proposed, Reason.NOT_SAID)
    if not found and _is_worked_out(value, said, claim.time, [*quoted.values(), *(one.claim.value for one in related)]):
        # A number that was worked out, as from "double it", is neither in the words nor told by them.
        found, proposed = provenance.Provenance(quoted, list(related)), replace(proposed, sure=False)
    if not found:
        # The rewording cannot be proved, so the person's own words stand.
        value, found = tidy(said)[:MAX_VALUE_CHARS], provenance.Provenance(quoted)
    found.quoted = _safe(found.quoted, value, said, proposed, context)
    stays = [fact for fact in of_key if fact not in (*proposed.ends, *found.drew_on)]
    claim = replace(
        claim,
        value=value,
        change=Change.ADD if proposed.add or _joins(claim, stays) else Change.SET,
        evidence=found.evidence(value, said),
        drew_on=(*(fact.id for fact in found.drew_on if not same_value(fact.claim.value, value)), *found.answers),
    )
    return _weighed(claim, proposed)


def _is_worked_out(value: str, said: str, when: datetime, beside: Iterable[str]) -> bool:
    """Tell whether a value has a number that its words lack, where there was another to work it out from."""
    numbered = any(map(str.isdecimal, checkable(value, when, said))) and any(map(str.isdecimal, "".join(beside)))
    return numbered and not any(map(str.isdecimal, said))


def _joins(claim: Claim, others: Sequence[Fact]) -> bool:
    """Tell whether a value leaves its key's others standing, though the model did not say so."""
    begun = [fact.claim for fact in others if _has_begun(fact, claim) and not fact.claim.is_report]
    listed = holds_several(claim.key) or any(other.change is Change.ADD and other.until is None for other in begun)
    # A stay somewhere must not replace a home, which would then be lost when it ends.
    return listed or (claim.until is not None and any(other.until is None for other in begun))


def _safe(
    quoted: dict[Entry, str], value: str, said: str, proposed: ProposedFact, context: GateContext
) -> dict[Entry, str]:
    """Let the quotes hold the words that gave the value, which erasure looks for there, and none that are withheld."""
    widened = dict(quoted)
    for words in filter(None, (value, said)):
        if any(quotes.find(words, quote) for quote in quoted.values()):
            break
        if found := next(((one, own) for one in quoted if (own := quotes.find(words, one.text))), None):
            message, own = found
            at, quote_at = message.text.find(own), message.text.find(quoted[message])
            end = max(at + len(own), quote_at + len(quoted[message]))
            widened[message] = message.text[min(at, quote_at) : end]
            break
    cut = {one: quotes.without(_parts(context, one, proposed), words, value) for one, words in widened.items()}
    return {message: words[: 2 * MAX_VALUE_CHARS] for message, words in cut.items() if words}


def _replaced(claim: Claim, proposed: ProposedFact, context: GateContext) -> list[Fact]:
    """List the values that a new one ends, but for those that it supersedes by itself."""
    names = context.subjects.get(proposed.about, ())[1:] if claim.change is Change.SET else ()
    elsewhere = [fact for fact in context.held if fact.claim.subject in names and fact.claim.key == claim.key]
    of_key = _of_key(claim, context.held)
    absorbed = [fact for fact in of_key if fact.id in claim.drew_on and not proposed.add]
    return [
        fact
        for fact in dict.fromkeys([*proposed.ends, *absorbed, *elsewhere])
        if fact not in of_key
        or not (same_value(fact.claim.value, claim.value) or (claim.change is Change.SET and _has_begun(fact, claim)))
    ]


def _has_begun(fact: Fact, claim: Claim) -> bool:
    return fact.claim.since is None or fact.claim.since <= claim.time


def _ending(fact: Fact, claim: Claim, proposed: ProposedFact, context: GateContext) -> Verdict:
    """Retract exactly one held value, from when its successor starts."""
    ending = replace(
        claim,
        subject=fact.claim.subject,
        key=fact.claim.key,
        value=fact.claim.value,
        change=Change.RETRACT,
        evidence=tuple(replace(item, carried="") for item in claim.evidence),
        since=claim.since if _has_begun(fact, claim) else None,
        until=None,
        drew_on=(),
    )
    reason = _unentitled(ending, proposed, context)
    return _refusal(ending, proposed, reason) if reason else _weighed(ending, proposed)


def _weighed(claim: Claim, proposed: ProposedFact) -> Verdict:
    if proposed.sure:
        return Verdict(claim, Outcome.ACCEPTED)
    return Verdict(replace(claim, confidence=DOUBTFUL_CONFIDENCE), Outcome.WAITING, Reason.DOUBTFUL)


def _of_key(claim: Claim, held: Iterable[Fact]) -> list[Fact]:
    return [fact for fact in held if (fact.claim.subject, fact.claim.key) == (claim.subject, claim.key)]


def _unfit(claim: Claim) -> Reason | None:
    """Say why a key and value may not be stored, whoever states them and however."""
    # "The password is in the vault" says where one is.
    named = _PASSWORD_KEY.search(claim.key) and len(claim.value.split()) == 1
    if named or has_credential(f"{claim.value}\n{claim.subject.id if claim.subject.shared else ''}"):
        return Reason.CREDENTIAL
    if not claim.key or not (claim.value or claim.change is Change.RETRACT):
        return Reason.EMPTY
    return Reason.TOO_LONG if len(claim.value) > MAX_VALUE_CHARS else None


def _unentitled(claim: Claim, proposed: ProposedFact, context: GateContext) -> Reason | None:
    """A personal fact comes from that person or an admin. Anyone else makes a report: on request, in their sight."""
    if not claim.subject.id:
        return Reason.UNKNOWN_PERSON
    if not claim.is_report:
        return None
    if not (proposed.asked and any(message.addressed for message, _ in proposed.quotes)):
        return Reason.HEARSAY
    return None if claim.subject.id in context.readers else Reason.OUT_OF_SIGHT


def _refusal(claim: Claim, proposed: ProposedFact, reason: Reason) -> Verdict:
    """Reject a claim, quoting nothing. It names its messages, so that its record is erased with them."""
    cited = dict.fromkeys(message for message, _ in proposed.quotes)
    evidence = tuple(map(Evidence.of, cited))
    return verdict_on(replace(claim, value=claim.value[:MAX_VALUE_CHARS], evidence=evidence, drew_on=()), reason)
