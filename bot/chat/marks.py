"""The marks by which a model names the memories that it uses. Quoted text cannot hold one: escaping disarms it."""

import re
from collections.abc import Iterable

from memory.records.entries import Entry
from memory.records.results import Recalled

RULE = (
    "(Stored lines end in a mark, such as [†1]. After each sentence of yours that rests on such lines, copy their "
    "marks, which become links. Mark no line that you did not use, and write no link to a message yourself.)"
)
# Models also join several in one pair of brackets, and some write the wide brackets of their own citations.
MARK = re.compile(r" ?[\[【]†\d{1,6}(?:, ?†?\d{1,6}){0,20}[\]】]")
UNFINISHED = re.compile(r" ?[\[【](?:†[\d†, ]{0,60})?\Z")


class Marks:
    """Numbers the memories in one reply's prompt. No other number leads anywhere."""

    def __init__(self) -> None:
        self._numbers: dict[int, int] = {}
        self.entries: list[Entry] = []

    def give(self, entries: Iterable[Entry]) -> None:
        """Let the reply cite some records."""
        for entry in entries:
            if entry.id not in self._numbers:
                self.entries.append(entry)
                self._numbers[entry.id] = len(self.entries)

    def of(self, entry: Entry) -> str:
        """Return a record's mark, giving it one if need be."""
        self.give([entry])
        return f"[†{self._numbers[entry.id]}]"

    def on_line(self, entry: Entry, text: str) -> str:
        """Mark a record's first line, so that a snippet below it stays as it is."""
        first, gap, rest = text.partition("\n")
        return f"{first} {self.of(entry)}{gap}{rest}"

    def after(self, entry: Entry, text: str) -> str:
        """End a record's text with its mark, if it has been given one."""
        return f"{text} {self.of(entry)}" if entry.id in self._numbers else text

    def on_block(self, recalled: Recalled) -> str:
        """Mark each record of a recalled block."""
        entries, lines = {hit.entry.id: hit.entry for hit in recalled.hits}, recalled.context.split("\n")
        for number, record in recalled.starts.items():
            lines[number] = self.on_line(entries[record], lines[number])
        return "\n".join(lines)

    def named(self, mark: str) -> list[Entry]:
        """Return the records that a mark in the model's text stands for."""
        return [self.entries[n - 1] for n in map(int, re.findall(r"\d+", mark)) if 0 < n <= len(self.entries)]
