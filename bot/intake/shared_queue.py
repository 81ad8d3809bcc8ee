"""Turns in order within a conversation whose messages reach several processes."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace

from bot.intake.backlog import Backlog
from bot.intake.held import HeldEvents
from bot.intake.queue import MAX_BURST, Burst, Channel, TurnHandler, TurnQueue
from bot.protocol.events import Incoming
from memory import Memory
from memory.errors import StoreError, UnreachableError
from memory.records.entries import Entry, Place
from memory.worker import RETRY_SECONDS

# A message whose turn it is, and whose conversation nobody has claimed for this long, has lost its process.
ABANDONED_SECONDS = 2.0
# How often a turn looks whether the one before it, in another process, has been taken.
POLL_SECONDS = 0.15


class SharedTurnQueue(TurnQueue):
    """A turn runs under its conversation's claim, and only when the store has no earlier message waiting there.

    The process that received a message answers it if it can, since the log has less of it than the platform sent.
    """

    def __init__(
        self,
        handler: TurnHandler,
        burst_seconds: float,
        replying: Callable[[], AbstractContextManager[None]] = nullcontext,
        *,
        backlog: Backlog,
        memory: Memory,
        held: HeldEvents,
        only_own: bool,
    ) -> None:
        """A terminal answers `only_own` messages, since nobody else reads it."""
        super().__init__(handler, burst_seconds, replying)
        self._backlog = backlog
        self._processes = memory.processes
        self._held = held
        self._only_own = only_own

    async def follows_waiting(self, message: Incoming) -> bool:
        return await super().follows_waiting(message) or any(
            entry.author == message.author.id and 0 < (message.time - entry.time).total_seconds() < self._burst_seconds
            for entry in await self._backlog.within(message.place)
        )

    async def unattended(self, waiting: Sequence[Entry]) -> list[Entry]:
        others = [entry for entry in waiting if entry.place not in self._bursts]
        free = await self._processes.free({self._claim(entry.place) for entry in others})
        return [entry for entry in others if self._claim(entry.place) in free]

    async def _take(self, burst: Burst, place: Place, channel: Channel) -> None:
        clock, passed, since = asyncio.get_running_loop().time, None, 0.0
        while True:
            # What is held may be a delete, and an answer that cannot be stored would be paid for at every try.
            if self._held.stalled:
                await asyncio.sleep(POLL_SECONDS)
                continue
            try:
                async with self._processes.claim(self._claim(place)):
                    waiting = await self._waiting(place)
                    if not (own := self._still_waiting(burst, waiting)):
                        return
                    first = waiting[0] if waiting and waiting[0].time < own[0].time else None
                    if first is None or first.author == own[0].author.id:
                        await self._take_now(burst, place, channel)
                        return
                    if first.id != passed:
                        passed, since = first.id, clock()
                    if first.message_id in self._received(place) or clock() - since > ABANDONED_SECONDS:
                        await self._take_now(Burst([self._whole(first)], clock()), place, channel)
                        continue
            except UnreachableError:
                # A reply is posted only once its messages no longer wait, so nothing is said twice.
                passed = None
                await asyncio.sleep(RETRY_SECONDS)
            else:
                await asyncio.sleep(POLL_SECONDS)

    async def _take_now(self, burst: Burst, place: Place, channel: Channel) -> None:
        """Answer a burst, with the parts of it that reached other processes."""
        while True:
            recalls = await self._wait_out(burst, place)
            waiting = await self._waiting(place)
            if not self._gather(burst, waiting):
                return
            if burst.left <= 0:
                break
        burst.started = True
        try:
            await self._answer(burst, recalls, channel)
        except StoreError:
            raise
        except Exception:
            # Or every process would try it in turn, for ever, and its conversation would wait.
            for entry in waiting:
                if any(message.id == entry.message_id for message in burst.messages):
                    await self._backlog.give_up(entry)
            raise

    def _gather(self, burst: Burst, waiting: Sequence[Entry]) -> bool:
        """Bring a burst in step with the store, and tell whether any of it is left."""
        if not (own := self._still_waiting(burst, waiting)):
            return False
        author, last = next((each.author for each in own if each.whole), own[0].author), own[-1].time
        messages = {message.id: message for message in own}
        for entry in (entry for entry in waiting if entry.author == author.id):
            if entry.message_id in messages or entry.time <= last or len(messages) < MAX_BURST:
                message = self._whole(entry)
                messages[message.id] = message if message.whole else replace(message, author=author)
        burst.messages = sorted(messages.values(), key=lambda message: message.time)
        # The pause begins with the last of them, which came this much later.
        later = (burst.messages[-1].time - last).total_seconds()
        burst.ready_at += min(later, max(self._burst_seconds - burst.left, 0))
        return True

    def _still_waiting(self, burst: Burst, waiting: Sequence[Entry]) -> list[Incoming]:
        """Leave out what has been answered or erased. What the store does not track stands or falls with the rest."""
        ids = {entry.message_id for entry in waiting}
        tracked = {message.id for message in burst.messages} - burst.untracked
        left = ids | burst.untracked if ids & tracked or not tracked else set()
        return sorted((message for message in burst.messages if message.id in left), key=lambda message: message.time)

    async def _waiting(self, place: Place) -> list[Entry]:
        while True:
            received = self._received(place).keys()
            waiting = [entry for entry in await self._backlog.within(place) if entry.text]
            others = [] if self._only_own else [entry for entry in waiting if entry.message_id not in received]
            others = await self._backlog.recent(others)
            # One that came meanwhile may have been stored too late for the read, and would seem answered.
            if self._received(place).keys() <= received:
                return [entry for entry in waiting if entry.message_id in received or entry in others]

    def _received(self, place: Place) -> dict[str, Incoming]:
        return {message.id: message for burst in self._bursts[place] for message in burst.messages}

    def _whole(self, entry: Entry) -> Incoming:
        """An edit that reached another process may have taken a file away."""
        message = self._received(entry.place).get(entry.message_id)
        if message is None or (message.attachments and message.stored().text != entry.text):
            return Incoming.recalled(entry)
        return message

    def _claim(self, place: Place) -> str:
        return f"{self._backlog.kind} {place.workspace} {place.channel} {place.thread}"
