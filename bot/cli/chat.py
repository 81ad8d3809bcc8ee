"""`mnemobot chat`."""

import asyncio
import sys
from typing import Annotated

import typer
from dateutil.tz import tzlocal

from bot.app import Bot
from bot.cli import runtime
from bot.platforms.terminal import TerminalPlatform
from bot.protocol.events import Caller, Person
from memory import Memory, MnemobotError, Place, Visibility


@runtime.command
async def chat(
    workspace: Annotated[str, typer.Option(help="The workspace to chat in.")] = "local",
    channel: Annotated[str | None, typer.Option(help="The channel to chat in.", show_default="general")] = None,
    user: Annotated[str | None, typer.Option(help="Who you are.", show_default="your login name")] = None,
    private: Annotated[bool, typer.Option("--private", help="The channel is private.")] = False,
    dm: Annotated[bool, typer.Option("--dm", help="Chat in your DM with the bot.")] = False,
    member: Annotated[bool, typer.Option("--member", help="Be a plain member, not an admin.")] = False,
) -> None:
    """Chat with the bot in this terminal. Slash commands work too."""
    if private and dm:
        raise MnemobotError("A conversation cannot be both a private channel and a DM: give --private or --dm.")
    if any(name is not None and not name.strip() for name in (workspace, channel, user)):
        raise MnemobotError("--workspace, --channel and --user cannot be empty: give a name, or leave the option out.")
    person = Person(user or runtime.login_name(), "", is_admin=not member, timezone=tzlocal())
    visibility = Visibility.DM if dm else Visibility.PRIVATE if private else None
    async with runtime.opened() as app, app.memory.serving():
        place = await _place(app.memory, workspace, channel, visibility, person.id)
        name = (await app.memory.workspaces.names(workspace, [person.id])).get(person.id, person.id)
        platform = TerminalPlatform(place, Person(person.id, name, person.is_admin, timezone=person.timezone))
        if sys.stdin.isatty():
            await asyncio.gather(app.model.check(), app.memory.upkeep.warm_index())
            runtime.say(f"You are {name} in #{place.channel}. Try /memory help; Ctrl+D ends the chat.")
            if not member and await app.memory.welcomes.claim(place):
                runtime.say("/memory-admin welcome sets this workspace up.")
        bot = Bot(app.memory, platform, burst_seconds=0, only_for=Caller(place, person))
        # Nobody waits for the answers that a killed chat owed, but their facts are still to be stored.
        owed = await bot.queue.unattended(await app.memory.messages.unanswered(platform.name))
        await app.memory.messages.mark_answered([entry.id for entry in owed], signal=True)
        await bot.run()
        await app.memory.upkeep.update_index()
        await app.memory.upkeep.sweep(early=True)
        if bot.turns.failed:
            raise typer.Exit(1)


async def _place(memory: Memory, workspace: str, channel: str | None, asked: Visibility | None, user: str) -> Place:
    """Pick the conversation. A channel keeps its visibility unless a flag narrows it."""
    stored = {place.channel: place.visibility for place in await memory.workspaces.channels(workspace)}
    own_dms = await memory.workspaces.dms_of(workspace, user)
    if asked is Visibility.DM and channel not in own_dms:
        if channel not in (None, f"dm-{user}"):
            raise MnemobotError(f"{channel} is not a DM of yours: give --channel or --dm.")
        channel = own_dms[0] if own_dms else f"dm-{user}"
    channel = channel or "general"
    if stored.get(channel) is Visibility.DM and channel not in own_dms and channel != f"dm-{user}":
        raise MnemobotError(f"{channel} is someone else's DM: pick another --channel, or use --dm for your own.")
    known = stored.get(channel, Visibility.PUBLIC)
    return Place(workspace, channel, visibility=(asked or known) if known is Visibility.PUBLIC else known)
