"""`mnemobot stats`."""

import typer
from rich.filesize import decimal

from bot.cli import runtime
from memory.api.overview import Overview
from memory.records.entries import Kind
from memory.text.escaping import neutralise

RECENT_DAYS = 30
_KINDS = (Kind.MESSAGE, Kind.FACT, Kind.JOURNAL)


@runtime.command
async def stats() -> None:
    """Show what is stored, what waits, and the tokens used. The bot may keep running."""
    async with runtime.opened() as app:
        overview, settings = app.memory.overview, app.settings
        encrypted = "encrypted" if settings.data_key else "not encrypted"
        encrypted = "not encrypted by mnemobot" if settings.database_url else encrypted
        head = f"Store: {settings.store_name}, {decimal(await overview.size())}, {encrypted}"
        lines = [head, *await _stored(overview), "", *await _waiting(overview), "", *await _tokens(overview)]
    typer.echo("\n".join(lines))


async def _stored(overview: Overview) -> list[str]:
    counted = await overview.records()
    if not counted:
        return ["Nothing is stored yet."]
    rows: list[list[str | int]] = [
        [neutralise(workspace), *(kinds[kind] for kind in _KINDS)] for workspace, kinds in counted.items()
    ]
    if len(rows) > 1:
        rows.append(["All", *(sum(kinds[kind] for kinds in counted.values()) for kind in _KINDS)])
    return ["", *_table(["Workspace", "Messages", "Facts", "Journal entries"], rows)]


async def _waiting(overview: Overview) -> list[str]:
    backlog = await overview.backlog()
    rows: list[list[str | int]] = [
        ["Episodes still open", backlog.open],
        ["Episodes waiting for the model", backlog.waiting],
        ["Imported episodes, waiting for `mnemobot consolidate`", backlog.held],
        ["Records waiting for a vector", await overview.unindexed()],
    ]
    failing = [f"{backlog.failing:,} of these episodes have failed: {backlog.last_error}"] if backlog.failing else []
    return [*_table(["Backlog", ""], rows), *failing]


async def _tokens(overview: Overview) -> list[str]:
    today = {spent.purpose: spent.tokens for spent in await overview.spent(days=1)}
    recent = {spent.purpose: spent.tokens for spent in await overview.spent(days=RECENT_DAYS)}
    rows: list[list[str | int]] = [
        [spent.purpose, today.get(spent.purpose, 0), recent.get(spent.purpose, 0), spent.tokens, spent.calls]
        for spent in await overview.spent()
    ]
    head = ["Tokens for", "Today (UTC)", f"{RECENT_DAYS} days", "Ever", "Calls ever"]
    return _table(head, rows) if rows else ["No model has been called yet."]


def _table(head: list[str], rows: list[list[str | int]]) -> list[str]:
    cells = [head, *([cell if isinstance(cell, str) else f"{cell:,}" for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells]
