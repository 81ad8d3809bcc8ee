"""`mnemobot import`, `consolidate` and `export`."""

import json
import os
import sys
from enum import StrEnum
from functools import partial
from typing import Annotated, Any
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import typer

from bot.cli import runtime
from bot.importers import mismatches
from bot.importers.formats import Formats
from bot.importers.loading import Scan, load, scan
from bot.importers.records import DateOrder, Options, Skipped
from bot.importers.sources import Files, files_at
from bot.platforms.registry import PLATFORMS
from bot.settings import Settings
from bot.wording import count
from memory import MnemobotError
from memory.records.entries import Kind, Visibility
from memory.records.results import Imported
from memory.text.escaping import neutralise

FORMATS = Formats([entry.export_format() for entry in PLATFORMS])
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
    """Load {formats}, or the output of `export`."""
    if workspace is not None and not (workspace := workspace.strip()):
        raise MnemobotError("--workspace cannot be empty: give an id, or leave the option out.")
    options = Options(workspace, Visibility(visibility) if visibility else None, _zone(timezone), date_order)
    settings = runtime.configured()
    with files_at(file) as files:
        with runtime.progress("Checking", None) as advance:
            found = scan(FORMATS.read(file, files, options), advance)
        settings.stored_shard.require_served(workspace for workspace, _ in found.channels)
        for note in found.notes:
            runtime.say(neutralise(note))
        misplaced = [*mismatches.unused_workspace(found, options), *runtime.run(_unreachable(settings, found))]
        warnings = [*mismatches.unused_options(found, options), *misplaced]
        for warning in warnings:
            runtime.say(neutralise(f"Warning: {warning}"))
        can_ask = file != "-" and sys.stdin.isatty()
        if warnings and can_ask and not runtime.confirmed("Import it all the same?"):
            raise MnemobotError("Nothing was imported.")
        if misplaced and not (can_ask or no_distill):
            runtime.say("This history may be in the wrong place, so it is stored, and no model call is spent on it.")
            no_distill = True
        runtime.run(_import(settings, file, files, options, found, distil=not no_distill))


import_.__doc__ = str(import_.__doc__).format(formats=FORMATS.names)


def _zone(name: str | None) -> ZoneInfo | None:
    try:
        return ZoneInfo(name) if name is not None else None
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise MnemobotError(f"There is no time zone {name!r}: give one such as Europe/Oslo or UTC.") from None


async def _unreachable(settings: Settings, found: Scan) -> list[str]:
    if not (settings.database_url or settings.store.exists()):
        return []
    async with runtime.opened(settings) as app:
        return await mismatches.unreachable(app.memory, found, {each.name: each.channel_id for each in PLATFORMS})


async def _import(settings: Settings, name: str, files: Files, options: Options, found: Scan, *, distil: bool) -> None:
    async with runtime.opened(settings) as app:
        total = found.messages + found.dump_lines
        runtime.say(f"Importing {count(total, 'record')}. If this is interrupted, run it again to resume.")
        with runtime.progress("Importing", total + await app.memory.overview.unindexed()) as advance:
            imported = await load(app.memory, partial(FORMATS.read, name, files), options, found, advance)
        _report(found, imported)
        if distil:
            await distil_pending(app)
        elif pending := await app.memory.overview.undistilled():
            calls = count(pending, "model call")
            runtime.say(f"`mnemobot consolidate` will distil {count(pending, 'episode')}, in at most {calls}.")


def _report(found: Scan, imported: Imported) -> None:
    messages = imported.stored[Kind.MESSAGE]
    others = imported.stored.total() - messages
    typer.echo(f"Imported {count(messages, 'message')}" + (f" and {count(others, 'other record')}." if others else "."))
    for number, reason in (
        (imported.known, "stored already"),
        (imported.barred, "erased earlier, or by someone who has opted out"),
        (imported.switched_off, "in channels where the bot is switched off"),
        (found.skipped[Skipped.SYSTEM], "joins, pins and other notices"),
        (found.skipped[Skipped.EMPTY], "without text"),
        (imported.clashes, "with the id of a different message"),
    ):
        if number:
            typer.echo(f"Left out {number:,}: {reason}.")
    for where in imported.first_clashes:
        runtime.say(f"{where}: a different message is stored under this id, and was kept.")
    if imported.isolated:
        runtime.say(
            f"The export does not say who can read {count(imported.isolated, 'channel')}. Such a channel reads only "
            "itself until the bot sees its permissions. If everyone may read it, run this again with "
            "--visibility public."
        )


@runtime.command
async def consolidate() -> None:
    """Close every open episode, however short, and distil all that are pending."""
    async with runtime.opened() as app:
        await distil_pending(app)


async def distil_pending(app: runtime.App) -> None:
    """Distil every pending episode, after saying what that will cost."""
    pending = await app.memory.overview.undistilled()
    if not pending:
        typer.echo("Nothing to distil.")
        return
    calls = count(pending, "model call")
    runtime.say(f"Distilling {count(pending, 'episode')} takes at most {calls}, besides short ones for facts.")
    await app.model.check()
    with runtime.progress("Distilling", pending) as advance:
        report = await app.memory.upkeep.consolidate(advance)
    typer.echo(f"Distilled {count(report.episodes, 'episode')}, with {count(report.facts, 'new fact')}.")
    if report.failed:
        raise MnemobotError(
            f"{count(report.failed, 'episode')} still pending. {report.error} Run `mnemobot consolidate` to try again."
        )


@runtime.command
async def export() -> None:
    """Write all memory, DMs included, to standard output as JSON Lines, which `import` reads back."""
    async with runtime.opened() as app:
        if not await app.memory.workspaces.all():
            setting = "MNEMOBOT_DATABASE_URL" if app.settings.database_url else "MNEMOBOT_DATA_DIR"
            runtime.say(f"{app.settings.store_name} holds no memory. If it should, check {setting}.")
        await app.memory.transfer.export(_write)


def _write(line: dict[str, Any]) -> None:
    try:
        sys.stdout.write(json.dumps(line, ensure_ascii=False).translate(_LINE_BREAKS) + "\n")
        if line["type"] == "end":
            sys.stdout.flush()
    except OSError as error:
        # Python flushes once more as it exits, and would complain again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(1) from None
        raise MnemobotError(f"Cannot write the export ({error.strerror}): send it somewhere else.") from None
