"""`mnemobot import` and `mnemobot export`."""

import json
import os
import sys
import threading
from enum import StrEnum
from typing import Annotated
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from bot.cli import runtime
from bot.commands.rows import count
from bot.importers import formats
from bot.importers.files import Files, files_at
from bot.importers.loading import Loaded, Loader
from bot.importers.reading import DateOrder, Options, Skipped
from bot.importers.survey import Survey, survey
from memory import MnemobotError
from memory.records import Kind, Visibility
from memory.store import episodes
from memory.store.database import Db
from memory.store.dump import writing

# JSON allows these in a string, but many programs take them for the end of a line.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class Presumed(StrEnum):
    """Who can read a channel whose export does not say."""

    PUBLIC = "public"
    PRIVATE = "private"


def import_(
    file: Annotated[str, typer.Argument(help="A file, a ZIP, a folder, or - for standard input.")],
    no_distill: Annotated[
        bool, typer.Option("--no-distill", help="Call no chat model, and leave the episodes for `consolidate`.")
    ] = False,
    workspace: Annotated[str | None, typer.Option(help="The workspace's id, where the file names none.")] = None,
    visibility: Annotated[Presumed | None, typer.Option(help="For channels of which the file does not say.")] = None,
    timezone: Annotated[str | None, typer.Option(help="For times without a zone, such as Europe/Oslo.")] = None,
    date_order: Annotated[DateOrder | None, typer.Option(help="How to read a date such as 01/02/2024.")] = None,
) -> None:
    """Load a Slack export, DiscordChatExporter's JSON, JSON Lines of messages, or the output of `export`."""
    options = Options(workspace, Visibility(visibility) if visibility else None, _zone(timezone), date_order)
    with files_at(file) as files:
        with runtime.progress("Checking", None) as advance:
            found = survey(formats.read(file, files, options), advance)
        for note in found.notes:
            runtime.say(note)
        runtime.run(_import(file, files, options, found, distil=not no_distill))


def export() -> None:
    """Write all memory, DMs included, to standard output as JSON Lines, which `import` reads back."""
    stopped = threading.Event()

    async def work() -> None:
        async with runtime.opened() as app:
            if not await app.memory.workspaces.all():
                runtime.say(f"{app.settings.data_dir} holds no memory. If it should, check MNEMOBOT_DATA_DIR.")
            try:
                await app.memory.db.read(_write, stopped)
            finally:
                stopped.set()

    runtime.run(work())


def _write(db: Db, stopped: threading.Event) -> None:
    try:
        for line in writing.lines(db):
            if stopped.is_set():
                return
            sys.stdout.write(json.dumps(line, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")
        sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(1) from None
        raise MnemobotError(f"Cannot write the export ({error.strerror}): send it somewhere else.") from None


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise MnemobotError(f"There is no time zone {name!r}: give one such as Europe/Oslo or UTC.") from None


async def _import(name: str, files: Files, options: Options, found: Survey, *, distil: bool) -> None:
    async with runtime.opened() as app:
        total = found.messages + found.dumped
        runtime.say(f"Importing {count(total, 'record')}. If this is interrupted, run it again to resume.")
        with runtime.progress("Importing", total + await app.memory.index.backlog()) as advance:
            loaded = await Loader(app.memory, found, advance).load(name, files, options)
        _report(found, loaded)
        if distil:
            await runtime.distil(app)
        elif pending := len(await app.memory.db.read(episodes.pending)):
            calls = count(pending, "model call")
            runtime.say(f"`mnemobot consolidate` will distil {count(pending, 'episode')}, in {calls}.")


def _report(found: Survey, loaded: Loaded) -> None:
    messages = loaded.stored[Kind.MESSAGE]
    others = loaded.stored.total() - messages
    typer.echo(f"Imported {count(messages, 'message')}" + (f" and {count(others, 'other record')}." if others else "."))
    for number, reason in (
        (loaded.known, "stored already"),
        (loaded.barred, "erased earlier, or by someone who has opted out"),
        (loaded.switched_off, "in channels where the bot is switched off"),
        (found.skipped[Skipped.SYSTEM], "joins, pins and other notices"),
        (found.skipped[Skipped.EMPTY], "without text"),
        (loaded.clashes, "with the id of a different message"),
    ):
        if number:
            typer.echo(f"Left out {number:,}: {reason}.")
    for where in loaded.first_clashes:
        runtime.say(f"{where}: a different message is stored under this id, and was kept.")
    if loaded.isolated:
        runtime.say(
            f"The export does not say who can read {count(loaded.isolated, 'channel')}. Such a channel reads only "
            "itself until the bot sees its permissions. If everyone may read it, run this again with "
            "--visibility public."
        )
