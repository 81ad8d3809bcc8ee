"""Deletes and edits that the bot did not hear."""

import time
from dataclasses import replace
from datetime import timedelta

import pytest

from bot.platforms.slack import recheck
from bot.platforms.slack.text.messages import time_of
from memory import Message, Place
from tests.bot.platforms.slack.running import running
from tests.standins.slack import TEAM
from tests.support import files_holding, until

WORD = "zanzibarite"


@pytest.fixture
def start(slack, acme, memory):
    return lambda: running(slack, memory)


@pytest.fixture
def stored(memory):
    return lambda channel, ts: memory.messages.find(Place(TEAM, channel), ts)


@pytest.mark.parametrize("where", ["channel", "thread", "dm"])
async def test_deletes_and_edits_during_downtime_are_found(slack, acme, start, stored, data_dir, where):
    channel = slack.dm_of(acme.ana) if where == "dm" else acme.general
    async with start() as bot:
        thread = await slack.say(channel, acme.ana, "root") if where == "thread" else None
        texts = ("hi", f"a {WORD}", f"b {WORD}")
        kept, edited, deleted = [await slack.say(channel, acme.ana, text, thread=thread) for text in texts]
        await bot.idle(writes=True)
    before = await stored(channel, kept)
    slack.delete(channel, deleted)
    slack.edit(channel, edited, "a stone")
    async with start():
        assert files_holding(data_dir, WORD) == []
        assert (await stored(channel, edited)).text == "a stone"
        assert await stored(channel, kept) == before


async def test_deleted_root_goes_and_its_replies_stay_until_they_are_deleted(slack, acme, start, stored, caplog):
    async with start():
        root = await slack.say(acme.general, acme.ana, "root")
        reply = await slack.say(acme.general, acme.bo, "reply", thread=root)
    slack.delete(acme.general, root)
    async with start():
        assert [bool(await stored(acme.general, ts)) for ts in (root, reply)] == [False, True]
    slack.delete(acme.general, reply)
    slack.delete(acme.general, root)
    async with start():
        assert await stored(acme.general, reply) is None
    assert "Could not catch up" not in caplog.text


async def test_bots_answers_in_threads_stay_unless_they_were_deleted(slack, acme, start, stored):
    async with start() as bot:
        roots = []
        for _ in range(3):
            roots.append(await slack.mention(acme.general, acme.ana, "hi"))
            await bot.idle(writes=True)
        await slack.say(acme.general, acme.bo, "a later reply", thread=roots[1])
    answers = [slack.posts(acme.general, thread=root)[0]["ts"] for root in roots]
    slack.delete(acme.general, answers[2])
    async with start():
        assert [bool(await stored(acme.general, ts)) for ts in answers] == [True, True, False]


@pytest.mark.parametrize("doubt", ["removed", "scrolled away", "short page", "refused", "unconfirmed"])
async def test_message_that_merely_cannot_be_seen_is_kept(slack, acme, start, stored, monkeypatch, doubt):
    async with start():
        ts = await slack.say(acme.leads, acme.ana, "still here")
    match doubt:
        case "removed":
            slack.remove(acme.leads)
        case "scrolled away":
            slack.page_items = 5
            for _ in range(5):
                slack.store(acme.leads, {"subtype": "channel_join"})
        case "refused":
            slack.failing["conversations.history"] = "internal_error"
        case "short page" | "unconfirmed":
            monkeypatch.setattr(slack, "_conversations_history", lambda _: {"messages": []})
            slack.failing = {"conversations.replies": "internal_error"} if doubt == "unconfirmed" else {}
    async with start():
        assert (await stored(acme.leads, ts)).text == "still here"
    assert slack.count("conversations.replies") == (doubt in ("short page", "unconfirmed"))


async def test_message_that_a_free_workspace_hides_is_kept(slack, acme, start, stored, memory, clock):
    old = f"{time.time() - 100 * 86400:.6f}"
    async with start():
        place = (await stored(acme.general, await slack.say(acme.general, acme.ana, "new"))).place
        await memory.add([Message(place, ts, acme.ana, clock(), "not shown") for ts in (old, "typed-1")])
    async with start():
        assert all([await stored(acme.general, ts) for ts in (old, "typed-1")])


async def test_search_pauses_for_the_rate_limit_and_starts_again_on_a_new_connection(
    slack, acme, start, stored, monkeypatch
):
    monkeypatch.setattr(recheck, "CALLS_AT_ONCE", 2)
    async with start() as bot:
        said = [await slack.say(acme.general, acme.ana, text) for text in ("one", "two")]
        for ts in said:
            del slack.conversations[acme.general].messages[ts]
        for calls, ts in enumerate(said, 1):
            await slack.reconnect()
            await until(lambda ts=ts: gone(stored(acme.general, ts)))
            assert slack.count("conversations.replies") == calls
        await until(lambda: bot.platform.waiting_since is None)


async def gone(entry):
    return await entry is None


async def test_search_takes_the_latest_conversations_first_and_says_what_it_left(
    slack, acme, start, stored, monkeypatch, caplog
):
    monkeypatch.setattr(recheck, "MOST_CALLS", 2)
    async with start():
        said = [(channel, await slack.say(channel, acme.ana, "hi")) for channel in (acme.general, acme.random)]
    for where in said:
        slack.delete(*where)
    async with start():
        assert [bool(await stored(*where)) for where in said] == [True, False]
    assert "1 Slack conversations were not searched" in caplog.text


async def test_reply_under_a_root_that_a_free_workspace_hides_is_kept(slack, acme, start, stored, memory, clock):
    root, reply = (f"{time.time() - days * 86400:.6f}" for days in (100, 0))
    async with start():
        place = (await stored(acme.general, await slack.say(acme.general, acme.ana, "new"))).place
        await memory.add([Message(replace(place, thread=root), reply, acme.ana, clock(), "not shown")])
    async with start():
        assert await stored(acme.general, reply)


async def test_failed_history_is_read_after_a_restart(slack, acme, start, stored):
    async with start():
        pass
    ts = slack.store(acme.general, {"user": acme.ana, "text": "missed"})["ts"]
    slack.failing["conversations.history"] = "internal_error"
    async with start():
        await slack.say(acme.random, acme.ana, "heard since")
    slack.failing.clear()
    async with start():
        assert (await until(lambda: stored(acme.general, ts), 10)).text == "missed"


async def test_history_that_ends_at_a_time_is_not_crowded_out_by_later_messages(slack, acme, start):
    async with start() as bot:
        first = slack.store(acme.general, {"user": acme.ana, "text": "first"})["ts"]
        slack.store(acme.general, {"user": acme.ana, "text": "a later reply", "thread_ts": first})
        for _ in range(250):
            slack.store(acme.general, {"user": acme.ana, "text": "later"})
        end = time_of(first) + timedelta(microseconds=1)
        found = await bot.platform.history(Place(TEAM, acme.general), after=None, limit=1, until=end)
    assert [message.id for message in found] == [first]
