"""Telling a question typed after `/memory` from a subcommand, or a slip of the finger in one."""

from difflib import SequenceMatcher

from bot.commands.base import syntax
from bot.commands.base.catalog import ADMIN, COMMANDS, MEMBER

_MARKS = ("?", "？", "؟")
_ALIKE = 0.75
_SHORT_CHARS = 3
_SENTENCE_WORDS = 4
# Subcommands that begin many questions, and change nothing.
_OPENERS = ("why", "help")


def is_question(line: str) -> bool:
    """Tell whether all that follows `/memory` is a question. It does not begin with one of its subcommands."""
    first, *rest = line.casefold().split()
    if not rest and first.isascii() and not first.endswith(_MARKS):
        return False
    # "review" and "lock" are an admin's subcommands, but may begin a member's question.
    groups = (MEMBER,) if line.endswith(_MARKS) else (MEMBER, ADMIN)
    return not any(_slip_of(first, name) for group, name in COMMANDS if group in groups)


def may_be_question(name: str, line: str, error: Exception) -> bool:
    """Tell whether a subcommand that failed was rather the first word of a question, as in "why is CI red?"."""
    if name in _OPENERS:
        return line.endswith(_MARKS) or (len(line.split()) >= _SENTENCE_WORDS and ":" not in line)
    return isinstance(error, syntax.UsageError) and line.endswith(_MARKS)


def _slip_of(word: str, name: str) -> bool:
    """A slip keeps the first letter, so "how" is not "show", and a short one adds none, so "who" is not "why"."""
    if word[0] != name[0] or len(word) < _SHORT_CHARS:
        return False
    if len(word) == _SHORT_CHARS:
        return word == name.partition("-")[0] or (set(word) <= set(name) and len(name) <= _SHORT_CHARS + 1)
    return SequenceMatcher(None, word, name).ratio() >= _ALIKE
