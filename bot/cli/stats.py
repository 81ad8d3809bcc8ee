"""`mnemobot stats`."""

from datetime import datetime, timedelta

import typer
from rich.filesize import decimal

from bot.cli import runtime
from bot.monitoring.metrics import bytes_in
from memory.records.entries import Kind
from memory.store import counts, episodes, usage, vectors
from memory.store.database import Db
from memory.text.quoting import neutralise

RECENT_DAYS = 30
_KINDS = (Kind.MESSAGE, Kind.FACT, Kind.JOURNAL)


def stats() -> None:
    """Show what is stored, what waits, and the tokens used. The bot may keep running."""

    async def work() -> list[str]:
        async with runtime.opened() as app:
            folder, key = app.settings.data_dir, app.settings.data_key
            head = f"Store: {folder}, {decimal(bytes_in(folder))}, {'encrypted' if key else 'not encrypted'}"
            return [head, *await app.memory.db.read(_report, app.memory.clock())]

    typer.echo("\n".join(runtime.run(work())))


def _report(db: Db, now: datetime) -> list[str]:
    return [*_stored(db), "", *_waiting(db), "", *_tokens(db, now)]


def _stored(db: Db) -> list[str]:
    counted = counts.by_workspace(db)
    if not counted:
        return ["Nothing is stored yet."]
    rows: list[list[str | int]] = [
        [neutralise(workspace), *(kinds[kind] for kind in _KINDS)] for workspace, kinds in counted.items()
    ]
    if len(rows) > 1:
        rows.append(["All", *(sum(kinds[kind] for kinds in counted.values()) for kind in _KINDS)])
    return ["", *_table(["Workspace", "Messages", "Facts", "Journal entries"], rows)]


def _waiting(db: Db) -> list[str]:
    backlog = episodes.backlog(db)
    rows: list[list[str | int]] = [
        ["Episodes still open", backlog.open],
        ["Episodes waiting for the model", backlog.waiting],
        ["Imported episodes, waiting for `mnemobot consolidate`", backlog.held],
        ["Records waiting for a vector", vectors.backlog(db)],
    ]
    failing = [f"{backlog.failing:,} of these episodes have failed: {backlog.last_error}"] if backlog.failing else []
    return [*_table(["Backlog", ""], rows), *failing]


def _tokens(db: Db, now: datetime) -> list[str]:
    today, recent = (
        {spent.purpose: spent.tokens for spent in usage.by_purpose(db, since=now.date() - timedelta(days))}
        for days in (0, RECENT_DAYS - 1)
    )
    rows: list[list[str | int]] = [
        [spent.purpose, today.get(spent.purpose, 0), recent.get(spent.purpose, 0), spent.tokens, spent.calls]
        for spent in usage.by_purpose(db)
    ]
    head = ["Tokens for", "Today (UTC)", f"{RECENT_DAYS} days", "Ever", "Calls ever"]
    return _table(head, rows) if rows else ["No model has been called yet."]


def _table(head: list[str], rows: list[list[str | int]]) -> list[str]:
    cells = [head, *([cell if isinstance(cell, str) else f"{cell:,}" for cell in row] for row in rows)]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return ["  ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]).rstrip() for row in cells]
