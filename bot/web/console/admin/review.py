"""The changes that wait for an admin."""

from fastapi import APIRouter, Response

from bot.commands.base import rows
from bot.commands.base.catalog import ADMIN
from bot.web.console.visit import Visit, Visited, action, looking_up
from memory.records.entries import Kind
from memory.records.facts import Outcome
from memory.records.pages import EVERYTHING
from memory.records.trust import HANDED_OVER

router = APIRouter(prefix="/review")


@router.get("")
async def queue(visit: Visited) -> Response:
    """List what waits, each beside the value that holds."""
    memory, viewer, waiting = visit.memory, visit.viewer, []
    for proposal in await memory.review.writes(viewer, Outcome.WAITING, EVERYTHING, **visit.span()):
        claim, row = proposal.verdict.claim, rows.fact_row(visit.call, proposal, named=True)
        held = await memory.knowledge.current(viewer, claim.subject, claim.key) if claim.kind is Kind.FACT else []
        note = rows.where(visit.call, proposal.place) if proposal.verdict.reason == HANDED_OVER else row.note
        waiting.append(
            (proposal, row, note, ", ".join(fact.claim.value for fact in held), rows.reason(proposal.verdict))
        )
    total = await memory.review.count_writes(viewer, Outcome.WAITING)
    return visit.show("admin/review.html", waiting=waiting, total=total)


@action(router, "/{number}")
async def decide(visit: Visit) -> str:
    """Accept or reject one."""
    with looking_up():
        await visit.memory.review.waiting(visit.viewer, visit.number)
    if visit.text("do") == "accept":
        return (await visit.command(ADMIN, "review", action="accept", write=visit.number)).text
    await visit.memory.review.reject(visit.viewer, visit.number)
    return "Rejected."
