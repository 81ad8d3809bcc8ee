from dataclasses import replace

import pytest

from bot.protocol.events import Attachment
from memory import Memory
from memory.records.entries import Question, Viewer
from memory.records.policy import Mode
from tests.bot.documents.pdfs import pdf
from tests.bot.importers.exports import dump, load, write_lines
from tests.standins.model import default_script, prompt_text, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm
from tests.support import files_holding

ASKED = "Where is the spare key kept?"


def file(hiding_place="flowerpot", name="house.md", data=None, before=None):
    data = data or f"# Keys\n\nThe spare key is kept under the {hiding_place}.".encode()

    async def read():
        if before:
            await before()
        return data

    return (Attachment(name, "application/octet-stream", len(data), read),)


@pytest.fixture
def recalled(memory, clock):
    async def recalled(where=RANDOM, store=memory, **options):
        return (await store.recall(Viewer(where, BO.id), Question(ASKED, clock(), **options))).context

    return recalled


def last_prompt(model_server):
    return [prompt_text(body) for body in model_server.requests if not schema_name(body)][-1]


async def test_a_shared_file_is_recalled_elsewhere_with_its_heading(chat, model_server):
    await chat.say(ANA, "For the house", attachments=file())
    assert chat.last_post.endswith("Kept `house.md` (1 passage).")
    await chat.say(BO, ASKED, RANDOM)
    assert "[house.md, Keys] The spare key is kept under the flowerpot." in last_prompt(model_server)


async def test_a_page_deep_in_a_pdf_larger_than_the_prompt_answers_the_message_that_shared_it(
    chat, model_server, recalled
):
    pages = [f"Rule {number} concerns the minutes of the annual meeting.\n" * 12 for number in range(70)]
    pages[62] = f"{pages[62][:300]}\nThe spare key is kept under the flowerpot.\n{pages[62][:300]}"
    await chat.say(ANA, ASKED, attachments=file(name="rules.pdf", data=pdf(*pages)))
    prompt = last_prompt(model_server)
    assert "[rules.pdf, page 63]" in prompt
    assert "flowerpot" in prompt
    assert len(prompt) < sum(map(len, pages))
    tight = await recalled(max_chars=900)
    assert "[rules.pdf, page 63]" in tight
    assert "flowerpot" in tight


@pytest.mark.parametrize("where", [SECRET, dm(ANA)])
async def test_a_document_keeps_the_audience_of_its_place(chat, recalled, where):
    await chat.say(ANA, "For the house", where, attachments=file())
    assert "flowerpot" in await recalled(where)
    assert "house.md" not in await recalled()
    assert "house.md" not in str(await chat.command(ADMIN, "/memory documents"))
    assert "no document" in (await chat.command(ADMIN, "/memory documents remove:house.md confirm:confirm")).text
    await chat.say(ADMIN, "Mine", attachments=file("doormat"))
    assert "flowerpot" in await recalled(where)


@pytest.mark.parametrize(("person", "replaces"), [(ANA, True), (ADMIN, True), (BO, False)])
async def test_only_its_sharer_or_an_admin_replaces_a_document(chat, recalled, person, replaces):
    await chat.say(ANA, "First", attachments=file())
    await chat.say(person, "Second", attachments=file("doormat", "House (1).md"))
    assert ("in place of" if replaces else "only they or an admin") in chat.last_post
    context = await recalled()
    assert ("doormat" in context, "flowerpot" in context) == (True, not replaces)


async def test_long_pastes_do_not_replace_each_other(chat, memory):
    for hiding_place in ("flowerpot", "doormat"):
        await chat.say(ANA, "", attachments=file(hiding_place, "message.txt"))
    assert len(await memory.documents.all()) == 2


@pytest.mark.parametrize("way", ["delete", "detach", "forget", "remove", "replace"])
async def test_erasure_takes_the_document_and_the_replies_that_repeat_it(chat, memory, model_server, data_dir, way):
    shared = await chat.say(ANA, "Here", attachments=file())
    model_server.script = lambda body: default_script(body) if schema_name(body) else "Try the flowerpot."
    await chat.say(BO, ASKED, RANDOM)
    model_server.script = default_script
    assert files_holding(data_dir, "flowerpot")
    await {
        "delete": lambda: chat.delete(shared),
        "detach": lambda: chat.edit(replace(shared, attachments=()), "I took house.md off"),
        "forget": lambda: memory.forget("w", ANA.id),
        "remove": lambda: chat.command(ANA, "/memory documents remove:house.md confirm:confirm"),
        "replace": lambda: chat.say(ANA, "Again", attachments=file("doormat")),
    }[way]()
    assert not files_holding(data_dir, "flowerpot")


async def test_a_document_outlives_an_edit_of_its_caption_and_still_goes_with_its_message(chat, recalled):
    shared = await chat.say(ANA, "Fro the house", attachments=file())
    await chat.edit(shared, "For the house")
    assert "flowerpot" in await recalled()
    await chat.delete(shared)
    assert "flowerpot" not in await recalled()


async def test_a_file_whose_message_is_deleted_during_the_download_is_not_kept(chat, memory):
    await chat.say(ANA, "Here", id="x", attachments=file(before=lambda: chat.bot.delete("w", "general", ["x"])))
    assert await memory.documents.all() == []


async def test_the_file_of_someone_who_opted_out_is_read_but_not_kept(chat, memory, model_server):
    await memory.erasure.opt_out("w", ANA.id)
    await chat.say(ANA, "Here", attachments=file())
    assert "flowerpot" in last_prompt(model_server)
    assert await memory.documents.all() == []


@pytest.mark.parametrize(("mode", "kept"), [(Mode.LISTEN, ["house.md"]), (Mode.ADDRESSED, [])])
async def test_an_overheard_document_is_kept_only_where_the_bot_listens(chat, memory, mode, kept):
    chat.platform.default_mode = mode
    await chat.overhear(ANA, "Here", attachments=(*file(), *file(name="app.conf")))
    assert [document.name for document in await memory.documents.all()] == kept


async def test_an_unreadable_version_is_explained_and_replaces_nothing(chat, recalled):
    await chat.say(ANA, "First", attachments=file())
    await chat.say(ANA, "Second", attachments=file(data=b"\xff\x00\xfe"))
    assert "I did not read `house.md`: it is neither a PDF nor text" in chat.last_post
    assert "flowerpot" in await recalled()


async def test_documents_are_listed_searched_and_removed_by_those_entitled(chat, memory):
    await chat.say(ANA, "Here", attachments=file())
    (row,) = (await chat.command(BO, "/memory documents")).rows
    assert (row.label, row.link, row.buttons) == ("house.md", "https://chat.example/general/m1", ())
    (found,) = (await chat.command(BO, "/memory search spare key kind:documents")).rows
    assert "[house.md, Keys]" in found.text
    assert "Only whoever" in (await chat.command(BO, "/memory documents remove:house.md confirm:confirm")).text

    (row,) = (await chat.command(ADMIN, "/memory documents")).rows
    preview = await chat.press(ADMIN, row.buttons[0].action)
    assert len(await memory.documents.all()) == 1
    await chat.press(ADMIN, preview.buttons[0].action)
    assert await memory.documents.all() == []


async def test_documents_travel_in_a_dump(chat, memory, model, tmp_path, recalled):
    await chat.say(ANA, "Here", attachments=file())
    async with Memory.open(tmp_path / "other", model=model) as other:
        await load(other, write_lines(tmp_path / "dump", await dump(memory)))
        assert await dump(other) == await dump(memory)
        assert "flowerpot" in await recalled(store=other)
        await other.erasure.messages("w", GENERAL.channel, ["m1"])
        assert await dump(other, "document") == []
