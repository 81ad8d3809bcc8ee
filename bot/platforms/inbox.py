"""The events that have arrived from a platform and are not yet dealt with."""

import asyncio
import logging
from collections import Counter
from collections.abc import Awaitable, Coroutine, Hashable
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from memory.errors import MnemobotError, UnreachableError
from memory.worker import cancel_all

log = logging.getLogger(__name__)

# Past either of these, a waiting channel's new messages are left to its history.
MOST_IN_A_CHANNEL = 200
CROWD = 2000
# Deletes and edits are in no history, so past this the socket is left unread until a tenth of them are done.
MOST_EVENTS = 4000
# The time of work that looks for whatever was missed, however long ago.
ANY_TIME = datetime.fromtimestamp(0, UTC)


class Inbox:
    """Each event is a task, known with its channel and its time on the platform's clock where it has those."""

    def __init__(self) -> None:
        self.tasks: dict[asyncio.Task[Any], tuple[Hashable, datetime | None]] = {}
        self._waiting: Counter[Hashable] = Counter()
        self._space = asyncio.Event()
        self._abandoned_since: datetime | None = None

    @property
    def waiting_since(self) -> datetime | None:
        """The time of the oldest event that is not dealt with."""
        return min(filter(None, [self._abandoned_since, *(time for _, time in self.tasks.values())]), default=None)

    @property
    def is_full(self) -> bool:
        return len(self.tasks) >= MOST_EVENTS

    def is_crowded(self, channel: Hashable) -> bool:
        """Tell whether a channel has had its share. One in which nothing waits never has."""
        return self._waiting[channel] >= (MOST_IN_A_CHANNEL if len(self.tasks) < CROWD else 1)

    async def wait_for_space(self) -> None:
        """Return at once, unless the inbox is full."""
        if self.is_full:
            log.warning("Events arrive faster than they can be stored, so no more are read for now.")
            self._space.clear()
            await self._space.wait()

    def start(
        self, work: Coroutine[Any, Any, None], channel: Hashable = None, time: datetime | None = None
    ) -> asyncio.Task[None]:
        """Deal with an event in a task of its own, and log its failure."""
        task = asyncio.create_task(work)
        self.add(task, channel, time)
        return task

    def add(self, task: asyncio.Task[Any], channel: Hashable = None, time: datetime | None = None) -> None:
        """Take over a task that a client library has started."""
        self.tasks[task] = channel, time
        self._waiting[channel] += 1
        task.add_done_callback(self._done)

    async def close(self, grace_seconds: float = 0) -> None:
        """Let the events that have arrived be stored, and cancel what is slower."""
        if self.tasks and grace_seconds:
            await asyncio.wait(self.tasks, timeout=grace_seconds)
        self._abandoned_since = self.waiting_since
        await cancel_all(self.tasks)

    def _done(self, task: asyncio.Task[Any]) -> None:
        channel, _ = self.tasks.pop(task)
        self._waiting[channel] -= 1
        if not self._waiting[channel]:
            del self._waiting[channel]
        if len(self.tasks) <= 0.9 * MOST_EVENTS:
            self._space.set()
        if not task.cancelled() and (error := task.exception()):
            report("An event could not be handled", error)


async def without_waiting(event: Awaitable[None]) -> None:
    """Pass on one of several events, none of which is acknowledged. While the database is down, the bot holds it."""
    with suppress(UnreachableError):
        await event


def report(what: str, error: BaseException) -> None:
    """Log an expected failure as one line, and any other with its trace."""
    if isinstance(error, UnreachableError):
        # The store says so once, for all events.
        log.debug("%s: %s", what, error)
    elif isinstance(error, MnemobotError):
        log.warning("%s: %s", what, error)
    else:
        log.error("%s", what, exc_info=error)
