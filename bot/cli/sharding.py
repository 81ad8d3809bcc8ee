"""What one shard's process does about the others."""

import logging
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from functools import partial

from bot.platforms.discord.shards import Shard, stored
from bot.settings import Settings
from memory import Memory, MnemobotError
from memory.api.erasure import Erasure, OtherShards

log = logging.getLogger(__name__)


def other_shards(settings: Settings) -> OtherShards[Erasure]:
    """Describe the other shards' stores, which are looked for afresh at each use."""
    root = settings.shard.root(settings.data_dir)

    @asynccontextmanager
    async def erasure_of(shard: Shard) -> AsyncIterator[Erasure]:
        folder = shard.folder(root)
        if shard not in stored(root):
            raise MnemobotError(f"There is no store in {folder}.")
        async with Memory.open(
            folder, embedder=settings.embedder, chroma_url=settings.chroma_url, key=settings.data_key
        ) as memory:
            yield memory.erasure

    return OtherShards(lambda: {str(shard): partial(erasure_of, shard) for shard in settings.shard.others(root)})


def require_served(shard: Shard, workspaces: Iterable[str]) -> None:
    """Refuse another shard's history, which here no question would find and no deletion would reach."""
    for workspace in workspaces:
        if not shard.serves(workspace):
            raise MnemobotError(
                f"Workspace {workspace} is not served by {shard}: import it on its own, with "
                f"MNEMOBOT_DISCORD_SHARD={shard.home_of(workspace)}/{shard.count}."
            )


async def drop_foreign(memory: Memory, shard: Shard) -> None:
    """Erase what a store restored from a wider one holds for other shards, since their deletions never come here."""
    for workspace in [*await memory.workspaces.all("discord"), *await memory.workspaces.all("slack")]:
        if not shard.serves(workspace):
            log.info("Workspace %s belongs to another shard: erasing this copy", workspace)
            await memory.erasure.place(workspace, None, deleted=True)
