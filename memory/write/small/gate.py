"""The gate for the embedded model's facts, where phrase rules judge the language that it cannot."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import islice

from memory.records.entries import Entry, Role, Visibility
from memory.records.facts import About, Change, Claim, Evidence, Outcome, Reason, Subject, Verdict, same_value
from memory.records.keys import is_list, normalise, reuse
from memory.text.times.statements import expiry
from memory.write.gate import ASKED_CONFIDENCE, DOUBTFUL_CONFIDENCE, OVERHEARD_CONFIDENCE, verdict_on
from memory.write.small import stance
from memory.write.small.clauses import Clause, clauses, loose_spans, spans
from memory.write.small.phrases import asks_to_remember, phrases
from memory.write.small.sensitive import gives_orders, holds_credential, is_sensitive

MAX_VALUE_CHARS = 300
# How often one value is looked for in one message.
MAX_MENTIONS = 5

_NO_VALUE = phrases(
    r"i|me|my|you|(?-i:it)|(?:this|that)(?: \w+)?|the|here|there|something|null|unknown|what|where|which|who",
    r"lol|ha(?:ha)+|ok|okay|thanks|brb|(?-i:nice)",
)
_MOODS = frozenset({"mood", "feeling", "feelings", "emotion", "emotional_state", "greeting", "reaction"})


@dataclass(frozen=True)
class Guess:
    """A fact that the model or a rule saw in a message: about its author, or else about its channel."""

    key: str
    value: str
    message: Entry
    about: About = About.PERSON
    change: Change = Change.SET


@dataclass(frozen=True)
class GuessContext:
    """What the gate knows beside a guess."""

    # Claims that hold here, those accepted a moment ago included.
    held: Sequence[Claim] = ()
    learn_unasked: bool = True


@dataclass(frozen=True)
class _Mention:
    """Where a value stands in its author's own words."""

    message: Entry
    clause: Clause
    start: int
    end: int

    @property
    def quote(self) -> str:
        clause = self.clause
        return self.message.text[clause.start - len(clause.before) : max(clause.end + len(clause.after), self.end)]


def judge(guess: Guess, known: GuessContext) -> Verdict:
    """Judge a guess by the words around its value."""
    message = guess.message
    claim = _claim(guess, known)
    if message.role is not Role.PERSON:
        return _refusal(claim, message, Reason.NOT_A_PERSON)
    if len(claim.value) > MAX_VALUE_CHARS:
        return _refusal(claim, message, Reason.TOO_LONG)
    mentions = _mentions(claim, message)
    if not mentions:
        pasted = spans(claim.value, message.text)
        return _refusal(claim, message, Reason.PASTED if pasted else Reason.NOT_SAID if claim.value else Reason.EMPTY)
    asked = asks_to_remember(message.text)
    verdicts = [_judge_mention(claim, mention, known, asked=asked) for mention in mentions]
    return next((verdict for verdict in verdicts if verdict.outcome is not Outcome.REJECTED), verdicts[0])


def faults(text: str, key: str) -> frozenset[Reason]:
    """Say what a text and its key hold that is kept out of memory."""
    found = {
        Reason.CREDENTIAL: holds_credential(text, key),
        Reason.SENSITIVE: is_sensitive(text, key),
        Reason.ORDER: gives_orders(f"{text}\n{key}"),
    }
    return frozenset(filter(found.get, found))


def refused_request(message: Entry) -> list[Verdict]:
    """Refuse a request to keep what may not be kept. A model may pass over it in silence, and its author must know."""
    if message.role is not Role.PERSON or not asks_to_remember(message.text):
        return []
    if holds_credential(message.text):
        reason = Reason.CREDENTIAL
    elif message.place.visibility is not Visibility.DM and is_sensitive(message.text):
        reason = Reason.SENSITIVE
    else:
        return []
    # It names the message, and repeats nothing of it.
    claim = Claim(Subject(About.PERSON, message.author), "", "", message.author, message.time, (Evidence.of(message),))
    return [verdict_on(claim, reason)]


def _claim(guess: Guess, known: GuessContext) -> Claim:
    message = guess.message
    subject = Subject(guess.about, message.author if guess.about is About.PERSON else message.place.channel)
    key = reuse(normalise(guess.key), [held.key for held in known.held if held.subject == subject])
    change = Change.ADD if guess.change is Change.SET and is_list(key) else guess.change
    value = " ".join(guess.value.split())
    return Claim(subject, key, value, message.author, message.time, change=change, by_admin=message.by_admin)


def _mentions(claim: Claim, message: Entry) -> list[_Mention]:
    own = clauses(message.text)
    found = [
        _Mention(message, clause, start, end)
        for start, end in spans(claim.value, message.text)[:MAX_MENTIONS]
        for clause in own
        if clause.start <= start < clause.end
    ]
    if not found:
        loose = (_Mention(message, clause, *span) for clause in own for span in loose_spans(claim.value, clause))
        found = list(islice(loose, MAX_MENTIONS))
    if claim.change is Change.RETRACT and not found:
        # "I sold my car" ends a value without naming it.
        ending = [clause for clause in own if stance.says_ended(clause) or clause.foreign]
        return [_Mention(message, clause, clause.end, clause.end) for clause in ending[:MAX_MENTIONS]]
    return found


def _judge_mention(claim: Claim, mention: _Mention, known: GuessContext, *, asked: bool) -> Verdict:
    message = mention.message
    claim = replace(
        claim,
        value=" ".join(message.text[mention.start : mention.end].split()) or claim.value,
        evidence=(Evidence.of(message, mention.quote.strip()),),
        confidence=ASKED_CONFIDENCE if asked else OVERHEARD_CONFIDENCE,
        until=expiry(mention.clause.text + mention.clause.after, message.time),
    )
    if claim.until and not claim.subject.shared and reuse(claim.key, ["location"]) == "location":
        # A stay somewhere must not replace a home, which would then be lost when it ends.
        claim = replace(claim, key="whereabouts")
    in_dm = message.place.visibility is Visibility.DM
    reason = (
        _unfit(claim, mention.quote, may_be_sensitive=in_dm and asked)
        or (None if asked or known.learn_unasked else Reason.UNASKED)
        or (Reason.HEARSAY if _is_hearsay(claim, mention) else None)
        or _unmeant(claim, mention, asked=asked)
    )
    if reason is None and claim.change is Change.RETRACT:
        return _retraction(claim, known)
    if reason is None and (stance.is_hedged(mention.clause) or _is_relayed(claim, mention)):
        return Verdict(replace(claim, confidence=DOUBTFUL_CONFIDENCE), Outcome.WAITING, Reason.DOUBTFUL)
    return verdict_on(claim, reason)


def _unfit(claim: Claim, quote: str, *, may_be_sensitive: bool) -> Reason | None:
    """Say why a key and value may not be stored, whoever states them and however."""
    found = faults(f"{quote}\n{claim.value}", claim.key)
    if Reason.CREDENTIAL in found:
        return Reason.CREDENTIAL
    if not may_be_sensitive and Reason.SENSITIVE in found:
        return Reason.SENSITIVE
    if not claim.key or not (claim.value or claim.change is Change.RETRACT):
        return Reason.EMPTY
    if len(claim.value) > MAX_VALUE_CHARS:
        return Reason.TOO_LONG
    return Reason.ORDER if Reason.ORDER in found else None


def _is_hearsay(claim: Claim, mention: _Mention) -> bool:
    if claim.subject.shared:
        return stance.is_personal_gossip(mention.clause)
    return stance.is_about_another(mention.clause, mention.start, claim.key)


def _unmeant(claim: Claim, mention: _Mention, *, asked: bool) -> Reason | None:
    """Say why the speaker did not mean the value as a lasting truth."""
    clause = mention.clause
    reason = stance.unasserted(clause, mention.message.text, mention.start)
    if reason and not _is_relayed(claim, mention):
        return reason
    if claim.change is Change.RETRACT:
        return None if stance.may_retract(clause) else Reason.NOT_SAID
    if _NO_VALUE.fullmatch(claim.value):
        return Reason.EMPTY
    if stance.is_denied(clause, mention.start, claim.key, claim.value):
        return Reason.DENIED
    if stance.is_imagined(clause, mention.start, claim.key):
        return Reason.SUPPOSED
    passing = stance.is_passing(clause, mention.start) or (claim.key in _MOODS and not claim.subject.shared)
    return Reason.PASSING if passing and not asked else None


def _is_relayed(claim: Claim, mention: _Mention) -> bool:
    """Tell whether a shared fact is passed on from someone else, which is worth an admin's look."""
    reason = stance.unasserted(mention.clause, mention.message.text, mention.start)
    return claim.subject.shared and reason is Reason.HEARSAY


def _retraction(claim: Claim, known: GuessContext) -> Verdict:
    """Aim a retraction at the value that holds, which a model may have spelt or filed otherwise."""
    held = [other for other in known.held if other.subject == claim.subject]
    named = [other for other in held if same_value(other.value, claim.value) or spans(claim.value, other.value)]
    of_key = [other for other in held if other.key == claim.key]
    if target := next((other for other in named if other in of_key), next(iter(named), None)):
        return verdict_on(replace(claim, key=target.key, value=target.value), None)
    if len(of_key) == 1 and not claim.value:
        return verdict_on(replace(claim, value=of_key[0].value), None)
    return verdict_on(claim, Reason.NOTHING_TO_END)


def _refusal(claim: Claim, message: Entry, reason: Reason) -> Verdict:
    """Reject a claim that has no quote. It names its message, so that its record is erased with that."""
    unfit = _unfit(claim, message.text, may_be_sensitive=False)
    claim = replace(claim, value=claim.value[:MAX_VALUE_CHARS], evidence=(Evidence.of(message),))
    return Verdict(claim, Outcome.REJECTED, reason, redact=unfit in (Reason.CREDENTIAL, Reason.SENSITIVE))
