"""Which of a command's options go together. One that would have no effect is refused."""

from collections.abc import Mapping

from bot.commands.base.syntax import UsageError
from bot.protocol.commands import Command

# By command and action, the options that it can use. The action "" is for when none is named.
_USES: dict[str, Mapping[str, tuple[str, ...]]] = {
    "journal": {
        **dict.fromkeys(("", "list"), ("entry", "channel", "page")),
        "edit": ("entry", "text"),
        "delete": ("entry", "confirm"),
    },
    "review": {**dict.fromkeys(("", "list"), ("page",)), **dict.fromkeys(("accept", "reject"), ("write",))},
    "dreams": {**dict.fromkeys(("run", "on", "off"), ()), "undo": ("dream",)},
    "reminders": {"": ("page",), "cancel": ("number",)},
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


def check(command: Command, options: Mapping[str, str]) -> None:
    """Refuse an option that the others leave without effect."""
    action = options.get("action", "")
    used = _USES.get(command.name, {}).get(action)
    first, excluded = _EXCLUDES.get(command.name, ("", ()))
    for name in options:
        needed = _NEEDS.get(command.name, {}).get(name)
        if used is not None and name not in ("action", *used):
            problem = f"does not go with {action}" if action else "needs an action before it"
        elif needed and needed not in options:
            problem = f"needs {needed.upper()}"
        elif first in options and name in excluded:
            problem = f"does not go with {first.upper()}"
        else:
            continue
        raise UsageError(command, f"Nothing was done: {name.upper()} {problem}.")
