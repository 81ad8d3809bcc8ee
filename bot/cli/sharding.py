"""What one shard's process does about the others, where each has a store of its own."""

import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from bot.platforms.registry import PLATFORM_NAMES, Shard
from bot.settings import Settings
from memory import Memory, MnemobotError
from memory.api.erasure import Erasure, OtherShards

log = logging.getLogger(__name__)


def other_shards(settings: Settings) -> OtherShards:
    """Describe the other shards' stores, which are looked for afresh at each use. With a database there are none."""
    if settings.database_url:
        return OtherShards(dict)
    root = settings.shard.root(settings.data_dir)

    @asynccontextmanager
    async def erasure_of(shard: Shard) -> AsyncIterator[Erasure]:
        folder = shard.folder(root)
        if not shard.has_store(root):
            raise MnemobotError(f"There is no store in {folder}.")
        async with Memory.open(
            folder, embedder=settings.embedder, chroma_url=settings.chroma_url, key=settings.data_key
        ) as memory:
            yield memory.erasure

    return OtherShards(lambda: {str(shard): partial(erasure_of, shard) for shard in settings.shard.others(root)})


async def drop_foreign(memory: Memory, shard: Shard) -> None:
    """Erase what a store restored from a wider one holds for other shards, since their deletions never come here."""
    for workspace in [each for platform in PLATFORM_NAMES for each in await memory.workspaces.all(platform)]:
        if not shard.serves(workspace):
            log.info("Workspace %s belongs to another shard: erasing this copy", workspace)
            await memory.erasure.place(workspace, None, deleted=True)
