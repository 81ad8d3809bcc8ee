"""How far the bot has heard on a platform, and the gaps that it has still to read before that."""

import json
import logging
from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

from bot.protocol.platform import Platform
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
        # The gaps and outages as they are stored, once that is known.
        self._stored: str | None = None

    def hear(self, time: datetime) -> None:
        """Note that a message was dealt with."""
        self._heard = max(self._heard or time, time)

    async def heard_until(self) -> datetime | None:
        """Return the stored time up to which nothing was missed, apart from the gaps and outages."""
        return await self._memory.workspaces.heard_until(self._platform.name)

    async def load(self) -> datetime | None:
        """Take up where the last run ended, and return the time heard, which is None on the very first start."""
        stored = await self._memory.messages.gaps(self._platform.name) or json.dumps([{}, []])
        if self._stored is None:
            self._stored = stored
            outages, gaps = json.loads(stored)
            self._outages |= {workspace: datetime.fromtimestamp(since, UTC) for workspace, since in outages.items()}
            for *ids, since, until, tries in gaps:
                self._add(
                    Gap(Place(*ids), datetime.fromtimestamp(since, UTC), datetime.fromtimestamp(until, UTC), tries)
                )
        if (heard := await self.heard_until()) is None:
            await self._memory.workspaces.set_heard(self._platform.name, self._memory.clock())
        return heard

    @property
    def is_unsaved(self) -> bool:
        return self._stored is not None and (self._heard is not None or self._encoded() != self._stored)

    async def save(self, noted: datetime) -> None:
        """Store how things stand at the call, given the time that is stored. Calls must not overlap."""
        heard, waiting = self._heard or noted, self._platform.waiting_since
        if waiting is None or waiting > heard:
            self._heard = None
        elif (heard := waiting - TICK) <= noted:
            return
        if (encoded := self._encoded()) != self._stored:
            await self._memory.messages.set_gaps(self._platform.name, encoded)
            self._stored = encoded
        await self._memory.workspaces.set_heard(self._platform.name, heard)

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

    def _encoded(self) -> str:
        outages = {workspace: since.timestamp() for workspace, since in self._outages.items()}
        gaps = [
            (place.workspace, place.channel, place.thread, gap.since.timestamp(), gap.until.timestamp(), gap.tries)
            for place, gap in self._gaps.items()
        ]
        return json.dumps([outages, gaps])
