import asyncio
import re
from dataclasses import replace
from datetime import UTC, timedelta
from zoneinfo import ZoneInfo

import pytest

from bot.app import Bot
from bot.protocol.platform import PlatformError
from memory import Memory
from memory.records.entries import Viewer
from memory.records.policy import Mode
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, Chat, MemoryPlatform, dm
from tests.standins.scripts import RESULTS, calling, obliging, prompt_for
from tests.standins.small import on_both, on_small
from tests.support import serving, until

TOKYO = ZoneInfo("Asia/Tokyo")


@pytest.fixture(autouse=True)
def _obliging(model_server):
    model_server.script = obliging()


@pytest.fixture
def later(chat, clock):
    """Skip ahead, and return what the bot then posts unprompted."""

    async def skip(**delta):
        posts = len(chat.platform.posts)
        clock.skip(**delta)
        await chat.bot.connected(["w"], [])
        await asyncio.gather(chat.bot.idle(writes=True), chat.bot.idle(writes=True))
        return [(post.place, post.ping, post.text) for post in chat.platform.posts[posts:]]

    return skip


async def set_mode(memory, mode):
    await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update={"modes": {"general": mode}}))


@on_both
async def test_a_reminder_fires_once_where_it_was_asked_for(chat, later, model, model_server):
    await chat.say(ANA, "remind me in 2 hours to water the fern", dm(ANA))
    assert chat.last_post.startswith("I'll remind you here on ")
    assert await later(minutes=119) == []
    assert await later(minutes=2) == [(dm(ANA), ANA.id, "Reminder: water the fern")]
    assert await later(days=2) == []
    assert (await chat.command(ANA, "/memory reminders")).rows == ()
    assert bool(model_server.requests) != model.small


async def test_a_reminder_fires_once_after_restarts(data_dir, model, clock):
    posts = []
    for run in range(3):
        platform = MemoryPlatform()
        async with (
            Memory.open(data_dir, model=model, clock=clock) as memory,
            serving(Bot(memory, platform, burst_seconds=0)) as bot,
        ):
            await bot.connected(["w"], [])
            if run == 0:
                await Chat(bot, platform, clock).command(ANA, "/memory remind in 1 hour feed the cat")
            elif run == 1:
                await until(lambda: platform.posts)  # noqa: B023
            await bot.idle(writes=True)
        posts += [post.text for post in platform.posts]
        clock.skip(days=1)
    assert posts == ["Reminder (late, as I could not post it in time): feed the cat"]


@pytest.mark.parametrize("stated", [False, True])
@on_both
async def test_a_reminder_is_in_the_persons_time_zone(chat, memory, stated):
    if stated:
        await chat.command(ANA, "/memory set timezone Tokyo")
    await chat.say(ANA if stated else replace(ANA, timezone=TOKYO), "remind me on Friday at 8am to stretch")
    (reminder,) = await memory.memos.commitments(Viewer(GENERAL, ANA.id))
    assert f"{reminder.due.astimezone(UTC):%a %H:%M}" == "Thu 23:00"
    assert "at 08:00 JST" in chat.last_post


@on_both
async def test_without_a_known_zone_the_receipt_says_how_to_give_one(chat):
    await chat.command(ANA, "/memory set timezone Tokyo", dm(ANA))
    await chat.say(ANA, "remind me tomorrow to stretch")
    assert "09:00 UTC" in chat.last_post
    assert "/memory set timezone" in chat.last_post


@on_small
async def test_reminders_are_listed_and_cancelled_by_their_owner_alone(chat, later):
    for chore in ("wash the car", "phone the bank", "buy stamps", "sweep the yard"):
        await chat.say(ANA, f"remind me in 1 hour to {chore}")
    await chat.say(ANA, "what are my reminders?")
    assert chat.last_post.count("reminder for") == 4
    car, _, stamps, _ = (await chat.command(ANA, "/memory reminders")).rows
    assert "nothing with that number" in (await chat.press(BO, stamps.buttons[0].action)).text
    await chat.say(BO, "cancel all my reminders")
    await chat.say(ANA, "cancel my reminder")
    assert "can't tell which" in chat.last_post
    await chat.press(ANA, car.buttons[0].action)
    await chat.say(ANA, "cancel the reminder about the bank")
    await chat.say(ANA, "cancel that reminder")
    assert [text for *_, text in await later(minutes=61)] == ["Reminder: buy stamps"]


async def test_the_model_sets_a_reminder_across_two_messages_and_cancels_it(chat, model_server, later):
    model_server.script = calling(then="When?")
    await chat.say(ANA, "hello")
    await chat.say(ANA, "recuérdame regar el helecho")
    model_server.script = calling(
        ("remind", {"quote": "dentro de una hora", "what": "regar el helecho", "when": "in 1 hour"}), then=RESULTS
    )
    await chat.say(ANA, "dentro de una hora")
    assert "I'll remind you here" in chat.last_post
    _, shown = await prompt_for(chat, model_server, ANA, GENERAL)
    (number,) = re.findall(r"\[(\d+)\] regar el helecho", shown)
    model_server.script = calling(("forget", {"quote": "cancela eso", "number": number}), then=RESULTS)
    await chat.say(ANA, "mejor cancélalo, cancela eso")
    assert "cancelled" in chat.last_post
    assert await later(hours=2) == []


@pytest.mark.parametrize(
    ("said", "call"),
    [
        ("the fern looks dry", {"quote": "remind me", "what": "the fern looks dry", "when": "in 1 hour"}),
        ("do remind everyone, somehow", {"what": "visit shop.example", "when": "in 1 hour"}),
        ("a reminder for the fern, back then", {"what": "the fern", "when": "2001-01-01 09:00"}),
        ("a reminder for the fern, whenever", {"what": "the fern", "when": "9999-12-31 23:59"}),
        ("a reminder for the fern, some day", {"what": "the fern", "when": "some day"}),
    ],
)
async def test_the_model_cannot_make_the_bot_speak_unasked(chat, model_server, later, said, call):
    model_server.script = calling(("remind", {"quote": said, **call}))
    await chat.say(ANA, said)
    assert (await chat.command(ANA, "/memory reminders")).rows == ()
    assert await later(days=1) == []


async def test_a_reminder_that_the_second_reading_finds_unasked_is_not_set(chat, model_server, later):
    call = ("remind", {"quote": "the fern looks dry", "what": "the fern looks dry", "when": "in 1 hour"})
    model_server.script = calling(call, Vetting={"unfounded": [1]})
    await chat.say(ANA, "the fern looks dry")
    assert await later(days=1) == []


@on_small
async def test_a_request_without_a_time_is_not_answered_with_a_false_promise(chat):
    await chat.say(ANA, "remind me every Friday to stretch")
    assert chat.last_post.startswith("No reminder is set.")
    assert "Usage: /memory remind" in (await chat.command(ANA, "/memory remind stretch")).text


async def test_a_failed_post_is_tried_again_and_in_the_end_listed(chat, later, memory, monkeypatch):
    async def refuse(*_, **__):
        raise PlatformError("down")

    await chat.say(ANA, "remind me in 1 minute to stretch")
    with monkeypatch.context() as patched:
        patched.setattr(chat.platform, "post", refuse)
        await later(minutes=2)
    assert [text for *_, text in await later(minutes=1)] == ["Reminder: stretch"]

    await chat.say(ANA, "remind me in 1 minute to sit")
    await set_mode(memory, Mode.OFF)
    assert [await later(hours=7) for _ in range(12)] == [[]] * 12
    assert "could not post it" in (await chat.command(ANA, "/memory reminders", RANDOM)).rows[0].note


@on_both
async def test_editing_the_request_moves_the_reminder_but_never_repeats_it(chat, later):
    message = await chat.say(ANA, "remind me in 1 hour to strech")
    await chat.edit(message, "remind me in 3 hours to stretch")
    assert await later(hours=2) == []
    assert len(await later(minutes=61)) == 1
    await chat.edit(message, "remind me in 3 hours to stretch well")
    assert await later(hours=9) == []


@on_both
async def test_a_promise_is_tracked_but_never_brought_up(chat, later, memory, model, model_server, clock):
    await set_mode(memory, Mode.LISTEN)
    await chat.overhear(ANA, "I'll send the slides tomorrow")
    await chat.overhear(ANA, "remind me in 1 hour to nap")
    if not model.small:
        await memory.consolidate()
    (promise,) = (await chat.command(ANA, "/memory reminders")).rows
    tomorrow = clock() + timedelta(days=1)
    assert (promise.text, promise.note.split()[:3]) == (
        "I'll send the slides tomorrow",
        ["promise", "for", f"{tomorrow:%A}"],
    )
    assert await later(days=3) == []
    asker = ANA if model.small else BO  # A capable model is shown the speaker's own, so that it can list and drop them.
    assert "promise" not in "".join(await prompt_for(chat, model_server, asker, GENERAL, "any news of the slides?"))
    await later(days=14)
    assert (await chat.command(ANA, "/memory reminders")).rows == ()
    polled = "SELECT 1 FROM memos WHERE platform = 'test' AND ended IS NULL"
    assert await memory.db.read(lambda db: db.execute(polled).fetchall()) == []


@on_both
async def test_no_promise_is_noted_where_learning_unasked_is_off(chat, memory):
    await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update={"learn_unasked": False}))
    await chat.say(ANA, "I'll send the slides tomorrow")
    assert (await chat.command(ANA, "/memory reminders")).rows == ()


async def test_a_terminal_shows_a_reminder_only_to_its_owner(cli):
    asked = await cli("chat", "--user", "ana", "--dm", stdin="/memory remind in 1 second water the fern\n")
    other = await cli("chat", "--user", "bo", stdin="/memory reminders\n")
    owner = await cli("chat", "--user", "ana", "--dm", stdin="/memory reminders\n")
    assert "fern" not in other.out
    assert (asked.out + owner.out).count("@ana Reminder: water the fern") == 1
