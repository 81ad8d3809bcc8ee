"""Turns in order within a conversation, and conversations side by side."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field

from bot.protocol.events import Incoming
from memory.records import Place

log = logging.getLogger(__name__)

# A person who keeps typing delays their answer at most this many times.
MAX_BURST = 6


@dataclass
class _Burst:
    """Messages from one person that get one reply."""

    messages: list[Incoming] = field(default_factory=list)
    ready_at: float = 0
    started: bool = False


class TurnQueue:
    """Runs one turn at a time in each conversation."""

    def __init__(self, turn: Callable[[Sequence[Incoming]], Awaitable[None]], burst_seconds: float) -> None:
        self._turn = turn
        self._burst_seconds = burst_seconds
        self._bursts: dict[Place, deque[_Burst]] = {}
        self._tasks: set[asyncio.Task[None]] = set()

    def submit(self, message: Incoming) -> None:
        """Have a message answered, unless it is being answered already."""
        if message.place not in self._bursts:
            self._bursts[message.place] = deque()
            task = asyncio.create_task(self._work(message.place))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        bursts = self._bursts[message.place]
        if any(message.id == queued.id for burst in bursts for queued in burst.messages):
            return
        burst = self._open_burst(message)
        if burst is None:
            bursts.append(burst := _Burst())
        burst.messages.append(message)
        burst.ready_at = asyncio.get_running_loop().time() + self._burst_seconds

    def continues_burst(self, message: Incoming) -> bool:
        """Tell whether a message comes on the heels of one by the same person that waits for its answer."""
        burst = self._open_burst(message)
        return burst is not None and asyncio.get_running_loop().time() < burst.ready_at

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
            for task in self._tasks:
                task.cancel()
            await asyncio.gather(*self._tasks, return_exceptions=True)

    def _open_burst(self, message: Incoming) -> _Burst | None:
        for burst in self._bursts.get(message.place, ()):
            same_person = burst.messages[0].author.id == message.author.id
            if same_person and not burst.started and len(burst.messages) < MAX_BURST:
                return burst
        return None

    async def _work(self, place: Place) -> None:
        bursts = self._bursts[place]
        try:
            while bursts:
                while (wait := bursts[0].ready_at - asyncio.get_running_loop().time()) > 0:  # noqa: ASYNC110
                    await asyncio.sleep(wait)
                bursts[0].started = True
                try:
                    await self._turn(bursts[0].messages)
                except Exception:
                    log.exception("A turn in channel %s failed", place.channel)
                bursts.popleft()
        finally:
            del self._bursts[place]
