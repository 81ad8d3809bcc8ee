"""Learning channels' histories."""

from datetime import datetime

from fastapi import APIRouter, Response

from bot.commands import learn
from bot.commands.base.catalog import ADMIN
from bot.web.console import filters
from bot.web.console.admin import channels
from bot.web.console.visit import PAGE_ROWS, Visit, Visited, action

router = APIRouter(prefix="/learning")

_GO_AHEAD = "start"


@router.get("")
async def progress(visit: Visited) -> Response:
    """Say how each channel stands, and offer to begin another."""
    found = sorted(await visit.memory.learning.progress(visit.viewer), key=lambda each: not each.running)
    shown = found[visit.span()["offset"] :][:PAGE_ROWS]
    listed = [(each, learn.progress_told(visit.call, each), learn.trouble(each)) for each in shown]
    return visit.show("admin/learning.html", listed=listed, total=len(found), channels=await channels.known(visit))


@action(router, "/start")
async def start(visit: Visit) -> Response | str:
    """Say what would be read and what it would cost or, once that is confirmed, begin."""
    chosen, since = _chosen(visit)
    if visit.text("confirm"):
        return (await learn.start(visit.call, chosen, since)).text.partition("\n")[0]
    view = await learn.preview(visit.call, chosen, since, _GO_AHEAD)
    if all(button.action != _GO_AHEAD for button in view.buttons):
        return view.text.partition("\n")[0]
    return visit.confirm("Learn this history?", view.text, "Learn it", erases=False)


@action(router, "/stop")
async def stop(visit: Visit) -> str:
    """Stop one channel. What has been read stays."""
    return (await visit.command(ADMIN, "learn", action="stop", channel=visit.text("channel"))).text.partition("\n")[0]


def _chosen(visit: Visit) -> tuple[list[str] | None, datetime | None]:
    return [visit.text("channel")] if visit.text("channel") else None, filters.midnight(visit, "since")
