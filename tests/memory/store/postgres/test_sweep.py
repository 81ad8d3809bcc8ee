"""What PostgreSQL keeps of erased text."""

import asyncio
from contextlib import closing

import pytest

from memory import Memory, Message
from memory.store import marks
from memory.store.marks import UpkeepTask
from memory.store.postgres import backend
from memory.store.postgres.connection import Connection
from tests.postgres import tables_holding
from tests.standins.platform import ANA, BO, GENERAL
from tests.support import until

WORD = "zyxwomblat"


@pytest.fixture
def rows_holding(postgres_server, postgres_url):
    """Count the rows of the tables' pages that hold the word, dead ones included."""
    name = postgres_url.rpartition("/")[2]
    postgres_server.run("CREATE EXTENSION pageinspect", database=name)
    sql = f"""SELECT count(*) FROM pg_class c, generate_series(0, pg_relation_size(c.oid) / 8192 - 1) page,
                                   heap_page_items(get_raw_page(c.oid::regclass::text, page))
              WHERE relnamespace = 'mnemobot'::regnamespace AND relkind = 'r' AND position('{WORD}' IN t_data) > 0"""
    return lambda: postgres_server.run(sql, database=name)[0][0]


@pytest.fixture
async def memory(postgres_url, data_dir, model, clock):
    async with Memory.open(data_dir, model=model, clock=clock, database_url=postgres_url, sweep_hours=1) as opened:
        said = [Message(GENERAL, str(n), ANA.id, clock(), f"I live in {WORD}", WORD) for n in range(5)]
        await opened.add([*said, Message(GENERAL, "kept", BO.id, clock(), "Lunch is at noon")])
        yield opened


async def is_owed(memory):
    return await memory.db.read(marks.owed, UpkeepTask.SWEEP_TEXT, memory.clock().replace(year=9000, day=1)) is not None


async def test_no_query_returns_erased_text_not_even_of_the_planners_statistics(memory, postgres_server, postgres_url):
    name = postgres_url.rpartition("/")[2]
    postgres_server.run("ANALYZE", database=name)
    assert {"records", "postings", "names"} <= set(tables_holding(postgres_url, WORD))
    await memory.forget("w", ANA.id)
    assert tables_holding(postgres_url, WORD) == []
    assert "records" in tables_holding(postgres_url, "noon")
    sql = "SELECT s::text FROM pg_stats s WHERE schemaname = 'mnemobot' UNION ALL SELECT query FROM pg_stat_activity"
    told = str(postgres_server.run(sql, database=name))
    assert "conversation_id" in told
    assert not [each for each in (WORD, WORD.encode().hex()) if each in told]


async def test_vacuum_follows_within_the_sweeps_bound(memory, rows_holding, clock):
    await memory.erasure.messages("w", "general", ["0"])
    await memory.upkeep.sweep()
    assert await is_owed(memory)
    before = rows_holding()
    clock.skip(hours=1, seconds=1)
    await memory.upkeep.sweep()
    assert not await is_owed(memory)
    assert rows_holding() < before
    await memory.forget("w", ANA.id)
    await memory.upkeep.sweep()
    assert (rows_holding(), await is_owed(memory)) == (0, False)


async def test_forgetting_waits_for_the_vacuum_only_where_no_background_work_would_do_it(
    memory, rows_holding, postgres_url, monkeypatch
):
    await memory.forget("w", BO.id)
    assert not await is_owed(memory)
    vacuum, go_on = memory.db.backend.vacuum, asyncio.Event()

    async def slow_vacuum():
        await go_on.wait()
        return await vacuum()

    monkeypatch.setattr(memory.db.backend, "vacuum", slow_vacuum)
    async with memory.serving():
        await asyncio.wait_for(memory.forget("w", ANA.id), 10)
        assert tables_holding(postgres_url, WORD) == []
        assert await is_owed(memory)
        go_on.set()
        await until(lambda: rows_holding() == 0)


async def test_vacuum_stays_owed_while_an_older_snapshot_would_keep_the_rows(
    memory, rows_holding, postgres_url, caplog, monkeypatch
):
    monkeypatch.setattr(backend, "_SNAPSHOT_WAITS", (0, 0.2))
    with closing(Connection(postgres_url)) as older, closing(Connection(postgres_url)) as newer:
        older.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        await memory.forget("w", ANA.id)
        await memory.upkeep.sweep()
        assert await is_owed(memory)
        assert rows_holding()
        assert f"the transaction of process {older.raw.info.backend_pid}" in caplog.text
        newer.run("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        older.run("COMMIT")
        await memory.upkeep.sweep()
        assert (rows_holding(), await is_owed(memory)) == (0, False)
