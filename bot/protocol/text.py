"""How a message's text marks what its sender did not type. Live and imported messages use the same marks."""

from collections.abc import Iterable

QUOTE = ">"
FILE = "[file: "


def quotation(label: str, text: str = "") -> str:
    """Set off words that are not the sender's, such as a forward or a link's preview. No fact is drawn from them."""
    lines = [f"[{one_line(label)}]", *text.strip().splitlines()]
    return "\n".join(f"{QUOTE} {line}".rstrip() for line in lines)


def one_line(text: str) -> str:
    """Keep a name or a label from starting a line of its own."""
    return " ".join(text.split())


def stored_text(text: str, files: Iterable[str] = (), unread: Iterable[str] = ()) -> str:
    """Add to a message's text the names of its files, and of what could not be read in it."""
    marks = [*(f"{FILE}{one_line(name)}]" for name in files), *(f"[not read: {one_line(what)}]" for what in unread)]
    ends_in_quotation = text.rpartition("\n")[2].startswith(QUOTE)
    return (text + ("\n" if ends_in_quotation else " ") + " ".join(marks)).strip()
