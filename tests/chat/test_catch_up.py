from dataclasses import replace

import pytest

from bot.app import Bot
from bot.chat.access import LISTENING_NOTICE
from memory.policy import Mode
from tests.standins.platform import ANA, BO, GENERAL, dm
from tests.support import serving


@pytest.fixture
def restart(chat, memory, model):
    async def connect(workspaces=("w",)):
        async with serving(Bot(memory, model, chat.platform, burst_seconds=0)) as bot:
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
    assert await memory.log.find(GENERAL, missed.id)


async def test_talk_is_caught_up_on_only_since_the_bot_said_it_listens(chat, memory, restart):
    await restart()
    before = chat.message(BO, "Said before the notice", addressed=False)
    await memory.workspaces.change_policy("w", lambda p: p.model_copy(update={"modes": {"general": Mode.LISTEN}}))
    await restart()
    after = chat.message(BO, "Said after the notice", addressed=False)
    await restart()
    assert await memory.log.find(GENERAL, before.id) is None
    assert await memory.log.find(GENERAL, after.id)


async def test_active_dms_and_threads_are_caught_up_on(chat, restart):
    places = [dm(ANA), replace(GENERAL, thread="t1")]
    await restart()
    for where in places:
        await chat.say(ANA, "Hello", where)
        chat.message(ANA, "Still there?", where)
    await restart()
    assert [len([post for post in answers(chat) if post.place == where]) for where in places] == [2, 2]


async def test_message_stored_just_before_a_kill_is_answered(chat, memory, restart):
    await memory.log.add([chat.message(ANA, "Anyone there?").stored()], live=True)
    await restart()
    await restart()
    assert len(answers(chat)) == 1


async def test_erased_message_is_not_caught_up_on(chat, memory, restart):
    await restart()
    missed = chat.message(ANA, "Anyone there?")
    await chat.say(ANA, "Hello", dm(ANA))
    await memory.forget("w", ANA.id)
    await restart()
    assert await memory.log.find(GENERAL, missed.id) is None
    assert len(answers(chat)) == 1


async def test_workspace_that_removed_the_bot_meanwhile_is_erased(chat, memory, restart):
    await restart()
    await chat.say(ANA, "Hello")
    await restart(workspaces=("another",))
    assert not (await memory.log.session(GENERAL)).turns


async def test_another_bots_token_erases_nothing(chat, memory, restart):
    await restart()
    said = await chat.say(ANA, "Hello")
    chat.platform.me = replace(chat.platform.me, id="u-trial")
    await restart(workspaces=("another",))
    assert await memory.log.find(GENERAL, said.id)
