"""Shards and standbys on one PostgreSQL database."""

from contextlib import AsyncExitStack
from datetime import timedelta

import pytest

from bot import settings
from bot.cli import sharding
from bot.intake.sampling import estimate
from bot.platforms.discord.shards import Shard
from bot.protocol.events import Person
from memory import Memory, Message, Place
from memory.records.entries import Audience
from tests.bot.importers.exports import line, write_lines
from tests.bot.platforms.discord.live import Live
from tests.standins.model import prompt_text, schema_name

SECRET = "tourmaline"


@pytest.fixture
async def start(discord, postgres_url, model, clock, data_dir):
    """Starts a bot with its own connections to the database."""
    async with AsyncExitStack() as stack:

        async def shard(text):
            opening = Memory.open(data_dir, model=model, clock=clock, database_url=postgres_url)
            live = Live(discord, await stack.enter_async_context(opening))
            stack.push_async_callback(live.stop)
            await live.start(shard=Shard.parse(text))
            return live

        yield shard


@pytest.fixture
def far(discord, ana):
    """A channel in a server of shard 1."""
    guild = discord.add_guild(shard=1)
    guild.members[ana] = []
    return discord.channel("far", guild=guild)


def test_shards_have_no_folders_or_stores_of_their_own(data_dir, tmp_path):
    (left_over := data_dir / "shard-0-of-3").mkdir(parents=True)
    (left_over / "memory.db").touch()
    given = {"MNEMOBOT_DATA_DIR": str(data_dir), "MNEMOBOT_DISCORD_SHARD": "1/2"}
    loaded = settings.load(given | {"MNEMOBOT_DATABASE_URL": "postgresql://db/bot"}, tmp_path / ".env")
    loaded.require_own_store()
    assert (loaded.data_dir, loaded.stored_shard, bool(sharding.other_shards(loaded))) == (data_dir, Shard(), False)


@pytest.mark.parametrize(
    ("shard", "served", "groups"),
    [
        ("1/2", ["", "0/2"], [[""]]),
        ("1/4", ["0/2", "1/2"], [["1/2"]]),
        ("1/2", ["0/4", "1/4", "2/4", "3/4"], [["1/4", "3/4"]]),
        ("0/3", ["0/2", "1/2", "0/3", "1/4"], [["0/2", "1/2"], ["0/3"]]),
        ("0/1", ["1/4"], [["1/4"]]),
        ("1/2", ["0/2"], []),
    ],
)
def test_shard_takes_up_from_those_that_had_its_servers(shard, served, groups):
    assert Shard.parse(shard).covering(served) == groups


async def test_commands_see_the_whole_store_whatever_their_shard(cli, postgres_url):
    write_lines(cli.folder / "history.jsonl", [line(workspace=str(number << 22)) for number in (100, 101)])
    cli.env |= {"MNEMOBOT_DATABASE_URL": postgres_url, "MNEMOBOT_DISCORD_SHARD": "0/2"}
    assert (await cli("import", "history.jsonl", "--no-distill")).out == "Imported 2 messages.\n"


async def test_shard_erases_only_its_own_servers_that_removed_the_bot(start, discord, ana, far):
    first, second = await start("0/2"), await start("1/2")
    near, elsewhere = await first.ask(ana, discord.general, "hello"), await second.ask(ana, far, "hello")
    await first.stop()
    discord.remove_bot(discord.guild)
    await second.restart(shard=Shard(1, 2))
    assert await second.stored(near)
    await first.start(shard=Shard(0, 2))
    assert await first.stored(near) is None
    assert await first.stored(elsewhere)
    assert discord.rest.count("PUT", "/commands") == 1


@pytest.mark.parametrize("then", ["1/2", "0/1", "1/3"])
async def test_downtime_of_one_shard_is_made_up_for_under_any_count(start, discord, ana, far, clock, then):
    first, second = await start("0/2"), await start("1/2")
    await second.stop()
    missed = discord.mention(ana, far, "anyone there?")
    await first.ask(ana, discord.general, "heard since")
    await first.stop()
    await start(then)
    assert [post.reply_to for post in discord.posts(far)] == [missed]
    assert len(discord.posts(discord.general)) == 1


async def test_shards_keep_their_own_gaps(start, discord, ana, far, clock):
    shards = [await start("0/2"), await start("1/2")]
    for live, channel in zip(shards, (discord.general, far), strict=True):
        await live.bot.missed(Place(channel.guild.id, channel.id), clock() - timedelta(hours=1))
        await live.stop()
    noted = await shards[0].memory.messages.gaps("discord")
    assert all(channel.id in noted for channel in (discord.general, far))
    discord.remove_bot(far.guild)
    await shards[1].start(shard=Shard(1, 2))
    await shards[1].bot.workspace_left(far.guild.id)
    await shards[1].stop()
    noted = await shards[0].memory.messages.gaps("discord")
    assert (discord.general.id in noted, far.id in noted) == (True, False)


async def test_dm_reaches_a_server_of_another_shard(start, discord, ana, far, model_server):
    first, second = await start("0/2"), await start("1/2")
    dm, said = discord.dm_channel(ana), await second.ask(ana, far, f"The vault is behind the {SECRET} door")
    await discord.slash(discord.owner, far, "memory-admin config", setting="dm-questions", value="on")

    async def is_told():
        model_server.requests.clear()
        await discord.slash(ana, dm, "memory ask", question="Where is the vault?", server="Server")
        return any(SECRET in prompt_text(body) for body in model_server.requests if not schema_name(body))

    assert await is_told()
    discord.restrict(far, [discord.owner])
    assert not await is_told()
    discord.restrict(far, [ana])
    assert await is_told()
    discord.rest.fail("GET", "/threads/active", 403)
    assert not await is_told()

    exported = await discord.slash(ana, dm, "memory export")
    assert "in each of them" not in exported.text
    assert SECRET.encode() in b"".join(exported.files.values())
    done = await discord.press(await discord.slash(ana, dm, "memory forget-me"), "Forget me")
    assert "You are forgotten anywhere" in done.text
    assert await first.stored(said) is None


async def test_web_proves_a_member_of_another_shards_server(start, discord, ana, bo, far, clock):
    platform = (live := await start("0/2")).platform
    place, hidden = Place(far.guild.id, far.id), discord.channel("hidden", guild=far.guild, only=[discord.owner])
    await live.memory.add([Message(place, "1", ana.id, clock(), "hello")])
    members = [await platform.member(far.guild.id, user.id) for user in (discord.owner, ana, bo)]
    assert [member and member.person.is_admin for member in members] == [True, False, None]
    assert await platform.audience(members[1].home, Person(ana.id, "")) == Audience(frozenset({far.id}))
    assert (await platform.locate(place)).name == "far"
    assert await platform.may_post(place, ana.id)
    assert [await platform.can_read(Place(far.guild.id, each.id), ana.id) for each in (far, hidden)] == [True, False]
    discord.say(ana, far, "an old message")
    channels = await platform.past.channels(far.guild.id)
    assert (await estimate(platform.past, channels, clock() - timedelta(days=1), clock(), 900)).messages == 1
    discord.remove_bot(far.guild)
    assert await platform.member(far.guild.id, ana.id) is None


async def test_one_of_a_standby_pair_answers(start, discord, ana, caplog):
    pair = [await start("0/1"), await start("0/1")]
    discord.mention(ana, discord.general, "hello")
    answer = await discord.slash(ana, discord.general, "memory set", key="editor", value="Kakoune")
    form = await discord.press(await discord.slash(ana, discord.general, "memory help"), "Search")
    for live in pair:
        await live.settle()
    assert (len(discord.posts(discord.general)), len(answer.messages), bool(form.modal)) == (1, 1, True)
    assert (discord.rest.count("POST", "/callback"), discord.rest.count("PATCH", "@original")) == (6, 2)
    assert [record.getMessage() for record in caplog.records if record.levelname == "WARNING"] == []
    await pair[0].stop()
    await pair[1].ask(ana, discord.general, "still there?")
    assert len(discord.posts(discord.general)) == 2


async def test_standby_that_has_not_heard_a_question_asks_discord_who_can_read(start, discord, ana):
    other = discord.channel("other")
    standby, live = await start("0/1"), await start("0/1")
    here = Place(discord.guild.id, discord.general.id)
    await live.ask(ana, discord.general, "hello")
    await standby.settle()
    discord.rest.calls.clear()
    assert other.id in (await standby.platform.audience(here, None)).channels
    assert discord.rest.calls == []

    discord.gateway.standbys.clear()
    discord.restrict(other, [discord.owner])
    await live.ask(ana, discord.general, "what was said there?")
    assert (await standby.platform.audience(here, None)).channels == {discord.general.id}


async def test_list_of_servers_that_was_held_erases_none_that_came_since(start, discord, ana, clock):
    live, listed = await start("0/1"), clock()
    said = await live.ask(ana, discord.general, "hello")
    await live.bot._downtime.connected([], [], [], listed)
    assert await live.stored(said)
    await live.bot._downtime.connected([], [], [], clock())
    assert await live.stored(said) is None
