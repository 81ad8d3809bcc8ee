from dataclasses import replace

import pytest

from bot.app import Bot
from bot.chat.access import LISTENING_NOTICE
from bot.protocol.events import Person
from memory.records.entries import Role
from memory.records.policy import Mode
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ANA, BO, GENERAL, Chat, MemoryPlatform, dm
from tests.support import serving

THREAD = replace(GENERAL, thread="t1")
CI = Person("b-ci", "CI")


async def configure(memory, **settings):
    await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update=settings))


def answers(chat):
    return [post for post in chat.platform.posts if post.text != LISTENING_NOTICE]


@pytest.mark.parametrize("where", [GENERAL, THREAD], ids=["channel", "thread"])
@pytest.mark.parametrize(
    ("mode", "addressed", "stored", "answered"),
    [
        (Mode.OFF, True, False, False),
        (Mode.ADDRESSED, False, False, False),
        (Mode.ADDRESSED, True, True, True),
        (Mode.LISTEN, False, True, False),
        (Mode.LISTEN, True, True, True),
        (Mode.CHAT, False, True, True),
    ],
)
async def test_mode_decides_what_is_stored_and_answered(chat, memory, where, mode, addressed, stored, answered):
    await configure(memory, modes={"general": mode})
    message = await chat.say(ANA, "The build is green", where, addressed=addressed)
    assert bool(await memory.messages.find(where, message.id)) == stored
    assert len(answers(chat)) == answered


async def test_channel_takes_its_categorys_mode_unless_it_has_its_own(chat, memory):
    await configure(memory, modes={"cat": Mode.OFF, "random": Mode.ADDRESSED})
    await chat.say(ANA, "Hello", replace(GENERAL, category="cat"))
    await chat.say(ANA, "Hello", replace(GENERAL, channel="random", category="cat"))
    assert [post.place.channel for post in answers(chat)] == ["random"]


async def test_bot_says_once_that_it_listens_and_again_after_a_pause(chat, memory):
    for mode in (Mode.LISTEN, Mode.LISTEN, Mode.ADDRESSED, Mode.LISTEN):
        await configure(memory, modes={"general": mode})
        await chat.bot.joined(GENERAL)
        await chat.overhear(ANA, "Morning")
    assert [post.text for post in chat.platform.posts] == [LISTENING_NOTICE] * 2


async def test_second_delivery_gets_no_second_reply(chat):
    message = await chat.say(ANA, "Hello")
    await chat.bot.receive(message)
    await chat.bot.idle(writes=True)
    assert len(chat.platform.posts) == 1


async def test_another_bot_is_never_answered(chat, memory):
    await configure(memory, modes={"general": Mode.CHAT}, integrations=("b-ci",))
    for where in (GENERAL, dm(CI)):
        await chat.say(CI, "Hello, other bot", where, role=Role.INTEGRATION, integration="b-ci")
    assert answers(chat) == []


async def test_only_allowed_integrations_are_stored(chat, memory):
    await configure(memory, modes={"general": Mode.LISTEN}, integrations=("b-ci",))
    allowed = await chat.overhear(CI, "Build 41 failed", role=Role.INTEGRATION, integration="b-ci")
    other = await chat.overhear(Person("b-ad", "Ads"), "Buy now", role=Role.INTEGRATION, integration="b-ad")
    assert (await memory.messages.find(GENERAL, allowed.id)).role is Role.INTEGRATION
    assert await memory.messages.find(GENERAL, other.id) is None


async def test_follow_up_in_a_thread_needs_no_mention_until_someone_else_speaks(chat):
    await chat.say(ANA, "Hello", THREAD)
    await chat.overhear(ANA, "And another thing", THREAD)
    assert len(answers(chat)) == 2
    await chat.overhear(BO, "I can help with that", THREAD)
    await chat.overhear(ANA, "Thanks Bo", THREAD)
    assert len(answers(chat)) == 2


async def test_follow_ups_end_when_the_bot_is_told_to_stop(chat):
    await chat.say(ANA, "Hello", THREAD)
    await chat.overhear(ANA, "ok, stop replying", THREAD)
    await chat.overhear(ANA, "Notes to myself", THREAD)
    assert len(answers(chat)) == 1


async def test_follow_up_in_a_thread_is_answered_after_a_restart(chat, memory, clock):
    await chat.say(ANA, "Hello", THREAD)
    platform = MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
        await Chat(bot, platform, clock).overhear(ANA, "And another thing", THREAD, id="later")
    assert len(platform.posts) == 1


async def test_burst_from_one_person_gets_one_reply(memory, model_server, clock):
    platform = MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=1.5)) as bot:
        chat = Chat(bot, platform, clock)
        await bot.receive(chat.message(ANA, "quick question"))
        await bot.receive(chat.message(ANA, "how do I rebase?", addressed=False))
        await bot.receive(chat.message(BO, "is lunch on?"))
        await bot.idle(writes=True)
    first, _ = reply_prompts(model_server)
    assert "quick question" in first
    assert first.endswith("how do I rebase?")


async def test_first_mention_in_a_thread_reads_it_without_storing_it(chat, memory, model_server):
    earlier = chat.message(BO, "The cache key is wrong", THREAD, addressed=False)
    await chat.say(ANA, "What do you make of this?", THREAD)
    assert "The cache key is wrong" in reply_prompts(model_server)[0]
    assert await memory.messages.find(THREAD, earlier.id) is None


async def test_thread_history_leaves_out_someone_who_opted_out(chat, memory, model_server):
    await memory.erasure.opt_out("w", BO.id)
    chat.message(BO, "The cache key is wrong", THREAD, addressed=False)
    await chat.say(ANA, "What do you make of this?", THREAD)
    assert "cache key" not in reply_prompts(model_server)[0]
