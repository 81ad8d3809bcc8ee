"""What was decided. The model says which facts and messages are decisions."""

import asyncio
import hashlib
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from memory.api.base import Operations, Parts
from memory.llm.model import Job, ModelError, Purpose
from memory.recall.current_values import standing
from memory.records.briefings import id_of
from memory.records.entries import Entry, Viewer
from memory.records.facts import Fact
from memory.records.results import Cited
from memory.store import decisions, facts, places
from memory.write import briefing

log = logging.getLogger(__name__)

WAIT_SECONDS = 20
MOST_FACTS = 150
MOST_MESSAGES = 400
_KEPT_ANSWERS = 256


@dataclass(frozen=True)
class Decided:
    """Those of some facts and messages that are decisions."""

    facts: list[Fact]
    messages: list[Entry]
    # False if the model was needed, and could not be asked.
    judged: bool


class Decisions(Operations):
    """The model reads each fact once, when it is first listed, and its answer is kept with the fact."""

    def __init__(self, parts: Parts) -> None:
        super().__init__(parts)
        # How many sources fitted and which are decisions, by their digest, so that turning a list's page asks nothing.
        self._answers: dict[bytes, tuple[int, set[int]]] = {}

    async def current(self, viewer: Viewer, *, wait: float = WAIT_SECONDS) -> list[Fact]:
        """List the readable decisions that stand, newest first. The model has `wait` seconds for new facts."""
        held = standing(await self._read(viewer, facts.shared), self._clock())
        held.sort(key=lambda fact: (fact.claim.time, fact.id), reverse=True)
        return (await self.among(viewer, held, (), wait=wait)).facts

    async def among(
        self, viewer: Viewer, held: Sequence[Fact], said: Sequence[Entry], *, wait: float = WAIT_SECONDS
    ) -> Decided:
        """Pick the decisions from facts, newest first, and messages, oldest first, that the viewer has read."""
        known = await self._db.read(decisions.of, [fact.id for fact in held])
        new = [fact for fact in held if fact.id not in known][:MOST_FACTS] if wait else []
        talk = said[-MOST_MESSAGES:][::-1] if wait else []
        of_facts, of_talk = await asyncio.gather(self._judge(viewer, new, wait), self._judge(viewer, talk, wait))
        if of_facts:
            await self._db.write(decisions.note, of_facts)
        known |= (of_facts or {}) | (of_talk or {})
        return Decided(
            [fact for fact in held if known.get(fact.id)],
            [entry for entry in said if known.get(entry.id)],
            judged=None not in (of_facts, of_talk),
        )

    async def _judge(self, viewer: Viewer, newest: Sequence[Fact | Entry], wait: float) -> dict[int, bool] | None:
        model, workspace = self._parts.model, viewer.place.workspace
        if not newest:
            return {}
        if model.small:
            return None
        ids = [one.id for one in newest]
        texts = [one.claim.value if isinstance(one, Fact) else one.text for one in newest]
        key = hashlib.blake2b(f"{workspace, ids, [*map(len, texts)]}{''.join(texts)}".encode(errors="replace")).digest()
        if (known := self._answers.get(key)) is None:
            cited = (one if isinstance(one, Fact) else Cited(one, one) for one in newest)
            sources = briefing.in_order(await asyncio.to_thread(briefing.fitting, cited, model))
            turns = briefing.decisions_prompt(sources)
            job = Job(Purpose.CHECK, workspace, viewer.user, (await self._db.read(places.policy, workspace)).model)
            try:
                async with asyncio.timeout(wait):
                    answer = await model.ask(job, turns, briefing.Decisions, max_tokens=briefing.answer_tokens(model))
            except (ModelError, TimeoutError) as error:
                log.warning("Decisions are not told from other news for now: %s", error)
                return None
            decided = {id_of(source) for number, source in enumerate(sources, 1) if number in answer.lines}
            known = self._answers[key] = len(sources), decided
            if len(self._answers) > _KEPT_ANSWERS:
                del self._answers[next(iter(self._answers))]
        fitted, decided = known
        return {id_: id_ in decided for id_ in ids[:fitted]}
