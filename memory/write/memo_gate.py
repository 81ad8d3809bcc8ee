"""The gate's rules for memos: who may ask for one, and that its words are theirs."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import datetime, timedelta

from memory.records.entries import Entry, Kind, Place, Role, Visibility
from memory.records.facts import WITHHELD, About, Change, Claim, Evidence, Outcome, Reason, Subject, Verdict
from memory.records.memos import MAX_CHARS, Memo, MemoRequest, Refusal
from memory.text import quotes
from memory.text.times.schedules import Schedule
from memory.write import provenance
from memory.write.gate import has_credential
from memory.write.proposals import GateContext

FURTHEST = timedelta(days=5 * 366)
SITUATION_CHARS = 120
CITED_CHARS = 300


def claim_of(wanted: MemoRequest, place: Place, speaker: str, time: datetime, *, by_admin: bool) -> Claim:
    """Put a request as the gate records it."""
    subject = {About.PERSON: speaker, About.CHANNEL: place.channel, About.WORKSPACE: place.workspace}[wanted.about]
    text = wanted.text.replace("\r\n", "\n").strip() if wanted.kind is Kind.BLOCK else " ".join(wanted.text.split())
    claim = Claim(
        Subject(wanted.about, subject), wanted.label, text, speaker, time, kind=wanted.kind, topic=wanted.topic
    )
    return replace(claim, change=wanted.change, until=wanted.due, repeat=wanted.repeat, by_admin=by_admin)


def judge_typed(claim: Claim, place: Place, found: Collection[Reason] = ()) -> Verdict:
    """Judge a memo that needs no evidence. `found` is what a model saw in its text."""
    faults = {*found, *([Reason.CREDENTIAL] if has_credential(claim.value) else [])}.difference(_excused(claim, place))
    withheld = next((reason for reason in WITHHELD if reason in faults), "")
    reason = (
        (Refusal.NOT_AN_ADMIN if not _entitled(claim, place) else "")
        or withheld
        or (Reason.EMPTY if not claim.value and claim.change is not Change.RETRACT else "")
        or (Reason.TOO_LONG if len(claim.value) > MAX_CHARS[claim.key] else "")
        or untimely(claim, place)
    )
    if not reason:
        return Verdict(claim, Outcome.ACCEPTED)
    return Verdict(replace(claim, value=claim.value[: MAX_CHARS[claim.key]]), Outcome.REJECTED, reason, bool(withheld))


def judge_heard(
    wanted: MemoRequest,
    quote: str,
    said: Sequence[Entry],
    context: GateContext,
    *,
    moves: Memo | None = None,
    situation: Entry | None = None,
) -> Verdict:
    """Judge a memo that a quote from one person's messages asks for. Their rank is read from these, not from a model.

    A reminder may be one that it `moves`. A lesson's `situation` is the question whose answer it corrects.
    """
    asking = next(((one, words) for one in reversed(said) if (words := _own_quote(quote, one))), None)
    message = asking[0] if asking else said[-1]
    claim = claim_of(wanted, message.place, message.author, message.time, by_admin=message.by_admin)
    found = {part.reason for part in context.withheld if part.touches(claim.value) or part.words == claim.value}
    verdict = judge_typed(claim, message.place, found)
    if not asking or not verdict.kept:
        # Words that nobody asked for may be a planted order.
        unquoted = replace(verdict.claim, value=verdict.claim.value if asking else "", evidence=(Evidence.of(message),))
        reason = Reason.NOT_SAID if verdict.kept else verdict.reason
        return replace(verdict, claim=unquoted, outcome=Outcome.REJECTED, reason=reason)
    quoted = {message: asking[1]}
    if worded := next(((one, words) for one in reversed(said) if (words := _wording(claim, one))), None):
        quoted[worded[0]] = worded[1]
        claim = replace(claim, value=worded[1] if wanted.kind is Kind.BLOCK else " ".join(worded[1].split()))
    elif moves and quotes.find(claim.value, moves.entry.text):
        claim = replace(claim, drew_on=(moves.entry.id,))
    elif claim.kind is Kind.REMINDER:
        earlier = [one for one in reversed(context.messages) if one.role is Role.PERSON]
        traced = provenance.trace(claim.value, "", quoted, context, may_help=earlier, related=())
        verdict = verdict if traced else replace(verdict, outcome=Outcome.REJECTED, reason=Reason.NOT_SAID)
        quoted = traced.quoted if traced else quoted
    elif claim.change is not Change.RETRACT or not claim.value:
        verdict = replace(verdict, outcome=Outcome.WAITING, reason=Refusal.MODELS_WORDING)
    if situation:
        claim, quoted = _placed(claim, quoted, situation)
    private = [part.words for part in context.withheld if not part.touches(claim.value)]
    evidence = tuple(
        Evidence.of(one, quotes.without(private, words, claim.value)[: MAX_CHARS[claim.key]])
        for one, words in quoted.items()
    )
    return replace(verdict, claim=replace(claim, evidence=evidence))


def judge_suggested(wanted: MemoRequest, cited: Sequence[Entry]) -> Verdict:
    """Judge a memo that a model thought of by itself. At best it waits for an admin."""
    last = cited[-1]
    if any(each.kind is not Kind.MESSAGE or each.conversation != last.conversation for each in cited):
        raise ValueError("A proposal must cite messages of one conversation.")
    verdict = judge_typed(claim_of(wanted, last.place, last.author, last.time, by_admin=True), last.place)
    evidence = tuple(Evidence.of(each, each.text[:CITED_CHARS]) for each in cited)
    verdict = replace(verdict, claim=replace(verdict.claim, evidence=evidence, by_admin=False))
    return replace(verdict, outcome=Outcome.WAITING, reason=Refusal.MODELS_WORDING) if verdict.kept else verdict


def judge_ending(memo: Memo, claim: Claim, place: Place) -> Verdict:
    """Judge whether a claim's speaker may end a memo."""
    theirs = memo.about is not About.PERSON or memo.entry.author == claim.speaker
    if not (theirs and _entitled(claim, place)):
        return Verdict(claim, Outcome.REJECTED, Refusal.NOT_AN_ADMIN)
    return Verdict(claim, Outcome.ACCEPTED)


def is_asked(quote: str, said: Sequence[Entry]) -> bool:
    """Tell whether a quote stands in a person's own words, and not in what they only paste or forward."""
    return any(_own_quote(quote, message) for message in said)


def _own_quote(quote: str, message: Entry) -> str:
    """A quote may run on into a quotation, as a persona's text does, but must have some of the author's own words."""
    found = quotes.find_part(quote, message.text, "") if message.role is Role.PERSON else ""
    own = quotes.own_words(message.text).split(quotes.PASTED_MARK)
    piece = max(quotes.own_words(found).split(quotes.PASTED_MARK), key=len)
    return found if any(quotes.find(piece, part) for part in own) else ""


def _wording(claim: Claim, message: Entry) -> str:
    """Return a memo's words as the message has them. Only a block or a reminder may be given in quotation."""
    text = message.text if claim.kind in (Kind.BLOCK, Kind.REMINDER) else quotes.own_words(message.text)
    found = quotes.find(claim.value, text) if quotes.has_words(claim.value, text) else ""
    return found and quotes.find(found, message.text)


def _placed(claim: Claim, quoted: dict[Entry, str], situation: Entry) -> tuple[Claim, dict[Entry, str]]:
    asked = " ".join(situation.text.split())[:SITUATION_CHARS]
    value = f"{claim.value} (after the question: {asked})"
    if len(value) > MAX_CHARS[claim.key] or has_credential(asked):
        return claim, quoted
    return replace(claim, value=value), {situation: asked, **quoted}


def _entitled(claim: Claim, place: Place) -> bool:
    if claim.subject.about is About.PERSON or claim.by_admin:
        return True
    return claim.subject.about is About.CHANNEL and place.visibility is Visibility.DM


def _excused(claim: Claim, place: Place) -> list[Reason]:
    """A channel may well be about health or money, and giving the bot its rules is what an admin's memo is for.

    What is kept of one person's sensitive matters needs a DM and their asking, unless it is their own reminder.
    """
    confided = place.visibility is Visibility.DM and claim.kind is not Kind.PROMISE
    sensitive = claim.subject.shared or confided or claim.kind is Kind.REMINDER
    return [
        *([Reason.SENSITIVE] if sensitive else []),
        *([Reason.ORDER] if claim.by_admin and claim.subject.shared else []),
    ]


def untimely(claim: Claim, place: Place) -> str:
    """Say what is wrong with a memo's time or its repetition, if anything is."""
    if claim.repeat and Schedule.read(claim.repeat).is_hourly and place.visibility is not Visibility.DM:
        return Refusal.TOO_OFTEN
    if claim.until is None:
        return ""
    return Refusal.PAST if claim.until <= claim.time else Refusal.TOO_FAR if claim.until > claim.time + FURTHEST else ""
