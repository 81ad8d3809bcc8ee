import asyncio
import os
from contextlib import nullcontext
from datetime import timedelta

import numpy as np
import pytest

from memory import Memory
from memory.api.erasure import OtherShards
from memory.errors import StoreError
from memory.records.entries import Kind
from memory.store import marks
from memory.store.erasure import SWEEP_WITHIN, owe_sweep
from memory.store.packing import unpack
from tests.memory.api.erasure.traces import WORD, history, spread, texts
from tests.standins.platform import ADMIN, ANA, BO
from tests.support import files_holding, opened_with, until


@pytest.mark.sqlite
async def test_sweep_leaves_no_fragment_of_a_forgotten_persons_words(memory, data_dir, clock):
    start = clock() - timedelta(days=1)
    theirs = history(900, ANA.id, start=start)
    await memory.messages.add([*theirs, *history(1500, start=start)], live=False)
    await memory.forget("w", ANA.id)
    raw = b"".join(path.read_bytes() for path in data_dir.glob("memory.db*") if not path.name.endswith("-shm"))
    assert b"builds" in raw
    assert [message.text for message in theirs if message.text[:7].encode() in raw] == []


@pytest.mark.sqlite
async def test_sweep_removes_erased_vectors_within_the_stated_time(chat, memory, data_dir, clock):
    said = await spread(chat, memory, data_dir)
    sql = "SELECT vector FROM windows WHERE mirrored ORDER BY id LIMIT 1"
    stored = await memory.db.read(lambda db: db.execute(sql).fetchone()[0])
    in_chroma = unpack([stored])[0].astype(np.float32).tobytes()[:64]
    assert files_holding(data_dir / "chroma", in_chroma)
    await chat.delete(said)
    assert files_holding(data_dir, stored) == []
    clock.skip(seconds=SWEEP_WITHIN.total_seconds())
    async with memory.serving():
        await until(lambda: not files_holding(data_dir, in_chroma))


async def sweep_is_owed(memory, task=marks.UpkeepTask.SWEEP_TEXT):
    return await memory.db.read(marks.owed, task, memory.clock() + SWEEP_WITHIN) is not None


@pytest.mark.parametrize(("memory", "hours"), [({"sweep_hours": 1}, 1), ({}, 24)], indirect=["memory"])
async def test_erasures_share_one_sweep_that_is_due_by_the_first_of_them(chat, memory, clock, hours):
    for _ in range(4):
        await chat.delete(await chat.overhear(ANA, f"The venue is called {WORD}"))
        await memory.upkeep.sweep()
        assert await sweep_is_owed(memory)
        clock.skip(hours=hours / 4)
    await memory.upkeep.sweep()
    assert not await sweep_is_owed(memory)


@pytest.mark.sqlite
async def test_chroma_is_rebuilt_only_for_what_it_held(chat, memory, data_dir):
    summarised = await chat.overhear(ANA, f"The venue is called {WORD}")
    await memory.consolidate()
    index = list((data_dir / "chroma").glob("vectors-*"))
    for person in (BO, ADMIN):
        fresh = await chat.overhear(person, "The band is booked")
        await memory.index.catch_up()
        await (chat.delete(fresh) if person is BO else memory.forget("w", person.id))
        await memory.upkeep.sweep(early=True)
    assert index[0].exists()
    await chat.delete(summarised)
    await memory.index.catch_up()
    assert index[0].exists()
    # Her only summary went with the delete, whose rebuild is not due yet.
    await memory.forget("w", ANA.id)
    assert not index[0].exists()


@pytest.mark.sqlite
async def test_sweep_waits_for_disk_space_and_says_so(cli, memory, clock, tmp_path):
    await memory.messages.add(history(3, ANA.id, start=clock()), live=False)
    (tmp_path / "sitecustomize.py").write_text(
        "import shutil\nreal = shutil.disk_usage\nshutil.disk_usage = lambda path: real(path)._replace(free=10**6)\n"
    )
    cli.env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(tmp_path), cli.env.get("PYTHONPATH")]))
    done = await cli("forget", "--workspace", "w", "--user", ANA.id, "--yes")
    assert (done.code, done.err.count("waits for disk space: free")) == (0, 1)
    assert await texts(memory, Kind.MESSAGE) == []
    assert await sweep_is_owed(memory)
    await memory.upkeep.sweep()
    assert not await sweep_is_owed(memory)


@opened_with(sweep_hours=1)
async def test_erasure_during_a_sweep_waits_its_own_time_for_the_next(chat, memory, clock, monkeypatch):
    said = [await chat.overhear(ANA, f"The {thing} is called {WORD}") for thing in ("venue", "band")]
    vacuum, sweeps = memory.db.backend.vacuum, []

    async def interrupted():
        done = await vacuum()
        sweeps.append(clock())
        if said:
            await chat.delete(said.pop())
        return done

    monkeypatch.setattr(memory.db.backend, "vacuum", interrupted)
    await chat.delete(said.pop())
    for count in (1, 2):
        clock.skip(hours=1)
        await memory.upkeep.sweep()
        await memory.upkeep.sweep()
        assert len(sweeps) == count


async def test_sweep_that_fails_does_not_keep_a_person_in_the_other_stores(model, tmp_path, clock, monkeypatch):
    async def no_space():
        raise StoreError("The disk is full.")

    shards = OtherShards(lambda: {"other": lambda: nullcontext(other.erasure)})
    async with (
        Memory.open(tmp_path / "other", model=model, clock=clock) as other,
        Memory.open(tmp_path / "own", model=model, clock=clock, other_shards=shards) as memory,
    ):
        monkeypatch.setattr(memory.db.backend, "vacuum", no_space)
        await other.messages.add(history(1, ANA.id, start=clock()), live=False)
        with pytest.raises(StoreError):
            await memory.erasure.person(None, ANA.id)
        assert await texts(other, Kind.MESSAGE) == []


async def test_no_message_is_lost_while_a_sweep_runs(memory, clock):
    await memory.messages.add(history(2000, ANA.id, start=clock() - timedelta(days=1)), live=False)
    arriving = history(50, BO.id, start=clock())

    async def arrive():
        for message in arriving:
            await memory.messages.add([message], live=True)

    await asyncio.gather(memory.forget("w", ANA.id), arrive())
    assert await texts(memory, Kind.MESSAGE) == [message.text for message in arriving]


@pytest.mark.sqlite
async def test_long_reader_only_delays_clearing_the_write_ahead_log(chat, memory, model, data_dir):
    said = await chat.overhear(ANA, f"The venue is called {WORD}")
    async with type(memory).open(data_dir, model=model) as other:
        loop, reading, release = asyncio.get_running_loop(), asyncio.Event(), asyncio.Event()

        def hold(db):
            db.execute("SELECT count(*) FROM records").fetchall()
            loop.call_soon_threadsafe(reading.set)
            asyncio.run_coroutine_threadsafe(release.wait(), loop).result()

        held = asyncio.create_task(other.db.read(hold))
        await reading.wait()
        await chat.delete(said)
        assert files_holding(data_dir, WORD)
        release.set()
        await held
    async with memory.serving():
        await until(lambda: not files_holding(data_dir, WORD))


async def test_bulk_delete_takes_every_message(memory, data_dir, clock):
    erasing = history(600, start=clock(), text=f"spam from {WORD}")
    await memory.messages.add(erasing, live=True)
    async with memory.serving():
        await memory.erasure.messages("w", "general", [message.id for message in erasing])
        await until(lambda: not files_holding(data_dir, WORD))
    assert await texts(memory, Kind.MESSAGE) == []


async def test_sweep_booked_by_a_clock_that_ran_ahead_is_not_put_off(memory, clock):
    def booked(db):
        return db.execute("SELECT count(*) FROM chores").fetchone()[0]

    await memory.db.write(owe_sweep, clock() + timedelta(days=365))
    assert await memory.db.read(booked)
    await memory.upkeep.sweep()
    assert not await memory.db.read(booked)
