"""How a reply is shown."""

import asyncio
from itertools import pairwise

import pytest

from bot.chat.turn import APOLOGY
from bot.platforms.discord import platform
from memory.records.entries import Place
from tests.standins.discord import world
from tests.standins.model import Reply

SUPPRESS_EMBEDS = 1 << 2


@pytest.fixture
def quick_edits(monkeypatch):
    monkeypatch.setattr(platform, "EDIT_INTERVAL_SECONDS", 0.05)


async def test_bot_types_while_the_model_thinks(live, discord, ana, model_server):
    thought, usual = asyncio.Event(), model_server.script

    async def slow(body):
        await thought.wait()
        return usual(body)

    model_server.script = slow
    discord.mention(ana, discord.general, "hello")
    await discord.wait_for(lambda: discord.rest.count("POST", "/typing"))
    assert discord.posts(discord.general) == []
    thought.set()
    await discord.wait_for_post(discord.general, "OK.")


async def test_reply_streams_with_under_one_edit_a_second(live, discord, ana, answer_with):
    text = " ".join(f"word{n}" for n in range(40))
    answer_with(Reply(text, chunk_chars=7, chunk_seconds=0.1))
    await live.ask(ana, discord.general, "count")
    [post] = discord.posts(discord.general)
    assert post.content == text
    assert len(post.versions) >= 2
    assert all(text.startswith(version) for version in post.versions)
    previews = [call.time for call in discord.rest.calls if call.method == "PATCH"][:-1]
    assert all(later - earlier >= 1 for earlier, later in pairwise(previews))


async def test_long_code_block_is_split_with_fences_reopened_and_indentation_whole(live, discord, ana, answer_with):
    lines = [f"{'    ' * (n % 3)}value_{n} = compute({n})  # 😀" for n in range(300)]
    answer_with(Reply("\n".join(["```python", *lines, "```"]), chunk_chars=500))
    await live.ask(ana, discord.general, "write code")
    posts = discord.posts(discord.general)
    assert len(posts) > 3
    assert all(post.content.startswith("```python\n") and post.content.endswith("\n```") for post in posts)
    assert [line for post in posts for line in post.content.splitlines()[1:-1]] == lines
    assert [post.reply_to is not None for post in posts] == [True] + [False] * (len(posts) - 1)


async def test_open_fence_at_the_limit_is_closed_within_it(live, discord, ana, answer_with):
    answer_with(Reply("```\n" + "x" * 1994, chunk_chars=500))
    await live.ask(ana, discord.general, "write code")
    posts = [post.content for post in discord.posts(discord.general)]
    assert "".join(posts).count("x") == 1994
    assert all(post.count("```") == 2 for post in posts)


async def test_model_pings_nobody_in_a_post_or_an_edit(live, discord, ana, answer_with, quick_edits):
    text = f"@everyone @here {discord.role('crew')} {ana} "
    answer_with(Reply(text * 6, chunk_chars=len(text), chunk_seconds=0.1))
    await live.ask(ana, discord.general, "call everyone")
    [post] = discord.posts(discord.general)
    assert post.versions
    assert post.pinged == set()


async def test_unprompted_post_pings_only_the_person_who_asked_for_it(live, discord, ana, bo):
    await live.platform.post(Place(discord.guild.id, discord.general.id), f"Tell {bo} and @everyone", ping=ana.id)
    assert discord.posts(discord.general)[0].pinged == {ana.id}


async def test_links_of_the_models_get_no_preview(live, discord, ana):
    await live.ask(ana, discord.general, "hello")
    assert discord.posts(discord.general)[0].extra["flags"] & SUPPRESS_EMBEDS


async def test_reasoning_is_neither_shown_nor_stored(live, discord, ana, answer_with, quick_edits):
    answer_with(Reply("<think>scheming</think>Hi", chunk_chars=3, chunk_seconds=0.03))
    await live.ask(ana, discord.general, "hello")
    [post] = discord.posts(discord.general)
    assert post.content == (await live.stored(post)).text == "Hi"
    assert set(post.versions) <= {"H"}


async def test_server_that_refuses_tools_is_offered_them_once(live, discord, ana, model_server):
    model_server.refuses["tools"] = Reply(status=400, error="This model does not support tools.")
    await live.ask(ana, discord.general, "hello")
    offered = sum("tools" in body for body in model_server.requests)
    await live.ask(ana, discord.general, "hello again")
    assert [post.content for post in discord.posts(discord.general)] == ["OK.", "OK."]
    assert sum("tools" in body for body in model_server.requests) == offered > 0


async def test_broken_stream_ends_in_an_apology_in_place_of_the_half_reply(
    live, discord, ana, answer_with, quick_edits
):
    answer_with(Reply("This will not end well", chunk_seconds=0.05, ending="dropped"))
    asked = await live.ask(ana, discord.general, "hello")
    [post] = discord.posts(discord.general)
    assert post.content.startswith(APOLOGY)
    assert await live.stored(asked)


async def test_rate_limit_only_delays_a_reply(live, discord, ana):
    discord.rest.fail("POST", "/messages", 429, times=2)
    await live.ask(ana, discord.general, "hello")
    assert len(discord.posts(discord.general)) == 1


async def test_reply_is_plain_where_the_bot_cannot_read_history(live, discord, ana):
    channel = discord.channel("blind", overwrites={discord.bot: (0, world.HISTORY)})
    await live.ask(ana, channel, "hello")
    assert [post.reply_to for post in discord.posts(channel)] == [None]


async def test_channel_where_the_bot_may_not_write_gets_one_warning(live, discord, ana, caplog):
    asked = await live.ask(ana, discord.channel("news", overwrites={discord.bot: (0, world.SEND)}), "hello")
    [warning] = [record for record in caplog.records if record.levelname != "INFO"]
    assert "Check the bot's permissions" in warning.getMessage()
    assert await live.stored(asked)


async def test_kept_fact_gets_a_reaction_and_a_refused_one_does_not(live, discord, ana, model_server):
    usual = model_server.script

    def remembering(body):
        if "tools" in body and body["messages"][-1]["role"] == "user":
            return Reply(calls=[("remember", {"key": "editor", "value": "Kakoune"})])
        return usual(body)

    model_server.script = remembering
    refused = await live.ask(ana, discord.general, "Which editor is best?")
    kept = await live.ask(ana, discord.general, "My editor is Kakoune")
    assert (refused.reactions, kept.reactions) == ([], [platform.RECEIPT])
