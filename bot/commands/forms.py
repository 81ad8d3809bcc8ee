"""Forms of one field, through which a button reaches a command that needs some words."""

from bot.commands.base import syntax
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import MEMBER, action
from bot.protocol.views import Field, Form

# The filter goes into the action of each button of the list.
_FILTER_CHARS = 30


async def narrow(call: Call) -> Form:
    """Ask for the words to which a list is narrowed."""
    if not call.back:
        raise CommandError("There is no list to filter: run its command again.")
    return Form(
        "Filter", call.back, (Field(syntax.FILTER, "Only rows with these words", max_chars=_FILTER_CHARS),), "Filter"
    )


async def ask(_call: Call) -> Form:
    """Ask for a question."""
    return Form("Ask me", action(MEMBER, "ask"), (Field("question", "Only you see the answer", multiline=True),), "Ask")


async def search(_call: Call) -> Form:
    """Ask what to look for."""
    return Form("Search", action(MEMBER, "search"), (Field("query", "What to look for"),), "Search")


async def remind(_call: Call) -> Form:
    """Ask for a reminder."""
    return Form("New reminder", action(MEMBER, "remind"), (Field("text", "When and what: Friday 3pm send the notes"),))
