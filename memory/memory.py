"""The library's one public class."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import Self

from memory.api.answers import Answers
from memory.api.base import Parts
from memory.api.confirmations import Confirmations
from memory.api.decisions import Decisions
from memory.api.digests import Digests
from memory.api.documents import Documents
from memory.api.erasure import OtherShards
from memory.api.facts import Facts
from memory.api.grants import Grants
from memory.api.journal import Journal
from memory.api.learning import Learning
from memory.api.memos import Memos
from memory.api.overview import Overview
from memory.api.pages import Pages
from memory.api.policies import Policies
from memory.api.privacy import Privacy
from memory.api.reach import Reach
from memory.api.reverts import Reverts
from memory.api.review import Review
from memory.api.search import Search
from memory.api.stats import Stats
from memory.api.submissions import Submissions
from memory.api.support import Support
from memory.api.transfer import Transfer
from memory.api.welcomes import Welcomes
from memory.api.writes import Writes
from memory.budgets import Limits
from memory.clock import Clock, wall_clock
from memory.errors import MnemobotError
from memory.index.embedder import Embedder
from memory.index.index import Index
from memory.llm.client import open_model
from memory.llm.model import ChatModel
from memory.llm.settings import ModelSettings
from memory.recall.second_process.routing import Routing
from memory.records.audience import Scope
from memory.records.entries import Message, Question, Viewer
from memory.records.episodes import DEFAULT_QUIET_SECONDS
from memory.records.facts import About, Fact, Subject
from memory.records.results import Added, Consolidated, Erased, Recalled
from memory.records.storage import DATABASE_FILE, Keys
from memory.store import episodes, places
from memory.store.database import Database
from memory.worker import Worker, cancel_all
from memory.write.lookup import NOTE_HOSTS_EVERY, Host


class Memory(Parts):
    """A community's memory in one folder.

    `open`, `add`, `recall`, `facts`, `consolidate` and `forget` are public. The attributes are the parts that the
    bot is built from, and may change in any release.
    """

    def __post_init__(self) -> None:
        super().__post_init__()
        self.search = Search(self)
        self.answers = Answers(self)
        self.support = Support(self)
        self.writes = Writes(self)
        self.knowledge = Facts(self)
        self.memos = Memos(self)
        self.confirmations = Confirmations(self, self.knowledge, self.memos)
        self.documents = Documents(self)
        self.learning = Learning(self)
        self.stats = Stats(self)
        self.decisions = Decisions(self)
        self.journal = Journal(self, self.decisions)
        self.digests = Digests(self)
        self.pages = Pages(self)
        self.review = Review(self)
        self.reverts = Reverts(self)
        self.transfer = Transfer(self)
        self.overview = Overview(self)
        self.reach = Reach(self)
        self.privacy = Privacy(self)
        self.grants = Grants(self)
        self.submissions = Submissions(self, self.documents)
        self.policies = Policies(self, self.memos)
        self.welcomes = Welcomes(self, self.policies)
        self.routing = Routing(self.db, self.recaller, self.index.embedder.name)
        self._noting_hosts = Worker("Noting platforms", self.lookup.note_hosts, NOTE_HOSTS_EVERY.total_seconds())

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
        database_url: str | None = None,
        allow_unencrypted_database: bool = False,
    ) -> AsyncIterator[Self]:
        """Open the memory in a folder, creating it if need be. Without a model, the embedded one distils.

        With a `key` the database is encrypted. One that has no key, or has `old_key`, is converted first. With a
        `chroma_url`, a Chroma server takes the place of the embedded one. Fragments of erased text stay in the files
        for at most `sweep_hours`. Calls of the model are held to the `limits`, and forgetting a person everywhere also
        reaches the `other_shards`.

        With a `database_url`, all memory is in that PostgreSQL database, which any number of processes may share.
        The folder then holds none, and Chroma is not used. No key can encrypt it, so one is refused unless you
        `allow_unencrypted_database`.
        """
        if str(folder).startswith(("postgresql:", "postgres:")):
            raise MnemobotError("A database's URL is no folder: give it as `database_url`, or MNEMOBOT_DATABASE_URL.")
        Keys(key).require_acknowledged(database_url, acknowledged=allow_unencrypted_database)
        path = None if database_url else _made(Path(folder))
        store = path / DATABASE_FILE if path else str(database_url)
        async with AsyncExitStack() as stack:
            db = await stack.enter_async_context(Database.open(store, Keys(key, old_key)))
            index = Index(db, path and path / "chroma", Embedder(embedder), chroma_url)
            stack.push_async_callback(index.close)
            model = model or await stack.enter_async_context(open_model(ModelSettings()))
            shards = OtherShards(dict) if other_shards is None else other_shards
            yield cls(db, index, model, clock, quiet_seconds, timedelta(hours=sweep_hours), limits or Limits(), shards)

    async def add(self, messages: Iterable[Message]) -> Added:
        """Store history, and return once it is searchable. Messages already stored, or erased earlier, are skipped."""
        added = await self.messages.add(messages, live=False)
        await self.index.catch_up()
        return added

    async def recall(self, viewer: Viewer, question: Question) -> Recalled:
        """Find what bears on a question, among all that may be used where the viewer is."""
        return await self.routing.recall(viewer, replace(question, user=viewer.user))

    async def facts(self, viewer: Viewer, person: str) -> list[Fact]:
        """List the facts about a person that hold where the viewer is."""
        return await self.knowledge.current(viewer, Subject(About.PERSON, person))

    async def consolidate(self) -> Consolidated:
        """Distil every pending episode into a journal entry and facts."""
        return await self.upkeep.consolidate()

    async def forget(self, workspace: str, person: str) -> Erased:
        """Erase all that a person wrote in a workspace and every fact about them; in SQLite, down to the bytes."""
        return await self.erasure.person(workspace, person)

    async def scope(self, viewer: Viewer) -> Scope:
        """Work out what a viewer may be shown."""
        return await self.db.read(places.scope, viewer)

    def serve_for(self, platform: str, host: Host) -> None:
        """Have background writes ask a platform's host who can read a place, and tell it what they kept."""
        self.lookup.hosts[platform] = host
        self._noting_hosts.wake()

    @asynccontextmanager
    async def serving(self, *, second_process: bool = False) -> AsyncIterator[None]:
        """Run the timers and the background work, and perhaps a `second_process` for recall while it is busy."""
        async with self.db.backend.serving():
            await self.db.write(episodes.retime, self.workspaces.default_quiet_seconds)
            indexing = Worker("Indexing", self._index_a_round)
            writer = self.writer
            workers = [indexing, writer.signals, writer.consolidation, self.upkeep.worker, self.dreamer.worker]
            if second_process and self.routing.can_help:
                workers.append(Worker("The second process for recall", self.routing.serve_while_busy))
            tasks = [asyncio.create_task(worker.run(), name=worker.name) for worker in (*workers, self._noting_hosts)]
            try:
                yield
            finally:
                await cancel_all(tasks)

    async def _index_a_round(self) -> None:
        """Report no work, so that the worker rests: messages are embedded far more cheaply in batches."""
        await self.upkeep.list_facts()
        await self.index.keep_up()


def _made(folder: Path) -> Path:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise MnemobotError(
            f"Cannot use {folder} as the data folder ({error.strerror}): set MNEMOBOT_DATA_DIR to a writable folder."
        ) from error
    return folder
