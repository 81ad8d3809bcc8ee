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
from memory.records.storage import NOTHING, Extent

_REBUILT_ELSEWHERE = "Another mnemobot has the data folder open, and builds its vector index afresh."


def backup(file: Annotated[Path, typer.Argument(help="The file to write, or a folder for a dated one.")]) -> None:
    """Write a consistent, verified copy of all memory. The bot may keep running."""
    settings = settings_file.load()
    target = backups.back_up(
        settings.store, settings_file.expanded(file), settings.keys, wall_clock(), url=settings.database_url
    )
    encrypted = ", encrypted" if settings.data_key else ""
    typer.echo(f"Backed up to {target} ({decimal(target.stat().st_size)}{encrypted}).")


def restore(
    file: Annotated[Path, typer.Argument(help="The backup.")],
    yes: Annotated[bool, typer.Option("--yes", help="Replace what is stored without asking.")] = False,
) -> None:
    """Verify a backup, and put it in the place of all memory. What was erased since then stays erased."""
    settings, source = settings_file.load(), settings_file.expanded(file)
    plan = backups.plan_restore(source, settings.store, settings.keys, url=settings.database_url)
    if plan.present != NOTHING and not yes:
        typer.echo(f"The backup holds {_described(plan.backup)}.")
        typer.echo(f"It replaces {_described(plan.present)} in {settings.data_dir}, for good.")
        if plan.present and plan.present.workspaces.isdisjoint(plan.backup.workspaces):
            typer.echo("They have no workspace in common, so this may be another bot's backup, or another shard's.")
        if not runtime.confirmed("Restore?"):
            raise MnemobotError("Nothing was restored: answer y, or give --yes.")
    kept = backups.restore(source, settings.store, settings.keys, wall_clock(), url=settings.database_url)
    typer.echo(f"Restored {_described(kept)}.")
    if (kept.messages, kept.facts) != (plan.backup.messages, plan.backup.facts):
        messages, facts = plan.backup.messages - kept.messages, plan.backup.facts - kept.facts
        typer.echo(f"Left out {count(messages, 'message')} and {count(facts, 'fact')}, erased after the backup.")
    runtime.run(_sweep(settings))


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
