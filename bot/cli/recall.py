"""`mnemobot recall`."""

import io
import json
import sys
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from typing import Annotated, cast

import typer
from dateutil.tz import tzlocal
from pydantic import BaseModel, ConfigDict, ValidationError

from bot import text_files
from bot.cli import runtime
from memory import Memory, MnemobotError, Place, Question, Viewer
from memory.records.results import Recalled
from memory.text.escaping import neutralise
from memory.text.secrets import storable

EXPLAINED_CHARS = 100


class BatchLine(BaseModel):
    """One line of a batch."""

    model_config = ConfigDict(coerce_numbers_to_str=True, extra="allow")

    workspace: str = "local"
    channel: str = "general"
    user: str = ""
    time: datetime | None = None
    text: str


@runtime.command
async def recall(
    text: Annotated[str | None, typer.Argument(help="The question.", show_default=False)] = None,
    batch: Annotated[bool, typer.Option("--batch", help="Read questions as JSON Lines from standard input.")] = False,
    max_chars: Annotated[int, typer.Option(min=1, help="The budget for the recalled block.")] = 4000,
    explain: Annotated[bool, typer.Option("--explain", help="Also show each result's score by signal.")] = False,
    workspace: Annotated[
        str | None, typer.Option(help="Where it is asked.", show_default="local, or the only one")
    ] = None,
    channel: Annotated[str, typer.Option(help="The channel in which it is asked.")] = "general",
    user: Annotated[str | None, typer.Option(help="Who asks.", show_default="your login name")] = None,
) -> None:
    """Show what the bot would recall for a question. No chat model is called."""
    if batch == (text is not None):
        raise MnemobotError('Give either a question or --batch: mnemobot recall "what did we decide?"')
    if text is None:
        defaults = {"workspace": workspace or "local", "channel": channel, "user": user or ""}
        await _batch(defaults, max_chars, explain=explain)
        return
    query = BatchLine(channel=channel, user=user or runtime.login_name(), text=storable(text))
    async with runtime.opened() as app:
        known = await app.memory.workspaces.all()
        query.workspace = workspace or (known[0] if len(known) == 1 else query.workspace)
        if known and query.workspace not in known:
            choices = ", ".join(known[:10])
            raise MnemobotError(f"There is no workspace {query.workspace}: give --workspace with one of {choices}.")
        await app.memory.upkeep.update_index()
        recalled = await _ask(app.memory, query, max_chars)
    if not recalled.context:
        runtime.say("Nothing is recalled.")
        return
    typer.echo(recalled.context)
    for hit in recalled.hits if explain else ():
        ranked = sorted(hit.signals.items(), key=lambda signal: -abs(signal[1]))
        typer.echo(f"\n{hit.score:6.2f}  {hit.entry.kind}: {neutralise(hit.entry.text)[:EXPLAINED_CHARS]}")
        typer.echo("        " + ", ".join(f"{name} {value:+.2f}" for name, value in ranked if round(value, 2)))


async def _batch(defaults: Mapping[str, str], max_chars: int, *, explain: bool) -> None:
    async with runtime.opened() as app:
        await app.memory.upkeep.update_index()
        await app.memory.upkeep.warm_index()
        for query in _queries(defaults):
            started = time.perf_counter()
            recalled = await _ask(app.memory, query, max_chars)
            result: dict[str, object] = {
                "context": recalled.context,
                "ms": round((time.perf_counter() - started) * 1000, 3),
            }
            if explain:
                result["hits"] = [
                    {
                        "kind": hit.entry.kind,
                        "id": hit.entry.message_id,
                        "score": hit.score,
                        "signals": dict(hit.signals),
                    }
                    for hit in recalled.hits
                ]
            typer.echo(json.dumps(result))


def _queries(defaults: Mapping[str, str]) -> Iterator[BatchLine]:
    """Read standard input. The options stand for what a line leaves out."""
    stdin = cast(io.BufferedReader, sys.stdin.buffer)
    ignored: set[str] = set()
    for number, written in enumerate(text_files.streamed(stdin, stdin.peek()), 1):
        line = written.encode(errors="replace").decode()
        if line != written:
            runtime.say(f"Line {number} of the batch is not UTF-8 text, and some of its letters are read as ?.")
        if line := line.strip().strip("\ufeff\x1a"):
            query = _parse(line, number)
            for key in sorted((query.model_extra or {}).keys() - ignored):
                ignored.add(key)
                runtime.say(f"Line {number} of the batch has the key {key[:40]!r}, which is ignored.")
            yield query.model_copy(update={key: defaults[key] for key in defaults.keys() - query.model_fields_set})


def _parse(line: str, number: int) -> BatchLine:
    try:
        return BatchLine.model_validate_json(line)
    except ValidationError as error:
        problem = error.errors()[0]
        field = f"{problem['loc'][0]}: " if problem["loc"] else ""
        raise MnemobotError(
            f"Line {number} of the batch is not a question ({field}{problem['msg']}): "
            "give one JSON object with workspace, channel, user, time and text."
        ) from None


async def _ask(memory: Memory, query: BatchLine, max_chars: int) -> Recalled:
    asked = query.time or datetime.now(tzlocal())
    question = Question(storable(query.text), asked if asked.tzinfo else asked.replace(tzinfo=UTC), max_chars)
    return await memory.recall(Viewer(Place(query.workspace, query.channel), query.user), question)
