"""Fitting lines into the recalled block, and cutting a long text down to an excerpt."""

import re
from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

from memory.recall.keywords import Term
from memory.records.entries import Kind
from memory.records.results import Recalled
from memory.text.lines import Line
from memory.text.terms import terms

_PIECE = re.compile(r"\S{1,40}\s*")
_READ_CHARS = 40_000
_GAP = "…"
_ORDER = attrgetter("hit.entry.time", "hit.entry.id")


class Block:
    """Takes lines while they fit. No name can start like a heading, and no text starts a line to fake one with."""

    def __init__(self, max_chars: int) -> None:
        # Each line is charged for a line break, and the last has none.
        self.space = max_chars + 1
        self._lines: dict[int, Line] = {}
        # The lines under each place's heading, and under each day's there.
        self._places: dict[str, dict[str, list[Line]]] = {}

    def cost(self, line: Line) -> int:
        """Count the characters of a line and of the headings that it would bring."""
        chars, days = len(line.text) + 1, self._places.get(line.place, ())
        if line.place and line.day not in days:
            chars += len(line.day) + 1 + (0 if days else len(line.place) + 1)
        return chars

    def fill(self, lines: Iterable[Line], share: float = 1) -> None:
        """Add each line that fits within a share of the space now left."""
        reserved = self.space * (1 - share)
        for line in lines:
            if (record := line.hit.entry.id) not in self._lines and (cost := self.cost(line)) <= self.space - reserved:
                self.space -= cost
                self._lines[record] = line
                if line.place:
                    self._places.setdefault(line.place, {}).setdefault(line.day, []).append(line)

    def recalled(self, names: Mapping[str, str]) -> Recalled:
        """Lay the lines out, oldest first within each channel."""
        lines = self._lines.values()
        laid: list[Line | str] = [line for line in lines if not line.place]
        for place, days in sorted(self._places.items()):
            laid.append(place)
            for day, then in sorted(days.items()):
                laid += [day, *sorted(then, key=_ORDER)]
        text, starts, number = [], {}, 0
        for each in laid:
            if not isinstance(each, str):
                starts[number] = each.hit.entry.id
            text.append(each if isinstance(each, str) else each.text)
            number += text[-1].count("\n") + 1
        hits = sorted([line.hit for line in lines], key=lambda hit: (hit.entry.kind is not Kind.FACT, -hit.score))
        dated = {record: f"{line.day} {line.text}".lstrip() for record, line in self._lines.items()}
        return Recalled("\n".join(text), tuple(hits), dated, names, starts)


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
