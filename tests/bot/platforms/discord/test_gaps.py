"""What the bot could not read or hear at the time."""

import asyncio
from datetime import timedelta

import pytest

from tests.support import files_holding, until

WORD = "zanzibarite"
LOOKUP = ("GET", "/channels/{channel_id}")


@pytest.fixture
def retried(live, clock):
    """Waits for a message that a later try brings in."""

    async def wait(message):
        clock.skip(minutes=1)
        await until(lambda: live.stored(message), 10)
        await live.settle()

    return wait


@pytest.mark.parametrize("restart", [False, True])
async def test_failed_history_is_read_later(live, discord, ana, retried, restart):
    await live.stop()
    missed = discord.mention(ana, discord.general, "anyone there?")
    discord.rest.fail("GET", "/messages", 503, times=100)
    await live.start()
    await live.ask(ana, discord.channel("other"), "heard since")
    if restart:
        await live.stop()
    discord.rest.recover()
    if restart:
        await live.start()
    await retried(missed)
    assert len(discord.posts(discord.general)) == 1


async def test_history_can_end_at_a_time(live, discord, ana):
    said = await live.ask(ana, discord.general, "hello")
    entry = await live.stored(said)
    ends = (entry.time - timedelta(seconds=1), entry.time + timedelta(seconds=1))
    before, after = [await live.platform.history(entry.place, after=None, limit=9, until=end) for end in ends]
    assert (before, after[0].id) == ([], said.id)


@pytest.mark.parametrize("restart", ["never", "during", "across its end"])
async def test_server_back_from_an_outage_is_caught_up_on_from_its_start(live, discord, ana, restart, monkeypatch):
    monkeypatch.setattr("bot.intake.downtime.MARGIN", timedelta())
    deleted, edited = [await live.ask(ana, discord.general, f"{number} {WORD}") for number in (1, 2)]
    discord.set_available(discord.guild, False)
    await live.settle()
    missed = discord.mention(ana, discord.general, "anyone there?")
    discord.delete(deleted)
    discord.edit(edited, "a stone")
    await asyncio.sleep(0.01)
    await live.say(ana, discord.dm_channel(ana), "heard meanwhile")
    await live.bot._downtime.note_progress()
    if restart == "during":
        await live.restart()
        await live.say(ana, discord.dm_channel(ana), "and again")
        await live.bot._downtime.note_progress()
    elif restart == "across its end":
        await live.stop()
    discord.set_available(discord.guild, True)
    await (live.start() if restart == "across its end" else live.settle())
    assert [post.reply_to for post in discord.posts(discord.general)][2:] == [missed]
    assert await live.stored(deleted) is None
    assert (await live.stored(edited)).text == "a stone"


async def test_server_back_from_an_outage_costs_no_request_elsewhere(live, discord, ana):
    await live.say(ana, discord.dm_channel(ana), "hello")
    discord.set_available(discord.guild, False)
    discord.set_available(discord.guild, True)
    await live.settle()
    assert discord.rest.count("GET", "/messages") == 0


@pytest.mark.parametrize("restart", [False, True])
async def test_message_in_a_thread_that_cannot_be_looked_up_is_read_later(live, discord, ana, retried, restart):
    thread = discord.thread(discord.general, members=[ana], archived=True)
    discord.rest.fail(*LOOKUP, 503, times=100)
    kept, deleted = [await live.ask(ana, thread, text) for text in ("old text", "deleted")]
    discord.edit(kept, f"{discord.bot} new text")
    discord.delete(deleted)
    await live.ask(ana, discord.general, "heard since")
    if restart:
        await live.restart()
    discord.rest.recover()
    await retried(kept)
    entry = await live.stored(kept)
    assert (entry.text, entry.place.thread, entry.place.private_thread) == ("new text", thread.id, True)
    assert await live.stored(deleted) is None
    assert len(discord.posts(thread)) == 1


@pytest.mark.parametrize("change", ["edit", "delete"])
async def test_erasure_does_not_wait_for_a_thread_to_be_looked_up(live, discord, ana, data_dir, change):
    said = await live.ask(ana, discord.thread(discord.general, archived=True), f"I collect {WORD}")
    discord.rest.fail(*LOOKUP, 503, times=100)
    if change == "edit":
        discord.edit(said, f"see {discord.general}")
    else:
        discord.delete(said)
    await live.settle()
    assert files_holding(data_dir, WORD) == []
    assert bool(await live.stored(said)) == (change == "edit")
