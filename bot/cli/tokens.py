"""`mnemobot token create`, `list` and `revoke`."""

from typing import Annotated

import typer

from bot.cli import runtime
from bot.wording import count
from memory import Memory, MnemobotError, Visibility
from memory.records.grants import TOKEN_DAYS, GrantKind
from memory.text.escaping import neutralise

app = typer.Typer(no_args_is_help=True, help="Make, list and revoke tokens for the API and MCP.", rich_markup_mode=None)

_Workspace = Annotated[str | None, typer.Option(help="Only those of this workspace.")]
_User = Annotated[str | None, typer.Option(help="Only those of this person.")]


@app.command()
@runtime.command
async def create(
    workspace: Annotated[str, typer.Option(help="The workspace, as `stats` lists it.")],
    user: Annotated[str, typer.Option(help="The id of the person whose token it is.")],
    write: Annotated[bool, typer.Option("--write", help="It may also write and erase, as that person.")] = False,
    channel: Annotated[
        str | None, typer.Option(help="The id or name of a channel. It writes there, and reads only what that may.")
    ] = None,
    name: Annotated[str, typer.Option(help="What it is for, as lists show it.", show_default=False)] = "",
    days: Annotated[int, typer.Option(help="For how long it works.")] = TOKEN_DAYS,
) -> None:
    """Make a token, and print it alone. It cannot be shown again."""
    if any(given is not None and not given.strip() for given in (workspace, user, channel)):
        raise MnemobotError("--workspace, --user and --channel cannot be empty: give a name or an id.")
    async with runtime.opened() as opened:
        memory = opened.memory
        if workspace not in await memory.workspaces.all():
            runtime.say(f"{workspace} is a new workspace. `mnemobot stats` lists the others.")
        await runtime.require_id(memory, workspace, user)
        chosen = await _channel(memory, workspace, channel) if channel else ""
        made = await memory.grants.operator_token(workspace, user, name, writes=write, channel=chosen, days=days)
        typer.echo(made.secret)


@app.command("list")
@runtime.command
async def list_(workspace: _Workspace = None, user: _User = None) -> None:
    """List the tokens: number, workspace, owner, rights, channel, expiry, last use and name."""
    async with runtime.opened() as opened:
        tokens = await opened.memory.grants.all_tokens(workspace, user)
    for token in tokens:
        rights = "read and write" if token.writes else "read"
        used = f"last used {token.last_used.date()}" if token.last_used else "never used"
        cells = (token.id, token.workspace, token.person, rights, token.channel or "-")
        typer.echo(
            "\t".join(neutralise(str(cell)) for cell in (*cells, f"until {token.expires.date()}", used, token.label))
        )
    if not tokens:
        runtime.say("There are no tokens.")


@app.command()
@runtime.command
async def revoke(
    token: Annotated[str | None, typer.Argument(help="Its number in `token list`, or the token itself.")] = None,
    workspace: _Workspace = None,
    user: _User = None,
) -> None:
    """End a token at once, or all those of a person or a workspace."""
    if not (token or workspace or user):
        raise MnemobotError("Say which to revoke: give its number from `mnemobot token list`, --user or --workspace.")
    async with runtime.opened() as opened:
        grants = opened.memory.grants
        chosen = await grants.all_tokens(workspace, user)
        if token is not None:
            found = await grants.find(GrantKind.TOKEN, token)
            chosen = [each for each in chosen if str(each.id) == token or (found and each.id == found.id)]
        if not chosen:
            raise MnemobotError("There is no such token: `mnemobot token list` shows those that there are.")
        await grants.operator_revoke(chosen)
        typer.echo(f"Revoked {count(len(chosen), 'token')}.")


async def _channel(memory: Memory, workspace: str, given: str) -> str:
    known = await memory.workspaces.channels(workspace)
    found = [each for each in known if each.channel == given] or [
        each for each in known if given.removeprefix("#") in (each.name, each.channel)
    ]
    if len(found) > 1:
        raise MnemobotError(f"Several channels are called {given}: give {' or '.join(p.channel for p in found)}.")
    if not found:
        runtime.say(f"Nothing is stored of {given} yet. It is taken as a channel's id, and with no platform as public.")
        return given
    if found[0].visibility is Visibility.DM:
        raise MnemobotError(f"{given} is a DM: leave --channel out, and the token writes in its owner's own.")
    return found[0].channel
