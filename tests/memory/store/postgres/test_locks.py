"""Which writes of two processes wait for each other."""

import asyncio
import threading
from contextlib import asynccontextmanager

import pytest

from memory.records.storage import Keys
from memory.store import marks
from memory.store.database import Database
from tests.support import until

WAITING = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"


@pytest.fixture
async def two(postgres_url):
    async with Database.open(postgres_url, Keys()) as one, Database.open(postgres_url, Keys()) as other:
        yield one, other


def start(db, to, work):
    return asyncio.create_task(db.write(work) if to is None else db.append(to, work))


@asynccontextmanager
async def under_way(db, to):
    begun, go_on = threading.Event(), threading.Event()

    def slow(db):
        marks.set_mark(db, "first", "written")
        begun.set()
        go_on.wait(30)

    writing = start(db, to, slow)
    await until(begun.is_set)
    try:
        yield
    finally:
        go_on.set()
        await writing


@pytest.mark.parametrize(("first", "second"), [(None, None), (None, ["a"]), (["a"], None), (["a", "b"], ["c", "b"])])
async def test_a_write_that_waits_sees_the_one_before(two, postgres_server, first, second):
    async with under_way(two[0], first):
        following = start(two[1], second, lambda db: marks.mark(db, "first"))
        await until(lambda: postgres_server.run(WAITING) == [(1,)])
    assert await following == "written"


async def test_other_workspaces_and_readers_do_not_wait(two):
    async with under_way(two[0], ["a"]):
        assert await start(two[1], ["b"], lambda db: marks.mark(db, "first")) is None
        assert await two[1].read(marks.mark, "first") is None


async def test_a_read_keeps_to_one_snapshot(two, postgres_server, postgres_url):
    def twice(db):
        before = marks.mark(db, "new")
        postgres_server.run("INSERT INTO mnemobot.marks VALUES ('new', 'x')", database=postgres_url.rpartition("/")[2])
        return before, marks.mark(db, "new")

    assert await two[0].read(twice) == (None, None)
    assert await two[0].read(marks.mark, "new") == "x"


async def test_server_gives_up_on_a_writer_that_takes_no_more_of_a_result(two):
    sql = "SELECT setting::int FROM pg_settings WHERE name = 'tcp_user_timeout'"
    assert 0 < await two[0].write(lambda db: db.execute(sql).fetchone()[0]) <= 30_000
