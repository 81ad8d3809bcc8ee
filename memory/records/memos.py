"""Memos: what the bot is told to be, to do and to bring up, as opposed to what it knows."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum

from memory.records.entries import Entry, Kind
from memory.records.facts import About, Change, Claim, Outcome, Verdict, same_value

GUIDANCE = (Kind.BLOCK, Kind.INSTRUCTION, Kind.LESSON)
COMMITMENTS = (Kind.REMINDER, Kind.PROMISE)
BLOCK_NAMES = {About.WORKSPACE: "persona", About.CHANNEL: "charter"}
MAX_CHARS = {"persona": 2000, "charter": 1000, "instruction": 200, "lesson": 400, "reminder": 300, "promise": 300}
# How many may stand at once, for one person or place.
MAX_STANDING = {Kind.INSTRUCTION: 8, Kind.LESSON: 50, Kind.REMINDER: 50, Kind.PROMISE: 50}
# Of one person's reminders in one channel.
MAX_REPEATING = 10
# Nobody says that a promise was kept, so it stops counting this long after its day.
PROMISE_LAPSES = timedelta(days=14)


class Refusal(StrEnum):
    """Why a memo was not simply accepted, beyond the reasons that facts have."""

    NOT_AN_ADMIN = "only an admin can change that"
    MODELS_WORDING = "the wording is the model's own"
    FULL = "there are too many already"
    TOO_LARGE = "it would be over its size limit"
    NOT_THERE = "it has no such words"
    PAST = "that time has passed"
    TOO_FAR = "that is over five years away"
    TOO_OFTEN = "outside a DM, a reminder repeats at most once a day"


@dataclass(frozen=True)
class MemoRequest:
    """A memo that someone wants kept, for themselves, this channel or the workspace.

    A block is replaced by SET, lengthened by ADD, and loses some words, or all if none are given, by RETRACT.
    """

    kind: Kind
    about: About
    text: str
    change: Change = Change.SET
    due: datetime | None = None
    # For an instruction, the matter on which it replaces the last.
    topic: str = ""
    # For a reminder that repeats, its stored schedule.
    repeat: str = ""

    @property
    def label(self) -> str:
        return label_of(self.kind, self.about)


@dataclass(frozen=True)
class Memo:
    """A stored memo. A personal one is its author's, and a channel's is for the channel that it was made in."""

    entry: Entry
    about: About
    # Memos of one topic are versions of each other. Most have none.
    topic: str = ""
    # An admin gave it to the whole workspace by a command, so it holds whoever can read the place where it was typed.
    published: bool = False
    due: datetime | None = None
    # A version of a block that was undone, or a reminder that was taken to be posted.
    ended: bool = False
    repeat: str = ""

    @property
    def label(self) -> str:
        return label_of(self.entry.kind, self.about)


def label_of(kind: Kind, about: About) -> str:
    """Return what people call a memo."""
    return BLOCK_NAMES[about] if kind is Kind.BLOCK else kind.value


def standing(memos: Iterable[Memo], now: datetime) -> list[Memo]:
    """Return those in force among one person's and one place's memos, which are given oldest first."""
    latest: dict[object, Memo] = {}
    for memo in memos:
        lapsed = memo.entry.kind is Kind.PROMISE and memo.due is not None and memo.due + PROMISE_LAPSES < now
        if not (memo.ended or lapsed):
            latest[(memo.entry.kind, memo.about, memo.topic) if memo.topic else memo.entry.id] = memo
    return [memo for memo in latest.values() if memo.entry.text]


def topic_of(claim: Claim) -> str:
    """Name the matter on which a new memo replaces the last."""
    return {Kind.BLOCK: claim.key, Kind.INSTRUCTION: claim.topic}.get(claim.kind, "")


def publishes(claim: Claim) -> bool:
    """Tell whether a claim is an admin's deliberate word to the whole workspace, rather than something said in chat."""
    return claim.by_admin and claim.subject.about is About.WORKSPACE and not claim.evidence


def settle(verdict: Verdict, held: Sequence[Memo], topic: str) -> tuple[Verdict, str]:
    """Weigh an accepted claim against the standing memos of its kind and subject. Return its verdict and its text."""
    claim = verdict.claim
    text = _edited(held[-1].entry.text if held else "", claim) if claim.kind is Kind.BLOCK else claim.value
    if text is None:
        return replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.NOT_THERE), ""
    timed = (memo for memo in held if (memo.due, memo.repeat) == (claim.until, claim.repeat))
    same = [memo for memo in timed if same_value(memo.entry.text, text)]
    if any(memo.published or not publishes(claim) for memo in same):
        return replace(verdict, outcome=Outcome.DUPLICATE, reason="already stored"), text
    if len(text) > MAX_CHARS[label_of(claim.kind, claim.subject.about)]:
        return replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.TOO_LARGE), text
    if sum(not topic or memo.topic != topic for memo in held) >= MAX_STANDING.get(claim.kind, 1):
        return replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.FULL), text
    if claim.repeat and sum(bool(memo.repeat) for memo in held if memo.entry.id not in claim.drew_on) >= MAX_REPEATING:
        return replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.FULL), text
    return verdict, text


def _edited(block: str, claim: Claim) -> str | None:
    if claim.change is Change.SET or not claim.value:
        return claim.value
    words = re.compile(
        r"(?<!\w)" + r"\s+".join(map(re.escape, claim.value.split())) + r"(?!\w)[.!;,]? *", re.IGNORECASE
    )
    if claim.change is Change.ADD:
        return block if words.search(block) else f"{block}\n{claim.value}".strip()
    return re.sub(r"(?<!\s)\s*\n", "\n", words.sub("", block)).strip() if words.search(block) else None
