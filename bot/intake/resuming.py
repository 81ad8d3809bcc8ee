"""Giving turns to the stored messages that no running process attends to."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from bot.intake.backlog import Backlog
from bot.intake.queue import TurnQueue
from bot.protocol.events import Incoming
from memory.records.entries import Entry

POLL_SECONDS = 1.0


@dataclass
class Resuming:
    """Fills one queue from its backlog."""

    _backlog: Backlog
    _queue: TurnQueue
    # Those that were unattended at the last look.
    _suspects: set[int] = field(default_factory=set)

    async def all(self) -> None:
        """Take up the messages that were stored just before the bot stopped, or the store failed."""
        await self._submit(await self._unattended())

    async def abandoned(self) -> None:
        """Take up those of another process that has died. It takes two looks, since a claim follows its message."""
        unattended = await self._unattended()
        suspects, self._suspects = self._suspects, {entry.id for entry in unattended}
        await self._submit([entry for entry in unattended if entry.id in suspects])

    async def _unattended(self) -> list[Entry]:
        return await self._queue.unattended(await self._backlog.served())

    async def _submit(self, waiting: Sequence[Entry]) -> None:
        for entry in await self._backlog.recent(waiting):
            self._queue.submit(Incoming.recalled(entry))
