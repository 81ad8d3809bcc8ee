"""Changes that wait for the asker's yes: erasing a fact, and keeping a memo in the model's wording.

Code, and not the model, names what would change, and only the asker's next message can confirm it.
"""

from collections.abc import Collection
from dataclasses import replace

from bot.chat import receipts
from bot.chat.budget import clip
from bot.chat.request import Answer, Request
from memory import Memory
from memory.api.confirmations import Waiting
from memory.errors import NotEntitledError
from memory.records.entries import Kind
from memory.records.facts import About, Change, Claim, Subject, Verdict, holding, overlaps, same_value
from memory.records.memos import Memo

ERASE = 'Erase this for good? Answer "yes" to confirm.'
ERASE_ALL = 'Erase this for good, with its earlier values and any said elsewhere? Answer "yes" to confirm.'
KEEP = 'These words are mine. Answer "yes" to keep them.'
BEING_ASKED = "The speaker is asked to confirm this below your answer, so do not ask it yourself:"
_VALUE_TOKENS = 60
_CHANGES = {Change.SET: "=", Change.ADD: "+", Change.RETRACT: "−"}


async def ask_to_erase(
    memory: Memory, request: Request, answer: Answer, subject: Subject, key: str, value: str = ""
) -> str | None:
    """Ask whether a fact, or one value of it, is to go. Return what the speaker is told, or None if there is none."""
    message = request.stored[-1]
    # People may erase what they said of themselves elsewhere, though it is not shown here.
    own = subject == Subject(About.PERSON, request.person.id)
    viewer = replace(request.viewer, alone=request.viewer.alone or own)
    try:
        versions = await memory.knowledge.erasable(viewer, subject, key)
    except NotEntitledError as error:
        answer.refusals += 1
        return answer.tell(str(error))
    if value:
        same = [fact for fact in versions if same_value(fact.claim.value, value)]
        versions = same or [fact for fact in versions if overlaps(fact.claim.value, value)]
    if not versions:
        return None
    await memory.confirmations.ask(message, [fact.id for fact in versions])
    readable = [fact for fact in await memory.knowledge.history(request.viewer, subject, key) if fact in versions]
    shown = holding(readable, now=memory.clock())
    answer.used += await memory.messages.get(fact.id for fact in shown)
    whose = "" if own or subject.shared else f"{request.labels.of(subject.id, versions[-1].subject_name)}, "
    values = ", ".join(clip(" ".join(fact.claim.value.split()), _VALUE_TOKENS) for fact in shown)
    what = f"{whose}{receipts.named(versions[-1].claim)}{f': {values}' if values else ''}"
    return answer.ask(ERASE if value else ERASE_ALL, f"🗑️ {what} ❓")


async def ask_to_keep(
    memory: Memory, request: Request, answer: Answer, verdict: Verdict, replaced: Collection[int]
) -> str:
    """Ask whether a memo may be kept in words that are not the speaker's."""
    claim = verdict.claim
    asking = next(message for message in request.stored if message.id in {item.record for item in claim.evidence})
    await memory.confirmations.ask_to_keep(asking, replaced)
    sign = _CHANGES[claim.change] if claim.kind is Kind.BLOCK else "+"
    whose = "" if claim.kind is Kind.BLOCK else f" {receipts.WHOSE[claim.subject.about]}"
    what = f"{claim.key}{whose} {sign} {claim.value}"
    return answer.ask(KEEP, f"✏️ {what} ❓")


async def ask_to_drop(memory: Memory, request: Request, answer: Answer, memo: Memo) -> str:
    """Ask whether a memo that holds for everyone is to go."""
    await memory.confirmations.ask(request.stored[-1], [memo.entry.id])
    answer.used.append(memo.entry)
    return answer.ask(ERASE, f"🗑️ {memo.label} {receipts.WHOSE[memo.about]}: {memo.entry.text} ❓")


async def settle(memory: Memory, request: Request, answer: Answer, waiting: Waiting, *, agreed: bool) -> None:
    """Make the changes that waited if the speaker has agreed. If not, only an admin's review can still make them."""
    if not agreed:
        for proposal in (one for one in waiting.keep if not one.verdict.claim.subject.shared):
            await memory.confirmations.decline(proposal)
        return
    by_admin = request.stored[-1].by_admin
    for claim in {(claim.subject, claim.key): claim for claim in waiting.erase}.values():
        values = {one.value for one in waiting.erase if (one.subject, one.key) == (claim.subject, claim.key)}
        answer.tell(await _erase(memory, request, claim, values))
    for proposal in waiting.keep:
        there = replace(request.viewer, place=proposal.place)
        verdict = await memory.confirmations.keep(there, proposal)
        answer.verdicts.append(verdict)
        answer.tell(receipts.memo_receipt(verdict, proposal.place, request.person.timezone))
    if waiting.replaced and all(verdict.kept for verdict in answer.verdicts):
        for memo in await memory.memos.standing(request.viewer, [Kind.INSTRUCTION, Kind.LESSON]):
            if memo.entry.id in waiting.replaced:
                verdict = await memory.memos.end(request.viewer, memo, by_admin=by_admin, said=request.stored)
                answer.tell(receipts.ending_receipt(verdict, memo))
    answer.acted = answer.confirmed = True


async def _erase(memory: Memory, request: Request, claim: Claim, values: Collection[str]) -> str:
    own = claim.subject == Subject(About.PERSON, request.person.id)
    viewer = replace(request.viewer, alone=request.viewer.alone or own)
    try:
        await memory.knowledge.forget(viewer, claim.subject, claim.key, only=values)
    except NotEntitledError as error:
        return str(error)
    return f"I've forgotten that, for good: {receipts.named(claim)}."
