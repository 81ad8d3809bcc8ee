"""The recalled block: facts first, then what was said, by channel and day."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta, tzinfo
from functools import lru_cache
from itertools import groupby

from memory.recall.keywords import Term
from memory.records.entries import Entry, Kind, Role, Visibility
from memory.records.facts import About, Fact
from memory.records.history import Validity
from memory.records.results import Hit, Recalled
from memory.text.quoting import Labels, disarmed, neutralise, plain_name
from memory.text.terms import terms

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_OUTDATED = " (partly outdated)"
# A fact starts and ends at midnight where its speaker is. Noon of the day is the same date in most other zones.
_TO_NOON = timedelta(hours=12)
_PIECE = re.compile(r"\S{1,40}\s*")
_READ_CHARS = 40_000
_GAP = "…"


@dataclass(frozen=True)
class Line:
    """A line of the block, and the headings that it stands under. A fact has none."""

    hit: Hit
    text: str
    place: str = ""
    day: str = ""


class Block:
    """Takes lines while they fit. No name can start like a heading, and no text starts a line to fake one with."""

    def __init__(self, max_chars: int) -> None:
        # Each line is charged for a line break, and the last has none.
        self.space = max_chars + 1
        self._lines: dict[int, Line] = {}
        self._headings: set[tuple[str, str]] = set()

    def __contains__(self, record: int) -> bool:
        return record in self._lines

    def cost(self, line: Line) -> int:
        """Count the characters of a line and of the headings that it would bring."""
        new = (heading for heading in _headings(line) if heading not in self._headings)
        return len(line.text) + 1 + sum(len(day or place) + 1 for place, day in new)

    def fill(self, lines: Iterable[Line], share: float = 1) -> None:
        """Add each line that fits within a share of the space now left."""
        reserved = self.space * (1 - share)
        for line in lines:
            if line.hit.entry.id not in self and (cost := self.cost(line)) <= self.space - reserved:
                self.space -= cost
                self._lines[line.hit.entry.id] = line
                self._headings.update(_headings(line))

    def recalled(self) -> Recalled:
        """Lay the lines out, oldest first within each channel."""
        lines = list(self._lines.values())
        text = [line.text for line in lines if not line.place]
        said = sorted((line for line in lines if line.place), key=lambda line: (line.place, *_order(line.hit.entry)))
        for place, there in groupby(said, lambda line: line.place):
            text.append(place)
            for day, then in groupby(there, lambda line: line.day):
                text += [day, *(line.text for line in then)]
        hits = sorted((line.hit for line in lines), key=lambda hit: (hit.entry.kind is not Kind.FACT, -hit.score))
        dated = {record: f"{line.day} {line.text}".lstrip() for record, line in self._lines.items()}
        return Recalled("\n".join(text), tuple(hits), dated)


def fact_text(fact: Fact, labels: Labels, now: datetime, *, current: bool = True, held: Sequence[Validity] = ()) -> str:
    """Give a fact's subject, key and value, who stated it if someone else did, and when: or else when it `held`."""
    claim, subject, zone = fact.claim, fact.claim.subject, now.tzinfo
    notes = [_stretch(validity, zone) for validity in held] or [f"{claim.time.astimezone(zone).date()}"]
    if claim.speaker and claim.speaker != subject.id:
        notes.insert(0, f"{'reported' if claim.is_report else 'said'} by {labels.of(claim.speaker, fact.speaker_name)}")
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


def _headings(line: Line) -> tuple[tuple[str, str], ...]:
    return ((line.place, ""), (line.place, line.day)) if line.place else ()


def _order(entry: Entry) -> tuple[float, int]:
    return entry.time.timestamp(), entry.id


def excerpt(text: str, wanted: Sequence[Term], max_chars: int) -> str:
    """Return a text whole if it fits, or else the stretch that has most of the wanted terms, with its cuts marked."""
    if len(text) <= max_chars:
        return text
    width = max_chars - 2 * len(_GAP)
    term_of = {spelling: term for term in wanted for spelling in term.spellings}
    found = [
        (piece.start(), term_of[term])
        for piece in _PIECE.finditer(text, 0, _READ_CHARS)
        for term in terms(piece[0])
        if term in term_of
    ]

    def weight(first: int) -> float:
        near = found[first : first + len(term_of) * 4]
        return sum(term.weight for term in {term for at, term in near if at < near[0][0] + width // 2})

    centre = found[max(range(len(found)), key=weight)][0] if found else 0
    start = max(0, min(centre - width // 4, len(text) - width))
    if start:
        start = text.find(" ", start, centre) + 1 or start
    return f"{_GAP * (start > 0)}{text[start : start + width]}{_GAP * (start + width < len(text))}"
