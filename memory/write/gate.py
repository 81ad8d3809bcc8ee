"""The one gate that every write passes. A model proposes; these rules decide."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from memory.facts import About, Change, Claim, Evidence, Outcome, Subject, Verdict, same_value
from memory.records import Entry, Role, Visibility
from memory.times import expiry
from memory.write import stance
from memory.write.clauses import Clause, clauses, loose_spans, spans
from memory.write.keys import is_list, normalise, reuse
from memory.write.phrases import FIRST_PERSON, asks_to_remember, phrases
from memory.write.proposals import ONESELF, Proposal
from memory.write.sensitive import gives_orders, holds_credential, is_sensitive
from memory.write.stance import Reason

MAX_VALUE_CHARS = 300
MAX_NAME_CHARS = 80
# How often one value is looked for in one message.
MAX_MENTIONS = 5
ASKED_CONFIDENCE = 0.95
OVERHEARD_CONFIDENCE = 0.8
DOUBTFUL_CONFIDENCE = 0.5

_NO_VALUE = phrases(
    r"i|me|my|you|(?-i:it)|(?:this|that)(?: \w+)?|the|here|there|something|null|unknown|what|where|which|who",
    r"lol|ha(?:ha)+|ok|okay|thanks|brb|(?-i:nice)",
)
_MOODS = frozenset({"mood", "feeling", "feelings", "emotion", "emotional_state", "greeting", "reaction"})
# What models put around a member's name or id.
_AROUND_NAME = re.compile(r"^(?:<@!?|@|(?:user|person|member): ?)+|>$")


@dataclass(frozen=True)
class Scene:
    """What the gate knows beside a proposal."""

    # Claims that hold here, those accepted a moment ago included.
    held: Sequence[Claim] = ()
    # Ids by case-folded name or id; None for a name that two people bear.
    people: Mapping[str, str | None] = field(default_factory=dict)
    # Messages whose facts were looked for before. They may support a shared fact, but not yield one.
    old: frozenset[int] = frozenset()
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


def judge_command(claim: Claim, *, in_dm: bool) -> Verdict:
    """Judge a value that someone typed in a command, which needs no evidence."""
    claim = replace(claim, key=normalise(claim.key), value=" ".join(claim.value.split()))
    return _verdict(claim, _unfit(claim, claim.value, may_be_sensitive=in_dm))


def judge(proposal: Proposal, scene: Scene) -> Verdict:
    """Judge what a model proposed."""
    said = [message for message in proposal.messages if message.role is Role.PERSON]
    claim = _claim(proposal, (said or proposal.messages)[-1], scene)
    if not said:
        return _refusal(claim, proposal, Reason.NOT_A_PERSON)
    if len(claim.value) > MAX_VALUE_CHARS:
        return _refusal(claim, proposal, Reason.TOO_LONG)
    mentions = [mention for message in reversed(said) for mention in _mentions(claim, message)]
    if not mentions:
        pasted = any(spans(claim.value, message.text) for message in said)
        return _refusal(claim, proposal, Reason.PASTED if pasted else Reason.NOT_SAID if claim.value else Reason.EMPTY)
    verdicts = [_judge_mention(proposal, mention, scene) for mention in mentions]
    return next((verdict for verdict in verdicts if verdict.outcome is not Outcome.REJECTED), verdicts[0])


def refused_request(message: Entry) -> list[Verdict]:
    """Refuse a request to keep what may not be kept. A model may pass over it in silence, and its author must know."""
    if message.role is not Role.PERSON or not asks_to_remember(message.text):
        return []
    if holds_credential(message.text):
        return [blank_refusal(message, Reason.CREDENTIAL)]
    public = message.place.visibility is not Visibility.DM
    return [blank_refusal(message, Reason.SENSITIVE)] if public and is_sensitive(message.text) else []


def blank_refusal(message: Entry, reason: Reason) -> Verdict:
    """Return a rejection that names a message, and repeats nothing of it."""
    evidence = (Evidence(message.id, message.message_id, "", message.time),)
    return _verdict(
        Claim(Subject(About.PERSON, message.author), "", "", message.author, message.time, evidence), reason
    )


def _claim(proposal: Proposal, message: Entry, scene: Scene) -> Claim:
    subject = _subject(proposal, message, scene)
    key = reuse(normalise(proposal.key), [held.key for held in scene.held if held.subject == subject])
    change = Change.ADD if proposal.change is Change.SET and is_list(key) else proposal.change
    value = " ".join(proposal.value.split())
    return Claim(subject, key, value, message.author, message.time, change=change, by_admin=message.by_admin)


def _subject(proposal: Proposal, message: Entry, scene: Scene) -> Subject:
    """Return the subject, whose id is empty if it names a person who cannot be told."""
    name = _AROUND_NAME.sub("", " ".join(proposal.name.casefold().split()))[:MAX_NAME_CHARS]
    if proposal.about is About.PERSON:
        own = name in ONESELF or name in (message.author.casefold(), message.author_name.casefold())
        return Subject(About.PERSON, message.author if own else scene.people.get(name) or "")
    if proposal.about is About.WORKSPACE:
        return Subject(About.WORKSPACE, message.place.workspace)
    if proposal.about is About.CHANNEL or not name:
        return Subject(About.CHANNEL, message.place.channel)
    if name in scene.people or name in ONESELF:
        # Calling a member a thing must not get around the rule on who may speak of them.
        return _subject(replace(proposal, about=About.PERSON), message, scene)
    return Subject(About.THING, name.removeprefix("the "))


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


def _judge_mention(proposal: Proposal, mention: _Mention, scene: Scene) -> Verdict:
    message = mention.message
    claim = _claim(proposal, message, scene)
    others = [other for other in proposal.messages if _supports(other, message, claim)]
    asked = any(asks_to_remember(other.text) for other in others)
    evidence = [_evidence(other, mention) for other in others]
    claim = replace(
        claim,
        value=" ".join(message.text[mention.start : mention.end].split()) or claim.value,
        time=max(item.time for item in evidence),
        evidence=tuple(item for item in evidence if item.record == message.id or _is_harmless(item.quote)),
        confidence=ASKED_CONFIDENCE if asked else OVERHEARD_CONFIDENCE,
        until=expiry(mention.clause.text + mention.clause.after, message.time, proposal.until),
    )
    if claim.until and not claim.subject.shared and reuse(claim.key, ["location"]) == "location":
        # A stay somewhere must not replace a home, which would then be lost when it ends.
        claim = replace(claim, key="whereabouts")
    in_dm = message.place.visibility is Visibility.DM
    reason = (
        _unfit(claim, mention.quote, may_be_sensitive=in_dm and asked)
        or (Reason.READ_BEFORE if all(other.id in scene.old for other in others) else None)
        or (None if asked or scene.learn_unasked else Reason.UNASKED)
        or _unentitled(claim, mention, asked=asked)
        or _unmeant(claim, mention, settled=_settles(others[-1], message), asked=asked)
    )
    if reason is None and claim.change is Change.RETRACT:
        return _retraction(claim, scene)
    if reason is None and (stance.is_hedged(mention.clause) or not proposal.sure or _is_relayed(claim, mention)):
        return Verdict(replace(claim, confidence=DOUBTFUL_CONFIDENCE), Outcome.WAITING, Reason.DOUBTFUL)
    return _verdict(claim, reason)


def _supports(other: Entry, message: Entry, claim: Claim) -> bool:
    """Anyone may help to settle a shared fact. A personal one rests on its message, and on a "remember that"."""
    own_request = other.author == message.author and asks_to_remember(other.text)
    return other.role is Role.PERSON and (claim.subject.shared or other.id == message.id or own_request)


def _evidence(message: Entry, mention: _Mention) -> Evidence:
    quote = mention.quote if message.id == mention.message.id else message.text[:MAX_VALUE_CHARS]
    return Evidence(message.id, message.message_id, quote.strip(), message.time)


def _is_harmless(text: str) -> bool:
    return not (holds_credential(text) or is_sensitive(text) or gives_orders(text))


def _settles(last: Entry, message: Entry) -> bool:
    """Tell whether a later message can have turned a suggestion into a decision."""
    return last.id != message.id and any(
        not (stance.unasserted(clause, last.text, clause.end) or stance.is_hedged(clause) or stance.objects(clause))
        for clause in clauses(last.text)[:1]
    )


def _unfit(claim: Claim, quote: str, *, may_be_sensitive: bool) -> Reason | None:
    """Say why a key and value may not be stored, whoever states them and however."""
    text = f"{quote}\n{claim.value}\n{claim.subject.id if claim.subject.about is About.THING else ''}"
    if holds_credential(text, claim.key):
        return Reason.CREDENTIAL
    if not may_be_sensitive and is_sensitive(text, claim.key):
        return Reason.SENSITIVE
    if not claim.key or not (claim.value or claim.change is Change.RETRACT):
        return Reason.EMPTY
    if len(claim.value) > MAX_VALUE_CHARS:
        return Reason.TOO_LONG
    return Reason.ORDER if gives_orders(f"{text}\n{claim.key}") else None


def _unentitled(claim: Claim, mention: _Mention, *, asked: bool) -> Reason | None:
    """A personal fact comes from that person, or from an admin who is talking to the bot."""
    clause, message = mention.clause, mention.message
    if claim.subject.shared:
        return Reason.HEARSAY if stance.is_personal_gossip(clause) else None
    if claim.subject.id == message.author:
        return Reason.HEARSAY if stance.is_about_another(clause, mention.start, claim.key) else None
    entitled = claim.subject.id and message.by_admin and (asked or message.addressed)
    return None if entitled and not FIRST_PERSON.match(clause.text) else Reason.HEARSAY


def _unmeant(claim: Claim, mention: _Mention, *, settled: bool, asked: bool) -> Reason | None:
    """Say why the speaker did not mean the value as a lasting truth."""
    clause = mention.clause
    reason = stance.unasserted(clause, mention.message.text, mention.start)
    if reason and not (settled and reason in (Reason.QUESTION, Reason.SUPPOSED)) and not _is_relayed(claim, mention):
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


def _retraction(claim: Claim, scene: Scene) -> Verdict:
    """Aim a retraction at the value that holds, which a model may have spelt or filed otherwise."""
    held = [other for other in scene.held if other.subject == claim.subject]
    named = [other for other in held if same_value(other.value, claim.value) or spans(claim.value, other.value)]
    of_key = [other for other in held if other.key == claim.key]
    if target := next((other for other in named if other in of_key), next(iter(named), None)):
        return _verdict(replace(claim, key=target.key, value=target.value), None)
    if len(of_key) == 1 and not claim.value:
        return _verdict(replace(claim, value=of_key[0].value), None)
    return _verdict(claim, Reason.NOTHING_TO_END)


def _refusal(claim: Claim, proposal: Proposal, reason: Reason) -> Verdict:
    """Reject a claim that has no quote. It names its messages, so that its record is erased with them."""
    evidence = tuple(Evidence(message.id, message.message_id, "", message.time) for message in proposal.messages)
    text = "\n".join(message.text for message in proposal.messages)
    unfit = _unfit(claim, text, may_be_sensitive=False)
    claim = replace(claim, value=claim.value[:MAX_VALUE_CHARS], evidence=evidence)
    return Verdict(claim, Outcome.REJECTED, reason, redact=unfit in (Reason.CREDENTIAL, Reason.SENSITIVE))


def _verdict(claim: Claim, reason: Reason | None) -> Verdict:
    if reason is None:
        return Verdict(claim, Outcome.ACCEPTED)
    return Verdict(claim, Outcome.REJECTED, reason, redact=reason in (Reason.CREDENTIAL, Reason.SENSITIVE))
