"""The audit, as a page and as a CSV file."""

import csv
import io
import re
from dataclasses import dataclass, replace
from datetime import datetime

from fastapi import APIRouter, Response

from bot.commands import review
from bot.commands.base import rows
from bot.commands.base.call import Call
from bot.web.console import filters
from bot.web.console.visit import Notice, Visit, Visited
from memory.records.facts import Outcome
from memory.records.pages import ListFilter

router = APIRouter()

MOST_EXPORTED = 50_000
_BATCH = 250
_FORMULA = re.compile(r"(?:^|[;\t\r\n])(?=[ \"\u200b\ufeff\xa0]{0,100}[=+\-@＝＋－＠])")


@dataclass(frozen=True)
class Line:
    """One line of any trail. An edit has only the first three parts."""

    time: datetime
    who: str
    what: str
    where: str = ""
    value: str = ""
    outcome: str = ""


@router.get("/audit")
async def audit(visit: Visited) -> Response:
    """List one trail, newest first."""
    wanted = await filters.wanted(visit)
    lines = await _lines(await visit.with_groups(), _trail(visit), wanted, **visit.span())
    total = await _total(visit, wanted)
    return visit.show("admin/audit.html", trails=review.TRAILS, trail=_trail(visit), lines=lines, total=total)


@router.get("/audit.csv")
async def export(visit: Visited) -> Response:
    """Send all that the page lists."""
    wanted, call, trail = await filters.wanted(visit), await visit.with_groups(), _trail(visit)
    if (total := await _total(visit, wanted)) > MOST_EXPORTED:
        visit.notice = Notice(f"A file holds at most {MOST_EXPORTED:,} lines: choose fewer days.", failed=True)
    if visit.notice.failed:
        return visit.go(visit.link("/admin/audit"), visit.notice)
    # New lines would push those that are written already into the next batch.
    wanted = replace(wanted, until=min(call.now, wanted.until or call.now))
    # The mark tells a spreadsheet that this is UTF-8.
    file = io.StringIO()
    file.write("\ufeff")
    writer, columns = csv.writer(file, quoting=csv.QUOTE_ALL), 3 if trail == "edits" else None
    writer.writerow(["Time", "Who", "What", "Where", "Value", "Outcome"][:columns])
    for offset in range(0, total, _BATCH):
        await visit.memory.messages.give_way()
        for line in await _lines(call, trail, wanted, limit=_BATCH, offset=offset):
            cells = (line.time.isoformat(timespec="seconds"), line.who, line.what, line.where, line.value, line.outcome)
            writer.writerow(map(as_text, cells[:columns]))
    headers = {"Content-Disposition": f'attachment; filename="audit-{trail}.csv"'}
    return Response(file.getvalue(), headers=headers, media_type="text/csv")


def as_text(cell: str) -> str:
    """Keep a spreadsheet from running a cell as a formula, also where it splits cells at a semicolon or a tab."""
    return _FORMULA.sub(r"\g<0>'", cell)


def _trail(visit: Visit) -> str:
    return visit.text("what") if visit.text("what") in review.TRAILS else "writes"


async def _total(visit: Visit, wanted: ListFilter) -> int:
    if (trail := _trail(visit)) == "edits":
        return await visit.memory.review.count_edits(visit.viewer, wanted)
    return await visit.memory.review.count_writes(visit.viewer, _outcome(trail), wanted)


def _outcome(trail: str) -> Outcome | None:
    return Outcome.REJECTED if trail == "rejected" else None


async def _lines(call: Call, trail: str, wanted: ListFilter, *, limit: int, offset: int) -> list[Line]:
    operations, lines = call.memory.review, []
    if trail == "edits":
        for edit, actor in await operations.edits(call.viewer, wanted, limit=limit, offset=offset):
            row = await review.edit_row(call, edit, actor)
            lines.append(Line(edit.time, row.label, row.text))
        return lines
    for write in await operations.writes(call.viewer, _outcome(trail), wanted, limit=limit, offset=offset):
        row, claim = review.write_row(call, write), write.verdict.claim
        who, where = rows.called(call, claim.speaker, write.speaker_name), rows.where(call, write.place)
        lines.append(Line(claim.time, who, row.label, where, row.text, rows.outcome(write.verdict)))
    return lines
