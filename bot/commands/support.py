"""Marking a question's solution, and the questions that went unanswered."""

from dataclasses import replace

from bot.commands.base import pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, BUTTON, COMMANDS, action
from bot.protocol.events import Incoming
from bot.protocol.views import Button, Row, View
from memory.records.entries import Entry, Role
from memory.records.policy import Mode

_QUESTION_CHARS = 100


async def solved(call: Call) -> View:
    """Mark the bot's own answer as the solution."""
    reply = await call.memory.answers.reply_to(call.viewer, call.options["asked"])
    return await _marked(call, reply.message_id)


async def mark(call: Call, message: Incoming) -> View:
    """Mark anyone's message as the solution. One from before the bot listened is stored for that."""
    if message.role is Role.PERSON and message.text and await call.access.mode(message.place) is Mode.SUPPORT:
        await call.memory.messages.add([replace(message, addressed=False).stored()], live=True)
    return await _marked(call, message.id)


async def unmark(call: Call) -> View:
    """Take a mark back."""
    await call.memory.support.mark_solution(call.viewer, call.options["message"], on=False)
    return View("That message is no longer the solution.")


async def _marked(call: Call, message_id: str) -> View:
    question = await call.memory.support.mark_solution(call.viewer, message_id)
    asked = pages.clipped(" ".join(question.text.split()), _QUESTION_CHARS)
    told = f'Marked as the solution to "{asked}". I will prefer it when someone asks this again.'
    return View(told, buttons=(Button("Unmark it", action(BUTTON, "unsolved", message=message_id)),))


async def unanswered(call: Call) -> View:
    """List the questions that went unanswered, newest first."""
    span = pages.span(call)
    found = await call.memory.support.unanswered(call.viewer, channel=call.options.get("channel"), **span)
    shown = [_row(call, question, number) for number, question in enumerate(found.questions, span["offset"] + 1)]
    heading = "Questions with no answer from me and no marked solution, newest first"
    none = f"No question is unanswered. I look for questions where /{ADMIN} channel has set the mode to support."
    return pages.page(call, heading, shown, none, total=found.total)


async def dismiss(call: Call) -> View:
    """Take a question off the list, and show the list as it was left."""
    await call.memory.support.dismiss(call.viewer, int(call.options["question"]))
    options = {name: value for name, value in call.options.items() if name != "question"}
    rest = await unanswered(replace(call, command=COMMANDS[ADMIN, "unanswered"], options=options))
    return replace(rest, text=f"Dismissed.\n{rest.text}")


def _row(call: Call, question: Entry, number: int) -> Row:
    kept = {name: call.options.get(name) for name in ("channel", "page")}
    button = Button(f"Dismiss {number}", action(BUTTON, "dismiss", question=question.id, **kept))
    row = rows.entry_row(call, question, buttons=(button,))
    return replace(row, label=f"{number}. {row.label}")
