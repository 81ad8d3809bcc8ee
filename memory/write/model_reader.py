"""Reading chat with a capable model."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from memory.llm.model import ChatModel, Job, ModelError, Purpose
from memory.recall.question import is_small_talk
from memory.records.entries import Entry, Kind, Role
from memory.records.facts import (
    WITHHELD,
    About,
    Change,
    Claim,
    Fact,
    Outcome,
    Reason,
    Subject,
    Verdict,
    overlaps,
    same_value,
)
from memory.records.keys import normalise
from memory.records.memos import MemoRequest
from memory.records.tools import ME, Remember, ToolRequest
from memory.text import quotes
from memory.text.terms import terms
from memory.text.times.deadlines import time_written
from memory.write import checks, extraction, gate, memo_gate, provenance, summary
from memory.write.background import Background
from memory.write.checks import Screening
from memory.write.lookup import Lookup
from memory.write.proposals import GateContext, ProposedFact, Withheld
from memory.write.reader import Reading, ask_to_fit, split_context
from memory.write.schemas import Digest, Findings, Found, Promised, day_of

log = logging.getLogger(__name__)

PARALLEL_CALLS = 8
SIGNAL_TOKENS = 2000
DISTIL_TOKENS = 6000
# A command must not hang on a model that is slow or down.
SCREEN_SECONDS = 8

F = TypeVar("F", bound=Found)


class ModelReader:
    """The model judges the language, and the gate checks what it says."""

    parallel = PARALLEL_CALLS
    dreams = True
    most_held = 60

    def __init__(self, model: ChatModel, lookup: Lookup) -> None:
        self._model = model
        self._lookup = lookup

    async def warm(self) -> None:
        return

    async def signal(self, background: Background) -> Reading:
        message = background.messages[-1]
        if message.role is not Role.PERSON or _says_nothing(message):
            return Reading()
        job = Job(Purpose.SIGNAL, message.place.workspace, message.author, background.policy.model)
        background = await self._lookup.searched(background)
        found, verdicts, _ = await self._read(job, extraction.SIGNAL, background, Findings, SIGNAL_TOKENS)
        requests: list[ToolRequest] = [*found.remind, *found.instruct, *found.forget]
        return Reading(verdicts, requests=requests, asked=any(noted.asked for noted in found.facts))

    async def distil(self, background: Background) -> Reading:
        if all(map(_says_nothing, background.messages)):
            return Reading()
        job = Job(Purpose.DISTIL, background.where.place.workspace, model=background.policy.model)
        background = await self._lookup.searched(background)
        summaries, verdicts = [], []
        space, _ = split_context(self._model, DISTIL_TOKENS)
        for part in extraction.episode_parts(background, space):
            shown = replace(background, messages=part)
            digest, judged, withheld = await self._read(job, extraction.DISTIL, shown, Digest, DISTIL_TOKENS)
            verdicts += judged
            summaries.append(summary.entry(digest.summary, part, background.known, withheld))
        return Reading(verdicts, " ".join(filter(None, summaries)))

    async def agrees(self, job: Job, text: str) -> bool:
        return await checks.agrees(self._model, job, text)

    async def screen(self, job: Job, key: str, text: str) -> Screening:
        try:
            async with asyncio.timeout(SCREEN_SECONDS):
                return await checks.screen(self._model, job, f"{key}: {text}") if text else Screening()
        except (ModelError, TimeoutError) as error:
            log.info("A typed text is checked by its form alone: %s", error)
            return Screening(unread=True)

    async def _read(
        self, job: Job, task: str, background: Background, answer: type[F], tokens: int
    ) -> tuple[F, list[Verdict], list[Withheld]]:
        async def ask(space: int, max_tokens: int) -> tuple[F, list[Fact]]:
            turns, held = extraction.prompt(task, background, space)
            return await self._model.ask(job, turns, answer, max_tokens=max_tokens), held

        found, held = await ask_to_fit(self._model, tokens, ask)
        messages, old = background.messages, background.old
        proposals = [extraction.proposed_fact(noted, messages, held, old) for noted in found.facts]
        withheld = [extraction.withheld(one, extraction.located(one, messages, old).id) for one in found.private]
        if not (proposals or found.promises):
            return found, [], withheld
        context = replace(
            await self._lookup.gate_context(background, {one.about for one in proposals}), withheld=withheld
        )
        judged = await asyncio.to_thread(lambda: [gate.judge(proposed, context) for proposed in proposals])
        verdicts = await self._vetted(job, judged, context)
        promises = (_promise(promised, context) for promised in found.promises if context.learn_unasked)
        return found, [*verdicts, *filter(None, promises)], withheld

    async def _vetted(self, job: Job, judged: Sequence[Sequence[Verdict]], context: GateContext) -> list[Verdict]:
        """Have the verdicts that a planted order could have caused read again, in one call."""
        doubted: list[Verdict] = []
        for verdicts in judged:
            live = [verdict for verdict in verdicts if verdict.outcome is not Outcome.REJECTED]
            doubted += live * provenance.is_open_to_orders([one.claim for one in live], _cited(live, context), context)
        refused: list[Verdict] = []
        if doubted:
            actions = [_action(verdict.claim, context) for verdict in doubted]
            vetted = await checks.vet(
                self._model,
                Job(Purpose.CHECK, job.workspace, model=job.model),
                _cited(doubted, context),
                actions,
                screened=True,
            )
            refused = [verdict for at, verdict in enumerate(doubted) if at in vetted.unfounded]
        return [
            replace(verdict, outcome=Outcome.REJECTED, reason=Reason.PASTED, redact=True)
            if any(one in refused for one in verdicts)
            else verdict
            for verdicts in judged
            for verdict in verdicts
        ]


def _cited(verdicts: Sequence[Verdict], context: GateContext) -> list[Entry]:
    ids = {item.record for verdict in verdicts for item in verdict.claim.evidence}
    return [message for message in context.messages if message.id in ids]


def _action(claim: Claim, context: GateContext) -> tuple[str, dict[str, str]]:
    """Describe a claim without the words that its quotes do not support."""
    about = "the speaker" if claim.subject.id == claim.speaker else claim.subject.id * claim.subject.shared
    value = "[what the bot had just named]" if provenance.is_the_bots(claim, context) else claim.value
    quote = " … ".join(quotes.own_words(item.quote) for item in claim.evidence)
    action = "end" if claim.change is Change.RETRACT else "remember"
    return action, {"about": about, "key": claim.key, "value": value, "because of": quote}


def _says_nothing(message: Entry) -> bool:
    """Greetings and thanks cost no call. "I'm Will" has no search terms, and says something."""
    return is_small_talk(message.text) and (bool(terms(message.text)) or len(message.text.split()) < 2)


def _promise(promised: Promised, context: GateContext) -> Verdict | None:
    message = extraction.located(promised, context.messages, context.old)
    due = time_written(promised.due, message.time)
    if due is None or message.id in context.old:
        return None
    wanted = MemoRequest(Kind.PROMISE, About.PERSON, promised.words, due=due)
    verdict = memo_gate.judge_heard(wanted, promised.words, [message], context)
    return verdict if verdict.kept or verdict.reason in WITHHELD else None


def judge(call: Remember, context: GateContext, *, asked: bool) -> list[Verdict]:
    """Tie a call to the speaker's present message that has its quote, and to the held value that it ends."""
    present = [message for message in context.messages if message.id not in context.old]
    words = call.quote or call.said or call.value
    message = next((one for one in reversed(present) if quotes.find_part(words, one.text, "")), present[-1])
    about = call.about
    subjects = [Subject(About.PERSON, message.author)] if about == ME else context.subjects.get(about, ())
    held = [fact for fact in context.held if fact.claim.subject in subjects]
    of_key = [fact for fact in held if fact.claim.key == normalise(call.key)]
    ends = _ended(call, held, of_key)
    dates = (day_of(call.starts), day_of(call.until))
    cited = ((message, words),)
    verdicts = gate.judge(
        ProposedFact(about, call.key, call.value, cited, call.said, call.add, ends, *dates, asked), context
    )
    if not ends and any(_would_lose_the_rest(call, fact) for fact in of_key):
        return [replace(verdicts[0], outcome=Outcome.REJECTED, reason=Reason.NOTHING_TO_END)]
    return verdicts


def _ended(call: Remember, held: Sequence[Fact], of_key: Sequence[Fact]) -> tuple[Fact, ...]:
    """Find the value that a call ends: under its key or else under one other, and never by a mere part."""
    if not call.ends:
        return tuple(of_key) if len(of_key) == 1 and not call.value else ()
    same = [fact for fact in held if same_value(fact.claim.value, call.ends)]
    return tuple([fact for fact in same if fact in of_key] or (same if len(same) == 1 else ()))


def _would_lose_the_rest(call: Remember, fact: Fact) -> bool:
    """Tell whether a call ends only some words of a value, and would replace it without the others."""
    rest = set(terms(fact.claim.value)).difference(terms(call.ends))
    partial = bool(call.ends and rest) and overlaps(fact.claim.value, call.ends)
    return partial and not call.add and rest.isdisjoint(terms(call.value))
