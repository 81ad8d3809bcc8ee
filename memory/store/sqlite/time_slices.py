"""Threads with long work on stores run one at a time, each for a short slice that ends at a statement.

Each call into SQLite or numpy gives up the interpreter's lock. Threads that run side by side pass it to and fro
hundreds of times in one recall, which takes longer than the work itself.
"""

from __future__ import annotations

import math
import time
from threading import Lock

SLICE_SECONDS = 0.002
# One statement may take far longer than a slice, and needs no interpreter meanwhile.
LONGEST_WAIT_SECONDS = 0.01


class Queue:
    """First come, first served. It only saves time, so nothing may rely on running alone."""

    def __init__(self) -> None:
        self._joining = Lock()
        self._last = Lock()

    def join(self) -> Lock:
        """Wait for the thread that came before, and return the lock that the next one waits for.

        Nobody waits for any other, so a thread that is held up delays only one.
        """
        own = Lock()
        own.acquire()
        with self._joining:
            before, self._last = self._last, own
        before.acquire(timeout=LONGEST_WAIT_SECONDS)
        return own


# One for all stores, as the interpreter's lock is.
_queue = Queue()


class Slices:
    """One connection's share. After a first slice within `with`, its thread waits for others, and they for it."""

    def __init__(self) -> None:
        self._ends = math.inf
        self._held: Lock | None = None
        # All other writes wait for one, so it gets at least as long as it has waited.
        self.writes = False

    def __enter__(self) -> None:
        """Most work is done within its first slice, and so waits for nobody."""
        self._ends = time.monotonic() + SLICE_SECONDS

    def __exit__(self, *_: object) -> None:
        self._ends = math.inf
        if self._held:
            self._held.release()
            self._held = None

    def give_way(self) -> None:
        """If this slice is used up, let the threads that wait have theirs."""
        if (came := time.monotonic()) > self._ends:
            self.__exit__()
            self._held = _queue.join()
            began = time.monotonic()
            self._ends = began + max(SLICE_SECONDS, (began - came) * self.writes)
