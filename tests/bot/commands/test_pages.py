import json

import pytest

from memory import Memory
from memory.records.entries import Audience, Question, Viewer
from memory.store.dump import writing
from tests.bot.commands.views import action, everything, only_in_secret, texts
from tests.bot.importers.exports import load
from tests.standins.model import schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET


@pytest.fixture
async def said(chat, memory, clock):
    chat.platform.prove = only_in_secret(ANA)
    first = await chat.say(ANA, "The lead of falcon is Ximena. The port of falcon is 8131.")
    clock.skip(days=1)
    second = await chat.say(BO, "The database of falcon is Postgres. The region of falcon is Oslo.", RANDOM)
    await chat.say(BO, "The lead of heron is Cy.")
    await memory.dreamer.dream("w")
    return first, second


async def recalled(memory, where=GENERAL, readable=("general", "random")):
    viewer = Viewer(where, BO.id, audience=Audience(frozenset(readable)))
    context = (await memory.recall(viewer, Question("Who is the lead of falcon?", memory.clock()))).context
    return "".join(line for line in context.splitlines() if line.startswith("- Page on"))


async def test_a_recurring_topic_gets_one_cited_page_that_recall_uses(chat, memory, model_server, said):
    listed = await chat.command(BO, "/memory pages")
    assert [row.label for row in listed.rows] == ["falcon"]
    page = await chat.press(BO, action(listed, "Read"))
    assert ("falcon, database: Postgres", f"https://chat.example/random/{said[1].id}") in [
        (row.text, row.link) for row in page.rows
    ]
    assert texts(await chat.command(BO, "/memory pages Project Falcon")) == texts(page)
    assert "Postgres" in await recalled(memory)
    await memory.dreamer.dream("w")
    assert [schema_name(body) for body in model_server.requests].count("PageDraft") == 1


async def test_a_page_is_readable_only_where_all_its_sources_are_now(chat, memory, said):
    await chat.say(ANA, "The budget of falcon is 9 million.", SECRET)
    await memory.dreamer.dream("w")
    assert "million" in everything(await chat.command(ANA, "/memory pages falcon"))
    assert "million" in await recalled(memory, SECRET)
    assert "Ximena" in await recalled(memory)
    assert "million" not in await recalled(memory) + everything(await chat.command(BO, "/memory pages falcon"))
    assert await recalled(memory, readable=["general"]) == ""
    chat.platform.prove = lambda place, asker: Audience(frozenset({"general"}))
    for line in "/memory pages", "/memory pages falcon", "/memory-admin dreams list 1":
        assert "Postgres" not in everything(await chat.command(ADMIN, line))


async def test_an_outdated_page_is_not_recalled_until_it_is_written_again(chat, memory, said):
    await chat.say(BO, "The database of falcon is SQLite.", RANDOM)
    assert await recalled(memory) == ""
    assert "out of date" in (await chat.command(BO, "/memory pages falcon")).text
    await memory.dreamer.dream("w")
    assert ["SQLite" in (page := await recalled(memory)), "Postgres" in page] == [True, False]


@pytest.mark.parametrize("how", ["delete", "edit", "forget", "forget-me", "revert"])
async def test_an_erasure_removes_the_page_at_once_and_it_is_written_again(chat, memory, clock, said, how):
    await chat.say(ANA, "The repo of falcon is nest. The colour of falcon is grey.")
    await memory.consolidate()
    await memory.dreamer.dream("w")
    assert "Postgres" in await recalled(memory)
    match how:
        case "delete":
            await chat.delete(said[1])
        case "edit":
            await chat.edit(said[1], "The region of falcon is Oslo.")
        case "forget":
            await chat.command(BO, "/memory forget database about:falcon", RANDOM)
        case "forget-me":
            await chat.command(BO, "/memory forget-me confirm")
        case "revert":
            await chat.command(ADMIN, f"/memory-admin revert <@{BO.id}> confirm")
    assert (await chat.command(ANA, "/memory pages")).rows == ()
    await memory.dreamer.dream("w")
    assert ["Ximena" in (page := await recalled(memory)), "Postgres" in page] == [True, False]


async def test_an_undone_dream_takes_its_page_for_good(chat, memory, said):
    await chat.command(ADMIN, "/memory-admin dreams undo 1")
    await memory.dreamer.dream("w")
    assert await recalled(memory) == ""


async def test_pages_and_schedules_go_through_export_and_import(chat, memory, model, clock, said, tmp_path):
    await chat.command(ADMIN, "/memory-admin digest every Monday 9am")
    await chat.command(ADMIN, "/memory remind every Monday 9am plan")
    await memory.decisions.current(viewer := Viewer.operator(GENERAL))
    lines = await memory.db.read(lambda db: list(writing.lines(db)))
    (dump := tmp_path / "dump.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    async with Memory.open(tmp_path / "other", model=model, clock=clock) as other:
        await load(other, dump)
        page = await other.pages.one(viewer, "falcon")
        assert (page.outdated, [len(point.sources) for point in page.points]) == (False, [1] * 4)
        assert len(await other.digests.plans(viewer)) == 1
        assert len(await other.decisions.current(viewer, wait=0)) == 5
        assert (await other.memos.commitments(Viewer(GENERAL, ADMIN.id)))[0].repeat
