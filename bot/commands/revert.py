"""Taking back what a member wrote, or all since a time."""

from dataclasses import replace
from functools import partial

from bot.commands.base import arguments, pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Row, View
from bot.wording import count
from memory.api.reverts import Restored, Reverted
from memory.records.entries import Kind

_COUNTED = (Kind.MESSAGE, Kind.FACT, Kind.PROPOSAL)


async def revert(call: Call) -> View:
    """Revert, after a preview."""
    user, typed = call.options.get("user"), call.options.get("since", "")
    # SINCE takes the rest of a typed line.
    if typed.casefold().endswith(" confirm"):
        typed = typed.rpartition(" ")[0]
        call = replace(call, options={**call.options, "since": typed, "confirm": "confirm"})
    if not (user or typed):
        raise UsageError(call.command, "Name a member, a time, or both.")
    since = arguments.past_time(call, typed) if typed else None
    name = await arguments.name_of(call, user) if user else "anyone"
    span = f" since {rows.day(call, since)} {since.astimezone(call.person.timezone):%H:%M %Z}" if since else ""
    what = f"all that {name} wrote{span}"
    if call.confirmed:
        done = await call.memory.reverts.revert(call.viewer, user, since)
        shown = tuple(_row(call, each) for each in done.facts[: pages.PAGE_ROWS])
        return View(f"I took back {what}. Of what you can read, that was {counted(done)}.", shown)
    found = await call.memory.reverts.preview(call.viewer, user, since)
    unique = user and await call.memory.stats.called(call.viewer, name) == {user} and " " not in name
    line = " ".join(filter(None, [f"/{ADMIN} revert", user and (f"@{name}" if unique else "@USER"), typed, "confirm"]))
    text = (
        f"This takes back {what}, outside DMs. Of what you can read, that is {counted(found)}. Earlier values hold "
        f"again. The messages stay in the chat, and I no longer use them.\nThere is no undo. To go ahead: {line}"
    )
    view = pages.listing(call, f"{text}\nFacts that would go", found.facts, partial(_row, call), text)
    # "2h" would mean a later time once the button is pressed.
    again = call.again(page=None, since=since and since.isoformat(timespec="seconds"), confirm="confirm")
    return replace(view, buttons=(*view.buttons, Button("Take it back", again, "danger")))


async def suggest_since(_call: Call) -> list[str]:
    """List some ways to name a time."""
    return ["30m", "2h", "yesterday", "3d", "last week"]


def counted(reverted: Reverted) -> str:
    """Say how much a revert takes."""
    counts = reverted.counts
    told = f"{count(counts[Kind.MESSAGE], 'message')} and {count(counts[Kind.FACT], 'version')} of facts"
    others = [f"{kind}s" for kind in counts if kind not in (*_COUNTED, Kind.BLOCK)]
    others += ["changes to my persona or a charter"] * (Kind.BLOCK in counts)
    return f"{told}, as well as {', '.join(others)}" if others else told


def _row(call: Call, restored: Restored) -> Row:
    row = rows.fact_row(call, restored.taken, named=True)
    values = ", ".join(fact.claim.value for fact in restored.values)
    return replace(row, text=f"{row.text} → {values or '(no value)'}")
