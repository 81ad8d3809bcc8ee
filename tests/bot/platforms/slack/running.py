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
async def connected(memory, environment, *, burst_seconds=0, clock=lambda: 0):
    """Give the bot once it has caught up. Unless `clock` moves, events are its only way to learn of a change."""
    tokens = environment["SLACK_BOT_TOKEN"], environment["SLACK_APP_TOKEN"]
    platform = SlackPlatform(*tokens, api_url=environment["MNEMOBOT_SLACK_API_URL"], clock=clock)
    async with serving(WatchedBot(memory, platform, burst_seconds=burst_seconds)) as bot:
        await asyncio.wait_for(bot.greeted.wait(), 60)
        await until(lambda: platform.waiting_since is None)
        await bot.idle(writes=True)
        yield bot


@asynccontextmanager
async def running(slack, memory, **options):
    """Do the same for the only bot, and wait afterwards until Slack knows that it has gone."""
    async with connected(memory, slack.environment, **options) as bot:
        yield bot
    await slack.wait_for(lambda: not slack.is_connected)
