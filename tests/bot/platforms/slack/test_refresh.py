"""Slack moves the bot to a new socket every few hours."""

import pytest

from bot.platforms.slack import connection, events
from memory import Place
from tests.bot.platforms.slack.test_audience import readable
from tests.standins.slack import TEAM
from tests.support import until


async def test_old_socket_is_heard_until_the_new_one_is_open(slack, acme, core, platform):
    await readable(platform, acme.general)
    await slack.say(acme.general, acme.ana, "before")
    slack.calls.clear()
    async with slack.refreshing():
        await slack.dm(acme.bo, "meanwhile")
        await slack.invite(acme.general, acme.gus)
        assert platform.is_online
    await slack.dm(acme.bo, "after")
    assert [message.text for message in core.got("receive")] == ["before", "meanwhile", "after"]
    assert acme.random not in await readable(platform, acme.general)
    assert (len(core.got("connected")), slack.count("users.list"), slack.late) == (1, 0, [])


async def test_refresh_without_warning_reads_what_was_active_and_trusts_no_list(slack, acme, bot, memory, clock):
    await slack.say(acme.random, acme.ana, "before")
    assert acme.random in await readable(bot.platform, acme.general)
    async with slack.refreshing(warned=False):
        ts = await slack.say(acme.random, acme.ana, "unheard")
        await slack.invite(acme.general, acme.gus)
    assert acme.random not in await readable(bot.platform, acme.general)
    clock.skip(seconds=20)
    await until(lambda: memory.messages.find(Place(TEAM, acme.random), ts))
    assert slack.count("conversations.history") == 1


async def test_slow_refresh_counts_as_downtime(slack, acme, bot, memory, monkeypatch):
    monkeypatch.setattr(connection, "LONGEST_REFRESH_SECONDS", 0)
    async with slack.refreshing(warned=False):
        ts = await slack.say(acme.leads, acme.ana, "unheard")
    await until(lambda: memory.messages.find(Place(TEAM, acme.leads), ts))


@pytest.mark.usefixtures("bot")
async def test_events_that_slack_says_it_dropped_are_read_from_history(slack, acme, memory, monkeypatch):
    monkeypatch.setattr(events, "DROPPED_SECONDS", 0)
    ts = slack.store(acme.general, {"user": acme.ana, "text": "dropped"})["ts"]
    await slack.send("events_api", {"type": "app_rate_limited", "team_id": TEAM})
    await until(lambda: memory.messages.find(Place(TEAM, acme.general), ts))


async def test_catching_up_reads_idle_conversations_last(slack, acme, bot):
    await slack.say(acme.leads, acme.ana, "busy here")
    await slack.reconnect()
    await slack.wait_for(lambda: slack.count("conversations.history") >= 4)
    assert next(a["channel"] for method, a in slack.calls if method == "conversations.history") == acme.leads
