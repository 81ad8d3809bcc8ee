"""What every subcommand needs: the settings, the model and the memory, a clean stop, and progress bars."""

import asyncio
import logging
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

import typer
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from bot import settings as settings_file
from bot.cli import sharding
from bot.commands.rows import count
from bot.settings import Settings
from memory import Memory, MnemobotError, open_model
from memory.llm.client import ModelClient
from memory.store import episodes

T = TypeVar("T")
INTERRUPTED = 130


@dataclass(frozen=True)
class App:
    """An open memory, with its model and settings."""

    settings: Settings
    model: ModelClient
    memory: Memory


def run(work: Coroutine[Any, Any, T], *, exit_on_signal: int = INTERRUPTED) -> T:
    """Run a subcommand. SIGINT and SIGTERM cancel it, so that it closes what it opened."""

    async def stoppable() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            # Windows has no such handlers; there asyncio itself cancels on Ctrl+C.
            with suppress(NotImplementedError):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    try:
        return asyncio.run(stoppable())
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise typer.Exit(exit_on_signal) from None


@asynccontextmanager
async def opened(settings: Settings | None = None) -> AsyncIterator[App]:
    """Open the memory that the settings name. No model is contacted or started until it is used."""
    settings = settings or settings_file.load()
    if settings.log_level:
        set_log_level(settings.log_level)
    async with (
        open_model(settings.chat_model, notes=settings.data_dir / "models.json") as model,
        Memory.open(
            settings.data_dir,
            model=model,
            quiet_seconds=settings.quiet_seconds,
            embedder=settings.embedder,
            chroma_url=settings.chroma_url,
            key=settings.data_key,
            old_key=settings.old_data_key,
        ) as memory,
    ):
        memory.meter.limits = settings.budgets
        memory.eraser.siblings = sharding.siblings(settings)
        yield App(settings, model, memory)


def set_log_level(level: str) -> None:
    """Set how much mnemobot logs. Libraries stay at warnings, since their debug logs hold message text."""
    for package in ("bot", "memory"):
        logging.getLogger(package).setLevel(level)


def say(text: str) -> None:
    """Tell the operator something that is not a result."""
    typer.echo(text, err=True)


def confirmed(question: str) -> bool:
    """Ask a question whose answer is no unless the operator says yes."""
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar on standard error, and give the function that advances it."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=console, redirect_stdout=False, disable=not console.is_terminal) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.advance(task, done)


async def distil(app: App) -> None:
    """Distil every pending episode, after saying what that will cost."""
    pending = len(await app.memory.db.read(episodes.pending))
    if not pending:
        typer.echo("Nothing to distil.")
        return
    calls = count(pending, "model call")
    say(f"Distilling {count(pending, 'episode')} takes {calls}, and some short ones to check facts.")
    await app.model.check()
    with progress("Distilling", pending) as advance:
        report = await app.memory.writer.consolidate(progress=advance)
    await app.memory.index.catch_up()
    typer.echo(f"Distilled {count(report.episodes, 'episode')}, with {count(report.facts, 'new fact')}.")
    if report.failed:
        raise MnemobotError(
            f"{count(report.failed, 'episode')} still pending. {report.error} Run `mnemobot consolidate` to try again."
        )
