"""The real bot, connected to the stand-in."""

import asyncio
from contextlib import asynccontextmanager

from bot.app import Bot
from bot.platforms.slack.platform import SlackPlatform
from tests.support import serving, until


class WatchedBot(Bot):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        self.greeted = asyncio.Event()

    async def connected(self, workspaces, places):
        await super().connected(workspaces, places)
        self.greeted.set()


@asynccontextmanager
async def running(slack, memory, *, burst_seconds=0, clock=lambda: 0):
    """Give the bot once it has caught up. Unless `clock` moves, events are its only way to learn of a change."""
    platform = SlackPlatform(slack.bot_token, slack.app_token, api_url=slack.api_url, clock=clock)
    async with serving(WatchedBot(memory, platform, burst_seconds=burst_seconds)) as bot:
        await asyncio.wait_for(bot.greeted.wait(), 60)
        await until(lambda: platform.waiting_since is None)
        await bot.idle(writes=True)
        yield bot
    await slack.wait_for(lambda: not slack.is_connected)
