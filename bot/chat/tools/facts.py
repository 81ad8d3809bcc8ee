"""The tools with which the model stores, ends and erases facts."""

import re
from collections.abc import Sequence

from bot.chat import confirming, receipts
from bot.chat.budget import clip
from bot.chat.tools import memos
from bot.chat.tools.tool import BoundTool, ToolUse
from memory.llm.model import Tool
from memory.llm.structured import read_answer
from memory.records.facts import About, Change, Fact, Reason, Subject, Verdict
from memory.records.tools import Forget, Remember
from memory.text.escaping import neutralise

_AT = re.compile(r"(?<!\w)@\w")
_VALUE_TOKENS = 100
_MOST_LISTED = 30
_HINTS: dict[str, str] = {
    Reason.NOT_SAID: " Copy `quote` exactly from their message, and give `said` if the value is reworded.",
    Reason.NOTHING_TO_END: " `ends` takes a whole held value. If part of it stands, give what now holds as `value`.",
}


async def _remember(use: ToolUse) -> str:
    call, request, answer = read_answer(use.call.arguments, Remember), use.request, use.answer
    verdicts = await use.memory.writes.remember(request.viewer, use.turn, call, _mentioned(use, call.about))
    answer.verdicts += verdicts
    answer.refusals += not all(verdict.kept for verdict in verdicts)
    answer.acted = True
    answer.faulty_call = any(verdict.reason in (Reason.NOT_SAID, Reason.EMPTY) for verdict in verdicts)
    if not verdicts:
        return "Not saved: the message has changed."
    for verdict in verdicts:
        answer.tell(receipts.receipt(verdict))
    claim = verdicts[0].claim
    held = await use.memory.knowledge.current(request.viewer, claim.subject) if claim.subject.id else []
    # Its other values show a model that it has chosen a new key for a fact that is held, or ended the wrong one.
    others = [fact for fact in held if not any(one.kept and one.claim.value == fact.claim.value for one in verdicts)]
    others.sort(key=lambda fact: fact.claim.key != claim.key)
    return "\n".join(filter(None, [*(_result(use, verdict) for verdict in verdicts), await _listed(use, others)]))


def _mentioned(use: ToolUse, about: str) -> dict[str, str]:
    """Label the one member whom the message mentions, who may never have spoken."""
    request = use.request
    unknown = [person for person in request.mentions if person not in request.labels]
    # With an @ that is no mention, the name could be anyone's.
    paired = len(unknown) == 1 and len(_AT.findall(request.text)) <= len(request.mentions)
    if not paired or request.labels.person(about) or not (about.startswith("@") and about in request.text):
        return {}
    request.labels.add({unknown[0]: about[1:]})
    return {unknown[0]: about[1:]}


def _result(use: ToolUse, verdict: Verdict) -> str:
    claim = verdict.claim
    if not verdict.kept:
        return receipts.receipt(verdict) + _HINTS.get(verdict.reason, "")
    done = "Ended" if claim.change is Change.RETRACT else "Saved"
    report = "as the speaker's report, which its subject can see and erase" * claim.is_report
    notes = ", ".join(filter(None, [receipts.dates(claim, use.request.person.timezone), report]))
    value = neutralise(clip(claim.value, _VALUE_TOKENS))
    return f"{done}: {_subject(use, claim.subject)} {claim.key} = {value}{f' ({notes})' if notes else ''}"


def _subject(use: ToolUse, subject: Subject) -> str:
    if subject.about is About.PERSON:
        return f"@{use.request.labels.of(subject.id)}"
    return neutralise(subject.id) if subject.about is About.THING else subject.about.value


async def _listed(use: ToolUse, held: Sequence[Fact]) -> str:
    entries = {entry.id: entry for entry in await use.memory.messages.get(fact.id for fact in held[:_MOST_LISTED])}
    lines = [
        (entries[fact.id], f"{fact.claim.key} = {neutralise(clip(fact.claim.value, _VALUE_TOKENS // 4))}")
        for fact in held
        if fact.id in entries
    ]
    return f"Also held:\n{shown}" if (shown := use.shown(lines)) else ""


async def _forget(use: ToolUse) -> str:
    call, request = read_answer(use.call.arguments, Forget), use.request
    if call.number:
        return await memos.drop(use, call.number)
    subjects = await use.memory.writes.subjects(request.viewer, use.turn, call.about)
    asked = [
        await confirming.ask_to_erase(use.memory, request, use.answer, subject, key, call.value)
        for subject in subjects
        for key in await _keys(use, subject, call.key)
    ]
    if told := "\n".join(filter(None, asked)):
        use.answer.acted = True
        return f"Nothing is erased yet. {confirming.BEING_ASKED} {neutralise(told)}"
    use.answer.refusals += 1
    use.answer.tell("I have no such fact. `/memory show` lists those that I have.")
    held = await use.memory.knowledge.current(request.viewer, subjects[0]) if subjects else []
    return f"There is no such fact. /memory forget-me erases all of the speaker's.\n{await _listed(use, held)}".strip()


async def _keys(use: ToolUse, subject: Subject, key: str) -> list[str]:
    """A thing that is named without a key is to go whole."""
    if key or subject.about is not About.THING:
        return [key]
    versions = await use.memory.knowledge.history(use.request.viewer, subject)
    return sorted({fact.claim.key for fact in versions})[:_MOST_LISTED]


REMEMBER = BoundTool(
    Tool(
        "remember",
        "Call for each lasting fact or change. Refuses passwords; health, pay or belief need a DM.",
        Remember,
    ),
    _remember,
)
FORGET = BoundTool(Tool("forget", "When asked to erase a fact or numbered item.", Forget), _forget)
