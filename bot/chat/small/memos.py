"""Instructions, lessons, blocks and reminders that are understood without a model."""

import re
from collections.abc import Sequence

from bot.chat import receipts
from bot.chat.request import Answer, Request
from bot.chat.tools import memos
from memory import Memory
from memory.records.entries import Entry, Kind
from memory.records.facts import About
from memory.records.memos import Memo
from memory.text.terms import terms
from memory.write.small.memo_requests import POLITE, THANKS, names_its_situation, requests_in

MAX_LISTED = 20
_LIST = re.compile(
    rf"{POLITE}(?:(?:list|show|what are)(?: me)?(?: all)? my (?:reminders|promises|commitments)"
    rf"|what (?:reminders do i have|(?:did|have) i promised?)|do i have any reminders){THANKS}",
    re.IGNORECASE,
)
_CANCEL = re.compile(
    rf"{POLITE}(?:(?:cancel|delete|remove|drop|forget) (?P<all>all (?:of )?)?(?:(?:my|the|that|this) )?(?P<last>last )?"
    r"(?P<before>(?:\w+ ){0,3}?)(?P<kind>reminder|instruction|lesson)(?P<several>s)?(?: (?P<after>.{1,200}?))?"
    rf"|(?:stop(?= \w+ing )|(?:don'?t|do not|no need to)(?=.{{1,200}} any ?more)) (?P<habit>.{{1,200}}?)"
    rf"(?: any ?more)?){THANKS}",
    re.IGNORECASE,
)
_FORBIDS = re.compile(r"\b(?:never|no|not|don['’]?t|stop|avoid|skip|without)\b", re.IGNORECASE)
_UNDO = re.compile(
    rf"{POLITE}(?:undo|revert) (?:(?:the|that|your|my|last|change|edit|to|of) )*(?P<name>persona|charter)"
    rf"(?: change| edit)?{THANKS}",
    re.IGNORECASE,
)


async def act(memory: Memory, request: Request, answer: Answer) -> bool:
    """Do what a request plainly asks, and tell whether it says nothing else."""
    if _LIST.fullmatch(request.text.strip()):
        found = (await memory.memos.commitments(request.viewer))[:MAX_LISTED]
        zone = request.person.timezone
        lines = [f"- {memo.entry.text} ({receipts.commitment(memo, zone)}; number {memo.entry.id})" for memo in found]
        answer.text, answer.used = "\n".join(lines) or "You have none that I may show here.", [m.entry for m in found]
        return True
    whole = [
        await _end(memory, request, message, answer) or await _keep(memory, request, message, answer)
        for message in request.stored
    ]
    if whole and all(whole):
        await memory.memos.mark_read(request.stored)
    return bool(whole) and all(whole)


async def _keep(memory: Memory, request: Request, message: Entry, answer: Answer) -> bool:
    zone = request.person.timezone
    requested, whole = requests_in(message.text, message.time.astimezone(zone))
    for wanted in requested:
        if wanted.kind is Kind.REMINDER and not (wanted.due and wanted.text):
            answer.tell(f"No reminder is set. {receipts.WHEN}")
            continue
        # A correction is filed with the question whose answer it corrects.
        corrects = wanted.kind is Kind.LESSON and not names_its_situation(wanted.text)
        situation = await memos.corrected(memory, request) if corrects else None
        answer.verdicts.append(verdict := await memory.writes.memo_by_rule(request.viewer, wanted, message, situation))
        answer.tell(receipts.memo_receipt(verdict, request.viewer.place, zone))
    return whole


async def _end(memory: Memory, request: Request, message: Entry, answer: Answer) -> bool:
    text = message.text.strip().replace("’", "'")
    erasing: list[Memo] = []
    if undo := _UNDO.fullmatch(text):
        about = About.WORKSPACE if undo["name"].lower() == "persona" else About.CHANNEL
        erasing = [*filter(None, [await memory.memos.last_change(request.viewer, about)])]
    elif cancel := _CANCEL.fullmatch(text):
        kind = Kind((cancel["kind"] or Kind.INSTRUCTION).lower())
        erasing = _meant(cancel, await memory.memos.standing(request.viewer, [kind]))
        if not erasing and kind is Kind.REMINDER:
            answer.receipts.append("Nothing is cancelled: I can't tell which you mean. `/memory reminders` lists them.")
            return True
    for memo in erasing:
        await memos.end(memory, request, answer, memo)
    return bool(erasing)


def _meant(cancel: re.Match[str], held: Sequence[Memo]) -> list[Memo]:
    words = set(terms(" ".join(cancel[part] or "" for part in ("before", "after", "habit")))) - {"number"}
    if cancel["habit"]:
        # "Stop using emoji" agrees with "never use emoji", and "stop answering me" names nothing.
        held = [memo for memo in held if len(words) > 1 and not _FORBIDS.search(memo.entry.text)]
    if words:
        named = [memo for memo in held if words <= {str(memo.entry.id), *terms(memo.entry.text)}]
        return named if len(named) == 1 or cancel["all"] else []
    # "Remove the instructions" may be about a recipe.
    if cancel["habit"] or not (cancel["kind"].lower() == Kind.REMINDER or re.search(r"(?i)\b(my|that)\b", cancel[0])):
        return []
    own = [memo for memo in held if memo.about is About.PERSON]
    if cancel["all"] or cancel["several"]:
        return own
    return own[-1:] if len(own) == 1 or cancel["last"] or re.search(r"(?i)\bthat\b", cancel[0]) else []
