import shutil
from contextlib import asynccontextmanager, closing
from dataclasses import replace

import pytest

from bot.app import Bot
from bot.protocol.events import Attachment
from memory import Memory, Message, MnemobotError, Viewer
from memory.records.entries import Kind
from memory.records.facts import About, Subject
from memory.records.storage import Keys
from memory.store.backup import restore, take
from memory.store.postgres.connection import Connection
from memory.store.sqlite.connection import connect
from tests import support
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, Chat, MemoryPlatform
from tests.support import files_holding, serving

WORD = "Zyxwomblat"
KEPT = "The deploy of the billing service went well"
ABOUT_ANA = Subject(About.PERSON, ANA.id)
ANA_HERE = Viewer(GENERAL, ANA.id)


class Site:
    """A data folder whose bot is started and stopped, beside one platform."""

    def __init__(self, folder, model, clock):
        self.folder, self.store, self.model, self.clock = folder, folder / "memory.db", model, clock
        self.url = support.database_of(folder)
        self.chat = Chat(None, MemoryPlatform(), clock)

    @asynccontextmanager
    async def running(self):
        async with (
            Memory.open(self.folder, model=self.model, clock=self.clock) as memory,
            serving(Bot(memory, self.chat.platform, burst_seconds=0)) as self.chat.bot,
        ):
            yield memory

    def back_up(self, name="backup"):
        take.take(self.store, self.folder.with_name(name), Keys(), url=self.url)

    def restore(self, name="backup"):
        return restore.restore(self.folder.with_name(name), self.store, Keys(), self.clock(), url=self.url)

    def rows(self, kind=None):
        with closing(Connection(self.url) if self.url else connect(self.store, None)) as db:
            sql = "SELECT text FROM records WHERE coalesce(kind = ?, TRUE) ORDER BY id"
            return [row[0] for row in db.execute(sql, (kind,))]

    async def holds(self, word):
        async with self.running() as memory:
            await memory.upkeep.sweep()
        return bool(files_holding(self.folder, word))


@pytest.fixture
def site(data_dir, model, model_server, clock):
    model_server.script = parrot
    return Site(data_dir, model, clock)


async def spread(site, memory):
    """Have a word reach a fact, a summary and a reply elsewhere."""
    said = await site.chat.say(ANA, f"Remember that my street is {WORD}.")
    await site.chat.say(BO, KEPT, SECRET)
    await memory.consolidate()
    await site.chat.say(ANA, "Which street do I live on?", RANDOM)
    assert WORD in site.chat.last_post
    return said


async def renumber_and_delete(site, memory, said):
    await memory.workspaces.renumber("w", "general", "new")
    await memory.erasure.messages("w", "new", [said.id])


ERASURES = {
    "deleted message": lambda site, memory, said: site.chat.delete(said),
    "edited message": lambda site, memory, said: memory.erasure.edit(replace(said, text="Never mind.").stored()),
    "forgotten key": lambda site, memory, said: memory.knowledge.forget(ANA_HERE, ABOUT_ANA, "street"),
    "forgotten person": lambda site, memory, said: memory.erasure.person("w", ANA.id),
    "person forgotten everywhere": lambda site, memory, said: memory.erasure.person(None, ANA.id),
    "deleted channel": lambda site, memory, said: memory.erasure.place("w", "general", deleted=True),
    "purged channel": lambda site, memory, said: memory.erasure.place("w", "general", deleted=False),
    "message deleted in a renumbered channel": renumber_and_delete,
}


@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
async def test_later_erasure_takes_from_the_backup_just_what_it_took_from_the_store(site, erase):
    async with site.running() as memory:
        said = await spread(site, memory)
        site.back_up()
        await erase(site, memory, said)
    expected = site.rows()
    site.restore()
    assert site.rows() == expected
    assert KEPT in expected
    assert not await site.holds(WORD)


async def test_a_file_deleted_since_the_backup_stays_erased(site):
    async def read():
        return f"The key is under the {WORD}.".encode()

    async with site.running() as memory:
        await site.chat.say(ANA, "Keep this", attachments=(Attachment("key.txt", "text/plain", 30, read, id="F1"),))
        assert len(await memory.documents.all()) == 1
        site.back_up()
        await site.chat.bot.file_deleted("w", "F1")
    site.restore()
    assert not await site.holds(WORD)


async def test_without_erasures_everything_goes_back_to_the_backup(site):
    async with site.running() as memory:
        await spread(site, memory)
        site.back_up()
        expected = site.rows()
        await site.chat.say(BO, "My editor is Kakoune.")
    site.restore()
    assert site.rows() == expected
    assert not await site.holds("Kakoune")


async def test_expired_messages_stay_blank_and_their_facts_stay(site):
    async with site.running() as memory:
        await spread(site, memory)
        site.back_up()
        await memory.workspaces.change_policy("w", lambda policy: policy.model_copy(update={"retention_days": 1}))
        site.clock.skip(days=2)
        await memory.upkeep.expire()
    site.restore()
    assert set(site.rows(Kind.MESSAGE)) == {""}
    assert site.rows(Kind.FACT) == [f"street: {WORD}"]


async def test_value_stays_masked_though_its_fact_was_learned_after_the_backup(site):
    async with site.running() as memory:
        await memory.add([Message(GENERAL, "1", ANA.id, site.clock(), f"My street is {WORD}.", "Ana")])
        site.back_up()
        await memory.consolidate()
        assert await memory.knowledge.forget(ANA_HERE, ABOUT_ANA, "street")
    site.restore()
    assert site.rows() == ["My street is [forgotten]."]
    assert not await site.holds(WORD)


async def test_journal_entry_erased_by_itself_is_not_written_again(site):
    async with site.running() as memory:
        await spread(site, memory)
        await memory.consolidate()
        site.back_up()
        sql = "SELECT id FROM records WHERE kind = 'journal' AND text LIKE '%billing%'"
        assert (
            await memory.erasure.records(await memory.db.read(lambda db: [r[0] for r in db.execute(sql)]))
        ).journal_entries
    site.restore()
    async with site.running() as memory:
        await memory.consolidate()
    assert [text for text in site.rows() if "billing" in text] == [KEPT]


async def test_removed_document_and_dropped_instruction_stay_gone(site):
    async def read():
        return f"The venue is {WORD}.".encode()

    async with site.running():
        await site.chat.say(BO, KEPT, attachments=(Attachment("plan.txt", "text/plain", 30, read),))
        await site.chat.command(ANA, f"/memory instructions add Sign off with {WORD}")
        assert all(WORD in "".join(site.rows(kind)) for kind in (Kind.DOCUMENT, Kind.INSTRUCTION))
        site.back_up()
        (instruction,) = (await site.chat.command(ANA, "/memory instructions")).rows
        await site.chat.command(BO, "/memory documents remove:plan.txt confirm:confirm")
        await site.chat.press(ANA, instruction.buttons[0].action)
    assert not await site.holds(WORD)
    site.restore()
    assert not await site.holds(WORD)


async def test_opt_out_holds_and_an_opt_in_is_not_taken_for_an_erasure(site):
    async with site.running() as memory:
        await spread(site, memory)
        site.back_up()
        for person in (ANA, BO):
            await memory.erasure.opt_out("w", person.id)
        await memory.erasure.opt_in("w", BO.id)
    site.restore()
    async with site.running() as memory:
        assert [await memory.erasure.opted_out("w", person.id) for person in (ANA, BO)] == [True, False]
    assert KEPT in site.rows()


async def test_backups_opt_in_to_one_workspace_does_not_undo_a_later_opt_out_of_all(site):
    async with site.running() as memory:
        await memory.erasure.opt_out(None, ANA.id)
        await memory.erasure.opt_in("w", ANA.id)
        site.back_up()
        await memory.erasure.opt_out(None, ANA.id)
    site.restore()
    async with site.running() as memory:
        assert await memory.erasure.opted_out("w", ANA.id)


@pytest.mark.sqlite
@pytest.mark.parametrize("erase", ERASURES.values(), ids=ERASURES)
async def test_erasure_outlives_restoring_a_backup_that_is_too_old_and_then_the_right_one(site, erase):
    async with site.running() as memory:
        site.back_up("too old")
        said = await spread(site, memory)
        site.back_up()
        await erase(site, memory, said)
    assert site.restore("too old").messages == 0
    site.restore()
    assert KEPT in site.rows()
    assert not await site.holds(WORD)


@pytest.mark.sqlite
async def test_erasures_asked_of_a_fresh_store_apply_to_the_backup(site):
    async with site.running() as memory:
        await spread(site, memory)
        site.back_up()
    shutil.rmtree(site.folder)
    async with site.running() as memory:
        await memory.erasure.person("w", ANA.id)
    site.restore()
    assert KEPT in site.rows()
    assert not await site.holds(WORD)


async def test_catching_up_after_a_restore_answers_nothing_twice_and_unmasks_nothing(site):
    async with site.running() as memory:
        await site.chat.bot.connected(["w"], [GENERAL])
        await site.chat.bot.idle(writes=True)
        site.back_up()
        await site.chat.say(BO, KEPT)
        await site.chat.say(ANA, f"My street is {WORD}.")
        assert await memory.knowledge.forget(ANA_HERE, ABOUT_ANA, "street")
    posts = len(site.chat.platform.posts)
    site.restore()
    async with site.running():
        await site.chat.bot.connected(["w"], [GENERAL])
        await site.chat.bot.idle(writes=True)
    assert site.rows(Kind.MESSAGE) == [KEPT]
    assert len(site.chat.platform.posts) == posts


@pytest.mark.sqlite
async def test_damaged_store_still_hands_on_its_erasures_and_its_losses_are_none(site):
    async with site.running() as memory:
        said = await spread(site, memory)
        site.back_up()
        await memory.erasure.edit(replace(said, text="Never mind.").stored())
    with closing(connect(site.store, None)) as db:
        pages = [row[0] for row in db.execute("SELECT rootpage FROM sqlite_schema WHERE tbl_name = 'records'")]
    with site.store.open("r+b") as file:
        for page in filter(None, pages):
            file.seek((page - 1) * 4096)
            file.write(b"\xff" * 4096)
    assert restore.plan_restore(site.folder.with_name("backup"), site.store, Keys()).present is None
    site.restore()
    assert KEPT in site.rows()
    assert not await site.holds(WORD)


@pytest.mark.sqlite
async def test_store_whose_erasures_cannot_be_read_is_not_replaced(site):
    async with site.running():
        site.back_up()
    site.store.write_bytes(b"\xff" * 8192)
    with pytest.raises(MnemobotError, match=r"move .* away"):
        site.restore()
    assert site.store.read_bytes() == b"\xff" * 8192


async def test_store_is_not_replaced_under_a_running_bot(site):
    async with site.running():
        site.back_up()
        await site.chat.say(BO, KEPT)
        with pytest.raises(MnemobotError, match="stop that one"):
            site.restore()
    assert KEPT in site.rows()


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "spoil",
    [
        lambda data: data.replace(b"billing service", b"balling service"),
        lambda data: data[: len(data) // 2],
        lambda data: data[:-3000],
        lambda data: b"",
        lambda data: b'{"type": "message"}\n' * 100,
    ],
    ids=["one letter", "half", "last page cut", "empty", "an export"],
)
async def test_spoilt_backup_is_refused_and_the_store_stays(site, spoil):
    async with site.running():
        await site.chat.say(BO, KEPT)
        site.back_up()
    file, before = site.folder.with_name("backup"), site.store.read_bytes()
    file.write_bytes(spoil(file.read_bytes()))
    with pytest.raises(MnemobotError, match="backup"):
        site.restore()
    assert site.store.read_bytes() == before


async def test_an_erasure_under_a_channels_later_id_bars_its_earlier_one_after_a_restore(site):
    async with site.running() as memory:
        said = await site.chat.say(ANA, f"The venue is {WORD}")
        site.back_up()
        await renumber_and_delete(site, memory, said)
    site.restore()
    async with site.running() as memory:
        assert (await memory.add([said.stored()])).barred == 1


async def test_reverted_message_that_is_fetched_again_after_a_restore_stays_taken_back(site):
    async with site.running() as memory:
        await site.chat.say(ANA, KEPT)
        site.back_up()
        said = await site.chat.say(BO, f"The host of falcon is {WORD}")
        await site.chat.command(ADMIN, "/memory-admin revert @Bo confirm")
    site.restore()
    async with site.running() as memory:
        await memory.messages.add([replace(said, addressed=False).stored()], live=True)
        await memory.consolidate()
    assert [text for text in site.rows() if WORD in text] == [said.text]


async def test_restore_ends_every_link_session_and_token(site):
    async with site.running() as memory:
        grants = memory.grants
        session = await grants.sign_in((await grants.link(ANA_HERE)).secret)
        issued = [session, await grants.link(ANA_HERE), await grants.create_token(ANA_HERE)]
        assert all([await grants.find(each.grant.kind, each.secret) for each in issued])
    site.back_up()
    site.restore()
    async with site.running() as memory:
        assert [await memory.grants.find(each.grant.kind, each.secret) for each in issued] == [None] * 3
