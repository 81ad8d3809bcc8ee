"""Instructions, lessons, blocks and reminders that are understood without a model."""

import re
from collections.abc import Sequence
from dataclasses import replace

from bot.chat import receipts
from bot.chat.request import Answer, Request
from memory import Memory
from memory.facts import About, Trigger, Verdict
from memory.memos import Memo, Wish
from memory.records import Entry, Kind, Role
from memory.terms import terms
from memory.write.wishes import POLITE, THANKS, names_its_situation, wishes_in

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


async def act(memory: Memory, request: Request, *, has_tools: bool) -> Answer:
    """Do what a request plainly asks. The answer has text only if nothing is left for a model to say."""
    answer = Answer()
    if _LIST.fullmatch(request.text.strip()):
        lines, answer.used = await commitments(memory, request)
        return replace(answer, text="\n".join(lines) or "You have none that I may show here.", acted=True)
    if not request.stored:
        return answer
    whole = [
        await _end(memory, request, message, answer) or await _keep(memory, request, message, answer, has_tools)
        for message in request.stored
    ]
    if all(whole):
        await memory.notebook.mark_read(request.stored)
        return replace(answer, text="\n".join(answer.receipts), receipts=[], acted=True)
    return answer


async def commitments(memory: Memory, request: Request) -> tuple[list[str], list[Entry]]:
    """List the speaker's reminders and promises that may be shown here."""
    found = (await memory.notebook.commitments(request.viewer))[:MAX_LISTED]
    zone = request.person.timezone
    lines = [f"- {memo.entry.text} ({receipts.commitment(memo, zone)}; number {memo.entry.id})" for memo in found]
    return lines, [memo.entry for memo in found]


async def keep(memory: Memory, request: Request, wish: Wish, said: Sequence[Entry], trigger: Trigger) -> Verdict:
    """Put a wish through the gate. A correction is filed with the question whose answer it corrects."""
    corrects = wish.kind is Kind.LESSON and not names_its_situation(wish.text)
    situation = await _corrected(memory, request) if corrects else None
    return await memory.notebook.hear(request.viewer, wish, said, trigger, situation=situation)


async def end(memory: Memory, request: Request, memo: Memo) -> tuple[Verdict, str]:
    """End a memo if the speaker may and has asked to. Return the verdict, and what to tell them."""
    said = request.stored
    verdict = await memory.notebook.end(request.viewer, memo, by_admin=said[-1].by_admin, said=said)
    return verdict, receipts.ending_receipt(verdict, memo)


async def _keep(memory: Memory, request: Request, message: Entry, answer: Answer, has_tools: bool) -> bool:
    zone = request.person.timezone
    wishes, whole = wishes_in(message.text, message.time.astimezone(zone))
    for wish in wishes:
        if wish.kind is Kind.REMINDER and not (wish.due and wish.text):
            # A model with tools can read more ways to say when, and can ask.
            whole = whole and not has_tools
            answer.receipts += [] if has_tools else [f"No reminder is set. {receipts.WHEN}"]
        else:
            answer.verdicts.append(verdict := await keep(memory, request, wish, [message], Trigger.SIGNAL))
            answer.receipts.append(receipts.memo_receipt(verdict, request.viewer.place, zone))
    return whole


async def _end(memory: Memory, request: Request, message: Entry, answer: Answer) -> bool:
    text = message.text.strip().replace("’", "'")
    doomed: list[Memo] = []
    if undo := _UNDO.fullmatch(text):
        about = About.WORKSPACE if undo["name"].lower() == "persona" else About.CHANNEL
        doomed = [memo for memo in await memory.notebook.versions(request.viewer, about) if not memo.ended][-1:]
    elif cancel := _CANCEL.fullmatch(text):
        kind = Kind((cancel["kind"] or Kind.INSTRUCTION).lower())
        doomed = _meant(cancel, await memory.notebook.standing(request.viewer, [kind]))
        if not doomed and kind is Kind.REMINDER:
            answer.receipts.append("Nothing is cancelled: I can't tell which you mean. `/memory reminders` lists them.")
            return True
    for memo in doomed:
        answer.receipts.append((await end(memory, request, memo))[1])
    return bool(doomed)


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


async def _corrected(memory: Memory, request: Request) -> Entry | None:
    """Find the question behind the reply that the speaker answers: the one that they quote, or the one just before."""
    place = request.viewer.place
    reply = request.quoted or await memory.log.last_before(place, request.said[0].time)
    if reply is None or reply.role is not Role.ASSISTANT or not reply.reply_to:
        return None
    question = await memory.log.find(place, reply.reply_to)
    return question if question and question.text and question.place.thread in ("", place.thread) else None
