"""`mnemobot forget`."""

from typing import Annotated

import typer

from bot.cli import runtime
from bot.wording import counted
from memory import MnemobotError
from memory.records.results import Erased
from memory.text.escaping import neutralise


def forget(
    workspace: Annotated[str, typer.Option(help="The workspace, as `stats` lists it.")],
    user: Annotated[str, typer.Option(help="The person's id.")],
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False,
) -> None:
    """Erase a person: all that they wrote, every fact about them, and all that was derived from it."""
    erased = runtime.run(_preview(workspace, user))
    if not yes:
        typer.echo(f"This erases {counted(erased)}, for good.")
        for fact in erased.shared:
            claim = fact.claim
            typer.echo(neutralise(f"Shared fact: {claim.subject.id} {claim.key}: {claim.value}"))
        if not runtime.confirmed(f"Forget {user}?"):
            raise MnemobotError("Nothing was erased: answer y, or give --yes.")
    runtime.run(_forget(workspace, user))


async def _preview(workspace: str, user: str) -> Erased:
    async with runtime.opened() as app:
        if workspace not in await app.memory.workspaces.all():
            raise MnemobotError(f"There is no workspace {workspace}: `mnemobot stats` lists those that there are.")
        erased = await app.memory.erasure.preview(workspace, user)
        # A name given for an id would erase nobody, and look like success.
        if erased == Erased() and (ids := await app.memory.workspaces.called(workspace, user)) and user not in ids:
            raise MnemobotError(f"{user} is a name, and --user takes an id: give {' or '.join(ids)}.")
        return erased


async def _forget(workspace: str, user: str) -> None:
    async with runtime.opened() as app:
        erased = await app.memory.forget(workspace, user)
        typer.echo(f"Erased {counted(erased)}.")
        if not await app.memory.upkeep.sweep():
            runtime.say("Another mnemobot has the memory open, and clears the last traces from its files.")
