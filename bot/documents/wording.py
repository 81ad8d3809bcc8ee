"""What people are told of a document."""

from memory.documents import Document, Kept


def size(document: Document) -> str:
    """Say how long a document is."""
    number, unit = (document.pages, "page") if document.pages else (document.passages, "passage")
    return f"{number:,} {unit}{'s' * (number != 1)}"


def receipt(kept: Kept, name: str) -> str:
    """Say what became of a file, which is to be shown as `name`."""
    if kept.unchanged:
        return f"{name} is kept already."
    said = f"Kept {name} ({size(kept.document)}){', in place of its older version' * bool(kept.replaced)}."
    return said + " Someone else's file of that name stays too: only they or an admin can replace it." * bool(
        kept.rivals
    )
