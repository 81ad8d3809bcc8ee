"""`mnemobot documents add`, `list` and `remove`."""

from dataclasses import replace
from itertools import combinations
from pathlib import Path
from typing import Annotated

import typer

from bot import wording
from bot.cli import runtime
from bot.documents import reading
from bot.documents.reading import UnreadableError
from bot.platforms.registry import PLATFORM_NAMES
from memory import Memory, MnemobotError
from memory.records.documents import Contents, one_document
from memory.records.entries import Place, Visibility
from memory.text.escaping import neutralise

app = typer.Typer(no_args_is_help=True, help="Add, list and remove documents.", rich_markup_mode=None)


@app.command()
@runtime.command
async def add(
    files: Annotated[list[Path], typer.Argument(help="PDF, Word, PowerPoint, Excel, HTML, CSV or text files.")],
    workspace: Annotated[str, typer.Option(help="The workspace's id.")] = "local",
    channel: Annotated[str, typer.Option(help="The id or name of the channel whose readers may see them.")] = "general",
    private: Annotated[bool, typer.Option("--private", help="The channel is new, and private.")] = False,
) -> None:
    """Keep files as documents of a channel, each in place of any of its name there."""
    if not (workspace.strip() and channel.strip()):
        raise MnemobotError("--workspace and --channel cannot be empty: give a name, or leave the option out.")
    for one, other in combinations(files, 2):
        if one_document(reading.title(one.name), reading.title(other.name)):
            raise MnemobotError(f"{one} and {other} have one name, so one would replace the other: rename one.")
    read = [await _read(file) for file in files]
    async with runtime.opened() as opened:
        place = await _place(opened.memory, workspace, channel, private=private)
        for contents in read:
            typer.echo(wording.receipt(await opened.memory.documents.add(place, contents), contents.name))
        with runtime.progress("Indexing", await opened.memory.overview.unindexed()) as advance:
            await opened.memory.upkeep.update_index(advance)


@app.command("list")
@runtime.command
async def list_() -> None:
    """List every document: its number, workspace, channel, date, size and name."""
    async with runtime.opened() as opened:
        for document in await opened.memory.documents.all():
            entry, place = document.entry, document.entry.place
            cells = (entry.id, place.workspace, place.name or place.channel, entry.time.date())
            typer.echo("\t".join(neutralise(str(cell)) for cell in (*cells, wording.size(document), document.name)))


@app.command()
@runtime.command
async def remove(number: Annotated[int, typer.Argument(help="Its number in `documents list`.")]) -> None:
    """Erase a document, and the stored replies that repeat it."""
    async with runtime.opened() as opened:
        found = next((each for each in await opened.memory.documents.all() if each.entry.id == number), None)
        if found is None:
            raise MnemobotError(f"There is no document {number}: `mnemobot documents list` gives their numbers.")
        await opened.memory.erasure.records([number])
        await opened.memory.upkeep.sweep()
        typer.echo(f"Removed {neutralise(found.name)}.")


async def _read(file: Path) -> Contents:
    try:
        return await reading.read(file.name, _bytes_of(file))
    except OSError as error:
        raise MnemobotError(f"Cannot read {file} ({error.strerror}): check the path and its permissions.") from None
    except UnreadableError as error:
        raise MnemobotError(f"Cannot read {file}: {error}.") from None


def _bytes_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(reading.MAX_BYTES + 1)


async def _place(memory: Memory, workspace: str, channel: str, *, private: bool) -> Place:
    """On a chat platform a place must be known, so that a slip cannot choose the wrong audience, or none."""
    served = [each for platform in PLATFORM_NAMES for each in await memory.workspaces.all(platform)]
    if served and workspace not in await memory.workspaces.all():
        raise MnemobotError(
            f"There is no workspace {workspace}: give --workspace with one that `mnemobot stats` lists."
        )
    known = await memory.workspaces.channels(workspace)
    found = [each for each in known if each.channel == channel] or [
        each for each in known if each.name == channel.removeprefix("#")
    ]
    if len(found) > 1:
        raise MnemobotError(f"Several channels are called {channel}: give {' or '.join(p.channel for p in found)}.")
    if not found and any(each.platform in PLATFORM_NAMES for each in known):
        raise MnemobotError(f"The bot knows no channel {channel} in {workspace}: mention it there first.")
    if found and private and found[0].visibility is Visibility.PUBLIC:
        raise MnemobotError(f"{channel} is a public channel: leave --private out, or choose another.")
    new = Place(workspace, channel, visibility=Visibility.PRIVATE if private else None)
    return replace(found[0], visibility=None) if found else new
