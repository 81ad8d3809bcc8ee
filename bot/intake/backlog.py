"""The stored messages that wait for a turn, whichever process stored them, and whether or not it still runs."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial
from typing import Self

from bot.protocol.platform import Platform
from memory import Memory
from memory.records.answers import QuestionState
from memory.records.entries import Entry, Place

# An older mention is stored, but an answer to it would only surprise.
ANSWER_WITHIN = timedelta(hours=1)


async def answerable(memory: Memory, time: datetime) -> bool:
    """Tell whether a question is still recent, and cannot have been answered in a store that a backup replaced."""
    restored = await memory.messages.restored_at()
    return memory.clock() - time < ANSWER_WITHIN and (restored is None or time > restored)


@dataclass(frozen=True)
class Backlog:
    """Messages of one kind, oldest first: those put to the bot, or the questions of support channels."""

    kind: str
    _memory: Memory
    _platform: Platform
    _on_platform: Callable[[str], Awaitable[list[Entry]]]
    within: Callable[[Place], Awaitable[list[Entry]]]
    give_up: Callable[[Entry], Awaitable[object]]

    @classmethod
    def of_replies(cls, memory: Memory, platform: Platform) -> Self:
        log = memory.messages
        give_up = partial(log.mark_answered, signal=True)
        return cls("reply", memory, platform, log.unanswered, log.unanswered_in, lambda entry: give_up([entry.id]))

    @classmethod
    def of_questions(cls, memory: Memory, platform: Platform) -> Self:
        support = memory.support
        give_up = partial(support.settle, state=QuestionState.UNANSWERED)
        return cls(
            "question", memory, platform, support.unread, support.unread_in, lambda e: give_up(e.place, e.message_id)
        )

    async def served(self) -> list[Entry]:
        """Load those that this process can answer."""
        waiting = await self._on_platform(self._platform.name)
        return [entry for entry in waiting if self._platform.serves(entry.place.workspace)]

    async def recent(self, waiting: Sequence[Entry]) -> list[Entry]:
        """Pick those that are still worth an answer, and give up the others."""
        kept = []
        for entry in waiting:
            if await answerable(self._memory, entry.time):
                kept.append(entry)
            else:
                await self.give_up(entry)
        return kept
