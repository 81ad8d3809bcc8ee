import asyncio
import threading
from contextlib import ExitStack
from types import SimpleNamespace

import pytest

from memory import Message, Place, Question, Viewer
from memory.index import index
from memory.pace import DISTILLING, EMBEDDING, LONGEST_WAIT_SECONDS, Pace
from memory.store import vectors
from tests.support import until


class Trips:
    """Trips that take a set time, on a clock that nothing else moves."""

    def __init__(self, seconds):
        self.seconds, self.now, self.made = seconds, 0, 0
        self.pace = Pace(self._trip, lambda: self.now)

    async def _trip(self):
        self.now += self.seconds
        self.made += 1


async def test_work_goes_on_while_nobody_waits_for_a_reply():
    trips = Trips(1)
    await trips.pace.give_way(DISTILLING)
    assert not trips.made


async def test_distilling_gives_way_before_embedding_does_and_goes_on_once_trips_are_quick():
    trips = Trips((DISTILLING.trip_seconds + EMBEDDING.trip_seconds) / 2)
    with trips.pace.reply():
        distilling = asyncio.create_task(trips.pace.give_way(DISTILLING))
        await trips.pace.give_way(EMBEDDING)
        await until(lambda: trips.made > 6)
        assert not distilling.done()
        trips.seconds = 0
        assert await distilling


@pytest.mark.sqlite
async def test_distilling_waits_while_embedding_is_steps_behind_and_every_step_is_stored(memory, clock, monkeypatch):
    monkeypatch.setattr(index, "STEP_RECORDS", 2)
    await memory.messages.add(
        [Message(Place("w", "c"), str(n), "ana", clock(), f"No {n}") for n in range(7)], live=True
    )
    pace = memory.db.pace = Trips(0).pace
    with pace.reply():
        embedding = asyncio.create_task(memory.index.keep_up())
        while not (pace.embedding_is_behind or embedding.done()):
            await asyncio.sleep(0)
        distilling = asyncio.create_task(pace.give_way(DISTILLING))
        await asyncio.sleep(0)
        assert not distilling.done()
        await embedding
        assert await distilling
    assert not await memory.overview.unindexed()


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("waiting", "behind"), [(3, [False]), (5, [False, False]), (6, [False, True]), (9, [False, True, False])]
)
async def test_embedding_is_behind_only_while_a_later_step_is_half_full(memory, clock, monkeypatch, waiting, behind):
    monkeypatch.setattr(index, "STEP_RECORDS", 4)
    said = [Message(Place("w", "c"), str(n), "ana", clock(), f"No {n}") for n in range(waiting)]
    await memory.messages.add(said, live=True)
    seen, save = [], vectors.save
    monkeypatch.setattr(vectors, "save", lambda *given: seen.append(memory.db.pace.embedding_is_behind) or save(*given))
    await memory.index.keep_up()
    assert (seen, memory.db.pace.embedding_is_behind, await memory.overview.unindexed()) == (behind, False, 0)


async def test_fewer_episodes_begin_together_after_a_long_wait_and_more_again_without_one(monkeypatch):
    trips, left = Trips(0), SimpleNamespace(pauses=0)

    async def pause(seconds):
        trips.now += seconds
        left.pauses -= 1
        trips.pace.embedding_is_behind = left.pauses > 0

    async def at_once(pauses):
        left.pauses, trips.pace.embedding_is_behind = pauses, pauses > 0
        return await trips.pace.distil_at_once(8)

    monkeypatch.setattr("memory.pace.asyncio", SimpleNamespace(sleep=pause))
    with trips.pace.reply():
        assert [await at_once(each) for each in (0, 1, 2, 2, 2, 2)] == [8, 8, 4, 2, 1, 1]
        assert [await at_once(0) for _ in range(8)] == [2, 3, 4, 5, 6, 7, 8, 8]
        assert await at_once(1000) == 1


async def test_a_chat_that_is_always_busy_does_not_starve_memory():
    trips = Trips(LONGEST_WAIT_SECONDS / 4)
    with trips.pace.reply():
        assert not await trips.pace.give_way(EMBEDDING)
    assert LONGEST_WAIT_SECONDS <= trips.now < 2 * LONGEST_WAIT_SECONDS


@pytest.mark.parametrize("work", ["embedding", "distilling"])
async def test_background_work_waits_for_a_slow_reply_and_is_done_after_it(memory, clock, work):
    await memory.messages.add([Message(Place("w", "c"), "1", "ana", clock(), "The launch moved to March")], live=True)
    clock.skip(days=2)
    trips = Trips(0.1)
    memory.db.pace = trips.pace
    with trips.pace.reply():
        task = asyncio.create_task(memory.index.keep_up() if work == "embedding" else memory.writer.consolidate_due())
        await until(lambda: trips.made > 3)
        assert await memory.overview.unindexed() == 1
        assert not task.done()
    distilled = await task
    assert distilled if work == "distilling" else not await memory.overview.unindexed()


@pytest.mark.parametrize(
    ("recalls", "going_on"),
    [(DISTILLING.recalls - 1, [True, True]), (DISTILLING.recalls, [True, False]), (EMBEDDING.recalls, [False, False])],
)
async def test_embedding_waits_for_recalls_only_once_they_pile_up(monkeypatch, recalls, going_on):
    monkeypatch.setattr("memory.pace.LONGEST_WAIT_SECONDS", 0)
    pace = Trips(0).pace
    with pace.reply(), ExitStack() as stack:
        for _ in range(recalls):
            stack.enter_context(pace.recall())
        assert [await pace.give_way(EMBEDDING), await pace.give_way(DISTILLING)] == going_on


async def test_recalls_behind_a_long_search_hold_up_distilling_but_no_other_read(memory, clock):
    go_on = threading.Event()
    searching = asyncio.create_task(memory.db.search(lambda _: go_on.wait(30)))
    asked = Viewer(Place("w", "c"), "ana"), Question("When is the launch?", clock())
    recalls = asyncio.gather(*(memory.recall(*asked) for _ in range(DISTILLING.recalls)))
    await until(lambda: memory.db.pace.recalls == DISTILLING.recalls)
    with memory.db.pace.reply():
        distilling = asyncio.create_task(memory.db.pace.give_way(DISTILLING))
        assert await memory.db.read(lambda _: "read") == "read"
        assert (searching.done(), distilling.done()) == (False, False)
        go_on.set()
    await recalls
    assert await asyncio.gather(searching, distilling) == [True, True]
