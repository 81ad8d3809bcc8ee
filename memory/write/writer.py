"""The two triggers that write: the model's signal, and consolidation after a quiet period."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import partial
from typing import TypeVar

from memory.budgets import Budgets, LimitError
from memory.clock import Clock
from memory.errors import MnemobotError
from memory.index.index import Index
from memory.llm.model import ChatModel, ModelError
from memory.records.entries import Entry, Kind, Role, Viewer
from memory.records.episodes import Pending
from memory.records.facts import Outcome, Trigger, Verdict
from memory.records.learning import BUDGET_SHARE
from memory.records.results import Consolidated
from memory.store import episodes, learning, records, replies, verdicts
from memory.store.database import Database, Db
from memory.worker import Worker
from memory.write.background import load_around, load_full
from memory.write.lookup import Lookup
from memory.write.model_outage import attempted
from memory.write.model_reader import ModelReader
from memory.write.reader import Reader, Reading

T = TypeVar("T")
log = logging.getLogger(__name__)

# How often `consolidate` starts an episode again because one of its messages changed meanwhile.
RESTARTS = 3
# `consolidate` stops when failures outnumber successes by this many, since each costs a call.
MOST_FAILURES = 24
# Channels of one workspace are read side by side only within so many seconds of chat.
SIDE_BY_SIDE_SECONDS = 24 * 3600
# How far past episodes that must wait the next one is looked for.
_LOOK_AHEAD = 200


def reader_for(model: ChatModel, index: Index, lookup: Lookup) -> Reader:
    """Choose, once, how chat is read."""
    if not model.small:
        return ModelReader(model, lookup)
    # Here, so that no other model's process loads the phrase rules.
    from memory.write.small.reader import SmallReader

    return SmallReader(model, index.embedder)


class Writer:
    """Has a model read messages, and commits what passes the gate."""

    def __init__(
        self, db: Database, index: Index, model: ChatModel, lookup: Lookup, budgets: Budgets, clock: Clock
    ) -> None:
        self._db = db
        self._index = index
        self._budgets = budgets
        self._model = model
        self._lookup = lookup
        self._clock = clock
        self._signalling = asyncio.Lock()
        self._processes = db.processes
        self.reader = reader_for(model, index, lookup)
        self.signals = Worker("The signal", self.signal_due)
        self.consolidation = Worker("Consolidation", self.consolidate_due)

    async def signal(self, message: Entry, *, asked: bool = False) -> list[Verdict]:
        """Read one message for facts now. If its author has `asked` for that, its own words need not."""
        return list((await self._signal(message, asked=asked)).verdicts)

    async def _signal(self, message: Entry, *, asked: bool = False) -> Reading:
        where = await self._lookup.where(message.place)
        background = await self._db.search(load_around, where, message, self._clock(), self.reader.most_held)
        if asked:
            background = replace(background, policy=background.policy.model_copy(update={"learn_unasked": True}))
        reading = await self.reader.signal(background)

        def commit(db: Db) -> Reading:
            if records.changed(db, [message]):
                return Reading()
            replies.settle(db, [message.id], signal=False)
            final = verdicts.commit(db, where, reading.verdicts, Trigger.SIGNAL, self._clock(), background.messages)
            return replace(reading, verdicts=final)

        return await self._db.write(commit)

    async def signal_due(self) -> bool:
        """Read some of the answered messages that wait for it, and tell whether there were any."""
        async with self._signalling:
            await self._db.require_space()
            find, most = partial(self._find, replies.signals_due, await self._budgets.deferred()), self.reader.parallel
            async with self._processes.share(find, lambda one: f"signal {one.conversation}", most) as due:
                # One conversation's messages in order, since a later one may correct an earlier.
                runs = [[one for one in due if one.conversation == each] for each in {one.conversation for one in due}]
                await _all([_within_budget(self._signal_and_report(run)) for run in runs])
        return bool(due)

    async def consolidate_due(self) -> bool:
        """Distil some of the episodes that have gone quiet, and tell whether there were any."""
        most = await self._db.pace.distil_at_once(self.reader.parallel)
        await self._db.require_space()
        # History comes behind all of today's talk.
        return await self._consolidate_some(episodes.due, most, 1) or await self._consolidate_some(
            learning.due, most, BUDGET_SHARE
        )

    async def _consolidate_some(
        self, query: Callable[[Db, datetime, int, Collection[str]], list[int]], most: int, share: float
    ) -> bool:
        def with_conversations(db: Db, limit: int, deferred: Collection[str]) -> list[tuple[int, int]]:
            return episodes.conversations(db, query(db, self._clock(), limit, deferred))

        find = partial(self._find, with_conversations, await self._budgets.deferred(share))
        async with self._processes.share(find, lambda pair: _distilling(pair[1]), most) as due:
            await _all([_within_budget(self._consolidate(episode, Consolidated())) for episode, _ in due])
        return bool(due)

    async def _find(
        self, query: Callable[[Db, int, Collection[str]], list[T]], deferred: Collection[str], limit: int
    ) -> list[T]:
        """List work that is due, but for that of the workspaces which wait for a budget, or are other processes'."""
        elsewhere = await self._lookup.elsewhere(lambda db: episodes.with_work(db, self._clock()))
        return await self._db.read(query, limit, elsewhere.union(deferred))

    async def consolidate(
        self, workspace: str | None = None, progress: Callable[[int], None] | None = None
    ) -> Consolidated:
        """Close every open episode, however short, and distil all that are pending."""
        report, order = Consolidated(), EpisodeOrder(await self._db.read(episodes.pending, workspace))
        running: set[asyncio.Task[None]] = set()

        async def work(episode: Pending) -> None:
            if report.failed - report.episodes >= MOST_FAILURES:
                report.failed += 1
            else:
                async with self._processes.claim(_distilling(episode.conversation)):
                    stored = await self._consolidate(episode.id, report)
                # The next episode's search for held facts needs their vectors.
                if stored:
                    await self._index.catch_up()
            order.done(episode)
            if progress:
                progress(1)

        try:
            while True:
                while len(running) < self.reader.parallel and (episode := order.take()):
                    running.add(asyncio.create_task(work(episode)))
                if not running:
                    return report
                ended, _ = await asyncio.wait(running, return_when=asyncio.FIRST_COMPLETED)
                if any(task.exception() for task in ended):
                    await _all(list(running))
                running -= ended
        finally:
            for task in running:
                task.cancel()

    async def _signal_and_report(self, messages: Sequence[Entry]) -> None:
        for message in messages:
            found = await attempted(partial(self._signal, message), self._model)
            if isinstance(found, Exception):
                _log_failure("The signal left a message to consolidation", found)
                await self._db.write(replies.settle, [message.id], signal=False)
            elif host := self._lookup.hosts.get(message.place.platform):
                await host.signalled(message, found.verdicts, found.requests, asked=found.asked)

    async def _consolidate(self, episode: int, report: Consolidated) -> bool:
        """Distil an episode, whose conversation is claimed, and tell whether a fact came of it."""
        results = await attempted(partial(self._distil, episode), self._model)
        if isinstance(results, Exception):
            report.failed += 1
            report.error = _log_failure(f"Episode {episode} stays pending", results)
            await self._db.write(episodes.fail, episode, report.error, self._clock())
            return False
        stored = sum(one.outcome is Outcome.ACCEPTED and one.claim.kind is Kind.FACT for one in results)
        report.episodes += 1
        report.facts += stored
        return bool(stored)

    async def _distil(self, episode: int) -> list[Verdict]:
        """Distil one episode into a journal entry and facts."""
        for _ in range(RESTARTS):
            closed = await self._db.write(episodes.close, episode)
            if closed is None:
                return []
            said, mined = closed
            if all(message.role is Role.ASSISTANT for message in said):
                await self._db.write(episodes.finish, episode, said, "")
                return []
            where = await self._lookup.where(said[0].place)
            background = await self._db.search(load_full, where, said, mined, self._clock(), self.reader.most_held)
            draft = await self.reader.distil(background)
            results = await self._db.write(_close_episode, episode, where, said, draft, self._clock())
            if results is not None:
                return results
        raise ModelError("Its messages kept changing while it was distilled.")


def _distilling(conversation: int) -> str:
    """Name the claim that keeps a conversation's episodes in order."""
    return f"distil {conversation}"


def _close_episode(
    db: Db, episode: int, where: Viewer, said: list[Entry], draft: Reading, now: datetime
) -> list[Verdict] | None:
    """One transaction, so a crash leaves the episode pending rather than half written."""
    if not episodes.is_closed(db, episode) or records.changed(db, said):
        return None
    is_history, held = learning.covers(db, episode), episodes.is_held(db, episode)
    episodes.finish(db, episode, said, draft.summary)
    if is_history:
        learning.settle(db, where.place)
        # Nobody is reminded of what they promised before the bot was there.
        draft = replace(draft, verdicts=[verdict for verdict in draft.verdicts if verdict.claim.kind is Kind.FACT])
    return verdicts.commit(db, where, draft.verdicts, Trigger.CONSOLIDATION, now, said, history=held)


async def _within_budget(job: Awaitable[object]) -> None:
    """Leave a job due if its budget ran out after it was listed. Raising would pause every workspace's work."""
    with suppress(LimitError):
        await job


async def _all(jobs: Sequence[Awaitable[object]]) -> None:
    """Let every job end before raising the first failure, so that no finished call is wasted."""
    for result in await asyncio.gather(*jobs, return_exceptions=True):
        if isinstance(result, BaseException):
            raise result


def _log_failure(what: str, error: Exception) -> str:
    expected = isinstance(error, MnemobotError)
    reason = str(error) if expected else f"{type(error).__name__}, which is a bug; see the log"
    log.warning("%s: %s", what, error if expected else reason, exc_info=None if expected else error)
    return reason


class EpisodeOrder:
    """Hands out episodes: one at a time in each conversation, and roughly by time in each workspace."""

    def __init__(self, pending: Iterable[Pending]) -> None:
        """`pending` is oldest first."""
        self._waiting: dict[tuple[int, int], deque[Pending]] = {}
        self._running: set[Pending] = set()
        for episode in pending:
            self._waiting.setdefault(_group(episode), deque()).append(episode)

    def take(self) -> Pending | None:
        """Return an episode that may be started now."""
        for group, waiting in self._waiting.items():
            running = [episode for episode in self._running if _group(episode) == group]
            busy = {episode.conversation for episode in running}
            latest = min((episode.last for episode in running), default=float("inf")) + SIDE_BY_SIDE_SECONDS
            for at, episode in zip(range(_LOOK_AHEAD), waiting, strict=False):
                if episode.first > latest:
                    break
                if episode.conversation not in busy:
                    del waiting[at]
                    if not waiting:
                        del self._waiting[group]
                    self._running.add(episode)
                    return episode
                latest = min(latest, episode.last + SIDE_BY_SIDE_SECONDS)
        return None

    def done(self, episode: Pending) -> None:
        """Let the episodes that waited for this one start."""
        self._running.discard(episode)


def _group(episode: Pending) -> tuple[int, int]:
    """A DM feeds no other conversation."""
    return episode.workspace, episode.conversation if episode.direct else 0
