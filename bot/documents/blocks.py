"""What a reader makes of a file: headings, text and tables, in order."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

MAX_CHARS = 2_000_000
MAX_PASSAGES = 10_000
TOO_LONG = f"it has over {MAX_CHARS:,} characters or {MAX_PASSAGES:,} sections, so split it"


class RefusedError(Exception):
    """Why a reader will not read a file, as a clause."""


@dataclass(frozen=True)
class Heading:
    """The start of a section. `written` is how it stands in the file, if that differs from its title."""

    level: int
    title: str
    written: str = ""


@dataclass(frozen=True)
class Text:
    """Running text, with the number of its first line or of its page, where the file has those."""

    text: str
    line: int = 0
    page: int = 0


@dataclass(frozen=True)
class Table:
    """Rows under a header. Where the file numbers them, `numbers` has the header's and then each row's, in `unit`s."""

    header: list[str]
    rows: list[list[str]]
    numbers: list[int] = field(default_factory=list)
    unit: str = "line"


Block = Heading | Text | Table


@dataclass
class Extract:
    """A file's blocks, and a sentence on each thing that is not among them."""

    blocks: list[Block] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    pages: int = 0


class SizeLimit:
    """Stops a reader as soon as a file has proved too long."""

    def __init__(self) -> None:
        self._left = MAX_CHARS

    def spend(self, chars: int) -> None:
        self._left -= chars
        if self._left < 0:
            raise RefusedError(TOO_LONG)


def strings(block: Block) -> Iterator[str]:
    """Yield all of a block's text, in the order in which `rewritten` takes it."""
    match block:
        case Heading():
            yield block.title
        case Text():
            yield block.text
        case Table():
            yield from (cell for row in (block.header, *block.rows) for cell in row)


def rewritten(block: Block, take: Callable[[], str]) -> Block:
    """Put other text in a block."""
    match block:
        case Heading():
            return replace(block, title=take())
        case Text():
            return replace(block, text=take())
        case Table():
            header, *rows = ([take() for _ in row] for row in (block.header, *block.rows))
            return replace(block, header=header, rows=rows)


def not_read(**counts: int) -> list[str]:
    """Name the parts of a file that hold no text to read, each kind by its singular."""
    named = [f"{n:,} {kind.replace('_', ' ')}{'s' * (n > 1)}" for kind, n in counts.items() if n]
    return [f"Not read: {', '.join(named)}."] if named else []
