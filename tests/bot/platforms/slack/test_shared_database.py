"""Two connections on one PostgreSQL database. Events go to the second, unless a test says otherwise."""

import asyncio
from contextlib import AsyncExitStack
from types import SimpleNamespace

import pytest

from bot.platforms.slack import peers
from bot.protocol.events import Person
from bot.protocol.platform import PlatformError
from memory import Memory, Message, Place
from memory.api.listeners import MISSED
from memory.errors import StoreError
from memory.store import marks
from tests import postgres
from tests.bot.platforms.slack.running import connected
from tests.bot.platforms.slack.test_run import started
from tests.standins.discord import DiscordServer
from tests.standins.slack import TEAM
from tests.support import until


@pytest.fixture
async def memories(postgres_url, model, data_dir):
    async with (
        Memory.open(data_dir, model=model, database_url=postgres_url) as first,
        Memory.open(data_dir, model=model, database_url=postgres_url) as second,
    ):
        yield first, second


@pytest.fixture
async def pair(slack, acme, memories):
    slack.route = lambda sockets, _: sockets[-1]
    async with connected(memories[0], slack.environment) as first, AsyncExitStack() as running:
        second = await running.enter_async_context(connected(memories[1], slack.environment))
        await first.platform._workspace.peers.read()
        yield SimpleNamespace(first=first, second=second, stop_second=running.aclose)


@pytest.fixture
def short_waits(monkeypatch):
    for name, seconds in {"REPORT": 0.05, "LATE": 0.2, "CUT_OFF": 1.5, "GONE": 2}.items():
        monkeypatch.setattr(peers, f"{name}_SECONDS", seconds)


def cut_off(memory, patch):
    async def fail(*_, **__):
        raise StoreError("The database is out of reach.")

    for name in ("read", "write"):
        patch.setattr(memory.db.backend, name, fail)


async def readable(bot, channel, asker=None):
    return (await bot.platform.audience(Place(TEAM, channel), asker and Person(asker, ""))).channels


async def test_change_of_members_reaches_the_other_process_at_no_call(slack, acme, pair):
    assert acme.leads in await readable(pair.first, acme.general, acme.ana)
    assert acme.random not in await readable(pair.first, acme.lobby)
    await slack.remove(acme.leads, acme.ana)
    await slack.invite(acme.random, acme.gus)
    await slack.change_user(acme.bo, tz="Europe/Oslo")
    slack.calls.clear()
    assert acme.leads not in await readable(pair.first, acme.general, acme.ana)
    assert acme.random in await readable(pair.first, acme.lobby)
    assert slack.calls == []


async def test_change_of_account_or_group_reaches_the_other_process_without_a_name(slack, acme, pair, postgres_url):
    group = slack.add_group("leads", acme.bo)
    await slack.set_group(group, acme.bo)
    assert (await pair.first.platform.member(TEAM, acme.bo)).person.groups == {group}
    assert acme.random in await readable(pair.first, acme.general, acme.bo)
    slack.conversations[acme.random].members.remove(acme.bo)
    await slack.change_user(acme.bo, is_restricted=True, profile={"display_name": "Bartholomew"})
    await slack.set_group(group)
    assert acme.random not in await readable(pair.first, acme.general, acme.bo)
    assert (await pair.first.platform.member(TEAM, acme.bo)).person.groups == set()
    assert postgres.tables_holding(postgres_url, "Bartholomew") == []


async def test_message_does_not_describe_its_channel_as_it_was(slack, acme, pair, memories):
    await slack.say(acme.random, acme.ana, "before")
    await slack.make_private(acme.random)
    slack.route = lambda sockets, _: sockets[0]
    said = await slack.say(acme.random, acme.ana, "after")
    assert (await memories[0].messages.find(Place(TEAM, acme.random), said)).place.visibility == "private"


async def test_catching_up_after_a_failed_write_does_not_describe_a_channel_as_it_was(slack, acme, pair, memories):
    said = await slack.say(acme.random, acme.ana, "before")
    await slack.make_private(acme.random)
    await pair.second._note_progress()
    memories[0].db.failed_writes += 1
    await until(lambda: not pair.first.is_catching_up)
    assert (await memories[0].messages.find(Place(TEAM, acme.random), said)).place.visibility == "private"


async def test_edit_that_overtakes_its_message_is_kept(slack, acme, pair, memories):
    message = dict(slack.store(acme.random, {"user": acme.ana, "text": "the code is 1234"}))
    await slack.edit(acme.random, message["ts"], "never mind")
    slack.route = lambda sockets, _: sockets[0]
    await slack.emit_message(acme.random, message)
    assert (await memories[0].messages.find(Place(TEAM, acme.random), message["ts"])).text == "never mind"


async def test_form_and_buttons_are_taken_by_whichever_process_gets_them(slack, acme, pair):
    turns = iter(range(100))
    slack.route = lambda sockets, _: sockets[next(turns) % 2]
    await slack.slash(acme.general, acme.bo, "/memory set editor Kakoune")
    form = await slack.press(await slack.slash(acme.general, acme.bo, "/memory show"), "Edit")
    await slack.submit(form, value="Helix")
    assert "Helix" in (await slack.slash(acme.general, acme.bo, "/memory show")).text
    asked = await slack.slash(acme.general, acme.bo, "/memory forget-me")
    assert "forgotten" in (await slack.press(asked, "Forget me")).text


async def test_both_copies_of_a_mention_bring_one_reply(slack, acme, pair):
    turns = iter(range(100))
    slack.route = lambda sockets, _: sockets[next(turns) % 2]
    asked = await slack.mention(acme.general, acme.ana, "hello")
    for bot in (pair.first, pair.second):
        await bot.idle(writes=True)
    assert len(slack.posts(acme.general, thread=asked)) == 1


async def test_process_that_is_cut_off_proves_nothing_and_is_waited_for(
    short_waits, slack, acme, pair, memories, monkeypatch
):
    assert acme.leads in await readable(pair.first, acme.general, acme.ana)
    await until(lambda: len(slack.sockets) == 2)
    with monkeypatch.context() as patch:
        cut_off(memories[1], patch)
        unheard = slack.remove(acme.leads, acme.ana)
        with pytest.raises(PlatformError):
            await readable(pair.second, acme.general)
        assert "out of reach" in (await slack.slash(acme.general, acme.bo, "/memory show")).text
        await asyncio.sleep(peers.LATE_SECONDS * 2)
        proved = await readable(pair.first, acme.general, acme.ana)
        assert (acme.leads in proved, acme.random in proved) == (False, True)
        assert not unheard.acknowledged.is_set()
        await until(lambda: len(slack.sockets) == 1)
    await until(lambda: len(slack.sockets) == 2)
    assert acme.leads not in await readable(pair.second, acme.general, acme.ana)


async def test_process_that_is_alone_keeps_its_socket_when_cut_off(short_waits, slack, acme, memories, monkeypatch):
    async with connected(memories[0], slack.environment):
        with monkeypatch.context() as patch:
            cut_off(memories[0], patch)
            await asyncio.sleep(peers.GONE_SECONDS)
            assert slack.is_connected


@pytest.mark.parametrize("how", ["stops", "loses its socket"])
async def test_look_ups_are_forgotten_when_another_process_may_have_missed_events(slack, acme, pair, how):
    assert acme.leads in await readable(pair.first, acme.general, acme.ana)
    slack.conversations[acme.leads].members.remove(acme.ana)
    await (pair.stop_second() if how == "stops" else slack.reconnect())
    await pair.second.platform._workspace.peers.commit()
    assert acme.leads not in await readable(pair.first, acme.general, acme.ana)


async def test_refresh_of_one_socket_costs_the_other_process_no_call(slack, acme, pair):
    await readable(pair.first, acme.lobby)
    async with slack.refreshing():
        pass
    slack.calls.clear()
    await readable(pair.first, acme.lobby)
    assert slack.calls == []


@pytest.mark.parametrize("caught_up", [True, False])
async def test_process_that_joins_reads_history_only_if_no_other_has_caught_up(slack, acme, memories, clock, caught_up):
    await memories[0].workspaces.set_heard("slack", clock())
    await memories[0].workspaces.listener(TEAM).report([], caught_up=caught_up, gone_seconds=60)
    async with connected(memories[1], slack.environment):
        assert bool(slack.count("conversations.history")) != caught_up


async def test_process_says_when_it_has_caught_up(slack, acme, memories):
    await (watcher := memories[0].workspaces.listener(TEAM)).report([], caught_up=False, gone_seconds=60)

    async def is_said(caught_up):
        return bool((await watcher.news()).caught_up) == caught_up

    async with connected(memories[1], slack.environment):
        await until(lambda: is_said(True))
        slack.failing["users.conversations"] = "internal_error"
        await slack.reconnect()
        await until(lambda: is_said(False))


async def test_any_shard_serves_slack_and_erases_nothing_of_the_others(slack, acme, cli, memories, postgres_url, clock):
    async with DiscordServer() as discord:
        said = Message(Place(discord.guild.id, discord.general.id, platform="discord"), "1", "ana", clock(), "hello")
        await memories[0].messages.add([said], live=True)
        cli.env |= slack.environment | discord.env
        cli.env |= {"MNEMOBOT_DATABASE_URL": postgres_url, "MNEMOBOT_DISCORD_SHARD": "1/2"}
        async with started(cli):
            assert await slack.wait_for_answer(acme.general, await slack.mention(acme.general, acme.ana, "hello"))
            await until(lambda: memories[0].db.read(marks.mark, "bot discord"))
    assert await memories[0].messages.find(said.place, said.id)
    assert discord.commands == []


async def test_listener_that_fell_behind_is_told_so(memories, postgres_server, postgres_url):
    slow, quick = (memory.workspaces.listener(TEAM) for memory in memories)
    await slow.report([], caught_up=True, gone_seconds=60)
    await quick.report(["a", "b"], caught_up=True, gone_seconds=60)
    assert [news.changes for news in await asyncio.gather(slow.news(), slow.news(), quick.news())] == [
        ["a", "b"],
        [],
        [],
    ]
    await quick.report(["c", "d"], caught_up=True, gone_seconds=60)
    postgres_server.run("UPDATE mnemobot.reports SET time = '2020-01-01'", database=postgres_url.rpartition("/")[2])
    await quick.report(["e"], caught_up=True, gone_seconds=60)
    assert (await slow.news()).changes == [MISSED, "e"]
