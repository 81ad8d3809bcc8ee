"""Chat as lines of a prompt. Each message is one line with its text as a JSON string, so it can forge no other."""

from collections.abc import Mapping, Sequence
from functools import lru_cache

from memory.llm.model import count_tokens
from memory.records.entries import Entry, Role
from memory.text.escaping import quoted, shorten

MAX_NAME_CHARS = 32
MIN_MESSAGE_CHARS = 40


@lru_cache(maxsize=1024)
def label(name: str) -> str:
    """Return a name without the characters that give a line its structure."""
    plain = "".join(char if char.isprintable() and char not in '"“”:[]{}()<>|#`' else " " for char in name)
    return " ".join(plain.split())[:MAX_NAME_CHARS] or "someone"


def speaker(message: Entry, labels: Mapping[str, str] | None = None) -> str:
    """Return what a prompt or a journal entry calls a message's author."""
    if message.role is Role.ASSISTANT:
        return "The bot"
    name = (labels or {}).get(message.author) or label(message.author_name or message.author)
    return name if message.role is Role.PERSON else f"{name} (an app)"


def fit(texts: Sequence[str], tokens: int) -> list[str]:
    """Shorten the longest texts until all fit together, or none can be shorter."""
    chars = min(max(map(len, texts), default=0), max(tokens, 0) * 3)
    while True:
        short = [shorten(text, max(chars, MIN_MESSAGE_CHARS)) for text in texts]
        if chars <= MIN_MESSAGE_CHARS or sum(count_tokens(quoted(text, lines=True)) for text in short) <= tokens:
            return short
        chars = chars * 4 // 5


def numbered(
    messages: Sequence[Entry], tokens: int, *, old: frozenset[int], labels: Mapping[str, str] | None = None
) -> str:
    """Return the messages as lines numbered from 1, each under its author's own date. Those in `old` are marked."""
    heads = [
        f"{number}{' (old)' if message.id in old else ''} {speaker(message, labels)}: "
        for number, message in enumerate(messages, 1)
    ]
    days = [f"Date: {message.time:%A %Y-%m-%d}\n" for message in messages]
    heads = [
        head if index and days[index] == days[index - 1] else days[index] + head for index, head in enumerate(heads)
    ]
    texts = fit([message.text for message in messages], tokens - count_tokens("\n".join(heads)) - 1)
    return "\n".join(head + quoted(text, lines=True) for head, text in zip(heads, texts, strict=True))


def parts(messages: Sequence[Entry], tokens: int) -> list[Sequence[Entry]]:
    """Halve a run of messages until each part fits with at least half of its text, and every line."""
    whole = sum(count_tokens(quoted(message.text)) for message in messages)
    fits = whole <= 2 * tokens and count_tokens(numbered(messages, tokens, old=frozenset())) <= tokens
    if fits or len(messages) == 1:
        return [messages]
    middle = len(messages) // 2
    return [*parts(messages[:middle], tokens), *parts(messages[middle:], tokens)]
