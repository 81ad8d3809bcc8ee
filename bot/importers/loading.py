"""Storing what was read, while what is stored already is embedded."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from bot.importers import formats
from bot.importers.records import Dumped, FoundMessage, Item, Options
from bot.importers.sources import Files
from bot.importers.survey import Survey
from memory import Memory
from memory.records.entries import Kind, Visibility
from memory.store import marks, unscoped
from memory.store.dump.reading import DumpLoader
from memory.text.secrets import prepared

# One transaction, short enough that a running bot hardly waits for it.
BATCH_ITEMS = 500
_BATCH_CHARS = 4_000_000
_NAMED_CLASHES = 5
Progress = Callable[[int], None]


@dataclass
class Loaded:
    """What became of an import."""

    stored: Counter[Kind] = field(default_factory=Counter)
    known: int = 0
    barred: int = 0
    switched_off: int = 0
    # How many messages have the id of another, and where the first few stand.
    clashes: int = 0
    first_clashes: list[str] = field(default_factory=list)
    # Channels that read only themselves, for want of permissions.
    isolated: int = 0


class Loader:
    """Every batch is committed with its pending work, so running an import again is how it resumes."""

    def __init__(self, memory: Memory, survey: Survey, progress: Progress) -> None:
        self._memory = memory
        self._survey = survey
        self._progress = progress
        self._loaded = Loaded()
        self._visibility = {key: place.visibility for key, place in survey.channels.items()}
        self._off: set[tuple[str, str]] = set()
        self._more = asyncio.Event()

    async def load(self, name: str, files: Files, options: Options) -> Loaded:
        """Store what was surveyed, and return once it is searchable."""
        await self._settle_channels(options.visibility)
        own = [await self._memory.db.read(marks.mark, f"bot {platform}") for platform in ("discord", "slack")]
        items = formats.read(name, files, replace(options, assistants=frozenset(filter(None, own))))
        storing = asyncio.create_task(self._store(items))
        storing.add_done_callback(lambda _: self._more.set())
        try:
            finished = False
            while not finished:
                await self._more.wait()
                self._more.clear()
                if finished := storing.done():
                    storing.result()
                await self._memory.index.catch_up(self._progress)
        finally:
            storing.cancel()
            await asyncio.gather(storing, return_exceptions=True)
        return self._loaded

    async def _settle_channels(self, unknown: Visibility | None) -> None:
        db, channels = self._memory.db, self._survey.channels
        self._off = {(off.workspace, off.channel) for off in await db.read(unscoped.switched_off, channels.values())}
        for key in self._survey.audience_unknown - self._off:
            self._visibility[key] = await db.write(unscoped.presume, channels[key], unknown)
            self._loaded.isolated += self._visibility[key] is Visibility.ISOLATED

    async def _store(self, items: Iterator[Item]) -> None:
        db, loaded = self._memory.db, self._loaded
        reading = await db.read(DumpLoader, self._memory.clock())
        while batch := _next_batch(items):
            before = loaded.stored.total() + reading.stored.total()
            if lines := [(item.where, item.line) for item in batch if isinstance(item, Dumped)]:
                await db.write(reading.take, lines)
            if found := [item for item in batch if isinstance(item, FoundMessage)]:
                await self._add(found)
            # What is new counts as done once it is embedded.
            self._progress(len(lines) + len(found) + before - loaded.stored.total() - reading.stored.total())
            self._more.set()
        loaded.stored += reading.stored
        loaded.known += reading.known
        loaded.barred += reading.barred

    async def _add(self, batch: list[FoundMessage]) -> None:
        loaded, kept, messages = self._loaded, [], []
        for item in batch:
            place = item.message.place
            key = place.workspace, place.channel
            if key in self._off:
                loaded.switched_off += 1
                continue
            visibility = self._visibility.get(key, place.visibility)
            same = visibility is place.visibility
            kept.append(item.where)
            messages.append(
                item.message if same else replace(item.message, place=replace(place, visibility=visibility))
            )
        added = await self._memory.messages.add(messages, live=False)
        loaded.stored[Kind.MESSAGE] += len(added.stored)
        loaded.barred += added.barred
        clashes = await self._memory.db.read(unscoped.differing, list(map(prepared, messages))) if added.known else []
        loaded.known += max(added.known - len(clashes), 0)
        loaded.clashes += len(clashes)
        loaded.first_clashes = [*loaded.first_clashes, *(kept[at] for at in clashes)][:_NAMED_CLASHES]


def _next_batch(items: Iterator[Item]) -> list[Item]:
    batch, chars = [], 0
    for item in islice(items, BATCH_ITEMS):
        batch.append(item)
        chars += len(item.message.text) if isinstance(item, FoundMessage) else 0
        if chars > _BATCH_CHARS:
            break
    return batch
