"""The audience trials on one PostgreSQL database: changes reach this process, and another is asked every question.

`python -m tests.bot.platforms.two_process_trial 8000 2000` runs that many queries on Slack and on Discord. With
`--broken` the other process takes no notice of changes, and so must leak.
"""

import asyncio
import random
import sys
from collections import Counter
from contextlib import asynccontextmanager, nullcontext
from unittest.mock import patch

from bot.app import Bot
from bot.platforms.discord import client, fetched
from bot.platforms.discord.platform import DiscordPlatform
from bot.platforms.discord.shards import Shard
from bot.platforms.slack.peers import Peers
from memory import Memory, ModelSettings, open_model
from tests import postgres
from tests.bot.platforms.discord import audience_trial as on_discord
from tests.bot.platforms.discord.live import GUILD_WAIT_SECONDS, Live
from tests.bot.platforms.other_process import OtherProcess
from tests.bot.platforms.slack import audience_trial as on_slack
from tests.bot.platforms.slack.running import connected
from tests.standins.discord import DiscordServer
from tests.standins.model import ModelServer
from tests.standins.slack import SlackServer
from tests.support import serving, until

# A few of Slack's events go to the process that is asked, so that it has to put both kinds in order.
CHANCE_OF_HEARING = 0.2


@asynccontextmanager
async def slack_bot(memory, environment, broken):
    with patch.object(Peers, "read", lambda _: asyncio.sleep(0, set())) if broken else nullcontext():
        async with connected(memory, environment) as bot:
            yield bot


@asynccontextmanager
async def discord_bot(memory, token, urls, broken):
    fetch, kept = fetched.fetch, {}

    async def fetch_once(connection, server, **_):
        return kept.get(server) or kept.setdefault(server, await fetch(connection, server))

    with (
        patch.object(fetched, "fetch", fetch_once) if broken else nullcontext(),
        patch.object(client, "GUILD_WAIT_SECONDS", GUILD_WAIT_SECONDS),
    ):
        async with serving(Bot(memory, DiscordPlatform(token, shard=Shard(0, 2), **urls))) as bot:
            await until(lambda: bot.platform.is_online and bot.platform.waiting_since is None)
            yield bot


@asynccontextmanager
async def new_store(server, model_url):
    url = await asyncio.to_thread(server.database)
    async with (
        open_model(ModelSettings(base_url=model_url)) as model,
        Memory.open("", model=model, database_url=url) as memory,
    ):
        yield memory, {"database_url": url, "model_url": model_url}
    await asyncio.to_thread(server.drop, url)


async def slack_trial(other, server, model_url, queries, *, broken=False, seed=0):
    rng, routing, totals = random.Random(seed), random.Random(seed), Counter()
    while (left := queries - totals["queries"]) > 0:
        async with SlackServer() as slack, new_store(server, model_url) as (memory, urls):
            on_slack.populate(slack, rng)
            slack.ack_seconds = 60
            slack.route = lambda sockets, _: sockets[0 if routing.random() < CHANCE_OF_HEARING else -1]
            async with (
                other.running(slack_bot, slack.environment, broken, **urls),
                connected(memory, slack.environment) as bot,
            ):
                totals.update(await on_slack.in_one_workspace(slack, memory, bot, other, left, rng))
    return totals


async def discord_trial(other, server, model_url, queries, *, broken=False):
    """Every server is shard 1's, and shard 0 is asked, as from a DM or on the web."""
    async with DiscordServer(check_spec=False) as discord, new_store(server, model_url) as (memory, urls):
        addresses, live = {"api_url": discord.api_url, "gateway_url": discord.gateway_url}, Live(discord, memory)
        async with other.running(discord_bot, discord.token, addresses, broken, **urls):
            await live.start(shard=Shard(1, 2))
            try:
                return await on_discord.trial(live, queries, asked=other, shard=1)
            finally:
                await live.stop()


async def main(slack_queries, discord_queries, *, broken):
    failed = False
    with postgres.running() as server, OtherProcess() as other:
        async with ModelServer() as model:
            for trial, queries in ((slack_trial, slack_queries), (discord_trial, discord_queries)):
                totals = await trial(other, server, model.url, queries, broken=broken)
                sys.stdout.write(f"{trial.__name__}: {dict(totals)}\n")
                sys.stdout.flush()
                failed |= bool(totals["leaked"] or totals["withheld"] or totals["misjudged"])
    return failed


if __name__ == "__main__":
    sys.exit(asyncio.run(main(*map(int, sys.argv[1:3]), broken="--broken" in sys.argv)))
