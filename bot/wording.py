"""Wording that the command line, the slash commands and chat share."""

from memory.records.documents import Document, Kept
from memory.records.results import Erased

_LISTED_NAMES = 3


def count(number: int, one: str, many: str = "") -> str:
    """Write a number of things."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def counted(erased: Erased) -> str:
    """Say how much an erasure takes."""
    entries = count(erased.journal_entries, "journal entry", "journal entries")
    return f"{count(erased.messages, 'message')}, {count(erased.facts, 'fact')} and {entries}"


def size(document: Document) -> str:
    """Say how long a document is."""
    return count(document.pages, "page") if document.pages else count(document.passages, "passage")


def receipt(kept: Kept, name: str) -> str:
    """Say what became of a file, which is to be shown as `name`."""
    if kept.unchanged:
        return " ".join([f"{name} is kept already.", *kept.notes])
    older = f", in place of {_listed(kept.former_names) or 'its older version'}" if kept.replaced else ""
    said = [f"Kept {name} ({size(kept.document)}){older}.", *kept.notes]
    if kept.rivals:
        said.append("Someone else's file of that name stays too: only they or an admin can replace it.")
    if kept.numbered:
        said.append(f"Also kept is {_listed(kept.numbered)}: if that is an older version, remove it.")
    return " ".join(said)


def _listed(names: tuple[str, ...]) -> str:
    shown = ", ".join("`" + name.replace("`", "'") + "`" for name in names[:_LISTED_NAMES])
    return shown + ", …" * (len(names) > _LISTED_NAMES)


def spaced(key: str) -> str:
    """Write a fact's key as people would. Typed so, it names the same fact."""
    return key.replace("_", " ")


def sign_in_link(site: str, secret: str) -> str:
    """Write the address at which a link's secret signs its holder in."""
    return f"{site}/sign-in?key={secret}"
