"""`mnemobot backup`, `mnemobot restore` and `mnemobot reindex`."""

from pathlib import Path
from typing import Annotated

import typer
from rich.filesize import decimal

from bot import settings as settings_file
from bot.cli import runtime
from bot.settings import Settings
from bot.wording import count
from memory import MnemobotError
from memory.api import backups
from memory.clock import wall_clock
from memory.records.storage import NOTHING, Extent, RestorePlan

_REBUILT_ELSEWHERE = "Another mnemobot has the memory open, and builds its vector index afresh."


def backup(file: Annotated[Path, typer.Argument(help="The file to write, or a folder for a dated one.")]) -> None:
    """Write a consistent, verified copy of all memory. The bot may keep running."""
    settings = settings_file.load()
    target = backups.back_up(
        settings.store, settings_file.expanded(file), settings.keys, wall_clock(), url=settings.database_url
    )
    encrypted = ", encrypted" if settings.data_key else ""
    typer.echo(f"Backed up to {target} ({decimal(target.stat().st_size)}{encrypted}).")


def restore(
    files: Annotated[list[Path], typer.Argument(help="The backup, or several to merge, such as those of all shards.")],
    yes: Annotated[bool, typer.Option("--yes", help="Replace what is stored without asking.")] = False,
    merge: Annotated[bool, typer.Option("--merge", help="Keep what is stored, and add the backups to it.")] = False,
) -> None:
    """Verify a backup, and put it in the place of all memory. What was erased since then stays erased."""
    settings, sources = settings_file.load(), [settings_file.expanded(file) for file in files]
    settings.require_key_acknowledged()
    store, keys, url = settings.store, settings.keys, settings.database_url
    plan = backups.plan_restore(sources, store, keys, url=url)
    if plan.present != NOTHING and not merge:
        _confirm(plan, settings, yes=yes)
    kept = backups.restore(sources, store, keys, wall_clock(), url=url, keep=merge, say=typer.echo)
    if merge or len(plan.backups) > 1:
        typer.echo(f"Merged into {_described(kept)}, in {count(len(kept.workspaces), 'workspace')}.")
        typer.echo("Records have new numbers, so take a backup now, and use the earlier ones no more.")
    else:
        typer.echo(f"Restored {_described(kept)}.")
        messages, facts = plan.backups[0].messages - kept.messages, plan.backups[0].facts - kept.facts
        if messages or facts:
            typer.echo(f"Left out {count(messages, 'message')} and {count(facts, 'fact')}, erased after the backup.")
    runtime.run(_sweep(settings))


def _confirm(plan: RestorePlan, settings: Settings, *, yes: bool) -> None:
    present = plan.present.workspaces if plan.present else frozenset()
    lost = present.difference(*(backup.workspaces for backup in plan.backups))
    if settings.database_url and lost and lost == present:
        raise MnemobotError(
            f"{settings.store_name} holds other workspaces, perhaps another shard's: give --merge to keep them too, "
            "or restore into an empty database."
        )
    if not yes:
        for backup in plan.backups:
            typer.echo(f"{'A' if len(plan.backups) > 1 else 'The'} backup holds {_described(backup)}.")
        typer.echo(f"It replaces {_described(plan.present)} in {settings.store_name}, for good.")
    if lost and lost == present:
        typer.echo("They have no workspace in common, so this may be another bot's backup, or another shard's.")
    if lost:
        typer.echo(f"The memory of {count(len(lost), 'workspace')} is in no backup, and goes unless you give --merge.")
    if not yes and not runtime.confirmed("Restore?"):
        raise MnemobotError("Nothing was restored: answer y, or give --yes.")


@runtime.command
async def reindex() -> None:
    """Build the keyword index, every vector and the vector index afresh from the stored text."""
    async with runtime.opened() as app:
        memory = app.memory
        await memory.upkeep.reset_index()
        total = await memory.overview.unindexed()
        with runtime.progress("Embedding", total) as advance:
            await memory.upkeep.update_index(advance)
        if not await memory.upkeep.sweep(early=True):
            runtime.say(_REBUILT_ELSEWHERE)
        typer.echo(f"Reindexed {count(total, 'record')}.")


async def _sweep(settings: Settings) -> None:
    async with runtime.opened(settings) as app:
        await app.memory.upkeep.sweep()


def _described(extent: Extent | None) -> str:
    if extent is None:
        return "a damaged store"
    newest = f" (up to {extent.newest:%Y-%m-%d %H:%M} UTC)" if extent.newest else ""
    return f"{count(extent.messages, 'message')} and {count(extent.facts, 'fact')}{newest}"
