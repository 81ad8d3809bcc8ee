"""What is heard, and how it reaches the model."""

import pytest

from bot.platforms.discord.incoming import WITHHELD
from memory.records.entries import Role
from tests.standins.discord import world

EMBED = {
    "title": "Build 41 failed",
    "description": "on main",
    "author": {"name": "Actions"},
    "fields": [{"name": "Job", "value": "lint", "inline": False}],
    "footer": {"text": "took 3 minutes"},
}


async def test_mention_gets_one_reply_that_quotes_it(live, discord, ana):
    asked = await live.ask(ana, discord.general, "hello there")
    [reply] = discord.posts(discord.general)
    assert (reply.content, reply.reply_to) == ("OK.", asked)
    assert (await live.stored(asked)).text == "hello there"
    assert (await live.stored(reply)).role is Role.ASSISTANT


async def test_second_delivery_gets_no_second_reply(live, discord, ana):
    discord.notify("MESSAGE_CREATE", await live.ask(ana, discord.general, "hello"))
    await live.settle()
    assert len(discord.posts(discord.general)) == 1


async def test_talk_between_people_is_neither_stored_nor_answered_by_default(live, discord, ana, bo):
    said = await live.say(ana, discord.general, f"{bo} lunch?")
    assert await live.stored(said) is None
    assert discord.posts(discord.general) == []


@pytest.mark.parametrize("ping", [True, False])
async def test_reply_to_the_bot_is_answered(live, discord, ana, bo, ping):
    await live.ask(ana, discord.general, "hello")
    await live.say(bo, discord.general, "why?", reply_to=discord.posts(discord.general)[0], ping=ping)
    assert len(discord.posts(discord.general)) == 2


async def test_quoted_message_reaches_the_model_and_is_not_stored(live, discord, ana, bo, prompt):
    quoted = discord.say(bo, discord.general, "the gate code changes on Monday")
    await live.ask(ana, discord.general, "translate this", reply_to=quoted)
    assert "Bo: the gate code changes on Monday" in prompt()
    assert await live.stored(quoted) is None


async def test_dm_needs_no_mention(live, discord, ana):
    await live.say(ana, discord.dm_channel(ana), "hello")
    assert [post.content for post in discord.posts(discord.dm_channel(ana))] == ["OK."]


async def test_mention_of_the_managed_role_counts_and_of_another_role_does_not(live, discord, ana):
    await live.say(ana, discord.general, f"{discord.role('mnemobot')} hello")
    assert discord.posts(discord.general) == []
    asked = await live.say(ana, discord.general, f"{discord.bot_role} hello")
    assert len(discord.posts(discord.general)) == 1
    assert (await live.stored(asked)).text == "hello"


async def test_mention_of_everyone_is_not_for_the_bot(live, discord, ana):
    await live.say(ana, discord.general, "@everyone hello", mention_everyone=True)
    assert discord.posts(discord.general) == []


async def test_markup_reaches_the_model_as_names_except_in_code(live, discord, ana, bo, prompt):
    crew, dev = discord.role("crew"), discord.channel("dev")
    await live.ask(ana, discord.general, f"tell {bo} and {crew} in {dev} <:wave:12> at <t:0:R>, `{bo}`")
    assert f"tell @Bo and @crew in #dev :wave: at 1970-01-01 00:00 UTC, `{bo}`" in prompt()


async def test_link_to_a_private_channel_does_not_give_its_name_away(live, discord, ana, prompt):
    await live.ask(ana, discord.general, f"what is in {discord.channel('layoffs', only=[ana])}?")
    assert "what is in #private-channel?" in prompt()


@pytest.mark.parametrize("name", ["a.b", "李雷"])
async def test_any_name_goes_in_the_content(live, discord, model_server, prompt, name):
    await live.ask(discord.user(name), discord.general, "hello")
    assert f"{name}: hello" in prompt()
    assert not any("name" in turn for body in model_server.requests for turn in body["messages"])


async def test_notices_of_discords_own_are_ignored(live, discord, ana):
    await live.set_mode(discord.general, "chat")
    joined = await live.say(ana, discord.general, "a thread's name", type=18)
    assert await live.stored(joined) is None


async def test_burst_gets_one_reply(offline, discord, ana, prompt):
    await offline.start(burst_seconds=0.5)
    discord.mention(ana, discord.general, "first")
    await offline.say(ana, discord.general, "second")
    assert len(discord.posts(discord.general)) == 1
    assert "Ana: first" in prompt()
    assert "Ana: second" in prompt()


async def test_text_file_and_picture_reach_the_model(live, discord, ana, model_server, prompt):
    files = {"notes.txt": "café at nine".encode("utf-16"), "cat.png": b"\x89PNG\r\n\x1a\n", "gone.txt": b""}
    await live.ask(ana, discord.general, "look", files=files)
    assert "café at nine" in prompt()
    assert "could not be downloaded" in prompt()
    assert "data:image/png;base64,iVBORw0KGgo=" in str(model_server.requests)


# Threads


async def test_thread_is_read_from_its_start_at_the_first_mention(live, discord, ana, bo, prompt):
    thread = discord.thread(discord.general, starter=await live.say(bo, discord.general, "shall we move the launch?"))
    await live.say(bo, thread, "March would suit")
    await live.ask(ana, thread, "sum this up")
    assert len(discord.posts(thread)) == 1
    assert prompt().index("shall we move the launch?") < prompt().index("March would suit")


async def test_forum_post_and_uncached_thread_are_answered(live, discord, ana):
    post = discord.thread(discord.channel("help", type=world.FORUM))
    old = discord.thread(discord.general, archived=True)
    for thread in (post, old):
        asked = await live.ask(ana, thread, "hello")
        assert len(discord.posts(thread)) == 1
        assert (await live.stored(asked)).place.channel == thread.parent.id


async def test_follow_up_in_a_thread_is_answered_after_a_restart_until_someone_else_speaks(live, discord, ana, bo):
    thread = discord.thread(discord.general)
    await live.ask(ana, thread, "hello")
    await live.restart()
    await live.say(ana, thread, "and then?")
    assert len(discord.posts(thread)) == 2
    await live.say(bo, thread, "I can help")
    await live.say(ana, thread, "thanks")
    assert len(discord.posts(thread)) == 2


# Modes


@pytest.mark.parametrize(
    ("mode", "stored", "replies"),
    [
        ("off", [False, False], 0),
        ("addressed", [False, True], 1),
        ("listen", [True, True], 1),
        ("chat", [True, True], 2),
    ],
)
async def test_mode_of_a_category_decides_for_the_threads_of_its_channels(
    live, discord, ana, bo, mode, stored, replies
):
    category = discord.channel("work", type=world.CATEGORY)
    thread = discord.thread(discord.channel("dev", parent=category))
    await live.set_mode(category, mode)
    said = [await live.say(bo, thread, "just talk"), await live.ask(ana, thread, "hello")]
    assert [await live.stored(message) is not None for message in said] == stored
    assert sum(post.reply_to in said for post in discord.posts(thread)) == replies


async def test_listening_is_announced_once(live, discord, ana):
    await live.set_mode(discord.general, "listen")
    await live.say(ana, discord.general, "one")
    await live.restart()
    await live.say(ana, discord.general, "two")
    [notice] = discord.posts(discord.general)
    assert "listening" in notice.content


async def test_without_the_intent_mentions_and_dms_work_and_nothing_is_overheard(offline, discord, ana):
    discord.message_content = False
    await offline.start()
    await offline.set_mode(discord.general, "chat")
    assert await offline.stored(await offline.say(ana, discord.general, "just talk")) is None
    assert discord.posts(discord.general) == []
    assert (await offline.stored(await offline.ask(ana, discord.general, "hello"))).text == "hello"
    await offline.say(ana, discord.dm_channel(ana), "hello")
    assert len(discord.posts(discord.general)) == len(discord.posts(discord.dm_channel(ana))) == 1


async def test_without_the_intent_the_model_is_told_why_a_role_mention_is_blank(offline, discord, ana, prompt):
    discord.message_content = False
    await offline.start()
    await offline.say(ana, discord.general, f"{discord.bot_role} hello")
    assert WITHHELD in prompt()


# Other bots


@pytest.mark.parametrize("mode", ["addressed", "chat"])
async def test_another_bot_is_never_answered(live, discord, ana, mode):
    other = discord.user("Echo", bot=True)
    await live.set_mode(discord.general, mode)
    await live.set_policy(integrations=(other.id,))
    await live.ask(ana, discord.general, "hello")
    await live.ask(other, discord.general, "hello to you", reply_to=discord.posts(discord.general)[-1])
    assert [post.content for post in discord.posts(discord.general)].count("OK.") == 1


async def test_integration_is_stored_only_once_allowed_with_its_embeds_flattened(live, discord):
    ci = discord.user("CI", bot=True)
    await live.set_mode(discord.general, "listen")
    assert await live.stored(await live.say(ci, discord.general, "", embeds=[EMBED])) is None
    await live.set_policy(integrations=(ci.id,))
    entry = await live.stored(await live.say(ci, discord.general, "", embeds=[EMBED]))
    assert (entry.role, entry.author_name) == (Role.INTEGRATION, "CI")
    assert entry.text == "Actions\nBuild 41 failed\non main\nJob: lint\ntook 3 minutes"
    layout = [{"type": 17, "components": [{"type": 10, "content": "Disk is full"}]}]
    assert (await live.stored(await live.say(ci, discord.general, "", components=layout))).text == "Disk is full"


async def test_names_of_one_webhook_are_never_one_person(live, discord):
    hook = world.snowflake()
    await live.set_mode(discord.general, "listen")
    await live.set_policy(integrations=(hook,))
    said = [discord.webhook(hook, name, discord.general, f"I am {name}") for name in ("Ash", "Birch")]
    await live.settle()
    ash, birch = [await live.stored(message) for message in said]
    assert (ash.author_name, birch.author_name) == ("Ash", "Birch")
    assert ash.author != birch.author
