"""A person's own page: a search, their memory, the team's decisions and, for an admin, what waits."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from bot.chat.welcome import SET_UP
from bot.commands import everywhere, facts, review
from bot.commands.base import pages
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, BUTTON, FORM, MEMBER, action
from bot.commands.base.subjects import SHARED
from bot.protocol.views import Button, Row, View
from memory.records.facts import About, Outcome, Subject

# Together these keep the page within a view's buttons.
_OWN_FACTS = 4
_DECISIONS = 4
_WAITING = 2
# How long the page waits for the model to sort new facts.
_WAIT_SECONDS = 5
_NO_DECISIONS = "I know of none yet."


async def home(call: Call) -> View:
    """Show the start of each list, with a button for the rest of it."""
    out = await call.memory.erasure.opted_out(call.place.workspace, call.person.id)
    shown = [*await _welcome(call), *await _own(call, opted_out=out), *await _decisions(call), *await _waiting(call)]
    buttons = (
        Button("Export my data", action(MEMBER, "export")),
        Button("Opt in", action(MEMBER, "opt-in")) if out else Button("Opt out", action(MEMBER, "opt-out")),
        Button("Forget me", action(MEMBER, "forget-me"), "danger"),
        Button("Help", action(MEMBER, "help")),
    )
    text = "You have opted out, so I store nothing more of yours." if out else ""
    back = action(BUTTON, "home")
    rows = tuple(replace(row, buttons=pages.leading_back(row.buttons, back)) for row in shown)
    return View(text, rows, buttons, search=action(MEMBER, "search"))


async def decisions(call: Call) -> View:
    """List the team's decisions, newest first."""
    decided = await call.memory.decisions.current(call.viewer)
    row_of = partial(facts.listed_row, call, named=True, editing=False)
    return pages.listing(call, "The team's decisions, newest first", decided, row_of, _NO_DECISIONS)


async def _welcome(call: Call) -> list[Row]:
    if not call.viewer.runs_a_community or await call.memory.welcomes.is_done(call.place.workspace):
        return []
    offer = "Choose where I listen, whom I trust, and whether I learn the history. It takes two minutes."
    return [Row(offer, "Welcome", buttons=(replace(SET_UP, label="Set me up"),), heading=True)]


async def _own(call: Call, *, opted_out: bool) -> list[Row]:
    held = await call.memory.knowledge.current_and_coming(call.viewer, Subject(About.PERSON, call.person.id))
    newest = sorted(held, key=lambda fact: fact.id, reverse=True)[:_OWN_FACTS]
    shown = [facts.listed_row(call, fact, named=False) for fact in newest]
    add: tuple[Button, ...] = () if opted_out else (Button("Add a fact", action(FORM, "add"), "primary"),)
    add += tuple(await everywhere.offered(call))
    return _section("My memory", shown, len(held), action(MEMBER, "show"), "I know no facts about you.", *add)


async def _decisions(call: Call) -> list[Row]:
    decided = await call.memory.decisions.current(call.viewer, wait=_WAIT_SECONDS)
    shown = [replace(facts.listed_row(call, fact, named=True), buttons=()) for fact in decided[:_DECISIONS]]
    shared = Button("Shared facts", action(MEMBER, "show", about=SHARED))
    return _section("The team's decisions", shown, len(decided), action(BUTTON, "decisions"), _NO_DECISIONS, shared)


async def _waiting(call: Call) -> list[Row]:
    if not call.viewer.is_admin:
        return []
    waiting = await call.memory.review.writes(call.viewer, Outcome.WAITING, limit=_WAITING)
    total = await call.memory.review.count_writes(call.viewer, Outcome.WAITING)
    shown = [await review.waiting_row(call, proposal) for proposal in waiting]
    return _section("Waiting for your review", shown, total, action(ADMIN, "review"), "Nothing waits.")


def _section(title: str, shown: Sequence[Row], total: int, whole: str, empty: str, *buttons: Button) -> list[Row]:
    if not shown:
        return [Row(empty, title, buttons=buttons, heading=True)]
    return [Row("", f"{title} ({total:,})", buttons=(*buttons, Button(f"Open: {title}", whole)), heading=True), *shown]
