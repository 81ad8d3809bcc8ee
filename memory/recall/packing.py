"""The recalled block: facts first, then what was said, by channel and day."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date, tzinfo
from functools import lru_cache
from itertools import groupby

from memory.facts import About, Fact
from memory.recall.quoting import neutralise, plain_name
from memory.recall.results import Hit, Recalled
from memory.records import Entry, Kind, Role, Visibility
from memory.tenures import Tenure

_WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
_OUTDATED = " (partly outdated)"


@dataclass(frozen=True)
class Line:
    """A line of the block, and the headings that it stands under. A fact has none."""

    hit: Hit
    text: str
    place: str = ""
    day: str = ""


class Block:
    """Takes lines while they fit. No name can start like a heading, and no text has a line break to fake one with."""

    def __init__(self, max_chars: int) -> None:
        # Each line is charged for a line break, and the last has none.
        self.room = max_chars + 1
        self._lines: dict[int, Line] = {}
        self._headings: set[tuple[str, str]] = set()

    def __contains__(self, record: int) -> bool:
        return record in self._lines

    def cost(self, line: Line) -> int:
        """Count the characters of a line and of the headings that it would bring."""
        new = (heading for heading in _headings(line) if heading not in self._headings)
        return len(line.text) + 1 + sum(len(day or place) + 1 for place, day in new)

    def fill(self, lines: Iterable[Line], share: float = 1) -> None:
        """Add each line that fits within a share of the room now left."""
        reserved = self.room * (1 - share)
        for line in lines:
            if line.hit.entry.id not in self and (cost := self.cost(line)) <= self.room - reserved:
                self.room -= cost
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


def labels(names: Mapping[str, str]) -> dict[str, str]:
    """Give each person a label, numbering those who share a name."""
    plain = {person: plain_name(name) or plain_name(person) or "someone" for person, name in sorted(names.items())}
    namesakes: dict[str, list[str]] = {}
    for person, name in plain.items():
        namesakes.setdefault(name.casefold(), []).append(person)
    return {
        person: f"{plain[person]} ({number})" if len(group) > 1 else plain[person]
        for group in namesakes.values()
        for number, person in enumerate(group, 1)
    }


def fact_line(
    hit: Hit, fact: Fact, names: Mapping[str, str], zone: tzinfo | None, *, current: bool, held: Sequence[Tenure] = ()
) -> Line:
    """Say whose fact it is, who stated it if someone else did, and when: or else, if that is given, when it `held`."""
    claim, subject = fact.claim, fact.claim.subject
    owner = {
        About.PERSON: f"{names.get(subject.id)}'s",
        About.CHANNEL: f"#{plain_name(fact.place.name or subject.id)}'s",
        About.WORKSPACE: "This community's",
        About.THING: f"{plain_name(subject.id)}:",
    }[subject.about]
    notes = [_stretch(tenure, zone) for tenure in held] or [f"{claim.time.astimezone(zone).date()}"]
    if claim.speaker and claim.speaker != subject.id:
        notes.insert(0, f"said by {names[claim.speaker]}")
    if claim.until and current:
        notes.append(f"until {claim.until.astimezone(zone).date()}")
    if not current:
        notes.append("no longer true")
    return Line(hit, neutralise(f"- {owner} {claim.key.replace('_', ' ')}: {claim.value} ({', '.join(notes)})"))


def said_line(hit: Hit, text: str, names: Mapping[str, str], zone: tzinfo | None, *, outdated: bool) -> Line:
    """Put a message after its author's name, and a record of any other kind after a note of what it is."""
    entry = hit.entry
    if entry.kind is Kind.MESSAGE:
        source = names[entry.author] + ("" if entry.role is Role.PERSON else " (bot)")
    else:
        source = f"({', '.join(filter(None, (entry.kind, plain_name(entry.author_name))))})"
    place = entry.place
    where = "#(direct message)" if place.visibility is Visibility.DM else _channel_heading(place.name or place.channel)
    day = _day_heading(entry.time.astimezone(zone).date())
    return Line(hit, f"{source}{_OUTDATED * outdated}: {neutralise(text)}", where, day)


@lru_cache(maxsize=256)
def _channel_heading(name: str) -> str:
    return f"#{plain_name(name)}"


@lru_cache(maxsize=2048)
def _day_heading(day: date) -> str:
    return f"[{day} {_WEEKDAYS[day.weekday()]}]"


def _stretch(tenure: Tenure, zone: tzinfo | None) -> str:
    start = tenure.start.astimezone(zone).date()
    return f"from {start} to {tenure.end.astimezone(zone).date()}" if tenure.end else f"since {start}"


def _headings(line: Line) -> tuple[tuple[str, str], ...]:
    return ((line.place, ""), (line.place, line.day)) if line.place else ()


def _order(entry: Entry) -> tuple[float, int]:
    return entry.time.timestamp(), entry.id
