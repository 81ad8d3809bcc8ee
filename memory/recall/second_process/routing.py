"""Which process recalls. One can use little more than one core for Python, and recall is a third of that work."""

import asyncio
import logging
import os
from contextlib import closing
from pathlib import Path

from memory.recall.question import is_small_talk
from memory.recall.recaller import Recaller
from memory.recall.second_process.child import Child
from memory.records.entries import Question, Viewer
from memory.records.results import Recalled
from memory.store.database import Database

log = logging.getLogger(__name__)

# The second starts once so many recalls are under way together, and ends when that has not happened for so long.
BUSY_RECALLS = 3
KEEP_SECONDS = 600.0


class Routing:
    """Whatever the second process does not answer is recalled in this one."""

    def __init__(self, db: Database, recaller: Recaller, embedder: str) -> None:
        self._db, self._recaller, self._embedder = db, recaller, embedder
        self._busy = asyncio.Event()
        self.child: Child | None = None

    async def recall(self, viewer: Viewer, question: Question) -> Recalled:
        """Return the block of memory for a question. Small talk needs no search, so it waits for none."""
        if is_small_talk(question.text):
            return await self._recaller.recall(viewer, question)
        with self._db.pace.recall():
            if self._db.pace.recalls >= BUSY_RECALLS:
                self._busy.set()
            answer: Recalled | str | None = await self.child.ask((viewer, question)) if self.child else None
            if isinstance(answer, Recalled):
                return answer
            if answer:
                log.warning("A recall failed in the second process (%s), so this one tries it.", answer)
            return await self._recaller.recall(viewer, question)

    async def serve_while_busy(self) -> None:
        """Wait until a second process is needed, and keep it for as long. One that fails is not replaced at once."""
        await self._busy.wait()
        with closing(Child()) as child:
            if await child.ask((self._db.store, self._db.keys, self._embedder)):
                self.child = child
            try:
                while True:
                    self._busy.clear()
                    await asyncio.sleep(KEEP_SECONDS)
                    if not self._busy.is_set() or child.process.poll() is not None:
                        return
            finally:
                self.child = None

    @property
    def can_help(self) -> bool:
        """On PostgreSQL, an operator starts more bots instead."""
        return isinstance(self._db.store, Path) and (os.cpu_count() or 1) > 1
