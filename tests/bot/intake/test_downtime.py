import asyncio
from dataclasses import replace

import pytest

from bot.app import Bot
from bot.chat.access import LISTENING_NOTICE
from bot.intake.downtime import MOST_ELSEWHERE
from bot.intake.gaps import MOST_TRIES
from bot.protocol.platform import PlatformError
from memory.records.entries import Visibility
from memory.records.policy import Mode
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, dm
from tests.support import serving, until


@pytest.fixture
def restart(chat, memory):
    async def connect(workspaces=("w",)):
        async with serving(Bot(memory, chat.platform, burst_seconds=0)) as bot:
            await bot.connected(workspaces, [GENERAL])
            await bot.idle(writes=True)

    return connect


def answers(chat):
    return [post for post in chat.platform.posts if post.text != LISTENING_NOTICE]


async def test_first_start_answers_nothing_old(chat, restart):
    chat.message(ANA, "Anyone there?")
    await restart()
    assert answers(chat) == []


async def test_mention_during_downtime_is_answered_once(chat, restart):
    await restart()
    chat.message(ANA, "Anyone there?")
    await restart()
    await restart()
    assert len(answers(chat)) == 1


async def test_old_missed_mention_is_stored_and_not_answered(chat, memory, restart, clock):
    await restart()
    missed = chat.message(ANA, "Anyone there?")
    clock.skip(hours=2)
    await restart()
    assert answers(chat) == []
    assert await memory.messages.find(GENERAL, missed.id)


async def test_talk_is_caught_up_on_only_since_the_bot_said_it_listens(chat, memory, restart):
    await restart()
    before = chat.message(BO, "Said before the notice", addressed=False)
    await memory.workspaces.change_policy("w", lambda p: p.model_copy(update={"modes": {"general": Mode.LISTEN}}))
    await restart()
    after = chat.message(BO, "Said after the notice", addressed=False)
    await restart()
    assert await memory.messages.find(GENERAL, before.id) is None
    assert await memory.messages.find(GENERAL, after.id)


async def test_active_dms_and_threads_are_caught_up_on(chat, restart):
    places = [dm(ANA), replace(GENERAL, thread="t1")]
    await restart()
    for where in places:
        await chat.say(ANA, "Hello", where)
        chat.message(ANA, "Still there?", where)
    await restart()
    assert [len([post for post in answers(chat) if post.place == where]) for where in places] == [2, 2]


async def test_message_stored_just_before_a_kill_is_answered(chat, memory, restart):
    await memory.messages.add([chat.message(ANA, "Anyone there?").stored()], live=True)
    await restart()
    await restart()
    assert len(answers(chat)) == 1


async def test_erased_message_is_not_caught_up_on(chat, memory, restart):
    await restart()
    missed = chat.message(ANA, "Anyone there?")
    await chat.say(ANA, "Hello", dm(ANA))
    await memory.forget("w", ANA.id)
    await restart()
    assert await memory.messages.find(GENERAL, missed.id) is None
    assert len(answers(chat)) == 1


async def test_workspace_that_removed_the_bot_meanwhile_is_erased(chat, memory, restart):
    await restart()
    await chat.say(ANA, "Hello")
    await restart(workspaces=("another",))
    assert not (await memory.messages.session(GENERAL)).turns


async def test_another_bots_token_erases_nothing(chat, memory, restart):
    await restart()
    said = await chat.say(ANA, "Hello")
    chat.platform.me = replace(chat.platform.me, id="u-trial")
    await restart(workspaces=("another",))
    assert await memory.messages.find(GENERAL, said.id)


class Flaky:
    """The history of #general fails while `broken`, and can be held up once it is fetched."""

    def __init__(self, history):
        self._history = history
        self.broken, self.tries = True, 0
        self.fetched, self.release = asyncio.Event(), asyncio.Event()
        self.release.set()

    async def __call__(self, place, **within):
        if place != GENERAL:
            return await self._history(place, **within)
        self.tries += 1
        if self.broken:
            raise PlatformError("No permission.")
        found = await self._history(place, **within)
        self.fetched.set()
        await self.release.wait()
        return found


@pytest.fixture
async def flaky(chat):
    await chat.bot.connected(["w"], [GENERAL, RANDOM])
    await chat.bot.idle(writes=True)
    chat.platform.history = Flaky(chat.platform.history)
    return chat.platform.history


async def reconnect(chat):
    await chat.bot.connected(["w"], [GENERAL, RANDOM])
    await chat.bot.idle(writes=True)


async def test_gap_is_not_crowded_out_by_what_was_said_after_it(chat, memory, flaky, clock):
    missed = chat.message(ANA, "Anyone there?")
    await reconnect(chat)
    clock.skip(minutes=10)
    for _ in range(MOST_ELSEWHERE):
        chat.message(BO, "Talk", addressed=False)
    flaky.broken = False
    await until(lambda: answers(chat), 10)
    assert await memory.messages.find(GENERAL, missed.id)


async def test_channel_that_always_fails_holds_nothing_back_and_is_given_up(chat, memory, flaky, clock, caplog):
    missed = chat.message(ANA, "Anyone there?", RANDOM)
    await reconnect(chat)
    assert await memory.messages.find(RANDOM, missed.id)
    said = await chat.say(ANA, "Hello", RANDOM)
    await chat.bot._downtime.note_progress()
    assert await memory.workspaces.heard_until("test") == {"": said.time}
    for _ in range(2 * 24 * 6):
        clock.skip(minutes=10)
        await chat.bot._downtime.retry_due()
    assert flaky.tries == MOST_TRIES
    assert "Gave up" in caplog.text


async def test_gap_waits_longer_after_each_try_and_while_the_platform_is_offline(chat, flaky, clock):
    await reconnect(chat)
    tries = []
    for minutes, online in [(0, True), (1, True), (1, True), (1, True), (60, False), (0, True)]:
        chat.platform.is_online = online
        clock.skip(minutes=minutes)
        await chat.bot._downtime.retry_due()
        tries.append(flaky.tries)
    assert tries == [1, 2, 3, 3, 3, 4]


async def test_gap_of_a_deleted_channel_is_dropped(chat, flaky, clock):
    await reconnect(chat)
    await chat.bot.place_deleted("w", GENERAL.channel)
    clock.skip(hours=1)
    await chat.bot._downtime.retry_due()
    assert flaky.tries == 1


@pytest.mark.parametrize("retry", [False, True])
async def test_edit_and_change_of_audience_outlast_what_was_just_fetched(chat, memory, flaky, clock, retry):
    missed = chat.message(ANA, "Old text")
    flaky.release.clear()
    if retry:
        await reconnect(chat)
        clock.skip(minutes=1)
    flaky.broken = False
    if not retry:
        await chat.bot.connected(["w"], [GENERAL])
    await asyncio.wait_for(flaky.fetched.wait(), 10)
    private = replace(GENERAL, visibility=Visibility.PRIVATE)
    await chat.bot.place_changed(private)
    await chat.bot.edit(replace(missed, place=private, text="New text"))
    flaky.release.set()

    async def is_edited():
        return (entry := await memory.messages.find(GENERAL, missed.id)) and entry.text == "New text"

    await until(is_edited, 10)
    await chat.bot.idle(writes=True)
    assert [channel.visibility for channel in await memory.workspaces.channels("w")] == ["private"]
