import asyncio

import pytest

from memory import Message, Place
from memory.errors import UnreachableError
from memory.store.groups import Groups


def doubling(seen, culprit=None):
    async def work(items):
        seen.append(list(items))
        await asyncio.sleep(0)
        if culprit in items:
            raise KeyError(culprit)
        return [2 * item for item in items]

    return Groups(work)


@pytest.mark.sqlite
async def test_messages_that_arrive_together_share_a_commit_and_each_hears_of_its_own(memory, clock):
    said = [Message(Place("w", f"c{n % 3}"), str(n), "ana", clock(), f"word{n}") for n in (*range(10), 4)]
    statements = []
    await memory.db.write(lambda db: db.set_trace_callback(statements.append))
    statements.clear()
    *new, again = await asyncio.gather(*(memory.messages.add([each], live=True) for each in said))
    assert statements.count("COMMIT") == 1
    assert [(await memory.messages.get(each.stored))[0].text for each in new] == [each.text for each in said[:10]]
    assert (again.stored, again.known) == ([], 1)


@pytest.mark.parametrize("culprit", [0, 7])
async def test_item_that_fails_takes_no_other_with_it(culprit):
    groups = doubling([], culprit)
    results = await asyncio.gather(*map(groups.run, range(20)), return_exceptions=True)
    assert isinstance(results.pop(culprit), KeyError)
    assert results == [2 * n for n in range(20) if n != culprit]


async def test_server_that_is_out_of_reach_is_waited_for_once_for_the_whole_group():
    seen = []

    async def work(items):
        seen.append(items)
        raise UnreachableError

    results = await asyncio.gather(*map(Groups(work).run, range(3)), return_exceptions=True)
    assert (list(map(type, results)), seen) == ([UnreachableError] * 3, [[0, 1, 2]])


async def test_caller_that_is_cancelled_holds_up_no_other_and_a_late_one_waits_for_the_next_group():
    groups = doubling(seen := [])
    first, second = (asyncio.create_task(groups.run(n)) for n in (1, 2))
    while not seen:
        await asyncio.sleep(0)
    first.cancel()
    assert (await groups.run(3), await second) == (6, 4)
    assert seen == [[1, 2], [3]]


async def test_group_of_messages_keeps_out_only_what_was_erased(memory, clock):
    def said(channel, id_, author="ana"):
        return Message(Place("w", channel), id_, author, clock(), f"word{id_}")

    await memory.add([said("old", "1"), said("c", "2"), said("c", "3", "bo")])
    await memory.erasure.messages("w", "old", ["1"])
    await memory.erasure.messages("w", "c", ["2"])
    await memory.workspaces.renumber("w", "old", "new")
    group = [said("new", "1"), said("new", "4"), said("c", "2"), said("c", "5"), said("c", "3", "bo")]
    await memory.forget("w", "bo")
    added = await asyncio.gather(*(memory.messages.add([each], live=True) for each in group))
    assert [(each.barred, len(each.stored)) for each in added] == [(1, 0), (0, 1), (1, 0), (0, 1), (1, 0)]
