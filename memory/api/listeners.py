"""Passing changes of permission among the processes on one database, where each event reaches only one of them."""

import secrets
from collections.abc import Sequence
from dataclasses import dataclass

from memory.errors import StoreError
from memory.store.database import Database
from memory.store.postgres import listeners
from memory.store.postgres.listeners import MISSED

__all__ = ["MISSED", "Listener", "News"]


@dataclass(frozen=True)
class News:
    """The others' changes, in order, and the seconds since each last reported. A change may be MISSED."""

    changes: list[str]
    silent: dict[int, float]
    # Those who, as they last reported, hear events and have made up for all that were missed.
    caught_up: set[int]


class Listener:
    """One process among those that hear a workspace. A change is kept for a minute, and must hold no name or text."""

    def __init__(self, db: Database, workspace: str) -> None:
        self._db, self._workspace = db, workspace
        self._id = secrets.randbits(62) + 1
        self._turn = [f"listeners of {workspace}"]
        # The last change that was given. Those from before the first report are not.
        self._serial: int | None = None

    async def report(self, changes: Sequence[str], *, caught_up: bool, gone_seconds: float) -> None:
        """Say that these are all the changes heard since the last report. A listener silent for so long is removed."""
        latest = await self._db.append(
            self._turn, listeners.report, self._workspace, self._id, changes, caught_up, gone_seconds
        )
        if self._serial is None:
            self._serial = latest

    async def news(self) -> News:
        """Return what the others have reported. Each change is given once, whatever calls overlap."""
        if self._serial is None:
            raise StoreError("The database has not been reached yet: try again in a moment.")
        asked = self._serial
        found = await self._db.quick_read(listeners.since, self._workspace, asked)
        changes = []
        # The database has been put back to an earlier state.
        if found.latest < asked:
            changes.append(MISSED)
            self._serial = found.latest
        for serial, listener, change in found.changes:
            if serial > self._serial + 1:
                changes.append(MISSED)
            if serial > self._serial and listener != self._id:
                changes.append(change)
            self._serial = max(self._serial, serial)
        silent = {other: seconds for other, seconds in found.silent.items() if other != self._id}
        return News(changes, silent, found.caught_up - {self._id})

    async def leave(self) -> None:
        """Say that this process hears no more."""
        await self._db.append(self._turn, listeners.leave, self._workspace, self._id)
