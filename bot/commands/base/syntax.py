"""Commands as lines of text: what people type, and what a button carries."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from bot.protocol.commands import Command, Option, OptionType
from bot.protocol.text import units
from bot.protocol.views import MAX_ACTION_CHARS
from memory.errors import MnemobotError

SIGILS = {OptionType.USER: "@", OptionType.CHANNEL: "#", OptionType.GROUP: "@"}
_PICKED = {
    OptionType.USER: re.compile(r"<@[^\s>]+>|@\S.*"),
    OptionType.CHANNEL: re.compile(r"<#[^\s>]+>|#\S.*"),
    OptionType.GROUP: re.compile(r"<@?&[^\s>]+>|@\S.*"),
}
# Narrows a list. It is always typed with its name.
FILTER = "filter"
_THEN = " | "
_RETURNING = re.compile(rf'((?:[^"]|"[^"]*")*?){re.escape(_THEN)}(.*)', re.DOTALL)
_NUMBER = re.compile(r"#?0*([1-9][0-9]{0,11})")
# Phones and some chat apps curl the quotes that people type.
_QUOTED = r'"(?P<straight>(?:[^"]|"")*)"(?!\S)|“(?P<curled>[^“”]*)”(?!\S)'


class UsageError(MnemobotError):
    """A command was mistyped."""

    def __init__(self, command: Command, problem: str) -> None:
        super().__init__(f"{problem} Usage: {usage(command)}")


@dataclass(frozen=True)
class _Word:
    # The option that it names, as in `page:2`, if any.
    name: str
    value: str
    start: int
    end: int


def usage(command: Command) -> str:
    """Return how a command is typed."""
    unnamed = _unnamed(command)
    parts = [f"/{command.group}", command.name]
    for option in command.options:
        shown = "|".join(option.choices) or SIGILS.get(option.type, "") + option.name.upper()
        if option.type in SIGILS:
            shown = SIGILS[option.type] + option.type.upper().replace("GROUP", "ROLE")
        if _follows_text(command, option) or (_is_text(option) and option not in unnamed):
            shown = f"{option.name}:{'N' if option.type is OptionType.INTEGER else shown}"
        parts.append(shown if option.required else f"[{shown}]")
    return " ".join(parts)


def nearest(word: str, known: Iterable[str]) -> str | None:
    """Return the known word that a mistyped one is closest to."""
    return next(iter(get_close_matches(word.casefold(), list(known), n=1)), None)


def action(command: Command, options: Mapping[str, object]) -> str:
    """Write a command as a button's action, which `parse` reads back."""
    words = [f"{name}:{_quoted(str(value))}" for name, value in options.items() if value not in (None, "")]
    return " ".join([command.group, command.name, *words])


def returning(action: str, back: str) -> str:
    """Have an action lead back to a list, unless it leads somewhere already, or would be too long for a button."""
    joined = f"{action}{_THEN}{back}"
    return action if not back or split_return(action)[1] or units(joined) > MAX_ACTION_CHARS else joined


def split_return(action: str) -> tuple[str, str]:
    """Part an action from that of the list to which it leads back, if it has one."""
    found = _RETURNING.fullmatch(action)
    return (found[1], found[2]) if found else (action, "")


def parse(command: Command, text: str) -> dict[str, str]:
    """Share out what follows a command's name among its options. The last text option takes all that is left."""
    words = _words(command, text)
    options: dict[str, str] = {}
    while words and (name := words[-1].name or _trailing_pick(command, words[-1])) and name not in options:
        options[name] = words.pop().value
    if words and words[-1].name:
        raise _twice(command, words[-1].name)
    while words:
        word = words[0]
        waiting = [option for option in _unnamed(command) if option.name not in options]
        if name := word.name or _claimant(command, options, word, last=len(words) == 1):
            if options.setdefault(name, word.value) != word.value:
                raise _twice(command, name)
        elif len(waiting) == 1 and len(words) > 1:
            return options | {waiting[0].name: text[word.start : words[-1].end]}
        elif waiting:
            options[waiting[0].name] = word.value
        else:
            raise _unexpected(command, word.value)
        del words[0]
    return options


def checked(command: Command, given: Mapping[str, str]) -> dict[str, str]:
    """Return a command's options in their one spelling, without the empty ones."""
    if unknown := given.keys() - {option.name for option in command.options}:
        raise _unexpected(command, min(unknown))
    options = {}
    for option in command.options:
        if value := given.get(option.name, "").strip():
            options[option.name] = _spelt(command, option, value)
        elif option.required:
            raise UsageError(command, f"{option.name.upper()} is missing.")
    return options


def _spelt(command: Command, option: Option, value: str) -> str:
    if option.type is OptionType.INTEGER:
        if not (number := _NUMBER.fullmatch(value)):
            raise UsageError(command, f"{option.name.upper()} must be a whole number, from 1 up.")
        return number[1]
    if option.choices and value.casefold() not in option.choices:
        raise _unexpected(command, value)
    return value.casefold() if option.choices else value


def _words(command: Command, text: str) -> list[_Word]:
    names = "|".join(re.escape(option.name) for option in command.options) or "(?!)"
    pattern = rf"(?:(?P<name>{names}):(?=\S))?(?P<sigil>[@#]?)(?:{_QUOTED}|(?P<bare>\S+))"
    return [
        _Word(
            (found["name"] or "").casefold(),
            found["sigil"] + (found["bare"] or found["curled"] or (found["straight"] or "").replace('""', '"')),
            *found.span(),
        )
        for found in re.finditer(pattern, text, re.IGNORECASE)
    ]


def _claimant(command: Command, options: Mapping[str, str], word: _Word, *, last: bool) -> str | None:
    """Find the option that a word's shape fits, unless the word is better read as the start of some text."""
    texts = _unnamed(command)
    waiting = [option for option in texts if option.name not in options]
    for option in command.options:
        if option.name in options or not _fits(option, word.value):
            continue
        if not waiting:
            return option.name
        if len(waiting) < len(texts):
            continue
        before_text = command.options.index(option) < command.options.index(texts[0])
        # Only a listing has pages: the 5 of `drop 5` is what to drop.
        if option.name == "page" and options.get("action", "list").casefold() not in ("list", "history"):
            continue
        if before_text or (last and not texts[0].required) or (option.type in SIGILS and not last):
            return option.name
    return None


def _trailing_pick(command: Command, word: _Word) -> str | None:
    """Free text may end in a mention, but a name, which is what can be completed, does not."""
    if all(option.autocomplete and option.name != "value" for option in _unnamed(command)):
        return next((each.name for each in command.options if each.type in SIGILS and _fits(each, word.value)), None)
    return None


def _fits(option: Option, word: str) -> bool:
    if option.type in _PICKED:
        return bool(_PICKED[option.type].fullmatch(word))
    return word.lstrip("#").isdecimal() if option.type is OptionType.INTEGER else word.casefold() in option.choices


def _is_text(option: Option) -> bool:
    return option.type is OptionType.TEXT and not option.choices


def _unnamed(command: Command) -> list[Option]:
    """List the text options that are typed without their names: the required ones, or else the first."""
    texts = [option for option in command.options if _is_text(option) and option.name != FILTER]
    return [option for option in texts if option.required] or texts[:1]


def _follows_text(command: Command, option: Option) -> bool:
    texts = _unnamed(command)
    after = bool(texts) and command.options.index(option) > command.options.index(texts[-1])
    return after and option.name != "confirm"


def _unexpected(command: Command, word: str) -> UsageError:
    meant = nearest(word, (choice for option in command.options for choice in option.choices))
    return UsageError(command, f'I did not expect "{word[:40]}".' + (f" Did you mean {meant}?" if meant else ""))


def _twice(command: Command, name: str) -> UsageError:
    return UsageError(command, f"{name.upper()} is given twice.")


def _quoted(value: str) -> str:
    return '"' + value.replace('"', '""') + '"' if re.search(r'[\s"“]', value) else value


# By command and action, the options that it can use. The action "" is for when none is named.
_USES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "journal": {
        **dict.fromkeys(("", "list"), ("entry", "channel", "page")),
        "edit": ("entry", "text"),
        "delete": ("entry", "confirm"),
    },
    "review": {**dict.fromkeys(("", "list"), ("page",)), **dict.fromkeys(("accept", "reject"), ("write",))},
    "learn": {"all": ("since", "confirm"), "status": (), "stop": ("channel",)},
    "dreams": {**dict.fromkeys(("run", "on", "off"), ()), "undo": ("dream",)},
    "digest": {"list": ("channel", "page"), **dict.fromkeys(("preview", "off"), ("channel",))},
    "reminders": {"": ("page",), "cancel": ("number",), "skip": ("number",), "move": ("number", "when")},
    "instructions": {"list": ("page",), "add": ("text", "for"), "drop": ("text",)},
    "block": {
        "": ("name", "text"),
        **dict.fromkeys(("show", "clear", "undo"), ("name",)),
        **dict.fromkeys(("set", "add", "remove"), ("name", "text")),
        "history": ("name", "page"),
    },
}
# By command: an option, and the one that it needs.
_NEEDS = {
    "documents": {"confirm": "remove"},
    "instructions": {"for": "text"},
    "why": {"about": "key", "channel": "key"},
}
# By command: an option, and those that it leaves without effect.
_EXCLUDES = {
    "channel": ("mode", ("page",)),
    "documents": ("remove", ("page",)),
    "instructions": ("text", ("page",)),
    "journal": ("entry", ("channel", "page")),
}


def check_combination(command: Command, options: Mapping[str, str]) -> None:
    """Refuse an option that the others leave without effect."""
    action = options.get("action", "")
    used = _USES.get(command.name, {}).get(action)
    first, excluded = _EXCLUDES.get(command.name, ("", ()))
    for name in options:
        needed = _NEEDS.get(command.name, {}).get(name)
        # A filter goes wherever a page does.
        like = "page" if name == FILTER else name
        if used is not None and like not in ("action", *used):
            problem = f"does not go with {action}" if action else "needs an action before it"
        elif needed and needed not in options:
            problem = f"needs {needed.upper()}"
        elif first in options and like in excluded:
            problem = f"does not go with {first.upper()}"
        else:
            continue
        raise UsageError(command, f"Nothing was done: {name.upper()} {problem}.")
