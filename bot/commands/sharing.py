"""Posting a command's result for everyone in a place."""

from dataclasses import replace

from bot.commands import facts, journal, search
from bot.commands.base import arguments, pages, rows, syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import COMMANDS, MEMBER
from bot.protocol.views import View
from memory.text.secrets import storable

_SHAREABLE = {
    "show": facts.show,
    "search": search.search,
    "journal": journal.read,
    "timeline": search.timeline,
    "ask": search.ask,
}


async def share(call: Call) -> View:
    """Run a command again as everyone here would see it, and post that. The post is not stored."""
    name, rest, *_ = [*call.options["line"].removeprefix(f"/{MEMBER} ").split(maxsplit=1), ""]
    if (name := name.casefold()) not in _SHAREABLE:
        raise syntax.UsageError(call.command, f"Start with one of: {', '.join(_SHAREABLE)}.")
    (await call.memory.workspaces.policy(call.place.workspace)).require_on(call.place)
    command, viewer = COMMANDS[MEMBER, name], await call.writer()
    options = syntax.checked(command, syntax.parse(command, rest))
    public = replace(call, command=command, options=options, viewer=viewer)
    public = await arguments.resolved(replace(public, channels=await arguments.channel_names(call.memory, viewer)))
    view = pages.fitted(await _SHAREABLE[name](public))
    if not (view.rows or view.markdown):
        return View(f"Nothing was posted. Going by what everyone here may read: {view.text}")
    asked = storable(await arguments.spelt_out(public, options.get("question", "")))
    heading = rows.literal(f"{call.person.name} asked: {asked}" if asked else f"Shared by {call.person.name}.")
    await call.platform.post(call.place, f"{heading}\n\n{rows.rendered(view)}")
    return View("Posted, from only what everyone here may read.")
