"""Storing what was read, while what is stored already is embedded."""

import asyncio
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice

from bot.importers.records import DumpLine, FoundMessage, Item, Options
from bot.importers.scanning import Scan
from memory import Memory
from memory.records.results import Imported

# One transaction, short enough that a running bot hardly waits for it.
BATCH_ITEMS = 500
_BATCH_CHARS = 4_000_000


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
