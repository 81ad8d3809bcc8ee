"""The library's one public class."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from filelock import FileLock, Timeout

from memory.api.confirmations import Confirmations
from memory.api.documents import Documents
from memory.api.erasure import Erasure, OtherShards
from memory.api.facts import Facts
from memory.api.journal import Journal
from memory.api.memos import Memos
from memory.api.messages import Messages
from memory.api.overview import Overview
from memory.api.policies import Policies
from memory.api.privacy import Privacy
from memory.api.review import Review
from memory.api.search import Search
from memory.api.stats import Stats
from memory.api.transfer import Transfer
from memory.api.upkeep import Upkeep
from memory.api.workspaces import Workspaces
from memory.api.writes import Writes
from memory.budgets import Budgets, Limits
from memory.clock import Clock, wall_clock
from memory.errors import MnemobotError
from memory.index.embedder import Embedder
from memory.index.index import Index
from memory.llm.client import ModelClient, open_model
from memory.llm.model import ChatModel
from memory.llm.settings import ModelSettings
from memory.recall.recaller import Recaller
from memory.records.audience import Scope
from memory.records.entries import Message, Question, Viewer
from memory.records.episodes import DEFAULT_QUIET_SECONDS
from memory.records.facts import About, Fact, Subject
from memory.records.results import Added, Consolidated, Erased, Recalled
from memory.records.storage import DATABASE_FILE, Keys
from memory.store import episodes, places
from memory.store.database import Database
from memory.worker import Worker
from memory.write.dreaming.dreamer import Dreamer
from memory.write.lookup import Host, Lookup
from memory.write.reader import Screen
from memory.write.writer import Writer


class Memory:
    """A community's memory in one folder.

    `open`, `add`, `recall`, `facts`, `consolidate` and `forget` are public. The attributes are the parts that the
    bot is built from, and may change in any release.
    """

    def __init__(
        self,
        db: Database,
        index: Index,
        model: ChatModel,
        clock: Clock,
        *,
        quiet_seconds: float,
        sweep_within: timedelta,
        limits: Limits,
        other_shards: OtherShards,
    ) -> None:
        self.db = db
        self.index = index
        self.clock = clock
        self.messages = Messages(db, clock, quiet_seconds)
        self.budgets = Budgets(db, clock, limits)
        self.model = model = model.metered(self.budgets) if isinstance(model, ModelClient) else model
        self.recaller = Recaller(db, index)
        self.lookup = Lookup(db, self.recaller, clock)
        self.writer = Writer(db, index, model, self.lookup, self.budgets, clock)
        self.screen = Screen(db, self.writer.reader)
        self.search = Search(db, clock, self.recaller)
        self.writes = Writes(db, clock, model, self.lookup, self.writer, self.screen, self.messages)
        self.upkeep = Upkeep(db, index, self.writer, clock, sweep_within)
        self.erasure = Erasure(db, self.upkeep, clock, other_shards)
        self.knowledge = Facts(db, clock, self.erasure, self.screen)
        self.memos = Memos(db, clock, index, self.upkeep, self.screen)
        self.confirmations = Confirmations(db, clock, self.knowledge, self.memos, self.writer.reader)
        self.dreamer = Dreamer(db, model if self.writer.reader.dreams else None, clock, self.lookup)
        self.documents = Documents(db, clock, self.upkeep, self.erasure)
        self.stats = Stats(db, clock, self.budgets, model)
        self.journal = Journal(db, clock, self.upkeep, self.erasure, self.screen, self.writer)
        self.review = Review(db, clock, self.dreamer)
        self.transfer = Transfer(db, self.messages, clock)
        self.overview = Overview(db, clock)
        self.privacy = Privacy(db, clock, self.erasure)
        self.workspaces = Workspaces(db, self.upkeep, quiet_seconds)
        self.policies = Policies(db, clock, self.workspaces, self.memos)

    @classmethod
    @asynccontextmanager
    async def open(
        cls,
        folder: str | os.PathLike[str],
        *,
        model: ChatModel | None = None,
        quiet_seconds: float = DEFAULT_QUIET_SECONDS,
        embedder: str | None = None,
        chroma_url: str | None = None,
        key: str | None = None,
        old_key: str | None = None,
        clock: Clock = wall_clock,
        sweep_hours: float = 24,
        limits: Limits | None = None,
        other_shards: OtherShards | None = None,
    ) -> AsyncIterator[Self]:
        """Open the memory in a folder, creating it if need be. Without a model, the embedded one distils.

        With a `key` the database is encrypted. One that has no key, or has `old_key`, is converted first. With a
        `chroma_url`, a Chroma server takes the place of the embedded one. Fragments of erased text stay in the files
        for at most `sweep_hours`. Calls of the model are held to the `limits`, and forgetting a person everywhere also
        reaches the `other_shards`.
        """
        path = _made(Path(folder))
        async with AsyncExitStack() as stack:
            db = await stack.enter_async_context(Database.open(path / DATABASE_FILE, Keys(key, old_key)))
            index = Index(db, path / "chroma", Embedder(embedder), chroma_url)
            stack.push_async_callback(index.close)
            model = model or await stack.enter_async_context(open_model(ModelSettings()))
            yield cls(
                db,
                index,
                model,
                clock,
                quiet_seconds=quiet_seconds,
                sweep_within=timedelta(hours=sweep_hours),
                limits=limits or Limits(),
                other_shards=OtherShards(dict) if other_shards is None else other_shards,
            )

    async def add(self, messages: Iterable[Message]) -> Added:
        """Store history, and return once it is searchable. Messages already stored, or erased earlier, are skipped."""
        added = await self.messages.add(messages, live=False)
        await self.index.catch_up()
        return added

    async def recall(self, viewer: Viewer, question: Question) -> Recalled:
        """Find what bears on a question, among all that may be used where the viewer is."""
        return await self.recaller.recall(viewer, replace(question, user=viewer.user))

    async def facts(self, viewer: Viewer, person: str) -> list[Fact]:
        """List the facts about a person that hold where the viewer is."""
        return await self.knowledge.current(viewer, Subject(About.PERSON, person))

    async def consolidate(self) -> Consolidated:
        """Distil every pending episode into a journal entry and facts."""
        return await self.upkeep.consolidate()

    async def forget(self, workspace: str, person: str) -> Erased:
        """Erase all that a person wrote in a workspace and every fact about them, down to the bytes on disk."""
        return await self.erasure.person(workspace, person)

    async def scope(self, viewer: Viewer) -> Scope:
        """Work out what a viewer may be shown."""
        return await self.db.read(places.scope, viewer)

    def serve_for(self, platform: str, host: Host) -> None:
        """Have background writes ask a platform's host who can read a place, and tell it what they kept."""
        self.lookup.hosts[platform] = host

    @asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        """Run the timers and the background work. Only one process may, since two bots would both answer."""
        lock = FileLock(self.db.path.with_name("serve.lock"), blocking=False, thread_local=False)
        try:
            lock.acquire()
        except Timeout:
            raise MnemobotError(
                f"The data folder {self.db.path.parent} is in use by another mnemobot: "
                "stop it, or set MNEMOBOT_DATA_DIR to another folder."
            ) from None
        tasks = []
        try:
            await self.db.write(episodes.retime, self.workspaces.default_quiet_seconds)
            indexing = Worker("Indexing", self._index_a_round)
            workers = (
                indexing,
                self.writer.signals,
                self.writer.consolidation,
                self.upkeep.worker,
                self.dreamer.worker,
            )
            tasks = [asyncio.create_task(worker.run(), name=worker.name) for worker in workers]
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.gather(*tasks, return_exceptions=True)
            lock.release()

    async def _index_a_round(self) -> None:
        """Report no work, so that the worker rests: messages are embedded far more cheaply in batches."""
        await self.index.catch_up()


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise MnemobotError(
            f"Cannot use {folder} as the data folder ({error.strerror}): set MNEMOBOT_DATA_DIR to a writable folder."
        ) from error
    return folder
