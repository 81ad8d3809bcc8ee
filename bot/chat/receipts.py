"""Saying what became of a write, in everyday English. A capable model passes it on in the person's language."""

from datetime import UTC, datetime, timedelta, tzinfo

from memory.records.entries import Kind, Place, Visibility
from memory.records.facts import MAX_VALUE_CHARS, About, Change, Claim, Outcome, Reason, Verdict
from memory.records.memos import MAX_CHARS, Memo, Refusal
from memory.text.times.schedules import Schedule

WHEN = (
    'Say when, as in "remind me on Friday at 3pm to send the notes". '
    "For one that repeats, use `/memory remind every Friday 3pm send the notes`."
)
WHOSE = {About.PERSON: "for you", About.CHANNEL: "for this channel", About.WORKSPACE: "for the workspace"}
_NOT_MEANT = "that did not read as a plain statement; `/memory set` stores it anyway"
_WHY_NOT: dict[str, str] = {
    Reason.CREDENTIAL: "I keep no passwords or keys. Delete the message, and change it if others could read it",
    Reason.SENSITIVE: "I keep private matters such as health, money or belief only if you ask me to, about yourself, "
    "in a DM",
    Reason.ORDER: "I keep nothing that would change my rules",
    Reason.EMPTY: "I could not tell what to keep",
    Reason.NOT_A_PERSON: "I keep only what people say themselves",
    Reason.READ_BEFORE: "I keep only what people say themselves",
    Reason.NOT_SAID: "I keep only what people say themselves, and could not find that in your words",
    Reason.PASTED: "that is quoted text, which I keep only if you ask me to",
    Reason.UNASKED: "here I keep only what I am asked to remember",
    Reason.PASSING: "that does not seem to hold beyond today",
    Reason.HEARSAY: "that is about someone else, so I note it only if you ask me to in chat",
    Reason.UNKNOWN_PERSON: "I cannot tell which member you mean. Mention them",
    Reason.OUT_OF_SIGHT: "I note things about a member only in a channel that they can read",
    Reason.NO_REPORTS: "they have asked me not to note what others say about them",
    Reason.OWN_WORD: "they have told me otherwise themselves",
    Reason.NOTHING_TO_END: "I hold no such value",
    Reason.DOUBTFUL: "it did not sound certain",
    **dict.fromkeys((Reason.QUESTION, Reason.SUPPOSED, Reason.JOKE, Reason.DENIED), _NOT_MEANT),
    Refusal.MODELS_WORDING: "the words are mine",
    "nothing to retract": "I hold no such value",
    "already put to a person": "that was already put to an admin, or taken back",
    "forgotten or opted out": "it was erased earlier, or concerns someone who has opted out",
}


def receipt(verdict: Verdict) -> str:
    """Say what became of a claim."""
    claim = verdict.claim
    if verdict.kept:
        return f"{'No longer held' if claim.change is Change.RETRACT else 'Saved'}: {named(claim)}."
    if verdict.outcome is Outcome.WAITING:
        return f"Not saved yet: {why_not(verdict)}, so it waits for an admin's review."
    return f"Not saved: {why_not(verdict)}."


def why_not(verdict: Verdict) -> str:
    """Say why a claim was not simply stored, and what its author can do."""
    claim = verdict.claim
    if verdict.reason in (Reason.TOO_LONG, Refusal.TOO_LARGE):
        limit = MAX_VALUE_CHARS if claim.kind is Kind.FACT else MAX_CHARS[claim.key]
        return f"it would be too long (the limit is {limit:,} characters)"
    if verdict.reason == Refusal.FULL:
        listing = "reminders" if claim.kind is Kind.REMINDER else "instructions"
        return f"{verdict.reason} (`/memory {listing}` lists them)"
    return _WHY_NOT.get(verdict.reason, verdict.reason)


def named(claim: Claim) -> str:
    """Name a fact without its value."""
    thing = f"{claim.subject.id}, " if claim.subject.about is About.THING else ""
    return f"{thing}{claim.key.replace('_', ' ')}"


def dates(claim: Claim, zone: tzinfo) -> str:
    """Give a fact's first and last day, where it has them."""
    last = claim.until and claim.until - timedelta(hours=12)
    given = (("from", claim.since and claim.since + timedelta(hours=12)), ("until", last))
    return " ".join(f"{word} {time.astimezone(zone):%Y-%m-%d}" for word, time in given if time)


def memo_receipt(verdict: Verdict, place: Place, zone: tzinfo, *, published: bool = False) -> str:
    """Say what became of a memo, and where it will have its effect."""
    claim = verdict.claim
    if not verdict.kept:
        return receipt(verdict)
    if claim.kind is Kind.REMINDER and claim.until:
        hint = " If that is not your time zone, tell me with `/memory set timezone Europe/Lisbon`." * (zone is UTC)
        when = spelt(claim.until, zone) + _repeats(claim.repeat)
        return f"I'll remind you here on {when}: {claim.value.rstrip('.')}.{hint}"
    narrow = place.visibility not in (Visibility.PUBLIC, None) or place.private_thread
    reach = ""
    if narrow and not published and claim.subject.about is not About.CHANNEL:
        here = (
            "you alone see the answer"
            if place.visibility is Visibility.DM
            else "everyone can read the conversation that it came from"
        )
        reach = f" It holds only where {here}."
    if claim.kind is Kind.BLOCK:
        done = "cleared" if claim.change is Change.RETRACT and not claim.value else "changed"
        return f"The {claim.key} is {done}.{reach}"
    what = "a standing instruction" if claim.kind is Kind.INSTRUCTION else "a lesson"
    return f"Saved as {what} {WHOSE[claim.subject.about]}: {claim.value.rstrip('.')}.{reach}"


def ending_receipt(verdict: Verdict, memo: Memo) -> str:
    """Say whether a memo was ended. Its text is not repeated, since that would store it again."""
    if not verdict.kept:
        return f"Nothing changed: {why_not(verdict)}."
    if memo.entry.kind is Kind.BLOCK:
        return f"The last change to the {memo.label} is undone."
    return f"That {memo.label} is {'cancelled' if memo.entry.kind is Kind.REMINDER else 'dropped'}."


def commitment(memo: Memo, zone: tzinfo) -> str:
    """Say what sort of commitment a memo is, and when it is due."""
    lost = ", and I could not post it" if memo.ended else ""
    return f"{memo.label} for {spelt(memo.due or memo.entry.time, zone)}{_repeats(memo.repeat)}{lost}"


def _repeats(stored: str) -> str:
    return f", repeating {Schedule.read(stored)}" if stored else ""


def spelt(time: datetime, zone: tzinfo) -> str:
    """Write a time in full."""
    local = time.astimezone(zone)
    return f"{local:%A} {local.day} {local:%B %Y at %H:%M %Z}"
