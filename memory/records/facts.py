"""Facts, their versions, and which of them holds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from enum import StrEnum
from itertools import groupby
from operator import attrgetter

from memory.records.entries import AGENT_PREFIX, Entry, Kind, Place

MAX_VALUE_CHARS = 2000
# A statement is read for facts within this time, unless it is imported.
_READ_WITHIN = timedelta(days=2)
# Of a thing's name.
MAX_NAME_CHARS = 80


class About(StrEnum):
    """The kinds of subject. A fact about anything but a person is shared."""

    PERSON = "person"
    CHANNEL = "channel"
    WORKSPACE = "workspace"
    THING = "thing"


class Change(StrEnum):
    """What a version does to its key."""

    SET = "set"
    ADD = "add"
    # Ends one value, or all of them if its own is empty.
    RETRACT = "retract"


class Trigger(StrEnum):
    """What caused a write."""

    TOOL = "tool"
    SIGNAL = "signal"
    CONSOLIDATION = "consolidation"
    DREAM = "dream"
    COMMAND = "command"
    AGENT = "agent"


class Outcome(StrEnum):
    """What became of a proposal."""

    ACCEPTED = "accepted"
    CORROBORATED = "corroborated"
    DUPLICATE = "duplicate"
    WAITING = "waiting"
    REJECTED = "rejected"


@dataclass(frozen=True, order=True)
class Subject:
    """Whom or what a fact is about: a person's, channel's or workspace's id, or a thing's case-folded name."""

    about: About
    id: str

    @property
    def person(self) -> str:
        """The id of the person whom it is, or ''."""
        return "" if self.shared else self.id

    @property
    def shared(self) -> bool:
        return self.about is not About.PERSON


@dataclass(frozen=True)
class Evidence:
    """A quote, and the stored message that it stands in."""

    record: int
    message_id: str
    quote: str
    time: datetime
    # The words of the quote that carried the value, where the value is not a copy of them.
    carried: str = ""

    @classmethod
    def of(cls, message: Entry, quote: str = "", carried: str = "") -> "Evidence":
        """Cite a message. Without a quote this only names it, so that the claim is erased with it."""
        return cls(message.id, message.message_id, quote, message.time, carried)


@dataclass(frozen=True)
class Claim:
    """A statement that someone wants kept. One made by a command has no evidence."""

    subject: Subject
    key: str
    value: str
    speaker: str
    time: datetime
    evidence: tuple[Evidence, ...] = ()
    change: Change = Change.SET
    confidence: float = 1.0
    until: datetime | None = None
    by_admin: bool = False
    # Anything but a fact is a memo, whose key is its label and whose `until` is when it is due.
    kind: Kind = Kind.FACT
    # When the value starts to hold, if that is after it was stated.
    since: datetime | None = None
    # The records that gave the value words which its evidence lacks. It rests on them, and is loaded without.
    drew_on: tuple[int, ...] = ()
    # For an instruction, the matter on which it replaces the last: "language" or "length". It is loaded without.
    topic: str = ""
    # For a reminder that repeats, its stored schedule. It is loaded without.
    repeat: str = ""

    @property
    def is_report(self) -> bool:
        """Whether this is what another member, and not an admin, said about a person."""
        return not (self.subject.shared or self.by_admin or self.speaker == self.subject.id)


@dataclass(frozen=True)
class Verdict:
    """The gate's decision on a claim. `reason` is a short fixed phrase, never chat text."""

    claim: Claim
    outcome: Outcome
    reason: str = ""
    # The claim holds a credential or a sensitive matter, so the record of it keeps neither value nor quote.
    redact: bool = False
    # It ends a value in favour of the verdict before it, and shares that one's fate.
    follows: bool = False

    @property
    def kept(self) -> bool:
        return self.outcome in (Outcome.ACCEPTED, Outcome.CORROBORATED, Outcome.DUPLICATE)


@dataclass(frozen=True)
class Fact:
    """One stored version: an accepted claim, and where and when it was learned."""

    id: int
    claim: Claim
    place: Place
    conversation: int
    learned: datetime
    trigger: Trigger
    locked: bool = False
    speaker_name: str = ""
    subject_name: str = ""
    # How many statements agree on this value; worked out by `holding`.
    support: int = 1
    # It was never reviewed, so it takes effect only where nobody else's value is readable.
    yields: bool = False
    # Its person chose to have it used outside their DM, which is still its `place`.
    everywhere: bool = False

    @property
    def by_agent(self) -> bool:
        """A program stated it through its speaker's token, or wrote all the messages that it rests on."""
        sources = [item.message_id.startswith(AGENT_PREFIX) for item in self.claim.evidence]
        return self.trigger is Trigger.AGENT or (bool(sources) and all(sources))


@dataclass(frozen=True)
class Proposal:
    """The stored record of a verdict."""

    id: int
    verdict: Verdict
    place: Place
    judged: datetime
    trigger: Trigger
    speaker_name: str = ""
    subject_name: str = ""


# A version's subject and key. Plain tuples compare far more quickly than subjects do.
slot_of: Callable[[Fact], tuple[str, str, str]] = attrgetter("claim.subject.about", "claim.subject.id", "claim.key")


def same_value(one: str, other: str) -> bool:
    """Tell whether two values differ only in case and spacing."""
    return one.casefold().split() == other.casefold().split()


def overlaps(one: str, other: str) -> bool:
    """Tell whether one value is the other with more words around it, as "Oslo" and "in Oslo" are."""
    shorter, longer = sorted((f" {' '.join(value.casefold().split())} " for value in (one, other)), key=len)
    return shorter in longer


def outranks(held: Fact, claim: Claim) -> bool:
    """Tell whether a member's claim must yield to a value: a locked one, an admin's shared one, or a person's own."""
    both_listed = claim.change is held.claim.change is Change.ADD
    if claim.is_report and not (both_listed or held.claim.is_report):
        return True
    return not claim.by_admin and (held.locked or (held.claim.by_admin and claim.subject.shared))


def holding(versions: Iterable[Fact], at: datetime | None = None, *, now: datetime) -> list[Fact]:
    """Return the values that hold among these versions, now or as of `at`, ordered by subject and key."""
    held: list[Fact] = []
    for of_key in slots(versions):
        if len(of_key) == 1 and _simply_holds(of_key[0].claim, at):
            held += of_key
            continue
        states = [values for time, values in replay(of_key, now) if at is None or time <= at]
        held += _unexpired(states[-1], at or now) if states else []
    return held


def upcoming(versions: Iterable[Fact], *, now: datetime) -> list[Fact]:
    """Return the versions whose values have been announced, and do not hold yet."""
    every = list(versions)
    announced = {slot_of(version) for version in every if version.claim.since}
    return [
        version
        for of_key in slots(version for version in every if announced and slot_of(version) in announced)
        for version in of_key
        if version.claim.since and version.claim.since > now and version.claim.change is not Change.RETRACT
        if not _called_off(version, of_key)
    ]


def slots(versions: Iterable[Fact]) -> list[list[Fact]]:
    """Group versions by subject and key."""
    return [list(of_key) for _, of_key in groupby(sorted(versions, key=slot_of), slot_of)]


def replay(of_key: Sequence[Fact], now: datetime) -> Iterator[tuple[datetime, list[Fact]]]:
    """Give the time at which each statement of one key took effect, in order, and the values that held after it."""
    values: list[Fact] = []
    for time, version in sorted(_statements(of_key, now), key=lambda pair: (pair[0], pair[1].id)):
        values = _apply(_unexpired(values, time), version)
        yield time, values


def _simply_holds(only: Claim, at: datetime | None) -> bool:
    """Most keys have one version, stated once and for no set time, which needs no replay."""
    timed = only.since or only.until or (at and at < only.time)
    return not (timed or only.change is Change.RETRACT or any(item.time > only.time for item in only.evidence))


def _statements(versions: Sequence[Fact], now: datetime) -> Iterator[tuple[datetime, Fact]]:
    """A repeat counts at its own time, so that history imported late falls into place between repeats."""
    latest = _clock_faults(versions) if len(versions) > 1 else {}
    for version in versions:
        claim = version.claim
        if claim.since and (claim.since > now or _called_off(version, versions)):
            continue
        start = claim.since or claim.time
        for time in (start, *{item.time for item in claim.evidence if item.time > start}):
            yield min(time, latest.get(version.id, time)), version


def _clock_faults(versions: Sequence[Fact]) -> dict[int, datetime]:
    """Find the versions stored while the clock was ahead, each with the latest time at which it can have been said."""
    latest: dict[int, datetime] = {}
    later: Fact | None = None
    for version in sorted(versions, key=lambda version: -version.id):
        if later and min(version.learned, version.claim.time) > later.learned:
            latest[version.id] = max(later.claim.time, later.learned - _READ_WITHIN)
        elif later is None or version.learned <= later.learned:
            later = version
    return latest


def _called_off(announced: Fact, versions: Iterable[Fact]) -> bool:
    """Tell whether a value was retracted, or stated anew, before it began."""
    claim = announced.claim
    return any(
        (claim.time, announced.id) < (other.claim.time, other.id)
        and other.claim.time < (claim.since or claim.time)
        and same_value(other.claim.value or claim.value, claim.value)
        and not outranks(announced, other.claim)
        # "I lead it from March until June" is a start and an end.
        and not (
            other.claim.change is Change.RETRACT and (other.claim.since or claim.time) > (claim.since or claim.time)
        )
        for other in versions
    )


def _unexpired(values: list[Fact], time: datetime) -> list[Fact]:
    return [fact for fact in values if fact.claim.until is None or fact.claim.until > time]


def _apply(values: list[Fact], version: Fact) -> list[Fact]:
    claim = version.claim
    same = next((fact for fact in values if same_value(fact.claim.value, claim.value)), None)
    others = [fact for fact in values if fact is not same]
    if any(outranks(fact, claim) for fact in values) and not version.locked:
        return values
    if version.yields and not version.locked and any(fact.claim.speaker != claim.speaker for fact in values):
        return values
    if claim.change is Change.RETRACT:
        # A retraction by the embedded model may word its value loosely.
        return others if same else [one for one in values if claim.value and not overlaps(one.claim.value, claim.value)]
    stated = replace(version, support=same.support + 1) if same else version
    return [*others, stated] if claim.change is Change.ADD else [stated]


class Reason(StrEnum):
    """A short fixed phrase, never chat text."""

    CREDENTIAL = "a credential"
    SENSITIVE = "a sensitive matter"
    ORDER = "an order to the bot"
    EMPTY = "no key or no value"
    TOO_LONG = "too long"
    NOT_A_PERSON = "not a person's words"
    READ_BEFORE = "read before"
    UNASKED = "not asked to remember"
    NOT_SAID = "not in the message"
    PASTED = "pasted or quoted"
    PASSING = "a passing state"
    HEARSAY = "about someone else"
    UNKNOWN_PERSON = "no such member"
    OUT_OF_SIGHT = "its subject cannot read it"
    NO_REPORTS = "its subject refuses reports"
    OWN_WORD = "its subject has said otherwise"
    NOTHING_TO_END = "no such fact to end"
    DOUBTFUL = "said with doubt"
    # Only the embedded model's rules give these.
    QUESTION = "a question"
    SUPPOSED = "a wish or supposition"
    JOKE = "a joke"
    DENIED = "denied or no longer so"


# The record of a claim that is refused for one of these keeps neither its value nor its quote.
WITHHELD = (Reason.CREDENTIAL, Reason.SENSITIVE, Reason.ORDER)
