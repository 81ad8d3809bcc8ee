import asyncio

import pytest

from memory.store import marks
from memory.store.database import GroupCommit


def marking(number, *, fails=False):
    def work(db):
        marks.set_mark(db, f"mark {number}", number)
        if fails:
            raise KeyError(number)
        return number

    return work


async def marked(memory):
    return [number for number in range(20) if await memory.db.read(marks.mark, f"mark {number}") is not None]


async def test_writes_that_arrive_together_share_a_commit(memory):
    statements, together = [], GroupCommit(memory.db)
    await memory.db.write(lambda db: db.set_trace_callback(statements.append))
    statements.clear()
    assert await asyncio.gather(*(together.append(["w"], marking(n)) for n in range(20))) == list(range(20))
    assert statements.count("COMMIT") == 2
    assert await marked(memory) == list(range(20))


@pytest.mark.parametrize("culprit", [1, 7])
async def test_write_that_fails_takes_no_other_with_it(memory, culprit):
    together = GroupCommit(memory.db)
    writes = (together.append(["w"], marking(n, fails=n == culprit)) for n in range(20))
    results = await asyncio.gather(*writes, return_exceptions=True)
    assert isinstance(results.pop(culprit), KeyError)
    assert results == await marked(memory) == [n for n in range(20) if n != culprit]
