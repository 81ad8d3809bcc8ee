import asyncio

import pytest

from bot.platforms.slack import posting
from bot.platforms.slack.text.messages import time_of
from bot.protocol.platform import PlatformError
from memory.records.entries import Place, Role
from tests.standins.slack import TEAM

RICH = "**Bold**, [a link](https://a.example) and <!here>\n\n| a | b |\n|-|-|\n| 1 | 2 |"


@pytest.fixture(autouse=True)
def quick_edits(monkeypatch):
    monkeypatch.setattr(posting, "EDIT_INTERVAL_SECONDS", 0.01)


async def answer(platform, core, text):
    async with platform.reply(core.got("receive")[-1]) as draft:
        return await draft.finish(text)


async def test_mention_and_dm_are_answered_in_their_threads(slack, acme, core, platform):
    root = await slack.mention(acme.general, acme.bo, "hi")
    await answer(platform, core, "one")
    await slack.mention(acme.general, acme.bo, "more", thread=root)
    await answer(platform, core, "two")
    session = await slack.dm(acme.bo, "hi")
    await answer(platform, core, "three")
    assert [post["text"] for post in slack.posts(acme.general, thread=root)] == ["one", "two"]
    assert [post["text"] for post in slack.posts(slack.dm_of(acme.bo), thread=session)] == ["three"]


async def test_reaction_shows_work_and_goes_even_after_a_failure(slack, acme, core, platform):
    ts = await slack.mention(acme.general, acme.bo, "hi")
    async with platform.reply(core.got("receive")[0]) as draft:
        draft.update("half a")
        await slack.wait_for(lambda: slack.reactions and slack.posts(acme.general))
    await platform.acknowledge(core.got("receive")[0])
    assert slack.reactions == {(acme.general, ts, "brain")}
    assert slack.posts(acme.general) == []


@pytest.mark.parametrize("word", ["word", "李雷"])
async def test_long_streamed_reply_is_delivered_whole(slack, acme, core, platform, word):
    words = [f"{word}{n}" for n in range(900)]
    await slack.mention(acme.general, acme.bo, "hi")
    async with platform.reply(core.got("receive")[0]) as draft:
        for count in (10, 500):
            draft.update(" ".join(words[:count]))
            await slack.wait_for_post(acme.general, words[count - 1])
        posted = await draft.finish(" ".join(words))
    assert " ".join(post["text"] for post in slack.posts(acme.general)).split() == words
    assert [post.id for post in posted] == [post["ts"] for post in slack.posts(acme.general)]


async def test_post_and_edit_are_rendered_alike_without_pings_or_previews(slack, acme, core, platform):
    await slack.mention(acme.general, acme.bo, "hi")
    async with platform.reply(core.got("receive")[0]) as draft:
        draft.update("First")
        await slack.wait_for_post(acme.general)
        await draft.finish(RICH)
    await answer(platform, core, RICH)
    edit, post = (dict(slack.calls)[method] for method in ("chat.update", "chat.postMessage"))
    for key in ("text", "parse", "link_names"):
        assert edit[key] == post[key]
    assert post["text"].startswith("*Bold*, <https://a.example|a link> and &lt;!here&gt;\n\n```\na | b")
    assert (post["link_names"], post["unfurl_links"], post["unfurl_media"]) == (False, False, False)


async def test_post_pings_only_whom_it_is_told_to(slack, acme, platform):
    await platform.post(Place(TEAM, acme.general), f"Call <@{acme.ana}>", ping=acme.bo)
    assert slack.posts(acme.general)[0]["text"] == f"<@{acme.bo}> Call &lt;@{acme.ana}&gt;"


async def test_rate_limited_post_is_sent_once(slack, acme, platform):
    slack.rate_limited["chat.postMessage"] = 1
    await platform.post(Place(TEAM, acme.general), "hi")
    assert (len(slack.posts(acme.general)), slack.count("chat.postMessage")) == (1, 2)


async def test_refused_post_is_a_platform_error_without_its_text(slack, acme, platform):
    await slack.remove(acme.general)
    with pytest.raises(PlatformError, match="not_in_channel") as caught:
        await platform.post(Place(TEAM, acme.general), "a quokka")
    assert "quokka" not in str(caught.value)


async def test_threads_history_is_its_root_and_its_newest_replies(slack, acme, platform):
    slack.page_items = 2
    root = await slack.say(acme.general, acme.ana, "root")
    replies = [await slack.say(acme.general, acme.bo, f"reply {n}", thread=root) for n in range(4)]
    thread = Place(TEAM, acme.general, root)
    await platform.post(thread, "mine")
    history = await platform.history(thread, after=None, limit=3)
    assert [(m.text, m.place.thread) for m in history] == [("root", ""), ("reply 3", root), ("mine", root)]
    assert history[-1].role is Role.ASSISTANT
    assert [m.text for m in await platform.history(thread, after=replies[2], limit=9)] == ["reply 3", "mine"]


async def test_channels_history_includes_new_replies_in_older_threads(slack, acme, platform):
    old = await slack.say(acme.general, acme.ana, "old")
    seen = await slack.say(acme.general, acme.ana, "seen")
    await slack.mention(acme.general, acme.bo, "in a thread", thread=old)
    await slack.say(acme.general, acme.bo, "joined", subtype="channel_join")
    await slack.say(acme.general, acme.bo, "new")
    history = await platform.history(Place(TEAM, acme.general), after=seen, limit=10)
    assert [(m.text, m.place.thread, m.addressed) for m in history] == [("in a thread", old, True), ("new", "", False)]


async def test_channels_history_reads_no_further_back_than_it_must(slack, acme, platform):
    ids = [slack.store(acme.general, {"user": acme.ana, "text": "hi"})["ts"] for _ in range(1000)]
    for missed, calls in ((3, 1), (450, 3)):
        slack.calls.clear()
        history = await platform.history(Place(TEAM, acme.general), after=ids[-missed - 1], limit=1000)
        assert ([m.id for m in history], slack.count("conversations.history")) == (ids[-missed:], calls)


async def test_threads_that_ended_before_a_time_are_not_fetched(slack, acme, platform):
    await slack.say(acme.general, acme.bo, "old reply", thread=await slack.say(acme.general, acme.ana, "old"))
    await asyncio.sleep(0.01)
    new = await slack.say(acme.general, acme.bo, "new")
    history = await platform.history(Place(TEAM, acme.general), after=None, limit=10, since=time_of(new))
    assert ([m.id for m in history], slack.count("conversations.replies")) == ([new], 0)


async def test_link_opens_a_message_in_its_thread(platform):
    link = platform.link(Place(TEAM, "C1", "1.000001"), "2.000002")
    assert link == "https://stand-in.slack.example/archives/C1/p2000002?thread_ts=1.000001&cid=C1"
    assert platform.link(Place(TEAM, "C1"), "typed-in-a-command") is None
