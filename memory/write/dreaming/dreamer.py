"""When the bot dreams."""

import asyncio
import logging
from datetime import datetime, timedelta

from memory.budgets import LimitError
from memory.clock import Clock
from memory.errors import StoreError
from memory.llm.model import ChatModel, ModelUnavailableError
from memory.records.dreams import Dream
from memory.store import dreams, places
from memory.store.database import Database, Db
from memory.worker import Worker
from memory.write.dreaming.run import Run
from memory.write.lookup import Lookup

log = logging.getLogger(__name__)

EVERY = timedelta(days=1)
AFTER_OUTAGE = timedelta(hours=1)
IDLE_FOR = timedelta(minutes=10)
POLL_SECONDS = 60


class Dreamer:
    """Dreams at most once a day in each workspace, when nobody there is talking to the bot."""

    def __init__(self, db: Database, model: ChatModel | None, clock: Clock, lookup: Lookup) -> None:
        self._db = db
        self._model = model
        self._clock = clock
        self._lookup = lookup
        self._dreaming = asyncio.Lock()
        self._awake_since: datetime | None = None
        # A run that finds nothing to do is not logged.
        self._next: dict[str, datetime] = {}
        self.worker = Worker("Dreaming", self.dream_due, POLL_SECONDS)

    async def dream_due(self) -> None:
        """Dream in each idle workspace whose turn it is."""
        now = self._clock()
        self._awake_since = self._awake_since or now
        if now - self._awake_since < IDLE_FOR:
            return
        self._next = {name: self._next.get(name, now) for name in await self._db.read(places.workspaces)}
        elsewhere = await self._lookup.elsewhere(places.platforms)
        for workspace in [name for name, time in self._next.items() if time <= now and name not in elsewhere]:
            if await self._db.read(self._is_due, workspace):
                async with self._dreaming, self._db.processes.claim_free([_claim(workspace)]) as won:
                    if bool(won) and await self._db.read(self._is_due, workspace):
                        await self._take_turn(workspace)

    def _is_due(self, db: Db, workspace: str) -> bool:
        """A run that was cut short, by a budget, an outage or its process's end, does not count as the day's."""
        every = timedelta() if dreams.is_unfinished(db, workspace) else EVERY
        return dreams.is_due(db, workspace, self._clock(), every, IDLE_FOR)

    async def _take_turn(self, workspace: str) -> None:
        await self._db.append([workspace], dreams.note_unfinished, workspace, unfinished=True)
        self._next[workspace] = self._clock() + EVERY
        try:
            await self._dream(workspace)
        except StoreError:
            del self._next[workspace]
            raise
        except ModelUnavailableError as error:
            log.info("A dream waits: %s", error)
            self._next[workspace] = error.until if isinstance(error, LimitError) else self._clock() + AFTER_OUTAGE
        else:
            await self._db.append([workspace], dreams.note_unfinished, workspace, unfinished=False)

    async def dream(self, workspace: str) -> Dream | None:
        """Dream now. Return the run, or None if it found nothing to do."""
        async with self._dreaming, self._db.processes.claim(_claim(workspace)):
            return await self._dream(workspace)

    async def _dream(self, workspace: str) -> Dream | None:
        run = await self._db.read(dreams.run, workspace, self._clock())
        policy = await self._db.read(places.policy, workspace)
        await Run(self._db, self._model, self._clock, self._lookup, policy, run).dream()
        latest = await self._db.read(dreams.newest, workspace, limit=1)
        return latest[0] if latest and latest[0].time.timestamp() == run.time else None

    async def undo(self, workspace: str, dream: Dream) -> None:
        """Take back all that a dream did. Later dreams do not do the same again."""
        async with self._dreaming, self._db.processes.claim(_claim(workspace)):
            await self._db.write(dreams.undo, workspace, dream)


def _claim(workspace: str) -> str:
    return f"dream {workspace}"
