"""A record as one line of a prompt."""

from collections.abc import Iterable, Sequence
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple

from memory.records.entries import Kind, Role, Visibility
from memory.records.facts import About, Fact
from memory.records.history import Validity
from memory.records.results import Hit
from memory.text.escaping import Labels, disarmed, neutralise, plain_name

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_OUTDATED = " (partly outdated)"
# A fact starts and ends at midnight where its speaker is. Noon of the day is the same date in most other zones.
_TO_NOON = timedelta(hours=12)


class Line(NamedTuple):
    """A line of the block, and the headings that it stands under. A fact has none."""

    hit: Hit
    text: str
    place: str = ""
    day: str = ""


def fact_text(fact: Fact, labels: Labels, now: datetime, *, current: bool = True, held: Sequence[Validity] = ()) -> str:
    """Give a fact's subject, key and value, who stated it if someone else did, and when: or else when it `held`."""
    claim, subject, zone = fact.claim, fact.claim.subject, now.tzinfo
    notes = [_stretch(validity, zone) for validity in held] or [f"{claim.time.astimezone(zone).date()}"]
    if claim.speaker and claim.speaker != subject.id:
        notes.insert(0, f"{'reported' if claim.is_report else 'said'} by {labels.of(claim.speaker, fact.speaker_name)}")
    if fact.by_agent:
        notes.append("via an agent")
    if claim.since and not held:
        start = (claim.since + _TO_NOON).astimezone(zone).date()
        notes.append(f"not yet, starts {start}" if claim.since > now and current else f"since {start}")
    if claim.until and current:
        notes.append(f"until {(claim.until - _TO_NOON).astimezone(zone).date()}")
    if not current:
        notes.append("no longer true")
    named, lines = f"- {_owner(fact, labels)} {claim.key.replace('_', ' ')}", claim.value.strip("\n").splitlines()
    if len(lines) < 2:
        return neutralise(f"{named}: {claim.value} ({', '.join(notes)})")
    return disarmed("\n  | ".join([neutralise(f"{named} ({', '.join(notes)}):"), *lines]))


def people_of(fact: Fact) -> list[str]:
    """List those whom a fact's line names."""
    return [*filter(None, [fact.claim.speaker]), *([] if fact.claim.subject.shared else [fact.claim.subject.id])]


def namesakes_note(writers: Iterable[str], labels: Labels) -> str:
    """Say whom a summary means by a name that several people have, given who wrote its messages."""
    meant = sorted(labels[person] for person in writers if labels.has_namesake(person))
    return f"of {' and '.join(meant)}" if meant else ""


def said_line(
    hit: Hit, text: str, labels: Labels, zone: tzinfo | None, *, outdated: bool, writers: Iterable[str] = ()
) -> Line:
    """Put a message after its author's label, and a record of any other kind after a note of what it is."""
    entry = hit.entry
    if entry.kind is Kind.MESSAGE:
        source = labels.of(entry.author, entry.author_name) + ("" if entry.role is Role.PERSON else " (bot)")
        source += " (via an agent)" * entry.by_agent
    else:
        whose = labels.of(entry.author, entry.author_name) if entry.author_name else namesakes_note(writers, labels)
        source = f"({', '.join(filter(None, (entry.kind, whose)))})"
    place = entry.place
    where = "#(direct message)" if place.visibility is Visibility.DM else _channel_heading(place.name or place.channel)
    day = _day_heading(entry.time.astimezone(zone).date())
    return Line(hit, f"{source}{_OUTDATED * outdated}: {neutralise(text)}", where, day)


def _owner(fact: Fact, labels: Labels) -> str:
    subject = fact.claim.subject
    if subject.about is About.PERSON:
        return f"{labels.of(subject.id)}'s"
    if subject.about is About.CHANNEL:
        return f"#{plain_name(fact.place.name or subject.id)}'s"
    return "This community's" if subject.about is About.WORKSPACE else f"{plain_name(subject.id)}:"


@lru_cache(maxsize=256)
def _channel_heading(name: str) -> str:
    return f"#{plain_name(name)}"


@lru_cache(maxsize=2048)
def _day_heading(day: date) -> str:
    return f"[{day} {_WEEKDAYS[day.weekday()]}]"


def _stretch(validity: Validity, zone: tzinfo | None) -> str:
    announced = validity.start == validity.versions[0].claim.since
    start = (validity.start + _TO_NOON * announced).astimezone(zone).date()
    if validity.end is None:
        return f"since {start}"
    expired = validity.end == validity.versions[-1].claim.until
    return f"from {start} to {max(start, (validity.end - _TO_NOON * expired).astimezone(zone).date())}"
