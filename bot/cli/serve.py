"""`mnemobot run` and `mnemobot chat`."""

import asyncio
import getpass
import logging
import sys
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import replace
from typing import Annotated

import typer
from dateutil.tz import tzlocal

from bot import settings as settings_file
from bot.app import Bot
from bot.cli import runtime, sharding, tuning
from bot.monitoring import logs
from bot.platforms.terminal import TerminalPlatform
from bot.protocol.events import Caller, Person
from bot.protocol.platform import Platform
from bot.settings import Settings
from memory import Memory, MnemobotError, Place, Visibility
from memory.backups import Backups
from memory.llm.model import ModelUnavailableError

log = logging.getLogger(__name__)


def run() -> None:
    """Serve each platform whose tokens are set, until stopped."""
    runtime.set_log_level("INFO")
    settings = settings_file.load()
    logs.configure(settings.secrets, structured=not sys.stderr.isatty())
    settings.shard.require_own_store(settings.shard.root(settings.data_dir))
    runtime.run(_serve(settings, _platforms(settings)), exit_on_signal=0)


def chat(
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
    person = Person(user or login_name(), "", is_admin=not member, timezone=tzlocal())
    visibility = Visibility.DM if dm else Visibility.PRIVATE if private else None
    runtime.run(_chat(workspace, channel, visibility, person))


def login_name() -> str:
    """Return the name that `--user` defaults to."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "me"


async def _serve(settings: Settings, platforms: list[Platform]) -> None:
    async with runtime.opened(settings) as app, app.memory.serving():
        # Only here, since lines piped into `chat` come as fast as they are answered.
        app.memory.meter.limits = replace(
            settings.budgets, member_replies_per_minute=settings.member_replies_per_minute
        )
        await sharding.drop_foreign(app.memory, settings.shard)
        bots = [Bot(app.memory, app.model, platform) for platform in platforms]
        async with _monitored(app, bots):
            await asyncio.gather(_check_model(app, platforms), app.memory.index.warm())
            await tuning.prepare_to_serve()
            log.info("Memory is in %s; the model is %s", settings.data_dir, app.model.name)
            try:
                async with asyncio.TaskGroup() as group:
                    if schedule := settings.backups:
                        backups = Backups(settings.store, settings.keys, schedule, app.memory.clock)
                        group.create_task(backups.worker.run())
                    for bot in bots:
                        group.create_task(bot.run())
            except* MnemobotError as failures:
                raise failures.exceptions[0] from None


async def _check_model(app: runtime.App, platforms: list[Platform]) -> None:
    """A first start needs its model. A restart during an outage must not also stop the bot from storing and erasing."""
    try:
        await app.model.check()
    except ModelUnavailableError as error:
        if not any([await app.memory.workspaces.heard_until(platform.name) for platform in platforms]):
            raise
        log.warning("Starting without the model. %s", error)


def _monitored(app: runtime.App, bots: list[Bot]) -> AbstractAsyncContextManager[None]:
    if app.settings.health_address is None:
        return nullcontext()
    from bot.monitoring import endpoint

    return endpoint.serving(app.settings.health_address, app.memory, bots)


def _platforms(settings: Settings) -> list[Platform]:
    """Import only the libraries that are needed, as each takes a while."""
    platforms: list[Platform] = []
    if settings.discord_token:
        from bot.platforms.discord.platform import DiscordPlatform

        urls = {"api_url": settings.discord_api_url, "gateway_url": settings.discord_gateway_url}
        platforms.append(DiscordPlatform(settings.discord_token, shard=settings.shard, **urls))
        # Slack gives each event to one connection, so only one process may have any.
        if settings.shard.number:
            return platforms
    elif settings.shard.count > 1:
        raise MnemobotError("MNEMOBOT_DISCORD_SHARD is set, but DISCORD_TOKEN is not: set both, or neither.")
    if settings.slack_bot_token and settings.slack_app_token:
        from bot.platforms.slack.platform import SlackPlatform

        platforms.append(
            SlackPlatform(settings.slack_bot_token, settings.slack_app_token, api_url=settings.slack_api_url)
        )
    elif settings.slack_bot_token or settings.slack_app_token:
        missing = "SLACK_APP_TOKEN (xapp-…)" if settings.slack_bot_token else "SLACK_BOT_TOKEN (xoxb-…)"
        raise MnemobotError(f"Slack needs two tokens, and only one is set: set {missing} in .env too.")
    if not platforms:
        raise MnemobotError(
            "No platform token is set: put DISCORD_TOKEN, or SLACK_BOT_TOKEN and SLACK_APP_TOKEN, in .env, "
            "or try `mnemobot chat`."
        )
    return platforms


async def _chat(workspace: str, channel: str | None, visibility: Visibility | None, person: Person) -> None:
    async with runtime.opened() as app, app.memory.serving():
        place = await _place(app.memory, workspace, channel, visibility, person.id)
        name = (await app.memory.workspaces.names(workspace, [person.id])).get(person.id, person.id)
        platform = TerminalPlatform(place, Person(person.id, name, person.is_admin, timezone=person.timezone))
        if sys.stdin.isatty():
            await asyncio.gather(app.model.check(), app.memory.index.warm())
            runtime.say(f"You are {name} in #{place.channel}. Try /memory help; Ctrl+D ends the chat.")
        # Nobody waits for the answers that a killed chat owed, but their facts are still to be stored.
        owed = await app.memory.log.unanswered(platform.name)
        await app.memory.log.mark_answered([entry.id for entry in owed], signal=True)
        bot = Bot(app.memory, app.model, platform, burst_seconds=0, only_for=Caller(place, person))
        await bot.run()
        await app.memory.index.catch_up()
        await app.memory.upkeep.sweep(early=True)
        if bot.turns.failed:
            raise typer.Exit(1)


async def _place(memory: Memory, workspace: str, channel: str | None, asked: Visibility | None, user: str) -> Place:
    """Pick the conversation. A channel keeps its visibility unless a flag narrows it."""
    stored = {place.channel: place.visibility for place in await memory.workspaces.channels(workspace)}
    own_dms = await memory.workspaces.dms_of(workspace, user)
    if asked is Visibility.DM and channel not in own_dms:
        channel = own_dms[0] if own_dms else f"dm-{user}"
    channel = channel or "general"
    if stored.get(channel) is Visibility.DM and channel not in own_dms and channel != f"dm-{user}":
        raise MnemobotError(f"{channel} is someone else's DM: pick another --channel, or use --dm for your own.")
    known = stored.get(channel, Visibility.PUBLIC)
    return Place(workspace, channel, visibility=(asked or known) if known is Visibility.PUBLIC else known)
