"""Which code runs each command.

To add a command, give it an entry in `catalog`, write `async def run(call: Call) -> View` in a module of its own, and
add a line here. A button's action is a command, written by `Call.again` or `syntax.action`; one that is not meant to
be typed goes into the catalog's `BUTTON` group. A form's action is a command too, and its fields are options of it.
"""

from bot.commands import facts, subjects
from bot.commands.call import Handler
from bot.commands.catalog import ADMIN, MEMBER

_FACTS = {"key": subjects.suggest_keys, "about": subjects.suggest_about}

HANDLERS: dict[tuple[str, str], Handler] = {
    (MEMBER, "show"): Handler(facts.show, suggest=_FACTS),
    (MEMBER, "set"): Handler(facts.set_fact, suggest=_FACTS),
    (MEMBER, "forget"): Handler(facts.forget, suggest=_FACTS),
    (ADMIN, "show"): Handler(facts.show, suggest=_FACTS),
    (ADMIN, "set"): Handler(facts.set_fact, suggest=_FACTS),
    (ADMIN, "forget"): Handler(facts.forget, suggest=_FACTS),
}
