"""Saying what became of a write. Code says it, so that no model's claim is taken on trust."""

import re
from datetime import UTC, datetime, tzinfo

from memory.facts import About, Change, Outcome, Verdict
from memory.memos import MAX_CHARS, Memo, Refusal
from memory.records import Kind, Place, Visibility
from memory.write.stance import Reason

WHEN = 'Say when, as in "remind me on Friday at 3pm to send the notes". A reminder is posted once.'
WHOSE = {About.PERSON: "for you", About.CHANNEL: "for this channel", About.WORKSPACE: "for the workspace"}
_SENTENCE_END = re.compile(r"(?<=[.!?] )|(?<=\n)")
_SAVED = r"(?:saved|stored|noted|recorded|remembered|memori[sz]ed)"
_CLAIM = re.compile(
    rf"(?:^\W*|[,—] ?|\bI(?:['’]ve| have)? (?:just |now )?|\b(?:it|that)(?:['’]s| is| has been) (?:now )?){_SAVED}\b"
    r"|\bI(?:['’]ll| will) (?:remember|save|note|keep (?:it|that|this))\b|\bI won['’]t forget\b",
    re.IGNORECASE,
)


def without_claims(text: str) -> str:
    """Drop the sentences in which a model says that it has saved something."""
    return "".join(sentence for sentence in _SENTENCE_END.split(text) if not _CLAIM.search(sentence)).strip()


def receipt(verdict: Verdict) -> str:
    """Say what became of a claim."""
    if verdict.kept:
        return f"Saved: {verdict.claim.key}."
    if verdict.outcome is Outcome.WAITING:
        return f"Not saved yet: it waits for an admin's review ({verdict.reason})."
    return f"Not saved: {verdict.reason}{_cure(verdict)}."


def memo_receipt(verdict: Verdict, place: Place, zone: tzinfo, *, published: bool = False) -> str:
    """Say what became of a memo, and where it will have its effect."""
    claim = verdict.claim
    if not verdict.kept:
        return receipt(verdict)
    if claim.kind is Kind.REMINDER and claim.until:
        hint = " If that is not your time zone, tell me with `/memory set timezone Europe/Lisbon`." * (zone is UTC)
        return f"I'll remind you here on {spelt(claim.until, zone)}: {claim.value.rstrip('.')}.{hint}"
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
        return f"Nothing changed: {verdict.reason}."
    if memo.entry.kind is Kind.BLOCK:
        return f"The last change to the {memo.label} is undone."
    return f"That {memo.label} is {'cancelled' if memo.entry.kind is Kind.REMINDER else 'dropped'}."


def commitment(memo: Memo, zone: tzinfo) -> str:
    """Say what sort of commitment a memo is, and when it is due."""
    lost = ", and I could not post it" if memo.ended else ""
    return f"{memo.label} for {spelt(memo.due or memo.entry.time, zone)}{lost}"


def spelt(time: datetime, zone: tzinfo) -> str:
    """Write a time in full."""
    local = time.astimezone(zone)
    return f"{local:%A} {local.day} {local:%B %Y at %H:%M %Z}"


def _cure(verdict: Verdict) -> str:
    claim = verdict.claim
    if verdict.reason == Reason.CREDENTIAL:
        return " (I keep no passwords or keys; delete the message, and change it if others could read it)"
    if claim.kind is Kind.FACT:
        return " (I keep those only if you ask me to in a DM)" * (verdict.reason == Reason.SENSITIVE)
    if verdict.reason in (Reason.TOO_LONG, Refusal.NO_ROOM):
        return f" (the limit is {MAX_CHARS[claim.key]:,} characters)"
    listing = "reminders" if claim.kind is Kind.REMINDER else "instructions"
    return f" (`/memory {listing}` lists them)" if verdict.reason == Refusal.FULL else ""
