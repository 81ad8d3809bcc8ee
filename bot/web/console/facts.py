"""One fact: who said so, its history, and changing it."""

from fastapi import APIRouter, Response

from bot.commands.base import rows
from bot.commands.base.catalog import BUTTON, FORM
from bot.protocol.views import Field, Form
from bot.web.console import items
from bot.web.console.visit import PAGE_ROWS, Notice, Visit, Visited, action, not_here
from memory.errors import NotEntitledError
from memory.records.changes import standing
from memory.records.facts import Fact

router = APIRouter(prefix="/facts/{number}")


@router.get("")
async def details(visit: Visited) -> Response:
    """Show a version among the others of its fact."""
    memory, viewer, call, fact = visit.memory, visit.viewer, visit.call, await _fact(visit)
    claim = fact.claim
    versions = await memory.knowledge.history(viewer, claim.subject, claim.key)
    held = {each.id for each in standing(versions, memory.clock())}
    try:
        versions = await memory.knowledge.versions(viewer, claim.subject, claim.key)
    except NotEntitledError:
        versions = [fact]
    said = await memory.answers.sources(viewer, (item.record for item in claim.evidence if item.quote))
    listed = versions[::-1][visit.span()["offset"] :][:PAGE_ROWS]
    own = claim.subject.person == viewer.user
    choices = await memory.reach.choices(viewer, claim.key) if own else []
    return visit.show(
        "fact.html",
        fact=fact,
        shown=items.of_fact(call, fact),
        holds=fact.id in held,
        said=[items.of_source(call, source) for source in said],
        versions=[items.of_fact(call, each, named=False, tag="Current" * (each.id in held)) for each in listed],
        total=len(versions),
        field=await value_field(visit, fact) if memory.knowledge.may_edit(viewer, fact) else None,
        may_widen=fact.id in {each.id for each in choices},
        is_report=own and claim.is_report,
        timeline=items.timeline_address(claim.subject),
    )


@action(router, "/edit")
async def edit(visit: Visit) -> Response:
    """Give a fact a new value, for the audience that the old one has."""
    fact = await _fact(visit)
    told = await visit.command(BUTTON, "edit", fact=fact.id, value=visit.text("value"))
    versions = await visit.memory.knowledge.history(visit.viewer, fact.claim.subject, fact.claim.key)
    return visit.go(f"/facts/{max((each.id for each in versions), default=fact.id)}", Notice(told.text))


@router.get("/erase")
async def preview_erasing(visit: Visited) -> Response:
    """List the versions that would go."""
    claim = (await _fact(visit)).claim
    going = await visit.memory.knowledge.erasable(visit.viewer, claim.subject, claim.key)
    shown = [rows.fact_row(visit.call, fact, named=True) for fact in going[::-1][:PAGE_ROWS]]
    told = "This erases the fact and all its earlier values, for good."
    return visit.confirm("Erase this fact?", told, "Erase it", listed=shown, cancel=f"/facts/{visit.number}")


@action(router, "/erase")
async def erase(visit: Visit) -> Response:
    """Erase a fact and all its versions."""
    fact = await _fact(visit)
    told = await visit.command(BUTTON, "forget", fact=fact.id, confirm="confirm")
    own = fact.claim.subject.person == visit.viewer.user
    return visit.go("/me" if own else "/admin/facts", Notice(told.text))


async def value_field(visit: Visit, fact: Fact) -> Field:
    """Return the text that an edit starts from, with a label that names who will be able to read it."""
    form = await visit.press(FORM, "edit", fact=fact.id)
    assert isinstance(form, Form)
    return form.fields[0]


async def _fact(visit: Visit) -> Fact:
    if fact := await visit.memory.knowledge.version(visit.viewer, visit.number):
        return fact
    raise not_here()
