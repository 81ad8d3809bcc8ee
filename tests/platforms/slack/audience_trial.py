"""Random workspaces, and the bot's audiences beside an independent model of who can read what.

`python -m tests.platforms.slack.audience_trial 10000` runs that many queries.
"""

import asyncio
import random
import sys
from collections import Counter
from contextlib import suppress

from bot.platforms.slack.platform import SlackPlatform
from bot.protocol.events import Person
from memory.records import Place
from tests.standins.slack import BOT_USER, TEAM, SlackServer

QUERIES_PER_WORKSPACE = 100
CHANGE_CHANCE = 0.2
# Someone who joins the workspace later, and someone who is invited to a channel later.
NEWCOMER, INVITEE = "newcomer", "invitee"


class IdleCore:
    def __init__(self):
        self.ready = asyncio.Event()

    def __getattr__(self, name):
        async def method(*_):
            self.ready.set()

        return method


def people_of(slack):
    return [user for user, account in slack.users.items() if not account["is_bot"]]


def who_reads(slack, conversation):
    """Everyone who can open a conversation."""
    readers = conversation.members.intersection(people_of(slack))
    if conversation.kind == "channel":
        limited = {user for user in slack.users if slack.users[user].get("is_restricted")}
        readers |= {NEWCOMER, *(u for u in people_of(slack) if slack.users[u]["team_id"] == TEAM and u not in limited)}
    return readers if conversation.kind == "im" else readers | {INVITEE}


def rightly_readable(slack, here, asker):
    audience = {asker} if asker else who_reads(slack, here)
    if not asker and (here.shared or here.pending or BOT_USER not in here.members or audience == {INVITEE}):
        return {here.id}
    sources = (source for source in slack.conversations.values() if BOT_USER in source.members)
    return {here.id, *(source.id for source in sources if audience <= who_reads(slack, source))}


def populate(slack, rng):
    for n in range(rng.choice([3, 5, 8, 30])):
        kind = rng.choices(["admin", "guest", "stranger", "bot"], [6, 2, 1, 1])[0] if n else "admin"
        slack.add_user(f"User{n}", **{kind: True})
    users = [user for user in slack.users if user != BOT_USER]
    for n in range(rng.randint(4, 12)):
        members = rng.sample(users, rng.choice([1, 2, 2, 3, len(users)]))
        shared = any(slack.users[user]["is_stranger"] for user in members) and rng.random() < 0.5
        members = [user for user in members if shared or not slack.users[user]["is_stranger"]]
        kind = rng.choice(["channel", "channel", "group", "group", "mpim"])
        slack.add_channel(
            f"c{n}", *members, kind=kind, bot=rng.random() < 0.9, shared=shared, pending=rng.random() < 0.05
        )
    for user in rng.sample(people_of(slack), min(3, len(people_of(slack)))):
        slack.dm_of(user)


async def change_something(slack, rng):
    """Make one change, of which the bot learns as it would from Slack."""
    room = rng.choice([c for c in slack.conversations.values() if c.kind in ("channel", "group")] or [None])
    user = rng.choice(people_of(slack))
    if room is None or rng.random() < 0.25:
        await slack.change_user(user, is_restricted=not slack.users[user]["is_restricted"])
    elif BOT_USER not in room.members:
        await slack.invite(room.id)
    elif rng.random() < 0.3:
        await rng.choice([slack.make_private, slack.share, slack.remove])(room.id)
    else:
        await (slack.remove if user in room.members else slack.invite)(room.id, user)


async def query(slack, platform, rng):
    here = rng.choice(list(slack.conversations.values()))
    present = sorted(here.members.intersection(people_of(slack)))
    asker = rng.choice(present) if present and rng.random() < 0.3 else None
    calls = len(slack.calls)
    proved = (await platform.audience(Place(TEAM, here.id), asker and Person(asker, ""))).channels
    right = rightly_readable(slack, here, asker)
    return {
        "queries": 1,
        "leaked": len(proved - right),
        "withheld": len(right - proved),
        "readable": len(right) - 1,
        "unreadable": len(slack.conversations) - len(right),
        "api_calls": len(slack.calls) - calls,
    }


async def trial(queries, seed=0):
    """Count the conversations that leaked or were withheld, among those that were readable or not."""
    rng, totals = random.Random(seed), Counter()
    while totals["queries"] < queries:
        async with SlackServer() as slack:
            populate(slack, rng)
            # A clock that stands still leaves events as the only way to learn of a change.
            platform = SlackPlatform(slack.bot_token, slack.app_token, api_url=slack.api_url, clock=lambda: 0)
            serving = asyncio.create_task(platform.serve(core := IdleCore()))
            await core.ready.wait()
            await slack.wait_until_connected()
            for _ in range(min(QUERIES_PER_WORKSPACE, queries - totals["queries"])):
                if rng.random() < CHANGE_CHANCE:
                    await change_something(slack, rng)
                totals.update(await query(slack, platform, rng))
            serving.cancel()
            with suppress(asyncio.CancelledError):
                await serving
    return totals


if __name__ == "__main__":
    sys.stdout.write(f"{dict(asyncio.run(trial(int(sys.argv[1]))))}\n")
