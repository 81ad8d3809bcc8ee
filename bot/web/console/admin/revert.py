"""Taking back all that a member wrote, or all since a time."""

from datetime import datetime

from fastapi import APIRouter, Response

from bot.commands.base import arguments
from bot.commands.revert import counted
from bot.web.console import filters
from bot.web.console.admin.facts import PAGE_FACTS, restored
from bot.web.console.visit import Notice, Visit, Visited, action

router = APIRouter(prefix="/revert")


@router.get("")
async def form(visit: Visited) -> Response:
    """Ask whose writing to take back, and since when."""
    return visit.show("admin/revert.html", found=None)


@action(router, "/preview")
async def preview(visit: Visit) -> Response:
    """Show what would go, and what would hold again."""
    person, since = await filters.person(visit), _since(visit)
    found = await visit.memory.reverts.preview(visit.viewer, person, since)
    # "2h" would mean a later time once the button is pressed.
    fields = {
        "author": person and await arguments.name_of(visit.call, person),
        "author_id": person,
        "since": since and since.isoformat(timespec="seconds"),
    }
    changes = restored(visit, found)[:PAGE_FACTS]
    return visit.show("admin/revert.html", found=found, counted=counted(found), changes=changes, fields=fields)


@action(router, "")
async def revert(visit: Visit) -> Response:
    """Take it back."""
    done = await visit.memory.reverts.revert(visit.viewer, await filters.person(visit), _since(visit))
    return visit.go("/admin/facts", Notice(f"I took it back. Of what you can read, that was {counted(done)}."))


def _since(visit: Visit) -> datetime | None:
    return arguments.past_time(visit.call, visit.text("since")[:100]) if visit.text("since") else None
