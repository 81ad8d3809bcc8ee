"""How far the bot has heard on a platform, and the gaps that it has still to read before that."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from itertools import filterfalse
from typing import Any, TypeAlias

from bot.protocol.platform import Platform
from bot.protocol.shares import WHOLE, Shares
from memory import Memory
from memory.records.entries import Place

log = logging.getLogger(__name__)

# Doubled by each failure. The tries take about a day in all.
SHORTEST_WAIT = timedelta(seconds=15)
LONGEST_WAIT = timedelta(hours=1)
MOST_TRIES = 30
# A platform's clock is not the bot's, and it reports an outage only once that has begun.
MARGIN = timedelta(minutes=1)
TICK = timedelta(milliseconds=1)
# An outage or a gap as it is stored. Each begins with its workspace.
_Note: TypeAlias = tuple[Any, ...]


@dataclass(frozen=True)
class Gap:
    """A stretch of one conversation that is still to be read. Only the ids of its place may be trusted."""

    place: Place
    since: datetime
    until: datetime
    tries: int = 0
    # None is at once.
    due: datetime | None = None


class Progress:
    """Gaps and outages are stored just before the time heard moves past them, so a kill loses none."""

    def __init__(self, memory: Memory, platform: Platform) -> None:
        self._memory = memory
        self._platform = platform
        # The time of the latest message heard, where that is not stored yet.
        self._heard: datetime | None = None
        self._gaps: dict[Place, Gap] = {}
        # Since when each workspace that is in an outage has not been heard.
        self._outages: dict[str, datetime] = {}
        # This process's gaps and outages as they are stored, among those of others, once that is known.
        self._stored: frozenset[_Note] | None = None

    def hear(self, time: datetime) -> None:
        """Note that a message was dealt with."""
        self._heard = max(self._heard or time, time)

    async def heard_until(self) -> datetime | None:
        """Return the stored time up to which nothing of this share was missed, apart from the gaps and outages."""
        platform = self._platform
        heard = await self._memory.workspaces.heard_until(platform.name)
        groups = platform.covering(heard) if isinstance(platform, Shares) else [[share] for share in heard]
        return max((min(heard[share] for share in group) for group in groups), default=None)

    async def load(self) -> datetime | None:
        """Take up where the last run ended, and return the time heard, which is None on the very first start."""
        heard = await self.heard_until()
        stored = _decoded(await self._memory.messages.gaps(self._platform.name))
        if self._stored is None:
            self._stored = frozenset(note for note in stored if self._platform.serves(note[0]))
            for note in sorted(self._stored, key=str):
                if _is_outage(note):
                    self._outages[note[0]] = datetime.fromtimestamp(note[1], UTC)
                else:
                    self._add(_gap(note))
        if heard is None:
            await self._set_heard(self._memory.clock())
        return heard

    async def load_others(self) -> None:
        """Owe the gaps that others have stored since, for the workspaces served here. Calls must not overlap a save."""
        if self._stored is not None:
            stored = _decoded(await self._memory.messages.gaps(self._platform.name))
            for note in filterfalse(_is_outage, stored - self._stored):
                if self._platform.serves(note[0]):
                    self._stored |= {note}
                    self.owe(_gap(note))

    @property
    def is_unsaved(self) -> bool:
        return self._stored is not None and (self._heard is not None or self._notes() != self._stored)

    async def save(self, noted: datetime) -> None:
        """Store how things stand at the call, given the time that is stored. Calls must not overlap."""
        heard, waiting = self._heard or noted, self._platform.waiting_since
        if waiting is None or waiting > heard:
            self._heard = None
        elif (heard := waiting - TICK) <= noted:
            return
        notes, before = self._notes(), self._stored or frozenset()
        if notes != before:
            await self._memory.messages.change_gaps(
                self._platform.name, lambda stored: _encoded(_decoded(stored) - before | notes)
            )
            self._stored = notes
        await self._set_heard(heard)

    def begin_outage(self, workspace: str, since: datetime) -> None:
        """Note that a workspace is not heard, unless that is known."""
        self._outages.setdefault(workspace, since)

    @property
    def outages(self) -> Collection[str]:
        return self._outages.keys()

    def end_outages(self, workspaces: Collection[str]) -> dict[str, datetime]:
        """Forget the outages of some workspaces, and return when each began."""
        return {workspace: self._outages.pop(workspace) for workspace in workspaces if workspace in self._outages}

    def owe(self, gap: Gap) -> None:
        """Have a gap read after a wait, which grows with its tries."""
        self._add(replace(gap, due=self._memory.clock() + min(SHORTEST_WAIT * 2**gap.tries, LONGEST_WAIT)))

    def next_due(self) -> Gap | None:
        """Return a gap that is worth trying now."""
        now = self._memory.clock()
        due = (gap for gap in self._gaps.values() if gap.due is None or gap.due <= now)
        return next((gap for gap in due if gap.place.workspace not in self._outages), None)

    def settle(self, gap: Gap, *, read: bool) -> None:
        """Note how a try ended. A gap that was widened or dropped meanwhile stays as it is."""
        if self._gaps.get(gap.place) is not gap:
            return
        del self._gaps[gap.place]
        if not read and gap.tries + 1 < MOST_TRIES:
            self.owe(replace(gap, tries=gap.tries + 1))
        elif not read:
            conversation = gap.place.thread or gap.place.channel
            log.warning("Gave up on what was said in channel %s from %s to %s.", conversation, gap.since, gap.until)

    def drop(self, workspace: str, channel: str | None) -> None:
        """Forget the gaps of a deleted channel or thread or, given None, of a workspace."""
        for place in list(self._gaps):
            if place.workspace == workspace and channel in (None, place.channel, place.thread):
                del self._gaps[place]
        if channel is None:
            self.end_outages([workspace])

    def _add(self, gap: Gap) -> None:
        if known := self._gaps.get(gap.place):
            due = known.due and gap.due and min(known.due, gap.due)
            gap = replace(gap, since=min(known.since, gap.since), until=max(known.until, gap.until), due=due)
        self._gaps[gap.place] = gap

    async def _set_heard(self, until: datetime) -> None:
        platform = self._platform
        share = platform.share() if self._memory.processes.is_shared and isinstance(platform, Shares) else WHOLE
        await self._memory.workspaces.set_heard(platform.name, until, share)

    def _notes(self) -> frozenset[_Note]:
        outages = ((workspace, since.timestamp()) for workspace, since in self._outages.items())
        gaps = (
            (place.workspace, place.channel, place.thread, gap.since.timestamp(), gap.until.timestamp(), gap.tries)
            for place, gap in self._gaps.items()
        )
        return frozenset([*outages, *gaps])


def _decoded(stored: str | None) -> frozenset[_Note]:
    outages, gaps = json.loads(stored) if stored else ({}, [])
    return frozenset([*outages.items(), *map(tuple, gaps)])


def _encoded(notes: Collection[_Note]) -> str:
    # Of two processes' times for one outage, the earlier stands.
    outages = {note[0]: note[1] for note in sorted(filter(_is_outage, notes), reverse=True)}
    return json.dumps([outages, sorted(filterfalse(_is_outage, notes))])


def _gap(note: _Note) -> Gap:
    *ids, since, until, tries = note
    return Gap(Place(*ids), datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC), tries)


def _is_outage(note: _Note) -> bool:
    return not note[2:]
