"""Documents: files that are kept as passages, each of which says where in its file it stands."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from memory.records.entries import AGENT_PREFIX, Entry

# What platforms call a long paste or a snippet. Two of these are not versions of each other.
_UNTITLED = re.compile(r"(?:message|untitled)(?:\.\w+)?")
# A browser counts from 1, and does not get as far as a year or an invoice's number.
_COPY_NUMBER = re.compile(r" ?\([1-9]\d?\)(?=\.\w+$|$)")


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
    # A sentence on each part of the file that is not in the passages.
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class Document:
    """A stored document. One that the operator added has no author and no message."""

    entry: Entry
    name: str
    pages: int
    passages: int
    message_id: str = ""

    @property
    def by_agent(self) -> bool:
        return self.message_id.startswith(AGENT_PREFIX)


@dataclass(frozen=True)
class Kept:
    """What became of a file."""

    document: Document
    replaced: int = 0
    unchanged: bool = False
    # Documents of the same name beside it, which it was not entitled to replace.
    rivals: int = 0
    # The names of those that it replaced, where they differ from its own.
    former_names: tuple[str, ...] = ()
    # Documents whose names differ only by a number in brackets, and which stay.
    numbered: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()


def cited(name: str, passage: Passage) -> str:
    """Return a passage as it is stored: its citation on the first line, so that it is searched and shown with it."""
    return f"[{name}, {passage.locator}]\n{passage.text}"


def citation_and_body(text: str) -> tuple[str, str]:
    """Split a stored passage."""
    citation, _, body = text.partition("\n")
    return citation, body


def same_title(one: str, other: str) -> bool:
    """Tell whether two file names may be one document's, though a browser numbered one or an upload took its spaces."""
    first, second = (_COPY_NUMBER.sub("", _plain(name)) for name in (one, other))
    return first == second and not _UNTITLED.fullmatch(first)


def one_document(one: str, other: str) -> bool:
    """Tell whether a file of one name replaces a file of the other. "Part (1)" and "Part (2)" may be two documents."""
    numbered = all(map(_COPY_NUMBER.search, (one, other)))
    return same_title(one, other) and (_plain(one) == _plain(other) or not numbered)


def versions(name: str, namesakes: Sequence[Document]) -> list[Document]:
    """Pick those that a file is a version of. Where it could be of several documents, it is of none."""
    if exact := [each for each in namesakes if _plain(each.name) == _plain(name)]:
        return exact
    if len({_plain(each.name) for each in namesakes}) > 1:
        return []
    return [each for each in namesakes if one_document(name, each.name)]


def _plain(name: str) -> str:
    return unicodedata.normalize("NFC", name.casefold()).replace("_", " ")
