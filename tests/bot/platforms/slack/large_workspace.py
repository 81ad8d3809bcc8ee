"""A workspace of 5,000 people and 500 channels, under Slack's rate limits.

`python -m tests.bot.platforms.slack.large_workspace` counts the calls that each kind of question costs. With
`--two`, a second bot shares a PostgreSQL database, and hears all the changes and none of the questions.
"""

import asyncio
import random
import sys
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, nullcontext
from tempfile import TemporaryDirectory
from types import SimpleNamespace

from bot.platforms.slack import peers
from memory import Memory, ModelSettings, open_model
from tests import postgres
from tests.bot.platforms.slack.running import connected, running
from tests.standins.model import ModelServer
from tests.standins.slack import SlackServer
from tests.standins.slack.limits import Tiers

PEOPLE, GUESTS, PUBLIC, PRIVATE, DMS = 5000, 100, 400, 100, 1500
USERS_LIST_PAGES = 11


def populate(slack):
    rng = random.Random(0)
    slack.page_items, slack.tiers = 1000, Tiers()
    members = [slack.add_user(f"User{n}") for n in range(PEOPLE - GUESTS)]
    guests = [slack.add_user(f"Guest{n}", guest=True) for n in range(GUESTS)]
    team = members[:80]
    world = SimpleNamespace(
        members=members,
        asker=team[0],
        general=slack.add_channel("general", *members),
        lobby=slack.add_channel("lobby", *members[:200], *guests[:20]),
        private=slack.add_channel("team", *team, kind="group"),
        department=slack.add_channel("department", *members[:300], kind="group"),
        board=slack.add_channel("board", *team[:5], kind="group"),
        group=slack.add_channel("mpdm", *team[:4], kind="mpim"),
        public=[
            slack.add_channel(f"open{n}", *rng.sample(members, rng.randint(5, 200)), *guests[20 + n : 21 + n])
            for n in range(PUBLIC - 2)
        ],
    )
    # A fifth of the private channels are made of the team's own people.
    for n in range(PRIVATE - 4):
        slack.add_channel(f"closed{n}", *rng.sample(members if n % 5 else team, rng.randint(5, 70)), kind="group")
    for user in members[:DMS]:
        slack.dm_of(user)
    return world


def places(slack, world):
    """Where to ask, by name: a conversation, and maybe a thread."""
    root = slack.store(world.public[-1], {"user": world.asker, "text": "A thread"})["ts"]
    return {
        "A DM": (slack.dm_of(world.asker), None),
        "#general, of 4,900": (world.general, None),
        "A public channel with 20 guests": (world.lobby, None),
        "A private channel of 80": (world.private, None),
        "A group DM": (world.group, None),
        "A thread": (world.public[-1], root),
    }


async def churn(slack, world):
    """Change 200 profiles, and move 100 people in and out of channels."""
    for user in world.members[:200]:
        await slack.change_user(user, tz="Europe/Lisbon")
    for user in world.members[-50:]:
        await slack.invite(world.department, user)
        await slack.remove(world.general, user)
        await slack.invite(world.general, user)
        await slack.remove(world.department, user)


async def cost(slack, world, channel, thread, settled):
    """Ask, and count every call until the bot has nothing more to do."""
    start = len(slack.calls)
    await slack.wait_for_answer(channel, await slack.mention(channel, world.asker, "What is new?", thread=thread))
    await settled()
    return Counter(method for method, _ in slack.calls[start:])


@asynccontextmanager
async def second_bot(slack, model, url):
    async with Memory.open("", model=model, database_url=url) as memory, connected(memory, slack.environment):
        asks = ("message", "app_mention")
        slack.route = lambda sockets, envelope: sockets[0 if envelope.payload["event"]["type"] in asks else -1]
        await slack.wait_for(lambda: slack.count("users.list") >= 2 * USERS_LIST_PAGES)
        yield


async def measure(model, url):
    """Return the calls by what caused them."""
    calls, clock = {}, SimpleNamespace(seconds=0)
    with TemporaryDirectory() as folder:
        async with SlackServer() as slack, Memory.open(folder, model=model, database_url=url) as memory:
            world = populate(slack)
            async with running(slack, memory, clock=lambda: clock.seconds) as bot, AsyncExitStack() as others:
                await slack.wait_for(lambda: slack.count("users.list") >= USERS_LIST_PAGES)
                calls["First start", ""] = Counter(method for method, _ in slack.calls)
                if url:
                    await asyncio.sleep(2 * peers.REPORT_SECONDS)
                    start = len(slack.calls)
                    slack.tiers.pass_minute()
                    await others.enter_async_context(second_bot(slack, model, url))
                    calls["Second start", ""] = Counter(method for method, _ in slack.calls[start:])
                asked = places(slack, world)
                for state in ("cold", "warm", "after changes", "minutes later"):
                    if state == "after changes":
                        await churn(slack, world)
                    if state == "minutes later":
                        clock.seconds += 300
                    slack.tiers.pass_minute()
                    for name, place in asked.items():
                        calls[name, state] = await cost(slack, world, *place, lambda: bot.idle(writes=True))
                for name, warned in (("A refresh", True), ("A refresh without warning", False)) * (not url):
                    start = len(slack.calls)
                    async with slack.refreshing(warned=warned):
                        pass
                    # What was active just before is read again after a quarter of a minute.
                    await asyncio.sleep(20)
                    calls[name, ""] = Counter(method for method, _ in slack.calls[start:])
            calls["Refused with 429", ""] = slack.tiers.refused
    return calls


async def main(url):
    async with ModelServer() as server, open_model(ModelSettings(base_url=server.url)) as model:
        for (name, state), calls in (await measure(model, url)).items():
            sys.stdout.write(f"{name:32} {state:14} {calls.total():4} {dict(calls)}\n")


if __name__ == "__main__":
    with postgres.running() if "--two" in sys.argv else nullcontext() as server:
        asyncio.run(main(server and server.database()))
