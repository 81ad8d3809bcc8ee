import asyncio
from datetime import timedelta

import pytest

from bot.importers import loading
from memory import Memory, MnemobotError
from memory.records import results
from memory.records.entries import Kind, Question, Viewer
from memory.records.facts import About, Subject
from memory.records.memos import MemoRequest
from memory.records.policy import Policy
from memory.records.rights import Rank
from memory.store import audit, places, records
from memory.store.dump import tables
from tests.bot.importers.exports import dump, line, load, write_lines
from tests.standins.model import default_script, prompt_text, schema_name
from tests.standins.platform import ANA, BO, GENERAL, SECRET, dm, place

HER = Subject(About.PERSON, ANA.id)
# The columns that the code for each core table knows. Those after a bar are derived or operational.
CORE_COLUMNS = {
    "workspaces": "external_id platform policy",
    "channels": "workspace_id external_id name category visibility owner listening_since",
    "conversations": "channel_id thread private window_start fresh_at partner",
    "episodes": "conversation_id first last addressed state held due journal_id | messages chars attempts error",
    "records": "kind conversation_id time author author_name text",
    "messages": "channel_id external_id role reply_to addressed by_admin episode_id mined revised"
    " | reply_due signal_due",
    "sources": "source_id rests quote carried",
    "uids": "uid",
    "tombstones": "digest time",
}


def unaccounted(db):
    """List the tables and columns that a dump would lose, and the columns that hold ids which it cannot translate."""
    carried = [*tables.sides(db), *(tables.named(db)[name] for name in tables.LOOSE.values())]
    lost = [name for name in tables.unnamed(db) if name not in {table.name for table in carried}]
    for name in tables.CORE:
        known = CORE_COLUMNS[name].split()
        lost += [f"{name}.{column.name}" for column in tables.named(db)[name].columns if column.name not in known]
    return lost + [
        f"{table.name}.{column.name}"
        for table in carried
        for column in table.columns
        if column.target not in ("records", "workspaces", "channels", "conversations")
        and (column.target or (column.name.endswith("_id") and column.type == "INTEGER"))
    ]


def script(body):
    if schema_name(body) == "Digest" and "Tromsø" in prompt_text(body):
        fact = {
            "about": "speaker",
            "key": "city",
            "value": "Tromsø",
            "quotes": [{"line": 1, "words": "I live in Tromsø"}],
        }
        return {"summary": "Ana said that she lives in Tromsø.", "facts": [fact]}
    return "Tromsø is lovely." if "Tromsø" in prompt_text(body) and not schema_name(body) else default_script(body)


@pytest.fixture
async def saved(chat, memory, model_server, clock, tmp_path):
    """The dump of a store that has been lived in."""
    model_server.script = script
    await chat.say(ANA, "I live in Tromsø", id="moved")
    await memory.consolidate()
    await chat.say(BO, "where does Ana live?", place("general", thread="moved"))
    await chat.say(BO, "the vault code is changing", SECRET)
    await chat.delete(await chat.say(ANA, "never mind", dm(ANA)))
    await memory.knowledge.set(Viewer(dm(ANA), ANA.id), HER, "pets", "a ferret")
    await memory.workspaces.change_policy("w", lambda _: Policy(learn_unasked=False))
    await memory.db.write(audit.add, GENERAL, results.Action(clock(), BO.id, "lock", ANA.id))
    for kind, about, due in (
        (Kind.BLOCK, About.WORKSPACE, None),
        (Kind.INSTRUCTION, About.CHANNEL, None),
        (Kind.LESSON, About.CHANNEL, None),
        (Kind.REMINDER, About.PERSON, clock() + timedelta(days=9)),
    ):
        wanted = MemoRequest(kind, about, "Link the runbook.", due=due)
        assert (await memory.memos.set(Viewer(GENERAL, BO.id, rank=Rank.ADMIN), wanted)).kept
    await memory.erasure.opt_out("w", BO.id)
    return write_lines(tmp_path / "dump.jsonl", await dump(memory))


@pytest.fixture
async def other(tmp_path, model, clock):
    async with Memory.open(tmp_path / "other", model=model, clock=clock) as opened:
        yield opened


async def test_every_table_is_dumped_or_declared_derived_or_operational(memory):
    assert await memory.db.read(unaccounted) == [], "name these in memory/store/dump/tables.py, or in CORE_COLUMNS"


@pytest.mark.sqlite
async def test_a_new_table_that_the_dump_would_lose_is_noticed(memory):
    await memory.db.write(lambda db: db.execute("CREATE TABLE moods (person TEXT)").rowcount)
    await memory.db.write(
        lambda db: db.execute("CREATE TABLE tags (record_id REFERENCES records, x_id INTEGER)").close()
    )
    assert {"moods", "tags.x_id"} <= set(await memory.db.read(unaccounted))


async def test_a_column_added_to_a_core_table_is_noticed(memory):
    await memory.db.write(lambda db: db.execute("ALTER TABLE messages ADD COLUMN mood TEXT").rowcount)
    assert "messages.mood" in await memory.db.read(unaccounted)


async def test_facts_and_journal_entries_name_their_messages(saved, memory):
    facts = [(each["subject"], each["key"], each["value"], each["sources"]) for each in await dump(memory, "fact")]
    assert facts == [(ANA.id, "city", "Tromsø", ["moved"]), (ANA.id, "pets", "a ferret", [])]
    (journal,) = await dump(memory, "journal")
    assert (journal["text"], journal["sources"]) == ("Ana said that she lives in Tromsø.", ["moved", "post-1"])


async def test_a_store_that_read_a_dump_writes_the_same_dump(saved, memory, other, clock):
    await load(other, saved)
    assert await dump(other) == await dump(memory)
    assert (await load(other, saved)).stored.total() == 0
    assert await dump(other) == await dump(memory)
    assert await other.erasure.opted_out("w", BO.id)
    assert "Tromsø" in (await other.recall(Viewer(GENERAL, BO.id), Question("where does Ana live?", clock()))).context


async def test_reading_a_dump_resumes_wherever_it_was_cut_short(saved, memory, other, monkeypatch):
    monkeypatch.setattr(loading, "BATCH_ITEMS", 1)
    for cut in range(1, len(await dump(memory)), 2):
        steps = iter(range(cut))
        task = asyncio.create_task(load(other, saved, lambda _: next(steps, None) is None and task.cancel()))  # noqa: B023
        await asyncio.wait([task])
    await load(other, saved)
    assert await dump(other) == await dump(memory)


async def test_erasure_works_on_what_was_read_back(saved, other):
    await load(other, saved)
    await other.erasure.messages("w", "general", ["moved"])
    assert "Tromsø" not in str(await dump(other))


@pytest.mark.parametrize("erasure", ["person", "message", "key", "edit", "journal", "channel"])
async def test_an_older_dump_brings_back_nothing_that_was_erased(saved, memory, chat, erasure):
    (journal,) = await memory.db.read(lambda db: db.execute("SELECT id FROM records WHERE kind = 'journal'").fetchone())
    await {
        "person": lambda: memory.forget("w", ANA.id),
        "message": lambda: memory.erasure.messages("w", "general", ["moved"]),
        "key": lambda: memory.knowledge.forget(Viewer(GENERAL, ANA.id), HER, "city"),
        "edit": lambda: chat.edit(chat.platform.said[0], "I live up north"),
        "journal": lambda: memory.erasure.records([journal]),
        "channel": lambda: memory.erasure.place("w", "general", deleted=True),
    }[erasure]()
    erased = await dump(memory)
    await load(memory, saved)
    assert await dump(memory) == erased


async def test_a_store_that_forgot_someone_takes_nothing_of_theirs_from_another(saved, other):
    await other.forget("w", ANA.id)
    await load(other, saved)
    kept = str(await dump(other))
    assert "vault" in kept
    assert not [word for word in (ANA.id, "ferret", "lives in") if word in kept]


async def test_a_dumps_tombstones_keep_the_original_history_out(memory, other, tmp_path):
    history = write_lines(tmp_path / "history", [line(1), line(2, author="bo")])
    await load(memory, history)
    await memory.forget("w", "ana")
    await load(other, write_lines(tmp_path / "dump", await dump(memory)))
    await load(other, history)
    assert [each["author"] for each in await dump(other, "message")] == ["bo"]


@pytest.mark.parametrize("distilled", [True, False])
async def test_a_store_with_the_same_history_ends_with_one_summary(memory, other, model_server, tmp_path, distilled):
    model_server.script = script
    history = write_lines(tmp_path / "history", [line(text="I live in Tromsø")])
    await load(memory, history)
    await memory.consolidate()
    await load(other, history)
    if distilled:
        await other.consolidate()
    await load(other, write_lines(tmp_path / "dump", await dump(memory)))
    await other.consolidate()
    assert (len(await dump(other, "journal")), len(await dump(other, "fact"))) == (1, 1)


@pytest.mark.sqlite
async def test_any_side_table_travels_with_its_record(memory, other, clock, tmp_path):
    schema = """CREATE TABLE pins (record_id INTEGER PRIMARY KEY REFERENCES records, channel_id INTEGER, until REAL,
                                   icon BLOB, successor INTEGER REFERENCES records) STRICT"""

    def pin(db):
        place_ids = places.ensure(db, GENERAL)
        first, second = (records.add(db, place_ids, Kind.JOURNAL, clock() + timedelta(days), "x") for days in (1, 2))
        db.execute("INSERT INTO pins VALUES (?, ?, 86400.5, x'ff', ?)", (first, place_ids.channel, second))
        db.execute("INSERT INTO dream_steps VALUES (?, 0, 'merged', ?, '')", (first, second))

    for store in (memory, other):
        await store.db.write(lambda db: db.execute(schema).rowcount)
    await memory.db.write(pin)
    await load(other, write_lines(tmp_path / "dump", await dump(memory)))
    first, second = await dump(other, "journal")
    assert [step["other_id"] for step in first["dream_steps"]] == [{"uid": second["uid"]}]
    assert first["pins"] == {
        "channel_id": {"workspace": "w", "channel": "general"},
        "until": "1970-01-02T00:00:00.500000Z",
        "icon": "ff",
        "successor": {"uid": second["uid"]},
    }


async def test_the_messages_of_a_dump_are_in_the_import_format(saved, memory, other, tmp_path):
    said = await dump(memory, "message")
    await load(other, write_lines(tmp_path / "messages", said))
    keys = ("workspace", "channel", "thread", "id", "author", "time", "text", "visibility", "bot", "reply_to")
    assert [[each[key] for key in keys] for each in await dump(other, "message")] == [
        [each[key] for key in keys] for each in said
    ]


async def test_a_dump_that_was_cut_short_is_refused_whole(saved, other):
    saved.write_text("".join(saved.read_text().splitlines(keepends=True)[:-1]))
    with pytest.raises(MnemobotError, match="short of its last line"):
        await load(other, saved)
    assert await dump(other, "message") == []


@pytest.mark.parametrize("damage", [{"about": "nobody"}, {"time": 5}, {"confidence": None}, {"type": "mood"}])
async def test_a_damaged_line_is_named(saved, memory, other, damage):
    lines = await dump(memory)
    at = next(number for number, each in enumerate(lines) if each["type"] == "fact")
    lines[at] |= damage
    with pytest.raises(MnemobotError, match=f"line {at + 1}: `export` writes no such line"):
        await load(other, write_lines(saved, lines))
