"""`mnemobot web`."""

import asyncio
from dataclasses import replace
from typing import Annotated

import typer

from bot.cli import runtime
from bot.settings import Settings
from bot.wording import sign_in_link
from memory import Memory, MnemobotError
from memory.records.grants import LINK_LIFETIME

DEFAULT_ADDRESS = ("127.0.0.1", 8765)


def web(
    workspace: Annotated[
        str | None, typer.Option(help="The workspace to sign in to.", show_default="the only one, or local")
    ] = None,
    user: Annotated[str | None, typer.Option(help="Who you are.", show_default="your login name")] = None,
    member: Annotated[bool, typer.Option("--member", help="Be a plain member, not an admin.")] = False,
) -> None:
    """Serve the console, the API and MCP with no chat platform, and print a sign-in link."""
    if any(name is not None and not name.strip() for name in (workspace, user)):
        raise MnemobotError("--workspace and --user cannot be empty: give a name, or leave the option out.")
    settings = runtime.configured()
    settings = settings.model_copy(update={"web_address": settings.web_address or DEFAULT_ADDRESS})
    runtime.run(_serve(settings, workspace, user, admin=not member), exit_on_signal=0)


async def _serve(settings: Settings, workspace: str | None, user: str | None, *, admin: bool) -> None:
    from bot.web import server

    assert settings.web_address
    limits = replace(settings.budgets, member_replies_per_minute=settings.member_replies_per_minute)
    async with (
        runtime.opened(settings, limits) as app,
        app.memory.serving(),
        server.serving(settings.web_address, settings.web_base, app.memory, []) as site,
    ):
        workspace = workspace or await _usual_workspace(app.memory)
        if user:
            await runtime.require_id(app.memory, workspace, user)
        user = user or runtime.login_name()
        link = await app.memory.grants.operator_link(workspace, user, admin=admin)
        minutes = LINK_LIFETIME.seconds // 60
        runtime.say(f"Open this link within {minutes} minutes to sign in to {workspace} as {user}. Ctrl+C stops.")
        typer.echo(sign_in_link(site.url, link.secret))
        await app.memory.upkeep.warm_index()
        await asyncio.Event().wait()


async def _usual_workspace(memory: Memory) -> str:
    known = await memory.workspaces.all()
    if len(known) > 1:
        runtime.say("There are several workspaces: `mnemobot stats` lists them, and --workspace picks one.")
    return known[0] if known and "local" not in known else "local"
