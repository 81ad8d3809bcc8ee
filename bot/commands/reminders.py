"""Setting, listing, moving and cancelling reminders. None of it needs the model."""

import re
from dataclasses import replace
from datetime import datetime, tzinfo
from functools import partial

from bot.chat import receipts
from bot.commands import memos
from bot.commands.base import arguments, catalog, pages
from bot.commands.base.call import Call
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Field, Form, Row, View
from memory.records.entries import Kind, Visibility
from memory.records.facts import About
from memory.records.memos import Memo, MemoRequest
from memory.text.times.deadlines import split_time, time_written
from memory.text.times.schedules import split_schedule

# The forms that the commands' texts may take.
_JOINING = re.compile(r"^[\s,:-]*(?:(?:to|that|about|of)\b)?\s*", re.IGNORECASE)
_UNREAD_TIME = re.compile(
    r"^(?:at|on|in|by|next|until) |\b(?:every|each)(?: other| \d+)? "
    r"(?:\w*day|morning|evening|night|week|month|year|hour|minute)s?\b",
    re.IGNORECASE,
)
_ONCE = "once "


async def remind(call: Call) -> View:
    """Set a reminder, to be posted where it was typed."""
    text = (await arguments.spelt_out(call, call.options["text"])).removeprefix("me ").strip().rstrip(".!")
    now, repeat = await _now(call), ""
    if repeating := split_schedule(text, now):
        due, rest, repeat = repeating[0].after(now), repeating[1], repeating[0].stored
    else:
        due, rest = split_time(text, now) or (None, "")
    wanted = MemoRequest(Kind.REMINDER, About.PERSON, _JOINING.sub("", rest).strip(" ,"), due=due, repeat=repeat)
    if not wanted.text or _UNREAD_TIME.search(rest):
        examples = '"Friday 3pm send the notes" or "every Monday 9am plan the week"'
        raise UsageError(call.command, f"Give one time and what to say, as in {examples}.")
    seen = "" if call.place.visibility is Visibility.DM else "\nEveryone here will see it. For a private one, DM me."
    return await memos.keep(call, wanted, seen)


async def reminders(call: Call) -> View:
    """List the caller's reminders and promises, or move, skip or cancel one."""
    held, action = await call.memory.memos.commitments(call.viewer), call.options.get("action")
    if action == "move":
        return await _move(call)
    if action == "skip":
        return await _moved(call, await call.memory.memos.skip(call.viewer, int(call.needed("number"))))
    if "number" in call.options or action:
        return await memos.end(call, held, call.options.get("number", "") * bool(action))
    zone = await memos.zone(call)
    empty = 'You have no reminders or promises. Try "remind me on Friday to send the notes".'
    new = pages.leading_back([Button("New reminder", catalog.action(catalog.FORM, "remind"))], call.again())
    return pages.listing(call, "Your reminders and promises", held, partial(_row, call, zone), empty, *new)


async def move_form(call: Call) -> Form:
    """Ask for a reminder's new time."""
    action = catalog.action(catalog.MEMBER, "reminders", action="move", number=call.options["number"])
    return Form("Move the reminder", action, (Field("when", "When? Friday 3pm, or every Monday 9am", max_chars=100),))


async def _move(call: Call) -> View:
    number, typed, now = int(call.needed("number")), call.needed("when").lower().removeprefix("to "), await _now(call)
    repeating = split_schedule(typed, now)
    when = repeating[0] if repeating else time_written(typed.removeprefix(_ONCE), now)
    if when is None or (repeating and repeating[1]):
        raise UsageError(call.command, 'I cannot read that time. Try "Friday 3pm" or "every Monday 9am".')
    return await _moved(call, await call.memory.memos.move(call.viewer, number, when, once=typed.startswith(_ONCE)))


async def _moved(call: Call, memo: Memo) -> View:
    zone = await memos.zone(call)
    return View(f"That reminder is now for {receipts.spelt(memo.due or call.now, zone)}.", (_row(call, zone, memo),))


async def _now(call: Call) -> datetime:
    return call.memory.clock().astimezone(await memos.zone(call))


def _row(call: Call, zone: tzinfo, memo: Memo) -> Row:
    number = memo.entry.id

    def action(name: str) -> str:
        return catalog.action(catalog.MEMBER, "reminders", action=name, number=number)

    row = memos.row(call, memo, receipts.commitment(memo, zone), action("cancel"))
    if memo.entry.kind is not Kind.REMINDER:
        return row
    move = Button(f"Move {number}", catalog.action(catalog.FORM, "reminder", number=number))
    return replace(
        row, buttons=(*row.buttons, move, *([Button(f"Skip {number} once", action("skip"))] * bool(memo.repeat)))
    )
