"""Turns in order within a conversation, conversations side by side, and no channel ahead of the others."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import Any, Protocol

from bot.chat.request import Recalls
from bot.protocol.events import Incoming
from memory.errors import StoreError, UnreachableError
from memory.records.entries import Entry, Place
from memory.worker import cancel_all

log = logging.getLogger(__name__)

# A person who keeps typing delays their answer at most this many times.
MAX_BURST = 6
# Turns at once. A channel counts with all its threads.
MAX_RUNNING = 64
MAX_RUNNING_IN_CHANNEL = 4
# Turns that run or wait. When the whole queue is full, a channel that has none may still add one.
MAX_TURNS = 1000
MAX_TURNS_IN_CHANNEL = 30
# Recall begins this long before a burst's pause ends. What it found is too old once the turn is as much overdue.
HEAD_START_SECONDS = 0.3
# A head start builds the prompt twice. While more people than this are in their pause, that would hold up the others.
MOST_PAUSING_TO_PREPARE = 2


class TurnHandler(Protocol):
    """Does what the queue decides."""

    async def prepare(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Recall what a reply would need if the burst ended now."""

    async def take(self, burst: Sequence[Incoming], recalls: Recalls) -> None:
        """Give one reply to one person's messages."""

    async def turn_away(self, message: Incoming) -> None:
        """Leave a message unanswered."""


@dataclass
class Burst:
    """Messages from one person that get one reply."""

    messages: list[Incoming] = field(default_factory=list)
    ready_at: float = 0
    started: bool = False
    # The ids of those that the store does not have as waiting, such as the messages of someone who has opted out.
    untracked: set[str] = field(default_factory=set)

    @property
    def left(self) -> float:
        """The seconds for which its person may still add to it."""
        return self.ready_at - asyncio.get_running_loop().time()


@dataclass
class Channel:
    """One channel's share of the queue."""

    slots: asyncio.Semaphore = field(default_factory=lambda: asyncio.Semaphore(MAX_RUNNING_IN_CHANNEL))
    turns: int = 0


class TurnQueue:
    """Runs one turn at a time in each conversation."""

    def __init__(
        self,
        handler: TurnHandler,
        burst_seconds: float,
        replying: Callable[[], AbstractContextManager[None]] = nullcontext,
    ) -> None:
        self._replying = replying
        self._handler = handler
        self._burst_seconds = burst_seconds
        self._bursts: dict[Place, deque[Burst]] = {}
        self._channels: dict[tuple[str, str], Channel] = {}
        self._slots = asyncio.Semaphore(MAX_RUNNING)
        self._pausing = 0
        self._tasks: set[asyncio.Task[None]] = set()
        # Turns that run or wait now.
        self.turns = 0
        # Turns that have ended, and their time here.
        self.taken, self.seconds = 0, 0.0
        self.turned_away = 0

    def submit(self, message: Incoming, *, tracked: bool = True) -> None:
        """Have a message answered, unless it is being answered already, or there is no space for it."""
        if any(message.id == queued.id for burst in self._bursts.get(message.place, ()) for queued in burst.messages):
            return
        if burst := self._open_burst(message) or self._new_burst(message.place):
            burst.messages.append(message)
            if not tracked:
                burst.untracked.add(message.id)
            burst.ready_at = asyncio.get_running_loop().time() + self._burst_seconds
        else:
            self.turned_away += 1
            self._start(_logged(self._handler.turn_away(message), message.place))

    def update(self, message: Incoming) -> None:
        """Take the new form of a message that waits for its turn, whose files may have changed."""
        for burst in self._bursts.get(message.place, ()):
            if not burst.started:
                burst.messages[:] = [message if queued.id == message.id else queued for queued in burst.messages]

    def continues_burst(self, message: Incoming) -> bool:
        """Tell whether a message comes on the heels of one by the same person that waits for its answer."""
        burst = self._open_burst(message)
        return burst is not None and burst.left > 0

    async def follows_waiting(self, message: Incoming) -> bool:
        """Tell the same, whichever process the earlier one reached."""
        return self.continues_burst(message)

    async def unattended(self, waiting: Sequence[Entry]) -> list[Entry]:
        """Pick, from stored messages that wait, those whose turn no other process is about to take."""
        return list(waiting)

    async def idle(self) -> None:
        """Wait until no turn runs or waits."""
        while self._tasks:
            await asyncio.wait(self._tasks)

    async def stop(self, grace_seconds: float) -> None:
        """Let turns finish for a while, then cancel them. Their messages are answered after the next start."""
        try:
            if self._tasks:
                await asyncio.wait(self._tasks, timeout=grace_seconds)
        finally:
            await cancel_all(self._tasks)

    def _open_burst(self, message: Incoming) -> Burst | None:
        for burst in self._bursts.get(message.place, ()):
            same_person = burst.messages[0].author.id == message.author.id
            if same_person and not burst.started and len(burst.messages) < MAX_BURST:
                return burst
        return None

    def _new_burst(self, place: Place) -> Burst | None:
        channel = self._channels.setdefault((place.workspace, place.channel), Channel())
        if channel.turns and (channel.turns >= MAX_TURNS_IN_CHANNEL or self.turns >= MAX_TURNS):
            return None
        channel.turns += 1
        self.turns += 1
        if place not in self._bursts:
            self._bursts[place] = deque()
            self._start(self._work(place, channel))
        self._bursts[place].append(burst := Burst())
        return burst

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _work(self, place: Place, channel: Channel) -> None:
        bursts = self._bursts[place]
        try:
            while bursts:
                with self._replying():
                    await _logged(self._take(bursts[0], place, channel), place)
                self.seconds -= bursts.popleft().left
                self.taken += 1
                self._release(channel, 1)
        finally:
            self._release(channel, len(self._bursts.pop(place)))
            if not channel.turns:
                del self._channels[place.workspace, place.channel]

    async def _take(self, burst: Burst, place: Place, channel: Channel) -> None:
        await self._answer(burst, await self._wait_out(burst, place), channel)

    async def _answer(self, burst: Burst, recalls: Recalls, channel: Channel) -> None:
        # In this order, so that a channel has only a few places in the common line, however much it asks.
        async with channel.slots, self._slots:
            burst.started = True
            fresh = burst.left > -HEAD_START_SECONDS
            await self._handler.take(burst.messages, recalls if fresh else Recalls())

    async def _wait_out(self, burst: Burst, place: Place) -> Recalls:
        """Wait until a person has paused, and use the end of the pause to recall."""
        recalls = Recalls()
        self._pausing += 1
        try:
            while burst.left > 0:
                if burst.left > HEAD_START_SECONDS:
                    await asyncio.sleep(burst.left - HEAD_START_SECONDS)
                    continue
                recalls, ready_at = Recalls(), burst.ready_at
                if self._pausing <= MOST_PAUSING_TO_PREPARE and not self._slots.locked():
                    await _logged(self._handler.prepare(list(burst.messages), recalls), place)
                await asyncio.sleep(ready_at - asyncio.get_running_loop().time())
        finally:
            self._pausing -= 1
        return recalls

    def _release(self, channel: Channel, turns: int) -> None:
        channel.turns -= turns
        self.turns -= turns


async def _logged(turn: Awaitable[None], place: Place) -> None:
    try:
        await turn
    except UnreachableError:
        log.debug("A turn in channel %s waits for the database", place.channel)
    except StoreError as error:
        log.warning("A turn in channel %s failed: %s", place.channel, error)
    except Exception:
        log.exception("A turn in channel %s failed", place.channel)
