"""What the store needs of aiosqlite's private methods."""

import asyncio
import threading

import pytest

from memory.store import marks

pytestmark = pytest.mark.sqlite


async def test_each_connection_keeps_to_one_thread_of_its_own(memory):
    ways = (memory.db.read, memory.db.search, memory.db.quick_read, memory.db.write)
    threads = [set(await asyncio.gather(*(way(lambda _: threading.get_ident()) for _ in range(10)))) for way in ways]
    assert [len(each) for each in threads] == [1, 1, 1, 1]
    assert len({threading.get_ident()}.union(*threads)) == 5


async def test_a_cancelled_write_ends_before_the_next_begins(memory):
    begun, go_on = threading.Event(), threading.Event()

    def slow(db):
        begun.set()
        go_on.wait(10)
        marks.set_mark(db, "slow", 1)

    writing = asyncio.create_task(memory.db.write(slow))
    await asyncio.to_thread(begun.wait, 10)
    writing.cancel()
    following = asyncio.create_task(memory.db.write(marks.mark, "slow"))
    await asyncio.sleep(0)
    go_on.set()
    assert await following == 1
