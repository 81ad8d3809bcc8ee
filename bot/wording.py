"""Wording that the command line and the slash commands share."""

from memory.records.results import Erased


def count(number: int, one: str, many: str = "") -> str:
    """Write a number of things."""
    return f"{number:,} {one if number == 1 else many or one + 's'}"


def counted(erased: Erased) -> str:
    """Say how much an erasure takes."""
    entries = count(erased.journal_entries, "journal entry", "journal entries")
    return f"{count(erased.messages, 'message')}, {count(erased.facts, 'fact')} and {entries}"
