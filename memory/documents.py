"""Documents: files that are kept as passages, each of which says where in its file it stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from memory.records import Entry

# What platforms call a long paste or a snippet. Two of these are not versions of each other.
_UNTITLED = re.compile(r"(?:message|untitled)(?:\.\w+)?")
_COPY_NUMBER = re.compile(r" ?\(\d+\)(?=\.\w+$|$)")


@dataclass(frozen=True)
class Passage:
    """A piece of a file. `locator` is its page, its headings or its line."""

    locator: str
    text: str


@dataclass(frozen=True)
class Contents:
    """A file that has been read, with its credentials masked."""

    name: str
    passages: Sequence[Passage]
    pages: int = 0


@dataclass(frozen=True)
class Document:
    """A stored document. One that the operator added has no author and no message."""

    entry: Entry
    name: str
    pages: int
    passages: int
    message_id: str = ""


@dataclass(frozen=True)
class Kept:
    """What became of a file."""

    document: Document
    replaced: int = 0
    unchanged: bool = False
    # Documents of the same name beside it, which it was not entitled to replace.
    rivals: int = 0


def cited(name: str, passage: Passage) -> str:
    """Return a passage as it is stored: its citation on the first line, so that it is searched and shown with it."""
    return f"[{name}, {passage.locator}]\n{passage.text}"


def citation_and_body(text: str) -> tuple[str, str]:
    """Split a stored passage."""
    citation, _, body = text.partition("\n")
    return citation, body


def same_title(one: str, other: str) -> bool:
    """Tell whether two file names are of one document, though a browser numbered one or Discord took its spaces."""
    first, second = (_COPY_NUMBER.sub("", name.casefold().replace("_", " ")) for name in (one, other))
    return first == second and not _UNTITLED.fullmatch(first)
