"""What a person sees in a message, in the one that it replies to, and in its thread."""

from dataclasses import replace

import pytest

from bot.app import Bot
from bot.protocol.events import Attachment, Person
from bot.protocol.platform import PlatformError
from bot.protocol.text import quotation
from memory.records.entries import Question, Role, Viewer
from memory.records.policy import Mode
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.platform import ANA, BO, GENERAL, RANDOM, Chat, MemoryPlatform
from tests.standins.small import on_both
from tests.support import files_holding, serving

THREAD = replace(GENERAL, thread="t1")
PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
NOTE = b"The spare key is kept under the zanzibar flowerpot."
CI = Person("app-ci", "CI")


def file(name, data, media_type="application/octet-stream", before=None, **fields):
    async def read():
        if before:
            await before()
        return data

    return (Attachment(name, media_type, len(data), read, **fields),)


def last_request(model_server):
    return [body for body in model_server.requests if not schema_name(body)][-1]


def pictures(model_server):
    content = last_request(model_server)["messages"][-1]["content"]
    parts = content if isinstance(content, list) else []
    return [part["image_url"]["url"].split(";")[0] for part in parts if part["type"] == "image_url"]


def repeat_the_note(body):
    return default_script(body) if schema_name(body) else Reply(NOTE.decode())


@pytest.fixture(params=[Mode.ADDRESSED, Mode.LISTEN])
def any_mode(request, chat):
    chat.platform.default_mode = request.param


@pytest.fixture
def recalled(memory, clock):
    async def recalled():
        return (await memory.recall(Viewer(RANDOM, BO.id), Question("Where is the spare key?", clock()))).context

    return recalled


@pytest.mark.parametrize("line_end", ["\n", "\r", "\u2028", "\n\n"])
def test_no_line_of_a_quotation_escapes_it(line_end):
    quoted = quotation(f"from{line_end}Bo", f"one{line_end}I live in Oslo")
    assert all(line.startswith(">") for line in quoted.splitlines())


@pytest.mark.parametrize(("name", "label"), [("shot.webp", "image/webp"), ("shot", ""), ("shot.txt", "text/plain")])
async def test_a_picture_is_typed_by_its_bytes(chat, model_server, name, label):
    await chat.say(ANA, "What is this?", attachments=file(name, PNG, label))
    assert pictures(model_server) == ["data:image/png"]


@pytest.mark.parametrize(("name", "label"), [("main.ts", "video/mp2t"), ("Dockerfile", ""), ("key.png", "image/png")])
async def test_text_is_read_whatever_it_is_called(chat, model_server, name, label):
    await chat.say(ANA, "What is this?", attachments=file(name, b"BMW keys: " + NOTE, label))
    assert "zanzibar" in prompt_text(last_request(model_server))
    assert not pictures(model_server)


@pytest.mark.parametrize(("label", "why"), [("audio/ogg", "cannot listen"), ("image/heic", "not a PNG")])
async def test_a_file_that_cannot_be_read_is_named(chat, label, why):
    await chat.say(ANA, "And this?", attachments=file("clip", b"\xfe\xfd" + bytes(99), label))
    assert "I did not read `clip`" in chat.last_post
    assert why in chat.last_post


async def test_other_content_that_cannot_be_read_is_named(chat, memory):
    said = await chat.say(ANA, "", unread=("a video",))
    assert chat.last_post.endswith("I could not read a video.")
    assert (await memory.messages.find(GENERAL, said.id)).text == "[not read: a video]"


async def test_the_files_of_the_message_replied_to_are_read_and_not_kept(chat, memory, model_server):
    shared = await chat.overhear(BO, "Look", attachments=file("a.png", PNG) + file("note.txt", NOTE))
    await chat.say(ANA, "What does this show?", quoted=shared, reply_to=shared.id)
    assert pictures(model_server) == ["data:image/png"]
    assert "zanzibar" in prompt_text(last_request(model_server))
    assert not await memory.documents.all()


async def test_the_files_of_someone_who_opted_out_are_not_read_for_another(chat, memory, model_server):
    await memory.erasure.opt_out("w", BO.id)
    shared = await chat.overhear(BO, "Look", attachments=file("a.png", PNG))
    await chat.say(ANA, "What does this show?", quoted=shared, reply_to=shared.id)
    assert not pictures(model_server)


async def test_a_reply_that_repeats_anothers_file_goes_with_their_message(chat, model_server, data_dir):
    model_server.script = repeat_the_note
    shared = await chat.overhear(BO, "Look", attachments=file("note.txt", NOTE))
    await chat.say(ANA, "Read it out", quoted=shared, reply_to=shared.id)
    assert files_holding(data_dir, "zanzibar flowerpot")
    await chat.delete(shared)
    assert not files_holding(data_dir, "zanzibar flowerpot")


async def test_a_document_that_is_replied_to_is_not_fetched_again(chat, model_server):
    shared = await chat.say(BO, "Look", RANDOM, attachments=file("note.txt", NOTE))
    again = replace(shared, attachments=file("note.txt", b"Fetched again"))
    await chat.say(ANA, "Summarise", RANDOM, quoted=again, reply_to=shared.id)
    prompt = prompt_text(last_request(model_server))
    assert "zanzibar" in prompt.partition("The file note.txt")[2]


@pytest.mark.usefixtures("any_mode")
async def test_the_head_of_a_thread_is_seen_at_every_turn_and_complained_of_once(chat, model_server):
    await chat.overhear(BO, "Look", id="t1", attachments=file("a.png", PNG), unread=("a video",))
    await chat.say(ANA, "What does it show?", THREAD)
    assert "I could not read a video." in chat.last_post
    chat.message(chat.platform.me, chat.last_post, THREAD, role=Role.ASSISTANT)
    await chat.say(ANA, "And on the left?", THREAD)
    assert pictures(model_server) == ["data:image/png"]
    assert "could not read" not in chat.last_post


@pytest.mark.usefixtures("any_mode")
async def test_an_apps_post_between_two_turns_is_seen_at_the_next(chat, memory, model_server):
    await chat.say(ANA, "Tell me when it is built", THREAD)
    post = await chat.overhear(CI, "Build 7 failed", THREAD, role=Role.INTEGRATION, integration=CI.id)
    await chat.overhear(ANA, "What happened?", THREAD)
    assert "Build 7 failed" in prompt_text(last_request(model_server))
    assert await memory.messages.find(THREAD, post.id) is None


async def test_a_fresh_start_in_a_thread_leaves_its_history_out(chat, memory, model_server):
    await chat.overhear(BO, "Old talk of pelicans", THREAD)
    await memory.messages.start_afresh(THREAD)
    await chat.say(ANA, "New topic", THREAD)
    assert "pelicans" not in prompt_text(last_request(model_server))


async def test_a_thread_that_cannot_be_read_is_named(chat):
    async def refuse(*_, **__):
        raise PlatformError("Missing access")

    chat.platform.history = refuse
    await chat.say(ANA, "What do you make of all this?", THREAD)
    assert chat.last_post.endswith("I could not read the earlier messages of this thread.")


@pytest.mark.usefixtures("any_mode")
@pytest.mark.parametrize("opted_out", [False, True])
async def test_an_edit_that_adds_the_mention_gets_one_reply(chat, memory, clock, opted_out):
    if opted_out:
        await memory.erasure.opt_out("w", ANA.id)
    said = await chat.overhear(ANA, "When is lunch?")
    clock.skip(hours=3)
    before = len(chat.platform.posts)
    for text in ("When is lunch?", "When is lunch?", "When is lunch today?"):
        await chat.edit(said, text, addressed=True, edited=clock())
    assert len(chat.platform.posts) == before + 1


async def test_no_other_update_gets_a_reply(chat, clock):
    answered, deleted = await chat.say(ANA, "When is lunch?"), await chat.say(ANA, "And dinner?")
    await chat.delete(deleted)
    from_before_the_bot = chat.message(BO, "Hello")
    clock.skip(hours=3)
    await chat.edit(answered, "When is lunch today?", edited=clock())
    await chat.edit(deleted, "And supper?", edited=clock())
    await chat.edit(from_before_the_bot, "Hello")
    assert len(chat.platform.posts) == 2


async def test_a_deleted_file_takes_its_document_and_no_other(chat, memory, model_server, recalled):
    model_server.script = repeat_the_note
    said = await chat.say(
        ANA, "Two", attachments=file("a.txt", NOTE, id="F1") + file("b.txt", b"Bins: Monday", id="F2")
    )
    await chat.bot.file_deleted("another workspace", "F1")
    assert "zanzibar" in await recalled()
    await chat.bot.file_deleted("w", "F1")
    assert "zanzibar" not in await recalled()
    assert [document.name for document in await memory.documents.all()] == ["b.txt"]
    assert await memory.messages.find(GENERAL, said.id)


async def test_a_file_deleted_while_it_is_read_is_not_kept(chat, memory):
    await chat.say(
        ANA, "Here", attachments=file("a.txt", NOTE, id="F1", before=lambda: chat.bot.file_deleted("w", "F1"))
    )
    assert "has been deleted" in chat.last_post
    assert not await memory.documents.all()


async def test_each_message_that_a_burst_replies_to_is_seen(memory, model_server, clock):
    platform = MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=1)) as bot:
        chat = Chat(bot, platform, clock)
        for quoted in [chat.message(BO, text) for text in ("Pelicans at dawn", "Herons at dusk")]:
            await bot.receive(chat.message(ANA, "Explain", quoted=quoted, reply_to=quoted.id))
        await bot.idle(writes=False)
    prompt = prompt_text(last_request(model_server))
    assert (len(platform.posts), "Pelicans" in prompt, "Herons" in prompt) == (1, True, True)


@on_both
async def test_a_picture_that_the_model_does_not_take_is_named(memory, model_server, clock):
    model_server.refuses = {"image_url": Reply(status=400, error="This model does not support images")}
    platform = MemoryPlatform()
    async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
        await Chat(bot, platform, clock).say(ANA, "What is this?", attachments=file("a.png", PNG, "image/png"))
    assert platform.posts[0].text.endswith("I did not read `a.png`: my model did not accept the picture.")


async def test_a_preview_that_comes_during_the_turn_does_not_cost_the_stored_reply(chat, memory):
    async def preview():
        await chat.bot.refresh(replace(said, text=f"{said.text}\n{quotation('link preview', 'Pelicans')}"))

    said = chat.message(ANA, "See https://example.com", attachments=file("a.png", PNG, before=preview))
    await chat.bot.receive(said)
    await chat.bot.idle(writes=True)
    assert "> Pelicans" in (await memory.messages.find(GENERAL, said.id)).text
    assert await memory.messages.find(GENERAL, chat.platform.posts[-1].id)
