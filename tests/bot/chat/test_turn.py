import asyncio
from dataclasses import replace

import pytest

from bot.app import Bot
from bot.chat.turn import APOLOGY
from bot.protocol.events import Attachment, Person
from memory import Memory, ModelSettings, Viewer, open_model
from memory.llm.model import count_tokens
from tests.standins.model import Reply, prompt_text, schema_name
from tests.standins.parrot import parrot, reply_prompts
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, Chat, MemoryPlatform
from tests.standins.scripts import obliging, tool_results
from tests.standins.small import on_small
from tests.support import files_holding, serving, until

REMEMBER = ("remember", {"key": "editor", "value": "Kakoune"})


async def facts(memory, person=ANA):
    return {fact.claim.key: fact.claim.value for fact in await memory.facts(Viewer(GENERAL, person.id), person.id)}


def replying(reply):
    return lambda body: parrot(body) if schema_name(body) else reply


def calling(call, then):
    return lambda body: then if body["messages"][-1]["role"] == "tool" else replying(Reply(calls=[call]))(body)


def attached(name, media_type, data, size=None):
    async def read():
        return data

    return (Attachment(name, media_type, size or len(data), read),)


async def test_turn_without_tools_costs_one_call_before_its_reply(chat, model_server):
    posts_seen = []
    model_server.script = lambda body: posts_seen.append(len(chat.platform.posts)) or parrot(body)
    await chat.say(ANA, "My editor is Kakoune.")
    assert posts_seen == [0, 1]


async def test_window_holds_recent_turns_with_speakers_and_times(chat, model_server):
    first = await chat.say(ANA, "Is the build green?")
    await chat.say(BO, "And the docs?")
    assert f"{first.time:%H:%M}] Ana: Is the build green?\nOK.\n" in reply_prompts(model_server)[-1]


@pytest.mark.parametrize("name", ["a.b", "李雷"])
async def test_any_name_goes_in_the_content(chat, model_server, name):
    await chat.say(Person("u-1", name), "Hello")
    assert f"{name}: Hello" in reply_prompts(model_server)[0]
    assert not any("name" in message for message in model_server.requests[0]["messages"])


async def test_namesakes_are_told_apart(chat, model_server):
    await chat.say(Person("u-1", "Sam"), "First")
    await chat.say(Person("u-2", "Sam"), "Second")
    assert "Sam (1): First" in reply_prompts(model_server)[-1]
    assert "Sam (2): Second" in reply_prompts(model_server)[-1]


async def test_conversations_run_side_by_side_and_each_in_order(chat, model_server):
    release = asyncio.Event()

    async def script(body):
        if schema_name(body):
            return parrot(body)
        asked = body["messages"][-1]["content"].rsplit(": ", 1)[1]
        if asked == "slow":
            await release.wait()
        return asked

    model_server.script = script
    for person, text, where in ((ANA, "slow", GENERAL), (BO, "next", GENERAL), (BO, "elsewhere", RANDOM)):
        await chat.bot.receive(chat.message(person, text, where))
    await until(lambda: chat.platform.posts)
    release.set()
    await chat.bot.idle(writes=True)
    assert [post.text for post in chat.platform.posts] == ["elsewhere", "slow", "next"]


async def test_tool_call_stores_a_fact_and_ends_the_extra_signal_calls(chat, memory, model_server):
    model_server.script = calling(REMEMBER, "Noted.")
    said = await chat.say(ANA, "My editor is Kakoune.")
    assert (await facts(memory), chat.last_post) == ({"editor": "Kakoune"}, "Noted.")
    assert chat.platform.acknowledged == [said.id]
    model_server.script = parrot
    await chat.say(ANA, "The build is green today.")
    assert list(filter(None, map(schema_name, model_server.requests))) == ["Vetting"]


async def test_server_that_refuses_tools_is_asked_without_them_from_then_on(chat, memory, model_server):
    model_server.script = parrot
    model_server.refuses["tools"] = Reply(status=400, error="tools is not supported")
    said = await chat.say(ANA, "My editor is Kakoune.")
    model_server.requests.clear()
    await chat.say(ANA, "Thanks")
    assert (await facts(memory), chat.platform.acknowledged) == ({"editor": "Kakoune"}, [said.id])
    assert ["tools" in body for body in model_server.requests] == [False]


async def test_bot_does_not_claim_to_have_saved_what_the_gate_refused(chat, memory, model_server):
    refused = Reply(text="Saved it!", calls=[REMEMBER])
    model_server.script = lambda body: "" if body["messages"][-1]["role"] == "tool" else replying(refused)(body)
    await chat.say(ANA, "Which editor should I use?")
    assert chat.last_post.startswith("Not saved")
    assert (await facts(memory), chat.platform.acknowledged) == ({}, [])


async def test_reasoning_is_neither_posted_nor_stored(chat, model_server, data_dir):
    model_server.script = replying(Reply("<think>Zyxwomblat</think>Hi", reasoning="Zyxwomblat", chunk_chars=3))
    await chat.say(ANA, "Hello")
    assert chat.last_post == "Hi"
    assert files_holding(data_dir, "Zyxwomblat") == []


@pytest.mark.parametrize("failure", [Reply(status=500), Reply("Half an ans", ending="early"), Reply("")])
async def test_failed_reply_is_apologised_for_and_the_message_kept(chat, memory, model_server, failure):
    model_server.script = replying(failure)
    said = await chat.say(ANA, "My editor is Kakoune.")
    assert chat.last_post.startswith(APOLOGY)
    assert [turn.message_id for turn in (await memory.messages.session(GENERAL)).turns] == [said.id]


async def test_writes_wait_out_a_model_outage(chat, memory, model_server):
    model_server.script = lambda body: Reply(status=503)
    await chat.say(ANA, "My editor is Kakoune.")
    assert await facts(memory) == {}
    model_server.script = parrot
    await chat.bot.idle(writes=True)
    assert await facts(memory) == {"editor": "Kakoune"}


async def test_long_talk_stays_in_budget_with_a_summary_of_what_scrolled_out(model_server, data_dir, clock):
    model_server.script = lambda body: {"summary": "Ana planned a regatta."} if schema_name(body) else "OK."
    settings, platform = ModelSettings(base_url=model_server.url, context_tokens=4000), MemoryPlatform()
    async with (
        open_model(settings) as model,
        Memory.open(data_dir, model=model, clock=clock) as memory,
        serving(Bot(memory, platform, burst_seconds=0)) as bot,
    ):
        chat = Chat(bot, platform, clock)
        for number in range(14):
            await chat.say(ANA, f"Question {number}: " + "what about the boats and sails " * 12 + "?")
            await memory.writer.consolidate_due()
        await chat.say(ANA, "x " * 20_000)
    assert max(count_tokens(prompt_text(body)) for body in model_server.requests) < 4000
    assert "Ana planned a regatta." in reply_prompts(model_server)[-2]


async def test_quoted_message_reaches_the_model(chat, model_server):
    quoted = chat.message(BO, "The cache key is wrong", addressed=False)
    await chat.say(ANA, "Is that so?", reply_to=quoted.id, quoted=quoted)
    assert "Bo: The cache key is wrong" in reply_prompts(model_server)[0]


async def test_text_attachment_is_read_and_an_oversized_one_is_named(chat, model_server):
    await chat.say(ANA, "See this", attachments=attached("ci.log", "text/plain", "error E0502".encode("utf-16")))
    await chat.say(ANA, "And this", attachments=attached("big.log", "text/plain", b"unread", 10**10))
    small, big = reply_prompts(model_server)
    assert "error E0502" in small
    assert "Not read: big.log" in big


async def test_image_goes_to_the_model(chat, model_server):
    await chat.say(ANA, "What is this?", attachments=attached("a.png", "image/png", b"\x89PNG\r\n\x1a\n"))
    assert "image_url" in [part["type"] for part in model_server.requests[0]["messages"][-1]["content"]]


@pytest.mark.parametrize(
    ("model", "words"),
    [
        ("capable", "forget my address"),
        ("small", "forget my address"),
        ("small", "Could you please forget that I live at Elm Row?"),
    ],
    indirect=["model"],
)
async def test_plain_words_forget_a_fact_after_a_yes(chat, memory, model_server, words):
    model_server.script = obliging()
    await chat.command(ANA, "/memory set address Elm Row")
    await chat.command(ANA, "/memory set editor Kakoune")
    await chat.say(ANA, words)
    assert await facts(memory) == {"address": "Elm Row", "editor": "Kakoune"}
    await chat.say(ANA, "yes")
    assert await facts(memory) == {"editor": "Kakoune"}


async def test_model_cannot_erase_a_fact_unasked(chat, memory, model_server):
    model_server.script = parrot
    await chat.say(ANA, "My editor is Kakoune.")
    model_server.script = calling(("forget", {"quote": "forget my editor", "key": "editor"}), "Done.")
    await chat.say(ANA, "What is new?")
    model_server.script = obliging()
    await chat.say(ANA, "yes")
    assert await facts(memory) == {"editor": "Kakoune"}


async def test_unstorable_characters_do_not_lose_a_message(chat, memory):
    said = await chat.say(replace(ANA, name="An\ud83da"), "Hello \0 \ud83d '); DROP TABLE records; -- \"NEAR(")
    assert "DROP TABLE" in (await memory.messages.find(GENERAL, said.id)).text
    assert chat.last_post == "OK."


async def test_second_stop_during_a_turn_leaves_nothing_running(memory, model_server, clock):
    model_server.script = lambda body: asyncio.Event().wait()
    platform = MemoryPlatform()
    bot = Bot(memory, platform, burst_seconds=0)
    running = asyncio.create_task(bot.run())
    await bot.receive(Chat(bot, platform, clock).message(ANA, "Hello"))
    await until(lambda: model_server.requests)
    for _ in range(2):
        running.cancel()
        await asyncio.sleep(0.05)
    await asyncio.wait([running])
    assert [task for task in asyncio.all_tasks() if task.get_coro().__qualname__ == "Worker.run"] == []


@pytest.mark.parametrize(
    "whose",
    ["me", "the user", ANA.name, f"@{ANA.name}", ANA.id, f"<@{ANA.id}>", f"user:{ANA.id}"],
)
async def test_fact_is_the_speakers_however_the_model_names_them(chat, memory, model_server, whose):
    model_server.script = calling(("remember", REMEMBER[1] | {"about": whose}), "Noted.")
    await chat.say(ANA, "My editor is Kakoune.")
    assert await facts(memory) == {"editor": "Kakoune"}


@pytest.mark.parametrize("arguments", [{"fact": "Ana uses Kakoune"}, {"key": "editor", "value": "She uses Kakoune"}])
async def test_fumbled_call_does_not_lose_the_fact(chat, memory, model_server, arguments):
    model_server.script = calling(("remember", arguments), "Noted.")
    await chat.say(ANA, "My editor is Kakoune.")
    assert await facts(memory) == {"editor": "Kakoune"}
    assert [post.text for post in chat.platform.posts] == ["Noted."]


@on_small
async def test_plain_request_is_kept_though_the_model_writes_only_prose(chat, memory, model_server):
    model_server.script = lambda body: "Sure thing."
    await chat.say(ANA, "My shell is fish.")
    await chat.say(ANA, "Remember that my editor is Kakoune.")
    assert await facts(memory) == {"editor": "Kakoune", "shell": "fish"}


@pytest.mark.parametrize("claim", ["Got it, saved!", "I’ve stored your password.", "I'll remember that."])
@on_small
async def test_models_claim_gives_way_to_the_refusal(chat, model_server, claim):
    model_server.script = lambda body: f"{claim} Passwords are best stored in a vault."
    await chat.say(ANA, "Remember that my password is hunter2")
    (post,) = chat.platform.posts
    assert post.text.startswith("Passwords are best stored in a vault.\n\nNot saved: I keep no passwords")


async def test_claim_beside_a_refused_call_gives_way_to_what_the_model_says_of_the_refusal(chat, model_server):
    claim = Reply("Got it, saved!", calls=[("remember", {"key": "password", "value": "hunter2"})])
    model_server.script = lambda body: "".join(tool_results(body)) or replying(claim)(body)
    await chat.say(ANA, "Remember that my password is hunter2")
    (post,) = chat.platform.posts
    assert post.text.startswith("Not saved: I keep no passwords")


async def test_bug_in_a_turn_is_apologised_for_and_logged(chat, memory, monkeypatch, caplog):
    monkeypatch.setattr(memory, "recall", None)
    await chat.say(ANA, "Hello")
    assert chat.last_post.startswith(APOLOGY)
    assert "TypeError" in caplog.text
