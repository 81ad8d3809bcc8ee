"""One dream in one workspace."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from memory.audience import Scope
from memory.clock import Clock
from memory.dreams import Deed, Slot
from memory.facts import Fact, Subject, Trigger, holding
from memory.llm.model import Answer, ChatModel, Job, ModelError, Purpose, Turn
from memory.notebook import Notebook
from memory.policy import Policy
from memory.records import Entry, Place, Viewer
from memory.store import dreams, facts, messages, places, records, refiling, summaries
from memory.store.database import Database
from memory.write import summary
from memory.write.dreaming import reflection, rollup, slots, tidying
from memory.write.keys import is_vague
from memory.write.outage import attempted

log = logging.getLogger(__name__)

# The budget of one run: model calls for each of its three parts, and summaries however they are written.
FACT_CALLS = 8
SUMMARY_CALLS = 12
REFLECTION_CALLS = 4
MAX_SUMMARIES = 100


@dataclass
class Run:
    """Each step is committed with its line in the log, so a run that is cut short leaves the rest to the next."""

    db: Database
    # None where rules must do instead.
    model: ChatModel | None
    notebook: Notebook
    clock: Clock
    # Proves what everyone in a place can read.
    where: Callable[[Place], Awaitable[Viewer]]
    policy: Policy
    night: dreams.Night
    _calls: int = 0
    _scopes: dict[Place, Scope] = field(default_factory=dict)

    async def dream(self) -> None:
        """Tidy facts, write summaries, and suggest what to learn."""
        await self.db.write(refiling.fade, self.night, self.clock() - tidying.STALE_AFTER)
        await self._tidy_facts()
        await self._summarise()
        await self._reflect()

    async def _tidy_facts(self) -> None:
        limit = self._calls + FACT_CALLS
        for subject, task in await self.db.read(refiling.changed_subjects, self.night):
            if self._calls >= limit:
                return
            await self._tidy(subject)
            await self.db.write(dreams.finish, self.night, task)

    async def _tidy(self, subject: Subject) -> None:
        """Compare the facts that are readable where the latest was stated, so that no prompt mixes audiences."""
        versions = await self.db.read(facts.everywhere, self.night.workspace_id, subject)
        if not versions:
            return
        scope = await self._scope(max(versions, key=lambda fact: fact.id).place)
        locked = {fact.claim.key for fact in versions if fact.locked}
        held = holding(await self.db.read(facts.of_subjects, scope, [subject]), now=self.clock())
        held = sorted(
            (fact for fact in held if fact.claim.key not in locked and not fact.claim.is_report),
            key=lambda fact: fact.id,
        )
        held = held[-tidying.MAX_FACTS :]
        if len({fact.claim.key for fact in held}) < 2:
            return
        answer = await self._ask(tidying.prompt(held), tidying.Pairs, tidying.ANSWER_TOKENS)
        for finding in tidying.findings(held, answer.pairs if answer else ()):
            if finding.deed is Deed.FLAGGED:
                await self.db.write(refiling.flag, self.night, finding.fact, finding.other)
                continue
            key = finding.fact.claim.key
            # A vague key holds unrelated values, and the others stay.
            moved = [finding.fact] if is_vague(key) else [fact for fact in versions if fact.claim.key == key]
            if await self._readable_beside(finding.other, moved):
                await self.db.write(refiling.refile, self.night, finding.deed, moved, finding.other)

    async def _readable_beside(self, fact: Fact, others: Sequence[Fact]) -> bool:
        """Even a key may be repeated only where it can be read."""
        return all([await self.db.read(records.get, [fact.id], await self._scope(each.place)) for each in others])

    async def _scope(self, place: Place) -> Scope:
        if place not in self._scopes:
            self._scopes[place] = await self.db.read(places.scope, await self.where(place))
        return self._scopes[place]

    async def _summarise(self) -> None:
        limit, now = self._calls + SUMMARY_CALLS, self.clock()
        entries = await self.db.read(summaries.entries, self.night.workspace_id)
        by_week = slots.weeks(entries, now)
        if await self._fill(slots.threads(entries) | by_week, limit):
            written = await self.db.read(summaries.written, self.night.workspace_id)
            await self._fill(slots.months(by_week, written, now), limit)

    async def _fill(self, plan: slots.Plan, limit: int) -> bool:
        """Write the summaries that are missing or out of date, and tell whether the budget sufficed."""
        due = await self.db.read(summaries.outdated, self.night, slots.worth_writing(plan))
        for slot, ids in due[:MAX_SUMMARIES]:
            if self._calls >= limit:
                return False
            await self._write(slot, await self.db.read(records.get, ids))
        return len(due) <= MAX_SUMMARIES

    async def _write(self, slot: Slot, entries: list[Entry]) -> None:
        drafted = None
        if sum(len(entry.text) for entry in entries) > summary.MAX_SUMMARY_CHARS and self.model:
            # At worst a character is a token.
            chars = min(rollup.MAX_PROMPT_CHARS, self.model.context_tokens - 2 * rollup.ANSWER_TOKENS)
            turns = await asyncio.to_thread(rollup.prompt, entries, chars)
            drafted = await self._ask(turns, rollup.Rollup, rollup.ANSWER_TOKENS)
        text = await asyncio.to_thread(rollup.text, slot, entries, drafted.summary if drafted else "")
        await self.db.write(summaries.write, self.night, slot, entries, text)

    async def _reflect(self) -> None:
        if self.model is None:
            return
        for conversation, task in (await self.db.read(dreams.answered_back, self.night))[:REFLECTION_CALLS]:
            said = await self.db.read(messages.latest, conversation, limit=reflection.MESSAGES)
            turns = reflection.prompt(said, self.model.context_tokens // 2)
            answer = await self._ask(turns, reflection.Ideas, reflection.ANSWER_TOKENS)
            for wish, grounds in reflection.wishes(answer.ideas if answer else (), said):
                await self.notebook.propose(wish, grounds, Trigger.DREAM, read=said, night=self.night)
            await self.db.write(dreams.finish, self.night, task)

    async def _ask(self, turns: list[Turn], answer: type[Answer], tokens: int) -> Answer | None:
        if (model := self.model) is None:
            return None
        job = Job(Purpose.DREAM, self.night.workspace, model=self.policy.model)
        found = await attempted(lambda: model.ask(job, turns, answer, max_tokens=tokens), model)
        self._calls += 1
        await self.db.write(dreams.count_call, self.night)
        if isinstance(found, ModelError):
            log.warning("A dream goes on without one answer: %s", found)
            return None
        if isinstance(found, Exception):
            raise found
        return found
