"""Reading chat with a capable model."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import TypeVar

from memory.llm.model import ChatModel, Job, ModelError, PromptTooLongError, Purpose
from memory.recall.question import is_small_talk
from memory.records.entries import Entry, Kind, Role
from memory.records.facts import About, Change, Claim, Outcome, Verdict
from memory.records.memos import MemoRequest
from memory.records.reasons import WITHHELD, Reason
from memory.text.terms import terms
from memory.write import checks, extraction, gate, grounds, memo_gate, quotes, summary
from memory.write.background import Background
from memory.write.checks import Screening
from memory.write.lookup import Lookup
from memory.write.proposals import GateContext
from memory.write.reader import Reading
from memory.write.schemas import Digest, Findings, Found, Promised, Request

log = logging.getLogger(__name__)

PARALLEL_CALLS = 8
SIGNAL_TOKENS = 2000
DISTIL_TOKENS = 6000
ATTEMPTS = 3
# A command must not hang on a model that is slow or down.
SCREEN_SECONDS = 8

F = TypeVar("F", bound=Found)


class ModelReader:
    """The model judges the language, and the gate checks what it says."""

    parallel = PARALLEL_CALLS
    dreams = True

    def __init__(self, model: ChatModel, lookup: Lookup) -> None:
        self._model = model
        self._lookup = lookup

    async def warm(self) -> None:
        return

    async def signal(self, setting: Background) -> Reading:
        message = setting.messages[-1]
        if message.role is not Role.PERSON or _says_nothing(message):
            return Reading()
        job = Job(Purpose.SIGNAL, message.place.workspace, message.author, setting.policy.model)
        setting = await self._lookup.searched(setting)
        found, verdicts, _ = await self._read(job, extraction.SIGNAL, setting, Findings, SIGNAL_TOKENS)
        requests: list[Request] = [*found.remind, *found.instruct, *found.forget]
        return Reading(verdicts, requests=requests, asked=any(noted.asked for noted in found.facts))

    async def distil(self, setting: Background) -> Reading:
        if all(map(_says_nothing, setting.messages)):
            return Reading()
        job = Job(Purpose.DISTIL, setting.where.place.workspace, model=setting.policy.model)
        setting = await self._lookup.searched(setting)
        summaries, verdicts = [], []
        for part in extraction.sittings(setting, self._model.context_tokens - self._answer_tokens(DISTIL_TOKENS)):
            sitting = replace(setting, messages=part)
            digest, judged, scene = await self._read(job, extraction.DISTIL, sitting, Digest, DISTIL_TOKENS)
            verdicts += judged
            summaries.append(summary.entry(digest.summary, part, setting.known, scene.withheld))
        return Reading(verdicts, " ".join(filter(None, summaries)))

    async def screen(self, job: Job, key: str, text: str) -> Screening:
        try:
            async with asyncio.timeout(SCREEN_SECONDS):
                return await checks.screen(self._model, job, f"{key}: {text}") if text else Screening()
        except (ModelError, TimeoutError) as error:
            log.info("A typed text is checked by its form alone: %s", error)
            return Screening(unread=True)

    async def _read(
        self, job: Job, task: str, setting: Background, answer: type[F], tokens: int
    ) -> tuple[F, list[Verdict], GateContext]:
        found, prompt = await self._ask(job, task, setting, answer, tokens)
        messages, old = setting.messages, setting.old
        candidates = [extraction.candidate(noted, messages, prompt.held, old) for noted in found.facts]
        withheld = [extraction.withheld(one, extraction.located(one, messages, old).id) for one in found.private]
        scene = replace(await self._lookup.gate_context(setting, {one.about for one in candidates}), withheld=withheld)
        judged = await asyncio.to_thread(lambda: [gate.judge(candidate, scene) for candidate in candidates])
        verdicts = await self._vetted(job, judged, scene)
        promises = (_promise(promised, scene) for promised in found.promises if scene.learn_unasked)
        return found, [*verdicts, *filter(None, promises)], scene

    async def _ask(
        self, job: Job, task: str, setting: Background, answer: type[F], tokens: int
    ) -> tuple[F, extraction.Prompt]:
        """Ask with a prompt built to fit, and again with a shorter one if the context proves smaller."""
        attempt = 1
        while True:
            max_tokens = self._answer_tokens(tokens)
            room = (self._model.context_tokens - max_tokens) // attempt
            prompt = extraction.prompt(task, setting.messages, setting, room)
            try:
                return await self._model.ask(job, prompt.turns, answer, max_tokens=max_tokens), prompt
            except PromptTooLongError:
                if (attempt := attempt + 1) > ATTEMPTS:
                    raise

    def _answer_tokens(self, wanted: int) -> int:
        return min(wanted, self._model.context_tokens // 4)

    async def _vetted(self, job: Job, judged: Sequence[Sequence[Verdict]], scene: GateContext) -> list[Verdict]:
        """Have the verdicts that a planted order could have caused read again, in one call."""
        doubted: list[Verdict] = []
        for verdicts in judged:
            live = [verdict for verdict in verdicts if verdict.outcome is not Outcome.REJECTED]
            doubted += live * grounds.is_open_to_orders([one.claim for one in live], _cited(live, scene), scene)
        refused: list[Verdict] = []
        if doubted:
            actions = [_action(verdict.claim, scene) for verdict in doubted]
            vetted = await checks.vet(
                self._model,
                Job(Purpose.CHECK, job.workspace, model=job.model),
                _cited(doubted, scene),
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


def _cited(verdicts: Sequence[Verdict], scene: GateContext) -> list[Entry]:
    ids = {item.record for verdict in verdicts for item in verdict.claim.evidence}
    return [message for message in scene.messages if message.id in ids]


def _action(claim: Claim, scene: GateContext) -> tuple[str, dict[str, str]]:
    """Describe a claim without the words that its quotes do not vouch for."""
    about = "the speaker" if claim.subject.id == claim.speaker else claim.subject.id * claim.subject.shared
    value = "[what the bot had just named]" if grounds.is_the_bots(claim, scene) else claim.value
    quote = " … ".join(quotes.own_words(item.quote) for item in claim.evidence)
    action = "end" if claim.change is Change.RETRACT else "remember"
    return action, {"about": about, "key": claim.key, "value": value, "because of": quote}


def _says_nothing(message: Entry) -> bool:
    """Greetings and thanks cost no call. "I'm Will" has no search terms, and says something."""
    return is_small_talk(message.text) and (bool(terms(message.text)) or len(message.text.split()) < 2)


def _promise(promised: Promised, scene: GateContext) -> Verdict | None:
    message = extraction.located(promised, scene.messages, scene.old)
    due = memo_gate.time_written(promised.due, message.time)
    if due is None or message.id in scene.old:
        return None
    wanted = MemoRequest(Kind.PROMISE, About.PERSON, promised.words, due=due)
    verdict = memo_gate.judge_heard(wanted, promised.words, [message], scene)
    return verdict if verdict.kept or verdict.reason in WITHHELD else None
