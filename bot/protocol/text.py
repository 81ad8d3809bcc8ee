"""How a message's text marks what its sender did not type. Live and imported messages use the same marks."""

from collections.abc import Iterable

_QUOTE = ">"
_FILE = "[file: "


def quotation(label: str, text: str = "") -> str:
    """Set off words that are not the sender's, such as a forward or a link's preview. No fact is drawn from them."""
    lines = [f"[{one_line(label)}]", *text.strip().splitlines()]
    return "\n".join(f"{_QUOTE} {line}".rstrip() for line in lines)


def one_line(text: str) -> str:
    """Keep a name or a label from starting a line of its own."""
    return " ".join(text.split())


def stored_text(text: str, files: Iterable[str] = (), unread: Iterable[str] = ()) -> str:
    """Add to a message's text the names of its files, and of what could not be read in it."""
    marks = [*(f"{_FILE}{one_line(name)}]" for name in files), *map(unread_mark, unread)]
    ends_in_quotation = text.rpartition("\n")[2].startswith(_QUOTE)
    return (text + ("\n" if ends_in_quotation else " ") + " ".join(marks)).strip()


def unread_mark(what: str) -> str:
    """Name in a stored text something that could not be read."""
    return f"[not read: {one_line(what)}]"


def additions(stored: str) -> tuple[list[str], list[str]]:
    """Pick from a stored text what may change while its author's words do not: its quotations and its files."""
    return [line for line in stored.splitlines() if line.startswith(_QUOTE)], stored.split(_FILE)[1:]


def has_files(stored: str) -> bool:
    """Tell whether a stored text names a file."""
    return _FILE in stored


def units(text: str) -> int:
    """Count UTF-16 code units, the strictest of the ways in which platforms measure text."""
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
