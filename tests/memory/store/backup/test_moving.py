"""A store's way from SQLite to PostgreSQL and back."""

import gzip
from contextlib import closing

import pytest

from memory import Memory, Message, MnemobotError, Question, Viewer
from memory.records.storage import Keys
from memory.store.backup import restore, take
from memory.store.dump.tables import OPERATIONAL
from memory.store.postgres import loading as postgres
from memory.store.postgres.connection import Connection
from memory.store.sqlite import loading
from memory.store.sqlite.connection import connect
from tests.fixtures.make_store import KEY, STORES
from tests.standins.platform import ANA, BO, GENERAL, SECRET
from tests.support import files_holding

RELEASES = sorted(STORES.iterdir())


def contents(file, key=None):
    """Every row, with marks as text, and the ids given out. A sweep's serial is drawn at random."""
    with closing(connect(file, key)) as db:
        found = {
            table.name: sorted(tuple(map(str, row)) for row in loading.rows(db, table))
            for table in loading.tables(db)
            if table.name != "chores"
        }
        return found | {"ids": {name: last for name, last in loading.last_ids(db).items() if last}}


def definitions(url):
    queries = (
        "SELECT indexdef FROM pg_indexes WHERE schemaname = 'mnemobot'",
        "SELECT conname || pg_get_constraintdef(oid) FROM pg_constraint WHERE connamespace = 'mnemobot'::regnamespace",
        "SELECT concat(tgname, tgenabled) FROM pg_trigger WHERE NOT tgisinternal",
        """SELECT concat(relname, attname, attstattarget) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid
           WHERE relnamespace = 'mnemobot'::regnamespace""",
    )
    with closing(Connection(url)) as db:
        return {row[0] for sql in queries for row in db.execute(sql)}


def on_server(url, but=()):
    with closing(Connection(url)) as db:
        return {
            table.name: sorted(row[0] for row in db.execute(f"SELECT t::text FROM {table.name} t"))
            for table in db.tables()
            if table.name not in but
        }


@pytest.fixture
def backup(tmp_path):
    (file := tmp_path / "backup.db").write_bytes(gzip.decompress((RELEASES[-1] / "memory.db.gz").read_bytes()))
    return file


@pytest.mark.parametrize("release", RELEASES, ids=lambda release: release.name)
async def test_released_backup_comes_back_from_postgres_row_for_row(release, postgres_url, tmp_path, clock):
    file, keys, now, fresh = release / "encrypted-backup.db", Keys(KEY), clock(), definitions(postgres_url)
    moved, direct = tmp_path / "moved/memory.db", tmp_path / "direct/memory.db"
    restore.restore(file, direct, keys, now)
    assert restore.restore(file, moved, keys, now, url=postgres_url).messages
    assert definitions(postgres_url) == fresh
    take.take(moved, tmp_path / "back.db", keys, url=postgres_url)
    assert [each.name for each in moved.parent.iterdir() if each.stat().st_size] == []
    assert files_holding(tmp_path, "Kestrel") == []
    there, back = contents(direct, KEY), contents(tmp_path / "back.db", KEY)
    assert there["vectors"]
    # A restore draws the stamp of each workspace's rooms at random.
    assert back | {"tallies": len(back["tallies"])} == there | {"tallies": len(there["tallies"])}
    restore.restore(tmp_path / "back.db", moved, keys, now)
    async with Memory.open(moved.parent, key=KEY) as memory:
        assert "Kestrel" in (await memory.recall(Viewer(SECRET, BO.id), Question("reorganisation", now))).context


async def test_moved_store_recalls_withholds_and_goes_on_with_no_embedding(
    postgres_url, postgres_server, backup, data_dir, model, clock
):
    url = postgres_server.database("blank")
    restore.restore(backup, data_dir / "memory.db", Keys(), clock(), url=url)
    async with Memory.open(data_dir, model=model, database_url=url) as memory:
        assert await memory.overview.unindexed() == len(contents(backup)["unembedded"])
        question = Question("What is the reorganisation called?", clock())
        assert "Kestrel" in (await memory.recall(Viewer(SECRET, BO.id), question)).context
        assert "Kestrel" not in (await memory.recall(Viewer(GENERAL, BO.id), question)).context
        assert (await memory.add([Message(GENERAL, "new", ANA.id, clock(), "The quokka has moved")])).stored
        assert "quokka" in (await memory.recall(Viewer(GENERAL, BO.id), Question("quokka", clock()))).context


async def test_restore_derives_what_postgres_derives_by_itself(postgres_url, postgres_server, tmp_path, model, clock):
    store, other = tmp_path / "memory.db", postgres_server.database()
    async with Memory.open(tmp_path, model=model, database_url=postgres_url) as memory:
        await memory.add([Message(GENERAL, str(n), ANA.id, clock(), f"Tea, tea and 茶 number {n}") for n in range(20)])
        take.take(store, tmp_path / "backup.db", Keys(), url=postgres_url)
    restore.restore(tmp_path / "backup.db", store, Keys(), clock(), url=other)
    assert on_server(other, {*OPERATIONAL, "tallies"}) == on_server(postgres_url, {*OPERATIONAL, "tallies"})
    tallied = "SELECT workspace_id, records, names FROM mnemobot.tallies"
    before, after = (postgres_server.run(tallied, database=url.rpartition("/")[2]) for url in (postgres_url, other))
    assert before == after


async def test_text_that_postgres_cannot_hold_is_moved_with_a_stand_in(postgres_url, backup, data_dir, clock):
    with closing(connect(backup, None)) as db:
        db.execute("UPDATE records SET author_name = ?", ("A\0na\t\\N",))
    restore.restore(backup, data_dir / "memory.db", Keys(), clock(), url=postgres_url)
    with closing(Connection(postgres_url)) as db:
        assert db.tuples("SELECT DISTINCT author_name FROM records", ()) == [("A\ufffdna\t\\N",)]


async def test_restore_that_fails_midway_leaves_the_database_as_it_was(postgres_url, backup, data_dir, clock):
    store = data_dir / "memory.db"
    restore.restore(backup, store, Keys(), clock(), url=postgres_url)
    before = on_server(postgres_url), definitions(postgres_url)
    with closing(connect(backup, None)) as db:
        db.execute("UPDATE records SET author = hex(randomblob(4000)) WHERE id = 1")
    with pytest.raises(MnemobotError, match="shorten the id"):
        restore.restore(backup, store, Keys(), clock(), url=postgres_url)
    assert (on_server(postgres_url), definitions(postgres_url)) == before
    assert [each.name for each in data_dir.iterdir() if each.stat().st_size] == []


async def test_backup_is_one_snapshot_though_the_bot_writes_meanwhile(postgres_url, backup, data_dir, clock):
    restore.restore(backup, data_dir / "memory.db", Keys(), clock(), url=postgres_url)
    with postgres.snapshot(postgres_url) as (server, applied), closing(connect(data_dir / "copy.db", None)) as copy:
        async with Memory.open(data_dir, database_url=postgres_url) as memory:
            assert (await memory.forget("w", ANA.id)).messages
        take.migrate(copy, data_dir, applied)
        postgres.copy_to_sqlite(server, copy)
    assert contents(data_dir / "copy.db")["records"] == contents(backup)["records"]


async def test_move_repeats_what_the_file_erased_after_its_backup_and_waits_for_its_bot(
    postgres_url, data_dir, tmp_path, clock
):
    store, file = data_dir / "memory.db", tmp_path / "backup.db"
    async with Memory.open(data_dir, clock=clock) as memory:
        await memory.add([Message(GENERAL, who.id, who.id, clock(), "Hello there") for who in (ANA, BO)])
        take.take(store, file, Keys())
        await memory.forget("w", ANA.id)
        with pytest.raises(MnemobotError, match="stop that one"):
            restore.restore(file, store, Keys(), clock(), url=postgres_url)
    assert restore.restore(file, store, Keys(), clock(), url=postgres_url).messages == 1
