"""The tools with which the model edits blocks, instructions, lessons and reminders."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Literal

from pydantic import Field

from bot.chat import plain_memos, receipts
from bot.chat.tools import Ability, Use
from memory.facts import About, Change, Outcome, Trigger
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.memos import COMMITMENTS, Memo, Wish
from memory.recall.quoting import neutralise
from memory.records import Entry, Kind
from memory.times import time_named
from memory.write.proposals import Shape

# "Remind me to send it." "When?" "On Friday." The request stands in the speaker's message before the last.
_ASKED_WITHIN = timedelta(minutes=15)
_ASKED_WITHIN_TURNS = 4
_CHANGES = {"replace": Change.SET, "append": Change.ADD, "remove": Change.RETRACT}
_EXACT = "Copied exactly from the speaker's message."


class EditBlock(Shape):
    """An edit."""

    block: Literal["persona", "charter"]
    action: Literal["replace", "append", "remove", "undo"]
    text: str = Field("", description="Words not copied from the speaker's message wait for an admin's review.")


class Instruct(Shape):
    """An instruction or a lesson."""

    text: str = Field(description=_EXACT)
    kind: Literal["instruction", "lesson"] = Field("instruction", description="lesson: only for similar questions.")
    applies_to: Literal["speaker", "channel", "workspace"] = "speaker"


class Remind(Shape):
    """A reminder."""

    what: str = Field(description=_EXACT)
    when: str = Field(description="Plain English (Friday 3pm, in 2 hours), or YYYY-MM-DD HH:MM in the speaker's zone.")


class Listing(Shape):
    """Nothing."""


class Drop(Shape):
    """Which one."""

    number: int


async def _edit_block(use: Use) -> str:
    edit = read_answer(use.call.arguments, EditBlock)
    about = About.WORKSPACE if edit.block == "persona" else About.CHANNEL
    if edit.action != "undo":
        return await _keep(use, Wish(Kind.BLOCK, about, edit.text, _CHANGES[edit.action]), use.request.stored)
    versions = [memo for memo in await use.memory.notebook.versions(use.request.viewer, about) if not memo.ended]
    return await _end(use, versions[-1]) if versions else "Nothing changed: there is nothing to undo."


async def _instruct(use: Use) -> str:
    given = read_answer(use.call.arguments, Instruct)
    about = About.PERSON if given.applies_to == "speaker" else About(given.applies_to)
    return await _keep(use, Wish(Kind(given.kind), about, given.text), use.request.stored)


async def _remind(use: Use) -> str:
    given, request = read_answer(use.call.arguments, Remind), use.request
    first = request.stored[0]
    due = _due(given.when, request.stored[-1].time.astimezone(request.person.timezone))
    if due is None:
        return "Error: that time could not be read. Give one time, as YYYY-MM-DD HH:MM."
    turns = [turn for turn in (await use.memory.log.session(request.viewer.place)).turns if turn.time < first.time]
    own = [t for t in turns[-_ASKED_WITHIN_TURNS:] if t.author == first.author and first.time - t.time < _ASKED_WITHIN]
    return await _keep(use, Wish(Kind.REMINDER, About.PERSON, given.what, due=due), [*own[-1:], *request.stored])


def _due(when: str, now: datetime) -> datetime | None:
    with suppress(ValueError):
        if len(when) > len("YYYY-MM-DD"):
            written = datetime.fromisoformat(when)
            return written if written.tzinfo else written.replace(tzinfo=now.tzinfo)
    return time_named(when, now)


async def _list(use: Use) -> str:
    lines, entries = await plain_memos.commitments(use.memory, use.request)
    return use.shown(list(zip(entries, map(neutralise, lines), strict=True))) or "There are none."


async def _drop(use: Use) -> str:
    number = read_answer(use.call.arguments, Drop).number
    held = await use.memory.notebook.standing(use.request.viewer, [Kind.INSTRUCTION, Kind.LESSON, *COMMITMENTS])
    memo = next((memo for memo in held if memo.entry.id == number), None)
    return await _end(use, memo) if memo else "Error: the speaker has nothing with that number."


async def _keep(use: Use, wish: Wish, said: Sequence[Entry]) -> str:
    request, answer = use.request, use.answer
    verdict = await plain_memos.keep(use.memory, request, wish, said, Trigger.TOOL)
    answer.verdicts.append(verdict)
    told = receipts.memo_receipt(verdict, request.viewer.place, request.person.timezone)
    if verdict.outcome is Outcome.ACCEPTED:
        answer.receipts.append(told)
        answer.used += [entry for entry in said if entry not in request.stored]
    return f"{told} The speaker is shown this, so do not repeat it." if verdict.kept else told


async def _end(use: Use, memo: Memo) -> str:
    verdict, told = await plain_memos.end(use.memory, use.request, memo)
    if verdict.kept:
        use.answer.receipts.append(told)
    else:
        use.answer.verdicts.append(verdict)
    return told


ABILITIES = (
    Ability(Tool("edit_block", "Change your persona or this channel's charter, when asked.", EditBlock), _edit_block),
    Ability(
        Tool("instruct", "Keep the speaker's standing instruction, or their correction as a lesson.", Instruct),
        _instruct,
    ),
    Ability(Tool("remind", "Post one reminder here for the speaker, when they ask for it.", Remind), _remind),
    Ability(Tool("list_reminders", "List the speaker's reminders and promises.", Listing), _list, writes=False),
    Ability(Tool("drop", "End an instruction, lesson, reminder or promise, when the speaker asks.", Drop), _drop),
)
