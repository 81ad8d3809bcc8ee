"""My memory: a member's own facts, their export, opting out and being forgotten."""

from fastapi import APIRouter, Response

from bot.commands.base.catalog import BUTTON, MEMBER
from bot.web.console import items
from bot.web.console.rendering import render
from bot.web.console.visit import PAGE_ROWS, Visit, Visited, action
from bot.wording import counted
from memory.records.facts import About, Subject
from memory.records.pages import ListFilter
from memory.records.trust import HANDOVER_DAYS

router = APIRouter(prefix="/me")


@router.get("")
async def overview(visit: Visited) -> Response:
    """List the viewer's facts, and offer their choices."""
    memory, viewer = visit.memory, visit.viewer
    own = ListFilter(subject=Subject(About.PERSON, viewer.user))
    offset = visit.span()["offset"]
    found = await memory.knowledge.page(viewer, own, limit=PAGE_ROWS, offset=offset, count_all=False)
    return visit.show(
        "me.html",
        facts=[items.of_fact(visit.call, fact, named=False) for fact in found.items],
        more=found.total > offset + PAGE_ROWS,
        opted_out=await memory.erasure.opted_out(viewer.place.workspace, viewer.user),
        takes_reports=await memory.knowledge.takes_reports(viewer),
    )


@action(router, "/facts")
async def add(visit: Visit) -> str:
    """Store a fact about the viewer, for them alone."""
    return (await visit.command(MEMBER, "set", key=visit.text("key"), value=visit.text("value"))).text


@action(router, "/reach")
async def reach(visit: Visit) -> str:
    """Have a private fact used everywhere, or take that back."""
    wide, operations = visit.text("use") == "everywhere", visit.memory.reach
    for number in await visit.numbers("fact"):
        await (operations.use_everywhere if wide else operations.keep_to_dm)(visit.viewer, number)
    return "It is now used everywhere, and anyone here may hear it." if wide else "It is now for you alone."


@action(router, "/reports")
async def reports(visit: Visit) -> str:
    """Let others have things noted about the viewer, or refuse that."""
    allowed = visit.text("allow") == "on"
    await visit.memory.knowledge.allow_reports(visit.viewer, allowed=allowed)
    return "Others can have me note things about you." if allowed else "I note nothing more that others say about you."


@action(router, "/reports/{number}/erase")
async def erase_report(visit: Visit) -> str:
    """Erase one thing that another member said about the viewer."""
    return (await visit.command(BUTTON, "unreport", fact=visit.number)).text


@action(router, "/export")
async def export(visit: Visit) -> Response:
    """Send all the viewer's data as a file."""
    file = (await visit.command(MEMBER, "export")).file
    assert file
    headers = {"Content-Disposition": f'attachment; filename="{file.name}"'}
    return Response(file.data, headers=headers, media_type="application/octet-stream")


@action(router, "/opt-out")
async def opt_out(visit: Visit) -> str:
    """Store nothing more of the viewer's."""
    return (await visit.command(MEMBER, "opt-out")).text


@action(router, "/opt-in")
async def opt_in(visit: Visit) -> str:
    """End the viewer's opt-out."""
    return (await visit.command(MEMBER, "opt-in")).text


@router.get("/forget")
async def preview_forgetting(visit: Visited) -> Response:
    """Say what being forgotten would erase."""
    privacy, viewer = visit.memory.privacy, visit.viewer
    erased, offered = await privacy.preview_forget_me(viewer), await privacy.handover(viewer)
    shared = offered or erased.shared
    return visit.show(
        "forget_me.html",
        counted=counted(erased),
        shared=[items.of_fact(visit.call, fact) for fact in shared[:PAGE_ROWS]],
        total=len(shared),
        handover_days=HANDOVER_DAYS if offered else 0,
    )


@action(router, "/forget")
async def forget(visit: Visit) -> Response:
    """Erase the viewer, which ends their session too."""
    chosen = {"shared": "hand-over"} if visit.text("hand_over") else {}
    told = await visit.command(MEMBER, "forget-me", confirm="confirm", **chosen)
    return render(visit.request, "forgotten.html", {"told": told.text})
