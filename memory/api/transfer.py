"""Memory in and out in bulk. These ignore the audience, so they are for the operator and never for chat."""

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from typing import Any

from memory.api.base import Operations, Parts
from memory.records.entries import Kind, Message, Place, Visibility
from memory.records.results import Imported
from memory.store import marks, unscoped
from memory.store.database import Db, read_by
from memory.store.dump import writing
from memory.store.dump.reading import DumpLoader
from memory.text.secrets import prepared

_NAMED_CLASHES = 5


class Import:
    """Each batch is committed with its pending work, so running an import again is how it resumes.

    Each line or message comes with the place in its file at which it stands.
    """

    def __init__(self, parts: Parts, dump: DumpLoader, channels: Collection[Place]) -> None:
        self._db = parts.db
        self._messages = parts.messages
        self._dump = dump
        self._visibility = {channel: channel.visibility for channel in channels}
        self._off: set[Place] = set()
        self._counts = Imported()

    @property
    def result(self) -> Imported:
        """What has become of all that was added so far."""
        counts, dump = self._counts, self._dump
        return replace(
            counts,
            stored=counts.stored + dump.stored,
            known=counts.known + dump.known,
            barred=counts.barred + dump.barred,
        )

    async def settle_channels(self, unknown: Collection[Place], presumed: Visibility | None) -> None:
        """Find the channels that are switched off, and decide who can read those of which the file does not say."""
        self._off = await self._db.read(unscoped.switched_off, self._visibility)
        for channel in set(unknown) - self._off:
            self._visibility[channel] = await self._db.write(unscoped.presume, channel, presumed)
            self._counts.isolated += self._visibility[channel] is Visibility.ISOLATED

    async def add_lines(self, lines: Sequence[tuple[str, dict[str, Any]]]) -> None:
        """Store lines of an export."""
        await self._db.write(self._dump.take, lines)

    async def add_messages(self, batch: Sequence[tuple[str, Message]]) -> None:
        """Store messages, each with the visibility that was settled for its channel."""
        counts, kept, messages = self._counts, [], []
        for where, message in batch:
            place = message.place
            channel = Place(place.workspace, place.channel) if place.thread else place
            if channel in self._off:
                counts.switched_off += 1
                continue
            visibility = self._visibility.get(channel, place.visibility)
            same = visibility is place.visibility
            kept.append(where)
            messages.append(message if same else replace(message, place=replace(place, visibility=visibility)))
        added = await self._messages.add(messages, live=False)
        counts.stored[Kind.MESSAGE] += len(added.stored)
        counts.barred += added.barred
        clashes = await self._db.read(unscoped.differing, list(map(prepared, messages))) if added.known else []
        counts.known += max(added.known - len(clashes), 0)
        counts.clashes += len(clashes)
        counts.first_clashes = [*counts.first_clashes, *(kept[at] for at in clashes)][:_NAMED_CLASHES]


class Transfer(Operations):
    """Import, export, and what memory as files is made from."""

    contents = read_by(unscoped.contents_by_channel)
    changed_since = read_by(unscoped.changed_since)
    knows = read_by(unscoped.knows)
    stored_place = read_by(unscoped.stored_place)

    async def begin_import(
        self, channels: Collection[Place], unknown: Collection[Place], presumed: Visibility | None
    ) -> Import:
        """Start an import into some channels. Those of `unknown` audience get `presumed`, or are isolated."""
        started = Import(self._parts, await self._db.read(DumpLoader, self._clock()), channels)
        await started.settle_channels(unknown, presumed)
        return started

    async def bot_ids(self) -> frozenset[str]:
        """Return the bot's own user id on each platform that it has served."""
        return frozenset(await self._db.read(marks.starting_with, "bot "))

    async def export(self, write: Callable[[dict[str, Any]], None]) -> None:
        """Hand over every line of one snapshot. `write` runs on another thread, and may block."""
        cancelled = threading.Event()

        def hand_over(db: Db) -> None:
            for line in writing.lines(db):
                if cancelled.is_set():
                    return
                write(line)

        try:
            await self._db.read(hand_over)
        finally:
            cancelled.set()
