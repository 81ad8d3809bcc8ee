"""Backups: taking one, restoring one, and keeping to a schedule. They work on files, with no memory open."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory.clock import Clock
from memory.errors import MnemobotError, reported
from memory.records.storage import Keys
from memory.store import places
from memory.store.backup import take
from memory.store.backup.restore import plan_restore, restore
from memory.store.database import require_driver
from memory.store.processes import Processes
from memory.store.sqlite.connection import explained
from memory.worker import Worker

__all__ = ["Backups", "Schedule", "back_up", "database_name", "dated", "holds_memory", "plan_restore", "restore"]

log = logging.getLogger(__name__)

POLL_SECONDS = 30
# A failed backup may have read the whole store and filled the disk, so it is not tried again at once.
RETRY_AFTER = timedelta(minutes=15)
_NAME = "mnemobot-%Y%m%d-%H%M%S.db"


def dated(folder: Path, time: datetime) -> Path:
    """Name the backup of a moment."""
    return folder / time.astimezone(UTC).strftime(_NAME)


def back_up(store: Path, target: Path, keys: Keys, now: datetime, *, url: str | None = None) -> Path:
    """Write a verified copy of a store to a file, or to a dated one in a folder, and return its path. It blocks."""
    target = dated(target, now) if target.is_dir() else target
    if not target.parent.is_dir():
        raise MnemobotError(f"There is no folder {target.parent}: create it, or give another path.")
    take.take(store, target, keys, url=url)
    return target


def holds_memory(store: Path, keys: Keys) -> bool:
    """Tell whether a store's file has any workspace, as one that cannot be read may well have. It blocks."""
    try:
        with take.as_it_is(store, keys) as (db, _):
            return bool(places.workspaces(db))
    except MnemobotError:
        return store.stat().st_size > 0


def database_name(url: str) -> str:
    """Name a database for the operator, without its password."""
    require_driver()
    from memory.store.postgres.connection import name_of

    return name_of(url)


@dataclass(frozen=True)
class Schedule:
    """Where backups go, how often, and how many stay. The files' names are the only record of them."""

    folder: Path
    every: timedelta
    keep: int

    def taken(self, now: datetime) -> list[datetime]:
        """List when the folder's backups were taken, oldest first. One dated by a wrong clock does not count."""
        times = []
        for file in self.folder.glob("mnemobot-*.db"):
            with suppress(ValueError):
                times.append(datetime.strptime(file.name, _NAME).replace(tzinfo=UTC))
        return sorted(time for time in times if time <= now)


class Backups:
    """Keeps to a schedule, across restarts."""

    def __init__(
        self,
        store: Path,
        keys: Keys,
        schedule: Schedule,
        clock: Clock,
        *,
        url: str | None = None,
        processes: Processes | None = None,
    ) -> None:
        self._processes = processes or Processes(None)
        self._store = store
        self._url = url
        self._keys = keys
        self._schedule = schedule
        self._clock = clock
        self._not_before = clock()
        self.worker = Worker("The scheduled backup", self.take_if_due, POLL_SECONDS)

    async def take_if_due(self) -> None:
        """Take a backup if the last one is old enough. Older ones go only once the new one is verified."""
        now, every = self._clock(), self._schedule.every
        taken = await asyncio.to_thread(self._schedule.taken, now)
        if now < self._not_before or (taken and now - taken[-1] < every):
            return
        # Each process may have a folder of its own, so the database says whether another has taken this one.
        count = f"backups every {every}"
        async with self._processes.claim_free(["backup"]) as won:
            if won and not await self._processes.total(count):
                self._not_before = now + min(RETRY_AFTER, every)
                await asyncio.to_thread(self._take, now)
                await self._processes.add(count, 1, every)

    def _take(self, now: datetime) -> None:
        folder = self._schedule.folder
        with reported(), explained(folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            take.take(self._store, dated(folder, now), self._keys, url=self._url)
            for time in self._schedule.taken(now)[: -self._schedule.keep]:
                dated(folder, time).unlink(missing_ok=True)
            for interrupted in folder.glob("mnemobot-*.db.partial*"):
                if interrupted.name < dated(folder, now).name:
                    interrupted.unlink(missing_ok=True)
        log.info("Backed up to %s", dated(folder, now))
