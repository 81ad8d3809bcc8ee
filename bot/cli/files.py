"""`mnemobot files export` and `mnemobot files apply`."""

from collections.abc import Iterable
from datetime import datetime
from difflib import unified_diff
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import runtime
from bot.files import edits, repository, writing
from bot.files.edits import Edit, EditPlan
from bot.files.repository import Repository
from memory import Memory, MnemobotError
from memory.text.escaping import neutralise
from memory.text.secrets import storable

app = typer.Typer(no_args_is_help=True, help="Memory as Markdown in a git repository.", rich_markup_mode=None)
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The repository's folder.")]


@app.command()
@runtime.command
async def export(folder: Folder) -> None:
    """Write facts, blocks and the journal as Markdown, in one commit."""
    async with runtime.opened() as opened:
        with repository.opened(folder, create=True) as repo:
            if repo.exported_at is None:
                runtime.say("This repository will hold private channels and DMs. Erasure does not reach it.")
            if commit := repo.set_aside(opened.memory.clock()):
                runtime.say(f"Your edits since the last export are kept in commit {commit}.")
            typer.echo(f"Exported to {folder}, as commit {await _write(opened.memory, repo, 'Export memory')}.")


@app.command()
def apply(folder: Folder, yes: Annotated[bool, typer.Option("--yes", help="Do not ask first.")] = False) -> None:
    """Show what was edited since the export, and take it into memory as an admin's edits."""
    with repository.opened(folder, create=False) as repo:
        assert repo.exported_at is not None
        seen = repo.edited()
        for path in (path for path, data in seen.items() if data is None):
            runtime.say(f"{folder / path} has gone, which changes nothing: to remove what it held, remove its lines.")
        found = edits.found_in(repo)
        plan = runtime.run(_plan(found, repo.exported_at)) if found else EditPlan()
        _show(plan)
        if plan.edits and not (yes or runtime.confirmed("Apply these edits?")):
            raise MnemobotError("Nothing was changed: answer y, or give --yes.")
        failed = len(plan.conflicts) + (runtime.run(_apply(repo, plan, repo.exported_at, seen)) if plan.edits else 0)
    if failed:
        raise MnemobotError(
            f"{failed} of the edits were not applied: correct a refused one; after a conflict, export and edit again."
        )
    if not plan.edits:
        typer.echo("Nothing to apply.")


async def _write(memory: Memory, repo: Repository, subject: str) -> str:
    now = memory.clock()
    return repo.write(await writing.render(memory, now), subject, now)


async def _plan(found: list[Edit], exported: datetime) -> EditPlan:
    async with runtime.opened() as opened:
        return await edits.plan(opened.memory, found, exported)


async def _apply(repo: Repository, shown: EditPlan, exported: datetime, seen: dict[str, bytes | None]) -> int:
    """Apply what was agreed to and still fits, and count what was not."""
    async with runtime.opened() as opened:
        memory = opened.memory
        # The bot went on while the question stood.
        plan = await edits.plan(memory, shown.edits, exported)
        _show(EditPlan(conflicts=plan.conflicts))
        refused = 0
        for edit in plan.edits:
            try:
                await edits.apply(memory, edit)
            except MnemobotError as error:
                refused += 1
                typer.echo(f"{edit.where}: refused: {error}")
        await memory.upkeep.update_index()
        typer.echo(f"Applied {len(plan.edits) - refused} of {len(shown.edits) + len(shown.conflicts)} edits.")
        if not (refused or plan.conflicts or shown.conflicts) and repo.edited() == seen:
            await _write(memory, repo, "Apply edits")
        return refused + len(plan.conflicts)


def _show(plan: EditPlan) -> None:
    for edit in plan.edits:
        typer.echo(_heading(edit))
        for line in list(unified_diff(_lines(edit, edit.old), _lines(edit, edit.new), lineterm=""))[3:]:
            typer.echo("  …" if line.startswith("@@") else f"{line[0]} {line[1:]}")
    for edit, stored in plan.conflicts:
        now = "; ".join(_lines(edit, stored)) if stored and set(stored) != set(edit.old) else ""
        typer.echo(
            f"{_heading(edit)}: conflict: "
            + (f"memory now has {now}" if now else "it was stated again, replaced or erased since the export")
        )


def _heading(edit: Edit) -> str:
    subject = edit.item.subject
    return f"{edit.where} ({subject.about} {neutralise(subject.id)})" if subject else edit.where


def _lines(edit: Edit, values: Iterable[str]) -> list[str]:
    key = f"{edit.item.key}: " if edit.item.subject else ""
    return [key + neutralise(line) for value in values for line in storable(value).split("\n")]
