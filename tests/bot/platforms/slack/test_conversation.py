"""Talking to the real bot through Slack."""

import asyncio

import pytest

from bot.chat.access import LISTENING_NOTICE
from bot.chat.turn import APOLOGY
from bot.platforms.slack import posting
from memory import Place, Viewer
from memory.errors import StoreError
from memory.store import messages
from tests.bot.platforms.slack.running import running
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.slack import BOT_USER, TEAM
from tests.support import files_holding

RICH = "**Bold** and [a link](https://a.example)\n\n| a | b |\n|-|-|\n| 1 | 2 |\n\n"


def answers(slack, channel):
    return [post["text"] for post in slack.posts(channel) if post["text"] != LISTENING_NOTICE]


def reply_with(model_server, reply):
    model_server.script = lambda body: default_script(body) if schema_name(body) else reply


def remember_editor(body):
    if schema_name(body) or body["messages"][-1]["role"] == "tool" or "Remember" not in body["messages"][-1]["content"]:
        return default_script(body)
    return Reply(calls=[("remember", {"key": "favourite_editor", "value": "Kakoune"})])


@pytest.fixture
def prompt_for(slack, bot, memory, model_server):
    """Mention the bot, and return all that the model was shown."""

    async def ask(channel, user, text, **options):
        await bot.idle(writes=True)
        await memory.index.catch_up()
        asked = len(model_server.requests)
        await slack.mention(channel, user, text, **options)
        await bot.idle(writes=True)
        return prompt_text(model_server.requests[asked])

    return ask


async def test_mention_delivered_every_way_gets_one_reply(slack, acme, bot):
    ts = await slack.mention(acme.general, acme.bo, "hi")
    message = dict(slack.conversations[acme.general].messages[ts])
    for attempt in (1, 2):
        await slack.emit_message(acme.general, message, attempt=attempt)
        await slack.emit_mention(acme.general, message, attempt=attempt)
        await bot.idle(writes=True)
    assert [post["text"] for post in slack.posts(acme.general, thread=ts)] == ["OK."]


@pytest.mark.parametrize("emit", ["emit_message", "emit_mention"])
async def test_mention_of_which_only_a_retry_arrives_gets_one_reply(slack, acme, bot, emit):
    message = slack.store(acme.general, {"user": acme.bo, "text": f"<@{BOT_USER}> hi"})
    await getattr(slack, emit)(acme.general, message, attempt=2)
    await bot.idle(writes=True)
    assert answers(slack, acme.general) == ["OK."]


async def test_message_is_not_acknowledged_until_it_is_in_the_store(slack, acme, bot, memory, monkeypatch):
    def full(*_, **__):
        raise StoreError("The disk is full.")

    slack.ack_seconds = 0.5
    message = slack.store(acme.general, {"user": acme.bo, "text": f"<@{BOT_USER}> hi"})
    with monkeypatch.context() as patch:
        patch.setattr(messages, "add_each", full)
        envelope = slack.emit_message(acme.general, message)
        await slack.wait_for(lambda: envelope in slack.late)
        assert answers(slack, acme.general) == []
    # The last retry must come after the bot's own next try.
    slack.ack_seconds = 1.5
    await envelope
    assert await memory.messages.find(Place(TEAM, acme.general), message["ts"])
    await bot.idle(writes=True)
    assert answers(slack, acme.general) == ["OK."]


async def test_invitation_starts_listening_and_says_so_once(slack, acme, bot, prompt_for):
    await slack.invite(new := slack.add_channel("new", acme.ana, bot=False))
    await slack.say(new, acme.ana, "The offsite is in Tromso this year.")
    assert "Tromso" in await prompt_for(acme.general, acme.bo, "Where is the offsite?")
    assert [post["text"] for post in slack.posts(new)] == [LISTENING_NOTICE]


async def test_stored_fact_gets_a_receipt_and_is_known_elsewhere(slack, acme, model_server, prompt_for):
    model_server.script = remember_editor
    await prompt_for(acme.general, acme.bo, "Remember that my favourite editor is Kakoune")
    assert [name for *_, name in slack.reactions] == ["brain"]
    assert "Kakoune" in await prompt_for(acme.random, acme.bo, "Which one do I like best?")


async def test_memory_follows_guests_sharing_and_privacy(slack, acme, prompt_for):
    question = "What is the name of the new product?"
    await slack.say(acme.general, acme.ana, "The name of the new product is Heron.")
    await slack.say(acme.leads, acme.ana, "The name of the new product was nearly Osprey.")
    await slack.dm(acme.ana, "I wanted the name of the new product to be Puffin.")

    async def known(channel, user=acme.ana):
        prompt = await prompt_for(channel, user, question)
        return {bird for bird in ("Heron", "Osprey", "Puffin") if bird in prompt}

    assert await known(acme.random) == {"Heron"}
    assert await known(acme.leads) == {"Heron", "Osprey"}
    assert await known(slack.dm_of(acme.ana)) == {"Heron", "Osprey", "Puffin"}
    assert await known(slack.dm_of(acme.bo), acme.bo) == {"Heron"}
    assert await known(acme.lobby) == await known(slack.dm_of(acme.gus), acme.gus) == set()
    await slack.share(acme.random)
    assert await known(acme.random) == set()
    await slack.make_private(acme.general)
    await slack.invite(other := slack.add_channel("other", acme.ana, bot=False))
    assert await known(other) == set()


async def test_edit_replaces_the_old_text_everywhere(slack, acme, data_dir, prompt_for):
    ts = await slack.say(acme.general, acme.ana, "The offsite is in Tromso.")
    await slack.edit(acme.general, ts, "The offsite is in Bergen.")
    assert "Bergen" in await prompt_for(acme.random, acme.bo, "Where is the offsite?")
    assert files_holding(data_dir, "Tromso") == []


@pytest.mark.parametrize("event", ["message", "channel", "uninstall"])
async def test_deletion_takes_the_message_and_its_fact(slack, acme, bot, memory, model_server, data_dir, event):
    model_server.script = remember_editor
    ts = await slack.mention(acme.general, acme.bo, "Remember that my favourite editor is Kakoune")
    await bot.idle(writes=True)
    viewer = Viewer(Place(TEAM, acme.random), acme.bo)
    assert await memory.facts(viewer, acme.bo)
    await {
        "message": lambda: slack.delete(acme.general, ts),
        "channel": lambda: slack.delete_channel(acme.general),
        "uninstall": lambda: slack.emit({"type": "app_uninstalled"}),
    }[event]()
    assert await memory.facts(viewer, acme.bo) == []
    assert files_holding(data_dir, "Kakoune") == []
    assert bot.platform.is_online == (event != "uninstall")


async def test_long_code_block_is_split_with_its_fences_and_indentation(slack, acme, bot, model_server):
    lines = [f"    value_{n} = compute({n}, scale=2)" for n in range(300)]
    reply_with(model_server, Reply("```python\n" + "\n".join(lines) + "\n```", chunk_chars=500))
    await slack.mention(acme.general, acme.bo, "code, please")
    await bot.idle(writes=False)
    posts = [post.split("\n") for post in answers(slack, acme.general)]
    assert len(posts) > 2
    assert {(post[0], post[-1]) for post in posts} == {("```", "```")}
    assert [line for post in posts for line in post[1:-1]] == lines


async def test_streamed_reply_arrives_whole_and_renders_alike(slack, acme, bot, model_server, monkeypatch):
    monkeypatch.setattr(posting, "EDIT_INTERVAL_SECONDS", 0.02)
    words = [f"word{n}" for n in range(600)]
    reply_with(model_server, Reply(RICH + " ".join(words), chunk_chars=200, chunk_seconds=0.04))
    await slack.mention(acme.general, acme.bo, "go on")
    await bot.idle(writes=False)
    rendered = "*Bold* and <https://a.example|a link>\n\n```\na | b\n- | -\n1 | 2\n```\n\n"
    assert " ".join(answers(slack, acme.general)).removeprefix(rendered).split() == words
    begun = {method for method, sent in slack.calls if sent.get("text", "").startswith(rendered)}
    assert begun == {"chat.postMessage", "chat.update"}


async def test_reply_pings_nobody_and_shows_no_reasoning(slack, acme, bot, model_server, data_dir):
    reply_with(model_server, Reply(f"<think>a quokka</think>Hi <!here> <@{acme.ana}> <!subteam^S1>", chunk_chars=3))
    await slack.mention(acme.general, acme.bo, "hi")
    await bot.idle(writes=True)
    assert answers(slack, acme.general) == [f"Hi &lt;!here&gt; &lt;@{acme.ana}&gt; &lt;!subteam^S1&gt;"]
    assert files_holding(data_dir, "quokka") == []


async def test_another_bots_mention_starts_no_loop(slack, acme, bot):
    root = await slack.mention(acme.general, acme.bo, "hi")
    await bot.idle(writes=True)
    await slack.mention(acme.general, slack.add_user("Echo", bot=True), "and you?", thread=root, bot_id="B8")
    await bot.idle(writes=True)
    assert answers(slack, acme.general) == ["OK."]


async def test_allowed_webhook_under_several_names_is_never_one_person(slack, acme, bot, memory):
    await memory.workspaces.change_policy(TEAM, lambda policy: policy.model_copy(update={"integrations": ("B7",)}))
    for alias in ("Kit", "Lou"):
        await slack.say(acme.general, None, "I am vegan", subtype="bot_message", bot_id="B7", username=alias)
    turns = (await memory.messages.session(Place(TEAM, acme.general))).turns
    assert len({turn.author for turn in turns}) == 2


@pytest.mark.parametrize("name", ["a.b", "李雷"])
async def test_any_name_reaches_the_model_as_content(slack, acme, model_server, prompt_for, name):
    assert name in await prompt_for(acme.general, slack.add_user(name), "Who am I?")
    assert not any("name" in message for body in model_server.requests for message in body["messages"])


async def test_server_that_refuses_tools_still_answers_and_is_asked_once(slack, acme, model_server, prompt_for):
    model_server.refuses = {"tools": Reply(status=400, error="This model does not support tools")}
    for _ in range(2):
        model_server.requests.clear()
        await prompt_for(acme.general, acme.bo, "Why?")
    assert answers(slack, acme.general) == ["OK.", "OK."]
    assert {"tools" in body for body in model_server.requests} == {False}


async def test_failed_model_gets_an_apology_and_the_message_is_kept(slack, acme, bot, memory, model_server):
    reply_with(model_server, Reply(status=500))
    ts = await slack.dm(acme.bo, "hi")
    await bot.idle(writes=False)
    assert answers(slack, slack.dm_of(acme.bo))[0].startswith(APOLOGY)
    assert await memory.messages.find(Place(TEAM, slack.dm_of(acme.bo)), ts)
    assert slack.reactions == set()


async def test_shared_text_file_reaches_the_model(slack, acme, prompt_for):
    notes = slack.add_file("notes.txt", b"The kiln fires at noon.")
    assert "kiln fires at noon" in await prompt_for(acme.general, acme.bo, "What does it say?", files=[notes])


async def test_first_mention_in_a_thread_reads_that_thread(slack, acme, prompt_for):
    root = slack.store(acme.general, {"user": acme.ana, "text": "Tea or coffee?"})["ts"]
    slack.store(acme.general, {"user": acme.bo, "text": "Rooibos, always.", "thread_ts": root})
    prompt = await prompt_for(acme.general, acme.ana, "Sum this up", thread=root)
    assert prompt.index("Tea or coffee?") < prompt.index("Rooibos")


async def test_burst_from_one_person_gets_one_reply(slack, acme, memory, model_server):
    async with running(slack, memory, burst_seconds=1) as bot:
        await asyncio.gather(*(slack.dm(acme.bo, text) for text in ("so", "about the kiln", "when?")))
        await bot.idle(writes=False)
    assert answers(slack, slack.dm_of(acme.bo)) == ["OK."]
    assert "about the kiln" in prompt_text(model_server.requests[0])


async def test_mention_while_the_bot_is_down_is_answered_once(slack, acme, memory):
    async with running(slack, memory):
        root = await slack.say(acme.general, acme.bo, "before")
    await slack.mention(acme.general, acme.bo, "anyone?")
    await slack.mention(acme.general, acme.ana, "in a thread?", thread=root)
    await slack.dm(acme.bo, "a first DM")
    for _ in range(2):
        async with running(slack, memory):
            assert answers(slack, acme.general) == ["OK.", "OK."]
            assert answers(slack, slack.dm_of(acme.bo)) == ["OK."]


async def test_follow_up_needs_no_mention_after_a_restart_until_another_speaks(slack, acme, memory):
    async with running(slack, memory) as bot:
        root = await slack.mention(acme.general, acme.bo, "hi")
        await bot.idle(writes=True)
    async with running(slack, memory) as bot:
        for user, replies in ((acme.bo, 2), (acme.ana, 2), (acme.bo, 2)):
            await slack.say(acme.general, user, "and then?", thread=root)
            await bot.idle(writes=True)
            assert len(answers(slack, acme.general)) == replies
