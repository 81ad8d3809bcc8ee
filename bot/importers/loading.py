"""An import's two passes: one checks what was read, and the next stores it while what is stored is embedded."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import islice

from bot.importers.records import DumpLine, FoundMessage, ImportNote, Item, Options, Skipped
from memory import Memory
from memory.records.audience import narrower
from memory.records.entries import Place
from memory.records.results import Imported

# One transaction, short enough that a running bot hardly waits for it.
BATCH_ITEMS = 500
_BATCH_CHARS = 4_000_000


@dataclass
class Scan:
    """What a path holds."""

    messages: int = 0
    dump_lines: int = 0
    skipped: Counter[Skipped] = field(default_factory=Counter)
    notes: list[str] = field(default_factory=list)
    # Each channel by its workspace and id, as narrow as any of its messages says.
    channels: dict[tuple[str, str], Place] = field(default_factory=dict)
    audience_unknown: set[tuple[str, str]] = field(default_factory=set)


def scan(items: Iterable[Item], progress: Callable[[int], None]) -> Scan:
    """Read everything once, or stop at the first fault.

    This pass stores nothing, so that a faulty file changes nothing and a private channel is never public.
    """
    found = Scan()
    for item in items:
        progress(1)
        match item:
            case FoundMessage():
                found.messages += 1
                _note_channel(found, item)
            case DumpLine():
                found.dump_lines += 1
            case Skipped():
                found.skipped[item] += 1
            case ImportNote():
                found.notes.append(item.text)
    return found


def _note_channel(found: Scan, item: FoundMessage) -> None:
    place = item.message.place
    key = place.workspace, place.channel
    held = found.channels.get(key) or replace(place, thread="", private_thread=False)
    if place.visibility and place.visibility is not held.visibility:
        held = replace(held, visibility=narrower(place.visibility, held.visibility or place.visibility))
    found.channels[key] = held
    if item.audience_unknown:
        found.audience_unknown.add(key)


async def load(
    memory: Memory,
    read: Callable[[Options], Iterator[Item]],
    options: Options,
    found: Scan,
    progress: Callable[[int], None],
) -> Imported:
    """Store what was scanned, and return once it is searchable."""
    unknown = [found.channels[key] for key in found.audience_unknown]
    importing = await memory.transfer.begin_import(found.channels.values(), unknown, options.visibility)
    items = read(replace(options, assistants=await memory.transfer.bot_ids()))
    more = asyncio.Event()

    async def store() -> None:
        while batch := _next_batch(items):
            before = importing.result.stored.total()
            if lines := [(item.where, item.line) for item in batch if isinstance(item, DumpLine)]:
                await importing.add_lines(lines)
            if messages := [(item.where, item.message) for item in batch if isinstance(item, FoundMessage)]:
                await importing.add_messages(messages)
            # What is new counts as done once it is embedded.
            progress(len(lines) + len(messages) + before - importing.result.stored.total())
            more.set()

    storing = asyncio.create_task(store())
    storing.add_done_callback(lambda _: more.set())
    try:
        finished = False
        while not finished:
            await more.wait()
            more.clear()
            if finished := storing.done():
                storing.result()
            await memory.upkeep.update_index(progress)
    finally:
        storing.cancel()
        await asyncio.gather(storing, return_exceptions=True)
    return importing.result


def _next_batch(items: Iterator[Item]) -> list[Item]:
    batch, chars = [], 0
    for item in islice(items, BATCH_ITEMS):
        batch.append(item)
        chars += len(item.message.text) if isinstance(item, FoundMessage) else 0
        if chars > _BATCH_CHARS:
            break
    return batch
