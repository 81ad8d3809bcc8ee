"""Decisions, standing pages and timelines."""

from dataclasses import replace

from fastapi import APIRouter, Response

from bot.commands.base import rows, subjects
from bot.web.console import drawings, filters, items
from bot.web.console.visit import PAGE_ROWS, Visited, looking_up
from memory.records.facts import About, Subject
from memory.records.pages import SHARED, ListFilter

router = APIRouter()

# Of the newest shared facts, which the model reads at once to tell decisions from other news.
_FACTS_TO_A_PAGE = 100
_WAIT_SECONDS = 8
_TOPICS = 60


@router.get("/decisions")
async def decisions(visit: Visited) -> Response:
    """List the decisions among a page of the shared facts, newest first."""
    memory, viewer, offset = visit.memory, visit.viewer, visit.span(_FACTS_TO_A_PAGE)["offset"]
    shared = ListFilter(filters.words(visit, "words"), about=SHARED)
    held = await memory.knowledge.page(viewer, shared, limit=_FACTS_TO_A_PAGE, offset=offset, newest_first=True)
    values = {fact.id: fact.claim.value for fact in held.items}
    found = await memory.decisions.among(viewer, values, {}, wait=_WAIT_SECONDS)
    shown = [items.of_fact(visit.call, fact) for fact in held.items if fact.id in found.facts or not found.judged]
    more = held.total > offset + _FACTS_TO_A_PAGE
    return visit.show("decisions.html", decided=shown, judged=found.judged, more=more)


@router.get("/pages")
async def pages(visit: Visited) -> Response:
    """List the standing pages."""
    found = await visit.memory.pages.all(visit.viewer)
    return visit.show("pages.html", pages=found[visit.span()["offset"] :][:PAGE_ROWS], total=len(found))


@router.get("/pages/{number}")
async def page(visit: Visited) -> Response:
    """Show a page's points, each with its sources."""
    with looking_up():
        found = await visit.memory.pages.one(visit.viewer, visit.number)
    points = [(each.text, [items.of_record(visit.call, one) for one in each.sources]) for each in found.points]
    timeline = items.timeline_address(Subject(About.THING, found.topic.casefold()))
    return visit.show("page.html", page=found, points=points, timeline=timeline)


@router.get("/timeline")
async def timeline(visit: Visited) -> Response:
    """Draw what held when for a subject, or offer the topics that have a timeline."""
    knowledge, call, about = visit.memory.knowledge, visit.call, filters.words(visit, "about")
    kind = next((each for each in About if each == visit.text("kind")), About.THING)
    subject = subjects.chosen(replace(call, options={"about": about})) if kind is About.THING else Subject(kind, about)
    offset, found = visit.span()["offset"], None
    if subject:
        found = await knowledge.timeline(visit.viewer, subject, limit=PAGE_ROWS, offset=offset, count_all=False)
    if found is None or not found.total:
        things = await knowledge.things(visit.viewer, about.casefold(), _TOPICS)
        return visit.show("topics.html", topics=things, more=len(things) == _TOPICS)
    bars, dated = [], []
    for validity in found.values:
        first, start = validity.versions[0], rows.day(call, validity.start)
        opening = "From" if validity.start > call.now else "Since"
        held = f"{start} to {rows.day(call, validity.end)}" if validity.end else f"{opening} {start}"
        item = items.of_fact(call, first, named=first.claim.subject != found.subject, tag=held)
        bars.append(drawings.Period(item.label, item.text, held, validity.start, validity.end))
        dated.append((validity.start, item))
    dated += [(cited.entry.time, items.of_record(call, cited)) for cited in found.entries]
    times = [cited.entry.time for cited in found.entries]
    return visit.show(
        "timeline.html",
        title=await subjects.title(call, found.subject),
        drawing=drawings.timeline(bars, times, call.now) if dated else None,
        listed=[item for _, item in sorted(dated, key=lambda pair: pair[0])],
        more=found.total > offset + PAGE_ROWS,
    )
