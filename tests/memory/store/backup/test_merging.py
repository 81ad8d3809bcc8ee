"""Several stores into one, in either database."""

import gzip
import json
import re
from contextlib import closing
from dataclasses import replace

import pytest

from memory import Memory, Message, Place, Question, Viewer
from memory.records.storage import Keys
from memory.store import dreams, marks, messages, places, replies
from memory.store.backup import renumbering, restore, take
from memory.store.dump import writing
from memory.store.sqlite import copies, loading
from memory.store.sqlite.connection import connect
from memory.store.sqlite.migrate import migrate
from tests.fixtures.make_store import STORES
from tests.standins.platform import ANA, BO, SECRET

# Each test names its databases.
pytestmark = pytest.mark.sqlite
NORTH, SOUTH = Place("north", "general"), Place("south", "general")


class Bot:
    """A bot that had one store, and was then split in two shards as the released manual said."""

    def __init__(self, folder, clock, url):
        self.folder, self.clock, self.url, self.said = folder, clock, url, []

    def open(self, name):
        return Memory.open(self.folder / name, clock=self.clock, database_url=self.url if name == "merged" else None)

    def message(self, where, who, text):
        self.clock.skip(seconds=1)
        return Message(where, text, who.id, self.clock(), text)

    async def say(self, memory, where, who, text):
        return await memory.messages.add([self.message(where, who, text)], live=False)

    def restore(self, *names, into="merged", **options):
        files = [self.folder / name / "memory.db" for name in names]
        options["url"] = self.url if into == "merged" else None
        return restore.restore(
            files, self.folder / into / "memory.db", Keys(), self.clock(), say=self.said.append, **options
        )

    async def split(self):
        async with self.open("whole") as memory:
            for where in (NORTH, SOUTH):
                for who in (ANA, BO):
                    await self.say(memory, where, who, f"{who.id} in {where.workspace}")
        for own, foreign in (("north", "south"), ("south", "north")):
            self.restore("whole", into=own)
            async with self.open(own) as memory:
                await memory.erasure.place(foreign, None, deleted=True)

    async def texts(self):
        async with self.open("merged") as memory:
            return await memory.db.read(lambda db: {row[0] for row in db.execute("SELECT text FROM records")})


ALL = {f"{who.id} in {where}" for who in (ANA, BO) for where in ("north", "south")}


@pytest.fixture(params=["sqlite", "postgres"])
def url(request):
    return request.getfixturevalue("postgres_url") if request.param == "postgres" else None


@pytest.fixture
async def bot(tmp_path, clock, url):
    await (made := Bot(tmp_path, clock, url)).split()
    return made


async def test_shards_that_dropped_each_others_workspaces_lose_nothing_however_they_are_merged(bot):
    bot.restore("north")
    bot.restore("south", "north")
    assert await bot.texts() == ALL
    bot.restore("north", "south")
    bot.restore("south", keep=True)
    assert await bot.texts() == ALL
    async with bot.open("merged") as memory:
        older = replace(bot.message(SOUTH, BO, "From its past"), time=bot.clock().replace(year=2020, day=1))
        assert (await memory.messages.add([older], live=False)).stored


async def test_one_shard_is_added_to_the_other_which_keeps_its_numbers(bot):
    def numbered(db):
        return set(db.tuples("SELECT id, text FROM records", ()))

    bot.restore("north")
    async with bot.open("merged") as memory:
        await bot.say(memory, NORTH, BO, "Since then")
        before = await memory.db.read(numbered)
    bot.restore("south", keep=True)
    assert await bot.texts() == ALL | {"Since then"}
    async with bot.open("merged") as memory:
        assert before < await memory.db.read(numbered)


async def test_erasures_after_a_merge_hold_when_the_shards_are_merged_again(bot):
    bot.restore("north", "south")
    async with bot.open("merged") as memory:
        await memory.erasure.messages("north", "general", [f"{ANA.id} in north"])
        for where in (NORTH, SOUTH):
            await memory.erasure.edit(replace(bot.message(where, BO, f"{BO.id} in {where.workspace}"), text="Oops"))
    bot.restore("south", "north")
    assert await bot.texts() == {"Oops", f"{ANA.id} in south"}
    async with bot.open("merged") as memory:
        await memory.erasure.place("south", None, deleted=True)
    assert bot.restore("south", "north").workspaces == {"north"}


async def test_person_forgotten_everywhere_goes_from_the_shard_that_missed_it_and_opt_outs_are_united(bot):
    async with bot.open("north") as memory:
        await memory.erasure.person(None, ANA.id)
    async with bot.open("south") as memory:
        await memory.erasure.opt_out(None, BO.id)
    bot.restore("north", "south")
    assert await bot.texts() == {f"{BO.id} in north", f"{BO.id} in south"}
    async with bot.open("merged") as memory:
        assert [await memory.erasure.opted_out("north", who.id) for who in (ANA, BO)] == [False, True]


async def test_what_a_person_wrote_after_each_shard_forgot_them_stays(bot):
    for name in ("north", "south"):
        async with bot.open(name) as memory:
            await memory.erasure.person(None, ANA.id)
        bot.clock.skip(seconds=1)
    async with bot.open("north") as memory:
        await bot.say(memory, NORTH, ANA, "I am back")
    for _ in range(2):
        bot.restore("north", "south")
        assert await bot.texts() == {"I am back", f"{BO.id} in north", f"{BO.id} in south"}


async def test_workspace_in_two_stores_gets_the_messages_and_the_erasures_of_both(bot):
    async with bot.open("north") as memory:
        await memory.erasure.messages("north", "general", [f"{ANA.id} in north"])
        await bot.say(memory, NORTH, BO, "Only in the shard")
    async with bot.open("whole") as memory:
        await bot.say(memory, NORTH, BO, "Only in the whole")
    bot.restore("whole", "north")
    assert await bot.texts() == ALL - {f"{ANA.id} in north"} | {"Only in the shard", "Only in the whole"}
    assert re.search("both hold the workspace north: kept the copy in .*added the 1 ", "\n".join(bot.said))


async def test_catching_up_begins_where_the_first_shard_stopped(bot):
    for name, time in (("north", 900.5), ("south", 1000.5)):
        with closing(connect(bot.folder / name / "memory.db", None)) as db:
            marks.set_mark(db, "heard discord", time)
            marks.set_mark(db, "gaps discord", json.dumps([{name: time}, [[name, "general", "", 1, 2, 0]]]))
    bot.restore("north", "south")
    async with bot.open("merged") as memory:
        assert await memory.db.read(marks.number, "heard discord") == 900.5
        outages, gaps = json.loads(await memory.messages.gaps("discord"))
    assert sorted(outages) == sorted(gap[0] for gap in gaps) == ["north", "south"]


async def test_an_unfinished_dream_and_a_preview_stay_with_their_workspace_and_message(bot):
    def said(db, where):
        return messages.find(db, where.workspace, where.channel, [f"{ANA.id} in {where.workspace}"])

    def noted(db):
        return [(dreams.is_unfinished(db, each.workspace), replies.previews(db, said(db, each))) for each in both]

    both = NORTH, SOUTH
    async with bot.open("north") as memory:
        await memory.db.write(dreams.note_unfinished, "north", unfinished=True)
        await memory.db.write(lambda db: replies.note_preview(db, said(db, NORTH), ["post"]))
    bot.restore("south", "north")
    async with bot.open("merged") as memory:
        assert await memory.db.read(noted) == [(True, ["post"]), (False, [])]


def without_numbers(db):
    """A workspace's export and its indexes, with each record's text in the place of its number."""

    def text_of(found):
        return str(db.tuples("SELECT text FROM records WHERE id = ?", (int(found[2]),)).fetchall())

    lines = [json.dumps(line) for line in writing.lines(db)]
    lines = [re.sub(r"(fact:|write:| write )(\d+)", text_of, line) for line in lines if '"north"' not in line]
    sql = """SELECT e.text, v.vector, w.vector, w.conversation_id = e.conversation_id, w.workspace_id = e.workspace_id,
                    w.episode_id IS e.episode_id, (SELECT text FROM records WHERE id = follows),
                    replace(' ' || c0, ' ' || e.workspace_id || '_', ' ')
             FROM entries e JOIN keywords_content USING (id) LEFT JOIN vectors v ON record_id = e.id
             LEFT JOIN windows w ON w.id = window_id WHERE workspace != 'north' ORDER BY e.id"""
    return lines, list(db.tuples(sql, ()))


@pytest.mark.parametrize("release", sorted(STORES.iterdir()), ids=lambda release: release.name)
async def test_released_store_is_renumbered_with_all_that_hangs_on_its_ids(release, url, tmp_path, clock):
    bot, old = Bot(tmp_path, clock, url), tmp_path / "old/memory.db"
    old.parent.mkdir()
    old.write_bytes(gzip.decompress((release / "memory.db.gz").read_bytes()))
    async with bot.open("north") as memory:
        await memory.add([bot.message(NORTH, BO, f"Kestrel number {number}") for number in range(3)])
    with closing(connect(tmp_path / "north/memory.db", None)) as db, closing(connect(old, None)) as released:
        loading.raise_last_ids(db, {"records": 1000})
        migrate(released, old)
        fact = released.execute("SELECT max(record_id) FROM facts").fetchone()[0]
        released.execute("UPDATE actions SET action = ?, detail = ?", (f"accepted write {fact}", f"fact:{fact}"))
        marks.set_mark(released, "digest after w general", fact)
        expected, waiting = without_numbers(released), released.execute("SELECT count(*) FROM unembedded").fetchone()[0]
    bot.restore("old", "north")
    take.take(tmp_path / "merged/memory.db", tmp_path / "merged.db", Keys(), url=url)
    with closing(connect(tmp_path / "merged.db", None)) as db:
        assert without_numbers(db) == expected
        assert copies.damage(db) is None
        assert marks.number(db, "digest after w general") == 1000 + fact
        assert places.is_new(db, "north")
    async with bot.open("merged") as memory:
        assert await memory.overview.unindexed() == waiting
        recalled = await memory.recall(Viewer(SECRET, BO.id), Question("What is Kestrel?", clock()))
        assert ("reorganisation" in recalled.context, "number" in recalled.context) == (True, False)
        assert [fact.claim.value for fact in await memory.facts(Viewer(SECRET, ANA.id), ANA.id)] == ["Kakoune"]


def test_every_whole_number_is_renumbered_or_is_known_to_be_no_id(tmp_path):
    """A migration that adds such a column must say which."""
    plain = """messages chars attempts serial speakers traits records names rooms calls prompt_tokens completion_tokens
               tokens stamp rewrites pages passages seconds stored episodes skipped line position private rests
               addressed held by_admin mined revised reply_due signal_due locked yields everywhere workspace_wide
               erased published undone told decided"""
    with closing(connect(tmp_path / "memory.db", None)) as db:
        migrate(db, tmp_path)
        columns = [
            (column.name, renumbering.numbered_by(table, column))
            for table in loading.tables(db)
            if table.name not in renumbering.LEFT_OUT
            for column in table.columns
            if column.type == "INTEGER"
        ]
    assert {name for name, target in columns if not target} == set(plain.split())
    ids = {"workspaces", "channels", "conversations", "records", "episodes", "windows", "actions", "learning_parts"}
    assert {target for _, target in columns if target} == ids
