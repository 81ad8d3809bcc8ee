"""What every subcommand needs: the settings, the model and the memory, a clean stop, and progress bars."""

import asyncio
import getpass
import logging
import shlex
import signal
import sys
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import typer

from bot import settings as settings_file
from bot.cli import sharding
from bot.settings import Settings
from memory import Memory, MnemobotError, open_model
from memory.api.backups import holds_memory
from memory.budgets import Limits
from memory.llm.client import ModelClient

log = logging.getLogger(__name__)

P = ParamSpec("P")
T = TypeVar("T")
INTERRUPTED = 130
MODEL_NOTES = "models.json"


@dataclass(frozen=True)
class App:
    """An open memory, with its model and settings."""

    settings: Settings
    model: ModelClient
    memory: Memory


def run(
    work: Coroutine[Any, Any, T],
    *,
    exit_on_signal: int = INTERRUPTED,
    new_loop: Callable[[], asyncio.AbstractEventLoop] | None = None,
) -> T:
    """Run a subcommand. SIGINT and SIGTERM cancel it, so that it closes what it opened."""

    async def stoppable() -> T:
        task = asyncio.ensure_future(work)
        for number in (signal.SIGINT, signal.SIGTERM):
            # Windows has no such handlers; there asyncio itself cancels on Ctrl+C.
            with suppress(NotImplementedError):
                asyncio.get_running_loop().add_signal_handler(number, task.cancel)
        return await task

    try:
        with asyncio.Runner(loop_factory=new_loop) as runner:
            return runner.run(stoppable())
    except (asyncio.CancelledError, KeyboardInterrupt):
        raise typer.Exit(exit_on_signal) from None


def command(work: Callable[P, Coroutine[Any, Any, None]]) -> Callable[P, None]:
    """Make a subcommand of a coroutine function, which Typer cannot call."""
    return wraps(work)(lambda *args, **options: run(work(*args, **options)))


def configured() -> Settings:
    """Read the settings, for a command that would create the store if there is none."""
    settings = settings_file.load()
    settings.require_own_store()
    return settings


@asynccontextmanager
async def opened(settings: Settings | None = None, limits: Limits | None = None) -> AsyncIterator[App]:
    """Open the memory that the settings name. No model is contacted or started until it is used."""
    settings = settings or configured()
    if settings.log_level:
        set_log_level(settings.log_level)
    async with (
        open_model(settings.chat_model, notes=settings.data_dir / MODEL_NOTES) as model,
        Memory.open(
            settings.data_dir,
            model=model,
            quiet_seconds=settings.quiet_seconds,
            embedder=settings.embedder,
            database_url=settings.database_url,
            allow_unencrypted_database=settings.allow_unencrypted_database,
            chroma_url=settings.chroma_url,
            key=settings.data_key,
            old_key=settings.old_data_key,
            sweep_hours=settings.sweep_hours,
            limits=limits or settings.budgets,
            other_shards=sharding.other_shards(settings),
        ) as memory,
    ):
        if settings.database_url and (left := left_behind(settings, is_empty=not await memory.workspaces.all())):
            log.warning("%s", left)
        yield App(settings, model.metered(memory.budgets), memory)


def left_behind(settings: Settings, *, is_empty: bool) -> str | None:
    """Describe the memory that is still in SQLite beside a database. If that is empty, refuse to begin afresh."""
    if not (
        files := " ".join(
            shlex.quote(str(file)) for file in settings.sqlite_stores if holds_memory(file, settings.keys)
        )
    ):
        return None
    if is_empty:
        raise MnemobotError(
            f"{settings.store_name} is empty, and the memory is still in SQLite: run `mnemobot restore {files}`, "
            "or move that away to begin afresh."
        )
    return f"No erasure reaches the SQLite store any more: once the move is done, delete {files} and chroma/ beside it."


def set_log_level(level: str) -> None:
    """Set how much mnemobot logs. Libraries stay at warnings, since their debug logs hold message text."""
    for package in ("bot", "memory"):
        logging.getLogger(package).setLevel(level)


def login_name() -> str:
    """Return the name that `--user` defaults to."""
    try:
        return getpass.getuser()
    except (KeyError, OSError):
        return "me"


async def require_id(memory: Memory, workspace: str, user: str) -> None:
    """Refuse a name that is given for a person's id, since it would stand for somebody new."""
    ids = await memory.workspaces.called(workspace, user)
    if ids and user not in ids and not await memory.workspaces.names(workspace, [user]):
        raise MnemobotError(f"{user} is a name, and --user takes an id: give {' or '.join(ids)}.")


def say(text: str) -> None:
    """Tell the operator something that is not a result."""
    typer.echo(text, err=True)


def confirmed(question: str) -> bool:
    """Ask a question whose answer is no unless the operator says yes."""
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


@contextmanager
def progress(label: str, total: int | None) -> Iterator[Callable[[int], None]]:
    """Show a bar if standard error is a terminal, and give the function that advances it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as bar:
        task = bar.add_task(label, total=total)
        yield lambda done: bar.advance(task, done)
