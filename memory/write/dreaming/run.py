"""One dream in one workspace."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from memory.clock import Clock
from memory.llm.model import Answer, ChatModel, Job, ModelError, Purpose, Turn
from memory.records.audience import Scope
from memory.records.dreams import DreamAction, SummarySlot
from memory.records.entries import Entry, Place, Viewer
from memory.records.facts import Fact, Outcome, Subject, Trigger, holding
from memory.records.keys import is_vague
from memory.records.memos import MemoRequest
from memory.records.policy import Policy
from memory.store import dreams, facts, messages, pages, places, proposals, records, verdicts
from memory.store.database import Database, Db
from memory.text.secrets import storable
from memory.write import briefing, memo_gate, summary
from memory.write.dreaming import paging, reflection, rollup, tidying
from memory.write.lookup import Lookup
from memory.write.model_outage import attempted

log = logging.getLogger(__name__)

# The budget of one run: model calls for each of its parts, and summaries however they are written.
FACT_CALLS = 8
SUMMARY_CALLS = 12
PAGE_CALLS = 12
REFLECTION_CALLS = 4
MAX_SUMMARIES = 100


@dataclass
class Run:
    """Each step is committed with its line in the log, so a run that is cut short leaves the rest to the next."""

    db: Database
    # None where rules must do instead.
    model: ChatModel | None
    clock: Clock
    # Proves what everyone in a place can read.
    lookup: Lookup
    policy: Policy
    run: dreams.DreamRun
    _calls: int = 0
    _scopes: dict[Place, Scope] = field(default_factory=dict)

    async def dream(self) -> None:
        """Tidy facts, write summaries and pages, and suggest what to learn."""
        await self.db.write(dreams.lower_stale_confidence, self.run, self.clock() - tidying.STALE_AFTER)
        await self._tidy_facts()
        await self._summarise()
        await self._write_pages()
        await self._reflect()

    async def _tidy_facts(self) -> None:
        limit = self._calls + FACT_CALLS
        for subject, task in await self.db.read(dreams.changed_subjects, self.run):
            if self._calls >= limit:
                return
            await self._tidy(subject)
            await self.db.write(dreams.finish, self.run, task)

    async def _tidy(self, subject: Subject) -> None:
        """Compare the facts that are readable where the latest was stated, so that no prompt mixes audiences."""
        versions = await self.db.read(facts.everywhere, self.run.workspace_id, subject)
        # Role-play neither disputes nor renames what was said outside it.
        versions = [fact for fact in versions if not self.policy.isolates(fact.place)]
        if not versions:
            return
        scope = await self._scope(max(versions, key=lambda fact: fact.id).place)
        locked = {fact.claim.key for fact in versions if fact.locked or fact.everywhere}
        held = holding(await self.db.read(facts.of_subjects, scope, [subject]), now=self.clock())
        held = sorted(
            (fact for fact in held if fact.claim.key not in locked and not (fact.claim.is_report or fact.everywhere)),
            key=lambda fact: fact.id,
        )
        held = held[-tidying.MAX_FACTS :]
        if len({fact.claim.key for fact in held}) < 2:
            return
        answer = await self._ask(tidying.prompt(held), tidying.Pairs, tidying.ANSWER_TOKENS)
        for cleanup in tidying.cleanups(held, answer.pairs if answer else ()):
            if cleanup.action is DreamAction.FLAGGED:
                await self.db.write(dreams.flag, self.run, cleanup.fact, cleanup.other)
                continue
            key = cleanup.fact.claim.key
            # A vague key holds unrelated values, and the others stay.
            moved = [cleanup.fact] if is_vague(key) else [fact for fact in versions if fact.claim.key == key]
            if await self._readable_beside(cleanup.other, moved):
                await self.db.write(dreams.refile, self.run, cleanup.action, moved, cleanup.other)

    async def _readable_beside(self, fact: Fact, others: Sequence[Fact]) -> bool:
        """Even a key may be repeated only where it can be read."""
        return all([await self.db.read(records.get, [fact.id], await self._scope(each.place)) for each in others])

    async def _scope(self, place: Place) -> Scope:
        if place not in self._scopes:
            self._scopes[place] = await self.db.read(places.scope, await self.lookup.where(place))
        return self._scopes[place]

    async def _summarise(self) -> None:
        limit, now = self._calls + SUMMARY_CALLS, self.clock()
        entries = await self.db.read(dreams.journal_entries, self.run.workspace_id)
        by_week = rollup.weeks(entries, now)
        if await self._fill(rollup.threads(entries) | by_week, limit):
            written = await self.db.read(dreams.summaries_by_slot, self.run.workspace_id)
            await self._fill(rollup.months(by_week, written, now), limit)

    async def _fill(self, plan: rollup.Plan, limit: int) -> bool:
        """Write the summaries that are missing or out of date, and tell whether the budget sufficed."""
        due = await self.db.read(dreams.outdated_summaries, self.run, rollup.worth_writing(plan))
        for slot, ids in due[:MAX_SUMMARIES]:
            if self._calls >= limit:
                return False
            await self._write(slot, await self.db.read(records.get, ids))
        return len(due) <= MAX_SUMMARIES

    async def _write(self, slot: SummarySlot, entries: list[Entry]) -> None:
        drafted = None
        if sum(len(entry.text) for entry in entries) > summary.MAX_SUMMARY_CHARS and self.model:
            # At worst a character is a token.
            chars = min(rollup.MAX_PROMPT_CHARS, self.model.context_tokens - 2 * rollup.ANSWER_TOKENS)
            turns = await asyncio.to_thread(rollup.prompt, entries, chars)
            drafted = await self._ask(turns, rollup.Rollup, rollup.ANSWER_TOKENS)
        text = await asyncio.to_thread(rollup.text, slot, entries, drafted.summary if drafted else "")
        await self.db.write(dreams.write_summary, self.run, slot, entries, text)

    async def _write_pages(self) -> None:
        if (model := self.model) is None:
            return
        limit = self._calls + PAGE_CALLS
        for topic in await self.db.read(pages.topics, self.run.workspace_id, paging.MAX_TOPICS):
            audiences = await self.db.read(paging.audiences, self.run, topic)
            for place in audiences.values():
                if self._calls >= limit:
                    return
                scope = await self._scope(place)
                if draft := await self.db.read(paging.due, self.run, topic, place, scope, self.clock()):
                    await self._write_page(model, draft, scope)
            scopes = [await self._scope(place) for place in audiences.values()]
            if spent := await self.db.read(paging.spent, self.run, topic, scopes, self.clock()):
                await self.db.write(pages.remove, spent)

    async def _write_page(self, model: ChatModel, draft: paging.Draft, scope: Scope) -> None:
        sources = briefing.in_order(await asyncio.to_thread(briefing.fitting, draft.sources, model))
        turns = briefing.page_prompt(draft.topic, sources)
        if (answer := await self._ask(turns, briefing.PageDraft, briefing.answer_tokens(model))) is None:
            return
        job = Job(Purpose.DREAM, self.run.workspace, model=self.policy.model)
        drafted = briefing.points(answer.points, sources)[: paging.MAX_POINTS]
        points = await attempted(lambda: briefing.screened(model, job, drafted), model)
        if isinstance(points, Exception):
            log.warning("A page waits, since it could not be checked: %s", points)
            return
        await self.db.write(paging.write, self.run, draft, points, scope, self.clock())

    async def _reflect(self) -> None:
        if self.model is None:
            return
        for conversation, task in (await self.db.read(dreams.answered_back, self.run))[:REFLECTION_CALLS]:
            said = await self.db.read(messages.latest, conversation, limit=reflection.MESSAGES)
            turns = reflection.prompt(said, self.model.context_tokens // 2)
            answer = await self._ask(turns, reflection.Ideas, reflection.ANSWER_TOKENS)
            for wanted, cited in reflection.requested(answer.ideas if answer else (), said):
                await self.db.write(self._propose, wanted, cited, said)
            await self.db.write(dreams.finish, self.run, task)

    async def _ask(self, turns: list[Turn], answer: type[Answer], tokens: int) -> Answer | None:
        if (model := self.model) is None:
            return None
        job = Job(Purpose.DREAM, self.run.workspace, model=self.policy.model)
        found = await attempted(lambda: model.ask(job, turns, answer, max_tokens=tokens), model)
        self._calls += 1
        await self.db.write(dreams.count_call, self.run)
        if isinstance(found, ModelError):
            log.warning("A dream goes on without one answer: %s", found)
            return None
        if isinstance(found, Exception):
            raise found
        return found

    def _propose(self, db: Db, wanted: MemoRequest, cited: Sequence[Entry], read: Sequence[Entry]) -> None:
        """Put a lesson or a block's edit before the admins.

        It quotes `cited`, which are people's messages from one conversation, and has their audience. It also rests
        on all else that the model `read`, since it may repeat any of that.
        """
        sources = [*cited, *read]
        if records.changed(db, sources):
            return
        verdict = memo_gate.judge_suggested(replace(wanted, text=storable(wanted.text)), cited)
        verdicts.commit(db, Viewer(cited[-1].place, ""), [verdict], Trigger.DREAM, self.clock(), sources)
        proposal = proposals.drawn_from(db, [cited[-1].id])[-1]
        records.link(db, proposal.id, (source.id for source in sources))
        if proposal.verdict.outcome is Outcome.WAITING:
            dreams.add_step(db, self.run, DreamAction.PROPOSED, proposal.id)
