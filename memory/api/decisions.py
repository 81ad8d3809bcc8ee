"""What was decided. The model says which facts and messages are decisions."""

import asyncio
import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from memory.api.base import Operations, Parts
from memory.llm.model import Job, ModelError, Purpose
from memory.recall.current_values import standing
from memory.records.briefings import id_of
from memory.records.entries import Viewer
from memory.records.facts import Fact
from memory.store import decisions, facts, places, receipts
from memory.write import briefing

log = logging.getLogger(__name__)

WAIT_SECONDS = 20
MOST_FACTS = 150
MOST_MESSAGES = 400
_KEPT_ANSWERS = 256


@dataclass(frozen=True)
class Decided:
    """The ids of those of some facts and messages that are decisions."""

    facts: set[int]
    messages: set[int]
    # False if the model was needed, and could not be asked.
    judged: bool


class Decisions(Operations):
    """The model reads each fact once, when it is first listed, and its answer is kept with the fact."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        # By the digest of what was asked, so that turning a list's page asks nothing.
        self._answers: dict[bytes, dict[int, bool]] = {}

    async def current(self, viewer: Viewer, *, wait: float = WAIT_SECONDS) -> list[Fact]:
        """List the readable decisions that stand, newest first. The model has `wait` seconds for new facts."""
        held = standing(await self._read(viewer, facts.shared), self._clock())
        held.sort(key=lambda fact: (fact.claim.time, fact.id), reverse=True)
        found = await self.among(viewer, {fact.id: fact.claim.value for fact in held}, {}, wait=wait)
        return [fact for fact in held if fact.id in found.facts]

    async def among(
        self, viewer: Viewer, held: Mapping[int, str], said: Mapping[int, str], *, wait: float = WAIT_SECONDS
    ) -> Decided:
        """Pick the decisions from facts' values by id, newest first, and from messages' texts by id, oldest first."""
        known = await self._db.read(decisions.of, held)
        new = [(fact, value) for fact, value in held.items() if fact not in known][:MOST_FACTS] if wait else []
        talk = [*said.items()][-MOST_MESSAGES:][::-1] if wait else []
        of_facts, of_talk = await asyncio.gather(self._judge(viewer, new, wait), self._judge(viewer, talk, wait))
        if of_facts:
            await self._db.write(decisions.note, of_facts)
        known |= of_facts or {}
        return Decided(
            {fact for fact in held if known.get(fact)},
            {message for message, decided in (of_talk or {}).items() if decided},
            judged=None not in (of_facts, of_talk),
        )

    async def _judge(self, viewer: Viewer, newest: Sequence[tuple[int, str]], wait: float) -> dict[int, bool] | None:
        """Tell of as many records as fit in a prompt whether each is a decision. They are given by id and text."""
        model, workspace = self._parts.model, viewer.place.workspace
        if not newest:
            return {}
        if model.small:
            return None
        ids, texts = zip(*newest, strict=True)
        key = hashlib.blake2b(f"{workspace, ids, [*map(len, texts)]}{''.join(texts)}".encode(errors="replace")).digest()
        if (known := self._answers.get(key)) is None:
            if not (cited := await self._read(viewer, receipts.cite, ids)):
                return {}
            sources = briefing.in_order(await asyncio.to_thread(briefing.fitting, cited, model))
            turns = briefing.decisions_prompt(sources)
            job = Job(Purpose.CHECK, workspace, viewer.user, (await self._db.read(places.policy, workspace)).model)
            try:
                async with asyncio.timeout(wait):
                    answer = await model.ask(job, turns, briefing.Decisions, max_tokens=briefing.answer_tokens(model))
            except (ModelError, TimeoutError) as error:
                log.warning("Decisions are not told from other news for now: %s", error)
                return None
            known = self._answers[key] = {id_of(one): number in answer.lines for number, one in enumerate(sources, 1)}
            if len(self._answers) > _KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        return known
