"""What a file holds, and how its first line says where in memory that belongs."""

import json
import re
from dataclasses import dataclass, field
from enum import StrEnum

from memory.records.entries import Place
from memory.records.facts import Subject

_LABEL = re.compile(r"<!-- mnemobot (\[.*\]) -->")


class FileKind(StrEnum):
    """The kinds of file."""

    FACTS = "facts"
    JOURNAL = "journal"
    PERSONA = "persona"
    CHARTER = "charter"


@dataclass(frozen=True)
class Editable:
    """One thing that can be edited: a fact by its subject and key, a journal entry by its number, or a block."""

    kind: FileKind
    place: Place
    subject: Subject | None = None
    key: str = ""


@dataclass
class FileValues:
    """A file's values, and the line on which each item begins."""

    values: dict[Editable, list[str]] = field(default_factory=dict)
    lines: dict[Editable, int] = field(default_factory=dict)
    _seen: set[tuple[Editable, str]] = field(default_factory=set)

    def add(self, item: Editable, value: str, line: int) -> None:
        """Note a value, unless it stands there already."""
        if (item, value) not in self._seen:
            self._seen.add((item, value))
            self.values.setdefault(item, []).append(value)
        self.lines.setdefault(item, line)


def label(kind: FileKind, place: Place) -> str:
    """Write a file's first line."""
    ids = json.dumps([kind, place.workspace, place.channel, place.thread]).replace(">", "\\u003e")
    return f"<!-- mnemobot {ids} -->"


def labelled(text: str) -> tuple[FileKind, Place] | None:
    """Read a file's first line, as it was exported."""
    if found := _LABEL.match(text):
        kind, *ids = json.loads(found[1])
        return FileKind(kind), Place(*ids)
    return None
