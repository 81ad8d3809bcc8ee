"""The tools with which the model edits blocks, instructions, lessons and reminders."""

from dataclasses import replace
from datetime import datetime

from bot.chat import confirming, receipts
from bot.chat.request import Answer, Request
from bot.chat.tools.tool import BoundTool, ToolUse
from memory import Memory
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.records.entries import Entry, Kind, Role
from memory.records.facts import About, Change, Outcome
from memory.records.memos import BLOCK_NAMES, COMMITMENTS, Memo, MemoRequest
from memory.records.tools import Instruct, Remind
from memory.text.escaping import neutralise
from memory.text.times.deadlines import time_written
from memory.text.times.schedules import Schedule, ScheduleError

_CHANGES = {"replace": Change.SET, "add": Change.ADD, "remove": Change.RETRACT}
_BLOCKS = {name: about for about, name in BLOCK_NAMES.items()}
_NO_SUCH_NUMBER = "Error: the speaker has nothing with that number."


async def _instruct(use: ToolUse) -> str:
    given, request = read_answer(use.call.arguments, Instruct), use.request
    if about := _BLOCKS.get(given.applies_to):
        if given.edit == "undo":
            last = await use.memory.memos.last_change(request.viewer, about)
            return await _ended(use, last) if last else "Nothing changed: there is nothing to undo."
        return await _keep(use, MemoRequest(Kind.BLOCK, about, given.text, _CHANGES[given.edit]), given.quote)
    old = await use.memory.memos.numbered(request.viewer, given.replaces)
    if given.replaces and not (old and old.entry.kind not in COMMITMENTS):
        return _NO_SUCH_NUMBER
    if given.edit in ("remove", "undo"):
        return "Error: drop an instruction with `forget`, by its number."
    about = About.PERSON if given.applies_to == "me" else About(given.applies_to)
    if old and old.about is not about:
        return "Error: `replaces` must apply to the same people."
    wanted = MemoRequest(Kind.LESSON if given.lesson else Kind.INSTRUCTION, about, given.text or given.quote)
    return await _keep(use, wanted, given.quote, old, await corrected(use.memory, request) if given.lesson else None)


async def _remind(use: ToolUse) -> str:
    given, request = read_answer(use.call.arguments, Remind), use.request
    due = time_written(given.when, request.stored[-1].time.astimezone(request.person.timezone))
    if due is None:
        return "Error: that time could not be read. Give one time, as YYYY-MM-DD HH:MM."
    old = await use.memory.memos.numbered(request.viewer, given.replaces)
    if given.replaces and not (old and old.entry.kind is Kind.REMINDER):
        return _NO_SUCH_NUMBER
    wanted = MemoRequest(Kind.REMINDER, About.PERSON, given.what or (old.entry.text if old else ""), due=due)
    now = use.memory.clock()
    try:
        schedule = _schedule(given.repeat, due.astimezone(request.person.timezone), old, now)
    except ScheduleError as error:
        return f"Error: {error} Give `repeat` as in FREQ=WEEKLY;BYDAY=MO,TH, with one time of day for each reminder."
    if schedule:
        wanted = replace(wanted, due=schedule.after(now), repeat=schedule.stored)
    return await _keep(use, wanted, given.quote, old)


def _schedule(rule: str, start: datetime, old: Memo | None, now: datetime) -> Schedule | None:
    """A reminder that is only moved goes on repeating."""
    if not rule.strip():
        return Schedule.read(old.repeat).moved(start, now) if old and old.repeat else None
    return None if rule.strip().lower() == "none" else Schedule.of(rule, start, now)


async def drop(use: ToolUse, number: int) -> str:
    """End one of the memos that apply to the speaker."""
    memo = await use.memory.memos.numbered(use.request.viewer, number)
    if memo and memo.about is not About.PERSON and use.request.viewer.is_admin:
        use.answer.acted = True
        return f"Nothing is dropped yet. {await _asked_to_drop(use, memo)}"
    return await _ended(use, memo) if memo else _NO_SUCH_NUMBER


async def _asked_to_drop(use: ToolUse, memo: Memo) -> str:
    mark = await confirming.ask_to_drop(use.memory, use.request, use.answer, memo)
    return f"{confirming.BEING_ASKED} {neutralise(mark)}"


async def end(memory: Memory, request: Request, answer: Answer, memo: Memo) -> str:
    """End a memo if the speaker may. Return what they are told."""
    verdict = await memory.memos.end(request.viewer, memo, request.stored)
    answer.refusals += not verdict.kept
    return answer.tell(receipts.ending_receipt(verdict, memo))


async def corrected(memory: Memory, request: Request) -> Entry | None:
    """Find the question behind the reply that the speaker answers: the one that they quote, or the one just before."""
    place = request.viewer.place
    reply = request.quoted or await memory.messages.last_before(place, request.said[0].time)
    if reply is None or reply.role is not Role.ASSISTANT or not reply.reply_to:
        return None
    question = await memory.messages.find(place, reply.reply_to)
    return question if question and question.text and question.place.thread in ("", place.thread) else None


async def _ended(use: ToolUse, memo: Memo) -> str:
    use.answer.acted = True
    return await end(use.memory, use.request, use.answer, memo)


async def _keep(
    use: ToolUse, wanted: MemoRequest, quote: str, old: Memo | None = None, situation: Entry | None = None
) -> str:
    memory, request, answer, zone = use.memory, use.request, use.answer, use.request.person.timezone
    moves = old if wanted.kind is Kind.REMINDER else None
    verdict = await memory.writes.memo_from_call(
        request.viewer, use.turn, wanted, quote, moves=moves, situation=situation
    )
    answer.verdicts.append(verdict)
    answer.acted = True
    if verdict.outcome is Outcome.WAITING:
        told = await confirming.ask_to_keep(memory, request, answer, verdict, [old.entry.id] if old else [])
        told += await _asked_to_drop(use, old) if old and old.about is not About.PERSON else ""
        return f"Nothing has changed yet. {confirming.BEING_ASKED} {neutralise(told)}"
    claim = verdict.claim
    answer.refusals += not verdict.kept
    mark = f"⏰ {claim.until.astimezone(zone):%Y-%m-%d %H:%M %Z}: {claim.value}" if verdict.kept and claim.until else ""
    mark += " 🔁" if mark and claim.repeat else ""
    told = answer.tell(receipts.memo_receipt(verdict, request.viewer.place, zone), mark)
    if old and verdict.outcome is Outcome.ACCEPTED and old.about is not About.PERSON:
        return f"{neutralise(told)} The old one stays for now. {await _asked_to_drop(use, old)}"
    if old and verdict.outcome is Outcome.ACCEPTED:
        ended = await memory.memos.end(request.viewer, old, request.stored)
        told += " It replaces the old one." if ended.kept else f" The old one stays: {receipts.why_not(ended)}."
    return neutralise(told)


INSTRUCT = BoundTool(
    Tool("instruct", "When told how to answer from now on. Only `me` needs no admin.", Instruct), _instruct
)
REMIND = BoundTool(Tool("remind", "Set or move a reminder.", Remind), _remind)
