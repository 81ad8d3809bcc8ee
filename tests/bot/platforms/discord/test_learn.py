"""Learning a Discord server's history."""

import re
from datetime import UTC, datetime, timedelta

import pytest

from bot.platforms.discord import past
from memory.records.entries import Place, Viewer
from memory.records.learning import Stage
from memory.records.policy import Mode
from memory.records.rights import Rank
from memory.store import learning
from tests.bot.platforms.discord.live import running
from tests.standins.discord import world
from tests.standins.parrot import parrot
from tests.support import until

LEARN = "memory-admin learn"


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(past.DiscordPast, "pause_seconds", 0)
    monkeypatch.setattr(past, "PAGE_ITEMS", 3)


@pytest.fixture
def admin(discord):
    return discord.user("Mod", admin=True)


def old(user, channel, text, days=365, **extra):
    """Put a message in a channel's past, oldest first."""
    at = world.snowflake(datetime.now(UTC) - timedelta(days=days))
    channel.messages.append(world.Message(channel, user, text, id=at, extra=extra))
    return channel.messages[-1]


async def progress(live):
    here = Place(live.discord.guild.id, live.discord.general.id)
    return await live.memory.learning.progress(Viewer(here, "mod", rank=Rank.ADMIN))


async def read(live):
    async def is_read():
        return all(each.stage is not Stage.READING for each in await progress(live))

    await until(is_read)


async def pins(memory):
    sql = "SELECT message_id FROM endorsements JOIN entries ON id = record_id WHERE reason = 'pinned'"
    return await memory.db.read(lambda db: {row[0] for row in db.execute(sql)})


async def test_installed_command_learns_a_year_old_message_and_answers_from_it(cli, discord, admin, ana, model_server):
    model_server.script = parrot
    cli.env |= discord.env
    faq = discord.channel("faq")
    old(ana, faq, "The server address is play.kestrel.example", pinned=True)
    async with running(cli, discord):
        await discord.wait_for_post(
            discord.general, after=discord.mention(ana, discord.general, "Hello, are you there?")
        )
        preview = await discord.slash(admin, faq, LEARN)
        assert "1 message." in preview.text
        assert "1 call of my model" in preview.text
        assert not discord.posts(faq)
        await discord.press(preview, "Learn it")

        async def is_done():
            return "Done: 1 new message read, 1 of 1" in (await discord.slash(admin, faq, LEARN, action="status")).text

        await until(is_done, 120)
        asked = discord.mention(ana, discord.general, "What is the server address?")
        assert "play.kestrel.example" in (await discord.wait_for_post(discord.general, after=asked)).content
    assert ["learn this channel's history" in post.content for post in discord.posts(faq)] == [True]


async def test_messages_threads_posts_and_files_are_searchable_before_any_model_call(
    discord, offline, admin, ana, model_server
):
    category = discord.channel("community", type=world.CATEGORY)
    talk, forum = discord.channel("talk", parent=category), discord.channel("help", type=world.FORUM, parent=category)
    wanted = [old(ana, talk, f"Chatter {number}") for number in range(7)]
    wanted.append(old(ana, talk, "The rules", attachments=[discord.attachment("rules.txt", b"No gryphons indoors.")]))
    wanted.append(old(ana, talk, f"{discord.bot} remind me tomorrow to feed the cat", days=0.01))
    wanted[-1].mentions = [discord.bot]
    wanted += [old(ana, discord.thread(talk, archived=number > 0), f"In thread {number}") for number in range(5)]
    wanted.append(discord.post(ana, forum, "Wyvern crash", "It stops at start"))
    wanted[-1].channel.archived = True
    unwanted = [
        old(ana, discord.thread(talk, members=[ana]), "In a private thread"),
        old(discord.bot, talk, "An old reply", days=0.005),
        old(discord.user("Hook", bot=True), talk, "An app that is not allowed", days=0.004),
        old(ana, discord.general, "In another channel"),
    ]
    await offline.start()
    await discord.slash(admin, talk, LEARN, channel=category, confirm="confirm")
    await read(offline)
    await offline.settle()
    assert all([await offline.stored(message) for message in wanted])
    assert not any([await offline.stored(message) for message in unwanted])
    assert "Wyvern crash" in (await offline.stored(wanted[-1])).text
    assert "indoors" in (await discord.slash(ana, talk, "memory search", query="gryphons")).text
    assert len(discord.posts(talk)) == 2
    assert [thread.name for thread in discord.guild.channels if thread.owner is discord.bot] == [past.POST_TITLE]
    assert await offline.memory.messages.unanswered("discord") == []
    assert model_server.requests == []


async def test_only_an_admin_who_can_read_a_channel_that_is_on_may_have_it_learned(discord, live, admin, ana):
    hidden, off, heard = discord.channel("hidden", only=[ana]), discord.channel("off"), discord.channel("heard")
    said = {channel: old(ana, channel, "Long ago") for channel in (hidden, off, heard, discord.general)}
    await live.set_policy(modes={off.id: Mode.OFF, hidden.id: Mode.LISTEN, heard.id: Mode.LISTEN})
    await live.settle()
    for user, channel, refusal in (
        (ana, heard, "Only an admin"),
        (admin, hidden, "can read"),
        (admin, off, "switched off"),
    ):
        assert refusal in (await discord.slash(user, discord.general, LEARN, channel=channel, confirm="confirm")).text
    assert "past time" in (await discord.slash(admin, heard, LEARN, since="whenever")).text
    assert await progress(live) == []
    await discord.press(await discord.slash(admin, discord.general, LEARN, action="all"), "Learn it")
    await read(live)
    assert [channel for channel, message in said.items() if await live.stored(message)] == [heard]


async def test_authors_have_the_standing_that_they_have_today(discord, offline, admin, ana):
    said = [old(user, discord.general, "Long ago") for user in (admin, ana, world.User("Gone"), admin)]
    await offline.start()
    await discord.slash(admin, discord.general, LEARN, confirm="confirm")
    await read(offline)
    assert [(await offline.stored(message)).by_admin for message in said] == [True, False, False, True]
    assert discord.rest.count("GET", "/members/{user_id}") == 3


async def test_since_bounds_all_but_pins_and_pins_come_and_go(discord, offline, admin, ana):
    channel = discord.general
    pinned, too_old = old(ana, channel, "The FAQ", pinned=True), old(ana, channel, "Too old", days=40)
    recent = old(ana, channel, "Recent", days=5)
    await offline.start()
    await discord.slash(admin, channel, LEARN, since="30 days", confirm="confirm")
    await read(offline)
    assert not await offline.stored(too_old)
    assert await pins(offline.memory) == {pinned.id}
    discord.amend(pinned, pinned=False)
    discord.amend(recent, pinned=True)
    await offline.settle()
    assert await pins(offline.memory) == {recent.id}


async def test_reading_resumes_after_a_restart_and_after_a_refusal(discord, offline, admin, ana, monkeypatch, clock):
    said = [old(ana, discord.general, f"Message {number}") for number in range(9)]
    await offline.start()
    take = offline.memory.learning.take

    async def take_then_refuse(part, messages, **page):
        if messages:
            discord.rest.fail("GET", "/messages", 403)
            monkeypatch.setattr(offline.memory.learning, "take", take)
        return await take(part, messages, **page)

    async def is_refused():
        return "did not let the bot" in (await discord.slash(admin, discord.general, LEARN, action="status")).text

    monkeypatch.setattr(offline.memory.learning, "take", take_then_refuse)
    await discord.slash(admin, discord.general, LEARN, confirm="confirm")
    await until(is_refused)
    assert [each.stored for each in await progress(offline)] == [3]
    await offline.restart()
    discord.rest.calls.clear()
    discord.rest.fail("GET", "/messages", 429)
    clock.skip(minutes=1)
    await read(offline)
    assert [(each.stored, each.error) for each in await progress(offline)] == [(9, "")]
    assert max(int(call.query.get("before", 0)) for call in discord.rest.calls) == int(said[6].id)
    assert len(discord.posts(discord.general)) == 1


async def test_stop_ends_reading_and_learning_and_a_new_start_finishes(
    discord, offline, admin, ana, monkeypatch, clock
):
    said = old(ana, discord.general, "Long ago")
    await offline.start()
    discord.rest.fail("GET", "/messages", 403)
    started = await discord.slash(admin, discord.general, LEARN, confirm="confirm")
    await until(lambda: discord.rest.count("GET", "/messages"))
    assert "already" in (await discord.slash(admin, discord.general, LEARN)).text
    assert "Stopped" in (await discord.press(started, "Stop learning")).text
    assert not await offline.memory.db.read(learning.next_parts, "discord", bool, 1, clock() + timedelta(days=1))
    assert not await offline.stored(said)
    await discord.slash(admin, discord.general, LEARN, confirm="confirm")
    await read(offline)
    assert await offline.stored(said)


async def test_preview_reckons_a_long_history_from_samples_and_stores_nothing(
    discord, offline, admin, ana, monkeypatch
):
    monkeypatch.setattr(past, "PAGE_ITEMS", 20)
    channel = discord.channel("long", id=world.snowflake(datetime.now(UTC) - timedelta(days=200)))
    said = [old(ana, channel, "A daily message", days=days) for days in range(200, 0, -1)]
    await offline.start()
    shown = await discord.slash(admin, channel, LEARN)
    assert int(re.search(r"roughly (\d+) messages", shown.text)[1]) == pytest.approx(200, rel=0.1)
    assert not await offline.stored(said[-1])
