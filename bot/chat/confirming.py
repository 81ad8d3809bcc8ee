"""Changes that wait for the asker's yes: erasing a fact, and keeping a memo in the model's wording.

Code, and not the model, names what would change, and only the asker's next message can confirm it.
"""

from collections.abc import Collection

from bot.chat import receipts
from bot.chat.budget import clip
from bot.chat.request import Answer, Request
from memory import Memory
from memory.errors import NotEntitledError
from memory.llm.model import Purpose
from memory.records.entries import Kind
from memory.records.facts import Change, Claim, Subject, Verdict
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
    try:
        versions, shown = await memory.confirmations.ask_to_erase(
            request.viewer, request.stored[-1], subject, key, value
        )
    except NotEntitledError as error:
        answer.refusals += 1
        return answer.tell(str(error))
    if not versions:
        return None
    answer.used += await memory.messages.get(fact.id for fact in shown)
    whose = (
        ""
        if subject.shared or subject.id == request.person.id
        else f"{request.labels.of(subject.id, versions[-1].subject_name)}, "
    )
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


async def settle(memory: Memory, request: Request, answer: Answer) -> None:
    """If the speaker says yes to changes that waited, tell them what came of each."""
    said = request.stored
    done = await memory.confirmations.settle(request.viewer, said, request.job(Purpose.CHECK)) if said else None
    if done is None:
        return
    for one in done.erased:
        answer.tell(f"I've forgotten that, for good: {receipts.named(one)}." if isinstance(one, Claim) else str(one))
    for verdict, place in done.memos:
        answer.verdicts.append(verdict)
        answer.tell(receipts.memo_receipt(verdict, place, request.person.timezone))
    for verdict, memo in done.ended:
        answer.tell(receipts.ending_receipt(verdict, memo))
    answer.acted = answer.confirmed = True
