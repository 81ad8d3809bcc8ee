"""Where the key ends and the value starts in a typed `set`, which has only spaces between them."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.commands.base import subjects
from bot.commands.base.call import Call
from bot.protocol.views import Button, Form, View
from memory.records.keys import is_vague, normalise

_MAX_KEY_WORDS = 4
_SHOWN_CHARS = 80
_SEPARATORS = ("=", ":")


async def run_as_meant(call: Call, typed: str, run: Callable[[Call], Awaitable[View | Form]]) -> View | Form:
    """Run a call with the key that was meant, or ask where there is reason to doubt the first word."""
    settled, other_key = await _settled(call, typed)
    shown = settled if isinstance(settled, View) else await run(settled)
    if other_key and isinstance(shown, View) and not shown.buttons:
        return replace(shown, text=f'{shown.text}\nA key of several words needs quotes, as in "{other_key}".')
    return shown


async def _settled(call: Call, typed: str) -> tuple[Call | View, str]:
    """The second part is a longer key that may have been meant, where the first word is taken as a new key."""
    if call.command.name != "set":
        return call, ""
    key, value = call.options["key"], call.options["value"]
    first, *rest = value.split(maxsplit=1)
    # With quotes or option names, the two do not stand side by side.
    if not rest or " ".join(["", key, *value.split()]) not in " ".join(["", *typed.split()]):
        return call, ""
    if first in _SEPARATORS:
        return _with(call, key, rest[0]), ""
    if key.endswith(_SEPARATORS) or not key.isalpha():
        return call, ""
    longer = _longer_keys(key, value)
    held = {fact.claim.key for fact in await call.memory.knowledge.history(call.viewer, subjects.meant(call))}
    known = [split for split in longer if normalise(split[0]) in held]
    if known and normalise(key) not in held:
        return _with(call, *known[-1]), ""
    if known or (longer and normalise(key) not in held and _looks_longer(key, value)):
        return _question(call, [*(known or longer), (key, value)]), ""
    return call, longer[0][0] if longer and first.islower() and normalise(key) not in held else ""


def _longer_keys(key: str, value: str) -> list[tuple[str, str]]:
    """List the other ways to share out the words. A key is made of plain words, and a separator ends it."""
    splits: list[tuple[str, str]] = []
    while len(splits) < _MAX_KEY_WORDS - 1 and len(parts := value.split(maxsplit=1)) > 1:
        word, value = parts
        if not word.rstrip(":=").replace("-", "").replace("'", "").isalpha():
            break
        key = f"{key} {word.rstrip(':=')}"
        after, *rest = value.split(maxsplit=1)
        if word.endswith(_SEPARATORS) or (rest and after in _SEPARATORS):
            return [(key, value if word.endswith(_SEPARATORS) else rest[0])]
        splits.append((key, value))
    return splits


def _looks_longer(key: str, value: str) -> bool:
    second, *others = words = value.split()
    return (
        is_vague(key)
        # Two words that are one key's other spelling, as "time zone" and "my city" are.
        or "_" not in normalise(f"{key} {second}")
        or any(word.endswith(_SEPARATORS) for word in words[:_MAX_KEY_WORDS])
        # A plain word, and then only names or numbers: "shoe size 42".
        or (second.islower() and not any(word[0].islower() for word in others))
    )


def _with(call: Call, key: str, value: str) -> Call:
    return replace(call, options={**call.options, "key": key, "value": value})


def _question(call: Call, splits: list[tuple[str, str]]) -> View:
    typed = "\n".join(f'"{key}" {value[:_SHOWN_CHARS]}{"…" * (len(value) > _SHOWN_CHARS)}' for key, value in splits)
    buttons = tuple(Button(f"{key} = {value}", call.again(key=key, value=value)) for key, value in splits)
    return View(
        f"Not saved yet: which words are the key? Pick one, or type it again with quotes:\n{typed}", buttons=buttons
    )
