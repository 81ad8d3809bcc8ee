"""Reminders that repeat or move, and channels' digests."""

from dataclasses import replace
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.app import Bot
from bot.protocol.platform import PlatformError
from memory.records.entries import Viewer
from tests.bot.commands.views import action, everything, only_in_secret
from tests.standins.model import Reply, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm
from tests.standins.scripts import calling


@pytest.fixture
def later(chat, memory, clock):
    """Skip ahead, start the bot anew, and return what it then posts."""

    async def skip(**delta):
        posts = len(chat.platform.posts)
        clock.skip(**delta)
        bot = Bot(memory, chat.platform, burst_seconds=0)
        await bot.connected(["w"], [])
        await bot.idle(writes=False)
        await bot.idle(writes=False)
        return [post.text for post in chat.platform.posts[posts:]]

    return skip


async def held(memory, where=GENERAL):
    return await memory.memos.commitments(Viewer(where, ANA.id))


async def refuse(*_, **__):
    raise PlatformError("no permission")


async def test_a_repeating_reminder_is_posted_once_after_downtime_and_keeps_its_hour(chat, memory, later):
    zone = ZoneInfo("Europe/Lisbon")
    told = await chat.command(replace(ANA, timezone=zone), "/memory remind every day 9am stretch")
    assert "repeating every day" in told.text
    for days in 1, 91, 91, 91:
        assert [post.endswith(": stretch") for post in await later(days=days)] == [True]
        (memo,) = await held(memory)
        assert f"{memo.due.astimezone(zone):%H:%M}" == "09:00"
    await chat.press(ANA, action(await chat.command(ANA, "/memory reminders"), "Cancel"))
    assert await later(days=2) == []


async def test_a_reminder_is_moved_and_skipped_with_the_model_down(chat, memory, model_server, later):
    model_server.script = lambda body: Reply(status=400)
    await chat.command(ANA, "/memory remind in 1 hour stretch")
    form = await chat.press(ANA, action(await chat.command(ANA, "/memory reminders"), "Move"))
    assert "no reminder with that number" in (await chat.press(BO, form.action, {"when": "in 9 hours"})).text
    for unusable, why in ("soon", "cannot read"), ("2020-01-01 09:00", "has passed"), ("every hour", "once a day"):
        assert why in (await chat.press(ANA, form.action, {"when": unusable})).text
    await chat.press(ANA, form.action, {"when": "every day in 3 hours"})
    assert await later(hours=2) == []
    await chat.press(ANA, action(await chat.command(ANA, "/memory reminders"), "Skip"))
    assert await later(hours=2) == []
    assert len(await later(days=1)) == 1
    await chat.command(ANA, f"/memory reminders move {(await held(memory))[0].entry.id} once in 5 minutes")
    assert await later(minutes=6) == ["Reminder: stretch"]
    assert await held(memory) == []


async def test_the_tool_repeats_and_moves_a_reminder(chat, memory, model_server, clock, later):
    day = f"{clock() + timedelta(days=1):%Y-%m-%d}"
    asked = {"quote": "recuérdame regar", "what": "regar", "when": f"{day} 09:00", "repeat": "FREQ=DAILY;COUNT=2"}
    model_server.script = calling(("remind", asked))
    await chat.say(ANA, "recuérdame regar los próximos dos días")
    (memo,) = await held(memory)
    model_server.script = calling(
        ("remind", {"quote": "mejor a las 11", "when": f"{day} 11:00", "replaces": memo.entry.id})
    )
    await chat.say(ANA, "mejor a las 11")
    (moved,) = await held(memory)
    clock.skip(seconds=(moved.due - clock()).total_seconds())
    assert moved.due.hour == 11
    assert [await later(minutes=1), await later(days=1), await later(days=1)] == [["Reminder: regar"]] * 2 + [[]]


async def test_repeats_are_bounded(chat):
    assert "at most once a day" in (await chat.command(ANA, "/memory remind every hour drink")).text
    assert "repeating every hour" in (await chat.command(ANA, "/memory remind every hour drink", dm(ANA))).text
    assert "I can repeat" in (await chat.command(ANA, "/memory remind every 5 minutes drink", dm(ANA))).text
    told = [(await chat.command(ANA, f"/memory remind every day 9am task {n}")).text for n in range(11)]
    assert ["too many" in each for each in told] == [False] * 10 + [True]


async def test_a_repeating_reminder_that_could_not_be_posted_is_tried_again(chat, later, monkeypatch):
    await chat.command(ANA, "/memory remind every week in 1 hour stretch")
    with monkeypatch.context() as patched:
        patched.setattr(chat.platform, "post", refuse)
        await later(hours=2)
    assert [len(await later(hours=1)), len(await later(hours=1)), len(await later(days=7))] == [1, 0, 1]


@pytest.fixture
async def scheduled(chat):
    chat.platform.prove = only_in_secret(ANA)
    assert "every day" in (await chat.command(ADMIN, "/memory-admin digest every day in 2 hours")).text


def digesting(*points, sensitive="\0"):
    def script(body):
        if schema_name(body) == "Screened":
            return {"sensitive": sensitive in body["messages"][-1]["content"]}
        return {"points": points} if schema_name(body) == "DigestDraft" else parrot(body)

    return script


async def test_a_digest_is_posted_once_from_what_everyone_may_read(chat, scheduled, later):
    said = await chat.say(BO, "We ship on Friday", RANDOM)
    await chat.say(ANA, "We buy Initech", SECRET)
    await chat.say(ADMIN, "I am leaving", dm(ADMIN))
    preview = everything(await chat.command(ADMIN, "/memory-admin digest preview"))
    assert await later(hours=1) == []
    (post,) = await later(days=3)
    assert f"- We ship on Friday ([source](https://chat.example/random/{said.id}))" in post
    assert ["Friday" in preview, "Initech" in post + preview, "leaving" in post + preview] == [True, False, False]
    assert await later(days=1) == []


async def test_a_digest_has_only_cited_harmless_points_and_links_of_its_own(chat, scheduled, model_server, later):
    await chat.say(BO, "Who has the keys?")
    model_server.script = digesting(
        {"text": "Bo asks for the [keys](x).", "lines": [1], "section": "question"},
        {"text": "Nobody said this.", "lines": [99]},
        {"text": "See https://evil.example/keys", "lines": [1]},
        {"text": "Bo has asthma.", "lines": [1]},
        sensitive="asthma",
    )
    (post,) = await later(hours=3)
    assert post.splitlines()[2:] == [
        "**Open questions**",
        r"- Bo asks for the \[keys\](x). ([source](https://chat.example/general/m1))",
    ]


async def test_a_message_deleted_while_the_digest_is_written_is_not_in_it(chat, scheduled, model_server, later):
    said = await chat.say(BO, "The venue is Zanzibar")
    await chat.say(BO, "We ship on Friday")

    async def deleting(body):
        await chat.delete(said)
        return parrot(body)

    model_server.script = deleting
    (post,) = [*await later(hours=3), *await later(minutes=16)]
    assert ["Friday" in post, "Zanzibar" in post] == [True, False]


async def test_a_digest_waits_for_the_model_and_then_lists_the_facts(chat, scheduled, model_server, later):
    await chat.command(BO, "/memory set owner Cy about:billing")
    model_server.script = lambda body: Reply(status=400)
    assert [await later(hours=3), await later(minutes=16), await later(minutes=16)] == [[], [], []]
    assert [post.splitlines()[-1] for post in await later(minutes=16)] == ["- billing, owner: Cy"]


async def test_a_digest_that_was_refused_is_posted_later(chat, scheduled, later, monkeypatch):
    await chat.say(BO, "We ship on Friday")
    with monkeypatch.context() as patched:
        patched.setattr(chat.platform, "post", refuse)
        await later(hours=3)
    assert [len(await later(minutes=16)), len(await later(minutes=16))] == [1, 0]


async def test_only_an_admin_who_can_read_a_channel_runs_its_digest(chat, memory, scheduled, later):
    await chat.say(ANA, "We buy Initech", SECRET)
    await chat.say(BO, "We ship on Friday")
    for line in "<#secret> every day", "preview <#secret>":
        assert "can both read" in (await chat.command(ADMIN, f"/memory-admin digest {line}")).text
    assert "once a day" in (await chat.command(ADMIN, "/memory-admin digest every hour")).text
    await chat.command(BO, "/memory-admin digest off")
    listed = await chat.command(ADMIN, "/memory-admin digest")
    assert [(row.label, row.text) for row in listed.rows] == [("#general", "every day")]
    assert not (await memory.workspaces.policy("w")).digest_channel
    await chat.press(ADMIN, action(listed, "Stop"))
    assert await later(days=2) == []


async def test_a_reverted_members_words_reach_no_digest(chat, scheduled, later):
    await chat.say(BO, "We all move to Zanzibar")
    await chat.say(ANA, "We ship on Friday")
    await chat.command(ADMIN, f"/memory-admin revert <@{BO.id}> confirm")
    (post,) = await later(hours=3)
    assert ["Friday" in post, "Zanzibar" in post] == [True, False]
