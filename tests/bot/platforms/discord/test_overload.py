"""Events that arrive faster than the store takes them."""

import asyncio

import pytest

from memory.records.entries import Audience, Place
from memory.records.policy import Mode
from tests.standins.discord import world
from tests.support import until


@pytest.fixture
async def stall(live, discord, ana, slow_store, small_inbox):
    """Gives a function that holds up a channel, to which the bot listens like all others."""

    async def hold_up(channel):
        await live.set_policy(modes={each.id: Mode.LISTEN for each in discord.guild.channels})
        await live.settle()
        discord.say(ana, channel, "slow")
        await slow_store.reached.wait()

    yield hold_up
    slow_store.release.set()


@pytest.mark.parametrize("where", ["channel", "thread", "dm"])
async def test_flood_waits_in_the_history_and_holds_up_no_other_channel(
    live, discord, ana, stall, slow_store, small_inbox, where
):
    noisy = {"channel": discord.general, "thread": discord.thread(discord.general), "dm": discord.dm_channel(ana)}
    quiet = discord.channel("quiet")
    await stall(noisy[where])
    flood = [discord.say(ana, noisy[where], f"line {n}") for n in range(20)]
    discord.say(ana, quiet, "elsewhere")
    await until(lambda: slow_store.texts == ["elsewhere"])
    assert len(live.inbox.tasks) <= small_inbox.channel + 2
    discord.rest.fail("GET", "/messages", 503)
    slow_store.release.set()
    await live.settle()
    await live.say(ana, noisy[where], "after")
    assert slow_store.texts == ["elsewhere", "slow", *(message.content for message in flood), "after"]


async def test_deletes_and_edits_in_a_flood_are_kept_and_its_mention_is_answered(live, discord, ana, stall, slow_store):
    await stall(discord.general)
    flood = [discord.say(ana, discord.general, f"line {n}") for n in range(20)]
    asked = discord.mention(ana, discord.general, "anyone?")
    discord.delete(flood[0], flood[10])
    discord.edit(flood[1], "first edit")
    discord.edit(flood[11], "second edit")
    await discord.gateway.flush()
    slow_store.release.set()
    await live.settle()
    assert [await live.stored(flood[n]) for n in (0, 10)] == [None, None]
    assert [(await live.stored(flood[n])).text for n in (1, 11)] == ["first edit", "second edit"]
    assert [post.reply_to for post in discord.posts(discord.general) if post.reply_to] == [asked]


async def test_many_channels_share_one_bound(live, discord, ana, stall, slow_store, small_inbox):
    channels = [discord.channel(f"room-{n}") for n in range(6)]
    await stall(discord.general)
    flood = [discord.say(ana, channel, text) for text in ("slow", *"abcdefg") for channel in channels]
    await discord.gateway.flush()
    assert len(live.inbox.tasks) <= small_inbox.crowd + len(channels)
    slow_store.release.set()
    await live.settle()
    assert all([await live.stored(message) for message in flood])


@pytest.mark.parametrize("drops", [False, True])
async def test_what_no_history_has_waits_in_the_socket(live, discord, ana, stall, slow_store, small_inbox, drops):
    closed = discord.channel("closed", overwrites={discord.bot: (0, world.HISTORY)})
    await stall(closed)
    flood = [discord.say(ana, closed, f"line {n}") for n in range(40)]
    for message in flood[:20]:
        discord.delete(message)
    await until(lambda: not live.platform.is_online)
    assert len(live.inbox.tasks) == small_inbox.events
    # A change of permissions may be among what is unread.
    assert await live.platform.audience(Place(discord.guild.id, closed.id), None) == Audience()
    if drops:
        # As discord.py does after a minute without a frame.
        await asyncio.wait_for(live.client.ws.close(4000), 30)
    slow_store.release.set()
    await until(lambda: live.stored(flood[-1]))
    await until(lambda: live.platform.is_online)
    await live.settle()
    assert [bool(await live.stored(message)) for message in flood] == [False] * 20 + [True] * 20
    assert discord.gateway.identifies == 1
