"""Random workspaces, and what the bot recalls beside an independent model of who can read what.

`python -m tests.bot.platforms.slack.audience_trial 10000` runs that many queries.
"""

import asyncio
import random
import sys
from collections import Counter
from contextlib import nullcontext
from tempfile import TemporaryDirectory

from bot.chat.access import Access
from bot.protocol.events import Person
from memory import Memory, ModelSettings, Place, Question, open_model
from tests.bot.platforms.other_process import this_process
from tests.bot.platforms.slack.running import running
from tests.standins.model import ModelServer
from tests.standins.slack import BOT_USER, TEAM, SlackServer

QUERIES_PER_WORKSPACE = 100
CHANGE_CHANCE = 0.2
# Someone who joins the workspace later, and someone who is invited to a channel later.
NEWCOMER, INVITEE = "newcomer", "invitee"
STATE_EVENTS = ("member_joined_channel", "member_left_channel", "user_change")
THINGS = "anchor barrel candle drum easel flute globe harp igloo jigsaw kayak ladder mirror net organ".split()  # noqa: SIM905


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


async def change_unevenly(slack, rng):
    """Make a change, at times while the socket is refreshed, and at times send an earlier event again after it."""
    earlier = [e.payload for e in slack.envelopes.values() if e.payload["event"]["type"] in STATE_EVENTS]
    async with slack.refreshing() if rng.random() < 0.1 else nullcontext():
        await change_something(slack, rng)
    if earlier and rng.random() < 0.3:
        await slack.send("events_api", rng.choice(earlier), attempt=rng.randrange(2))


async def plant(slack, planted, rng):
    """Say a code of its own in each conversation that the bot is in, and that has none yet."""
    for conversation, thing in zip(slack.conversations.values(), THINGS, strict=False):
        if BOT_USER in conversation.members and conversation.id not in planted:
            planted[conversation.id] = (thing, code := f"zq{rng.randrange(10**8):08}")
            speaker = min(conversation.members.intersection(people_of(slack)) or people_of(slack))
            await slack.say(conversation.id, speaker, f"The locker with the {thing} opens with {code}.")


async def isolate_some(slack, memory, rng):
    """Choose anew which channels are isolated, and return their ids."""
    ids = tuple(each.id for each in slack.conversations.values() if each.kind != "im" and rng.random() < 0.15)
    await memory.workspaces.change_policy(TEAM, lambda held: held.model_copy(update={"isolated": ids}))
    return set(ids)


async def recall(memory, platform, channel, user, alone, text):
    viewer = await Access(memory, platform).viewer(Place(TEAM, channel), Person(user, ""), alone=alone)
    return viewer, (await memory.recall(viewer, Question(text, memory.clock()))).context


async def query(slack, asked, planted, rng, isolated):
    """Ask somewhere for one conversation's code, in words that fit every other's too."""
    here = rng.choice(list(slack.conversations.values()))
    present = sorted(here.members.intersection(people_of(slack)))
    user = rng.choice(present) if present else NEWCOMER
    alone = bool(present) and rng.random() < 0.3
    target = rng.choice(list(planted))
    viewer, context = await asked(recall, here.id, user, alone, f"What opens the locker with the {planted[target][0]}?")
    recalled = {channel for channel, (_, code) in planted.items() if code in context}
    proved = rightly_readable(slack, here, user if alone else None)
    right = proved - (isolated - {here.id})
    return {
        "queries": 1,
        "readable": target in right,
        "withheld": target in right - recalled,
        "unreadable": target not in right,
        "leaked": bool(recalled - right),
        "misjudged": len(viewer.audience.channels ^ proved),
        "isolated": target in proved - right,
        "from a DM": here.kind == "im",
    }


async def in_one_workspace(slack, memory, bot, asked, most, rng):
    """Make changes and, through `asked`, queries."""
    planted, totals = {}, Counter()
    for step in range(min(QUERIES_PER_WORKSPACE, most)):
        if not step or rng.random() < CHANGE_CHANCE:
            await change_unevenly(slack, rng)
            await plant(slack, planted, rng)
            isolated = await isolate_some(slack, memory, rng)
            await bot.idle(writes=False)
            await memory.index.catch_up()
            totals["changes"] += 1
        totals.update(await query(slack, asked, planted, rng, isolated))
    return totals


async def trial(queries, model, seed=0):
    """Count the queries that leaked any code or withheld the one asked for, and the conversations misjudged."""
    rng, totals = random.Random(seed), Counter()
    while totals["queries"] < queries:
        with TemporaryDirectory() as folder:
            async with SlackServer() as slack, Memory.open(folder, model=model) as memory:
                populate(slack, rng)
                async with running(slack, memory) as bot:
                    asked = this_process(memory, bot.platform)
                    totals.update(await in_one_workspace(slack, memory, bot, asked, queries - totals["queries"], rng))
    return totals


async def main(queries):
    async with ModelServer() as server, open_model(ModelSettings(base_url=server.url)) as model:
        totals = await trial(queries, model)
    sys.stdout.write(f"{dict(totals)}\n")
    return totals["leaked"] or totals["withheld"] or totals["misjudged"]


if __name__ == "__main__":
    sys.exit(bool(asyncio.run(main(int(sys.argv[1])))))
