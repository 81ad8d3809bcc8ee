import asyncio
import itertools
import sqlite3
import stat
from contextlib import closing
from datetime import timedelta

import pytest

from memory import Message, MnemobotError
from memory.api.backups import RETRY_AFTER, Backups, Schedule, dated
from memory.records.storage import Keys
from memory.store import erasure
from memory.store.backup import restore, take
from tests.standins.platform import GENERAL
from tests.support import files_holding

pytestmark = pytest.mark.sqlite


def extent(file):
    return restore.plan_restore(file, file.with_name("nowhere") / "memory.db", Keys()).backups[0]


@pytest.fixture
def schedule(tmp_path):
    return Schedule(tmp_path / "backups", timedelta(hours=24), keep=2)


@pytest.fixture
def start(memory, schedule, clock):
    return lambda: Backups(memory.db.backend.path, Keys(), schedule, clock)


async def test_backup_taken_amid_writes_holds_whole_transactions(memory, tmp_path, clock):
    async def write():
        for batch in itertools.count():
            await memory.messages.add(
                [Message(GENERAL, f"{batch}-{n}", "a", clock(), "Hi") for n in range(7)], live=True
            )

    writing, counts = asyncio.create_task(write()), set()
    while len(counts) < 4:
        await asyncio.to_thread(take.take, memory.db.backend.path, tmp_path / "copy.db", Keys())
        counts.add(extent(tmp_path / "copy.db").messages)
    writing.cancel()
    assert {count % 7 for count in counts} == {0}


async def test_backup_is_a_private_file_that_any_sqlite_opens(memory, tmp_path, clock):
    await memory.messages.add([Message(GENERAL, "1", "ana", clock(), "Hello")], live=True)
    take.take(memory.db.backend.path, tmp_path / "copy.db", Keys())
    assert stat.S_IMODE((tmp_path / "copy.db").stat().st_mode) == 0o600
    with closing(sqlite3.connect(tmp_path / "copy.db")) as db:
        assert db.execute("SELECT text FROM records").fetchall() == [("Hello",)]


async def test_backup_holds_no_word_that_the_store_has_yet_to_sweep(memory, tmp_path, data_dir, clock):
    await memory.messages.add([Message(GENERAL, str(n), "ana", clock(), "zyxwomblat") for n in range(600)], live=True)
    await memory.db.write(erasure.forget_person, "w", "ana", clock())
    await memory.upkeep.empty_log()
    assert files_holding(data_dir, "zyxwomblat")
    (tmp_path / "out").mkdir()
    take.take(memory.db.backend.path, tmp_path / "out" / "copy.db", Keys())
    assert files_holding(tmp_path / "out", "zyxwomblat") == []


async def test_only_an_earlier_backup_is_written_over(memory, tmp_path):
    (tmp_path / "notes.txt").write_text("Mine")
    for target in (tmp_path / "notes.txt", memory.db.backend.path, memory.db.backend.path.with_name("memory.db-wal")):
        with pytest.raises(MnemobotError, match="is not a backup"):
            take.take(memory.db.backend.path, target, Keys())
    assert (tmp_path / "notes.txt").read_text() == "Mine"


async def test_damaged_store_does_not_replace_a_good_backup(memory, tmp_path, clock):
    await memory.messages.add([Message(GENERAL, "1", "ana", clock(), "Hello")], live=True)
    take.take(memory.db.backend.path, tmp_path / "copy.db", Keys())
    before = (tmp_path / "copy.db").read_bytes()
    await memory.db.write(lambda db: db.execute("DELETE FROM keywords_content").close())
    with pytest.raises(MnemobotError, match="no backup was made"):
        take.take(memory.db.backend.path, tmp_path / "copy.db", Keys())
    assert (tmp_path / "copy.db").read_bytes() == before
    assert list(tmp_path.glob("*partial*")) == []


async def test_schedule_outlives_a_restart_and_keeps_only_the_newest_of_its_own_files(start, schedule, clock):
    await start().take_if_due()
    (first,) = schedule.folder.iterdir()
    (schedule.folder / "mnemobot-before-upgrade.db").touch()
    (schedule.folder / "mnemobot-20200101-000000.db.partial").touch()
    clock.skip(hours=23)
    await start().take_if_due()
    assert len(schedule.taken(clock())) == 1
    for _ in range(2):
        clock.skip(hours=25)
        await start().take_if_due()
    kept = [dated(schedule.folder, time).name for time in schedule.taken(clock())]
    assert len(kept) == 2
    assert first.name not in kept
    assert sorted(file.name for file in schedule.folder.iterdir()) == [*kept, "mnemobot-before-upgrade.db"]


async def test_backup_dated_by_a_wrong_clock_does_not_stop_the_schedule(start, schedule, clock):
    schedule.folder.mkdir()
    dated(schedule.folder, clock() + timedelta(days=999)).touch()
    await start().take_if_due()
    assert len(schedule.taken(clock())) == 1


async def test_failed_backup_is_tried_again_after_a_while(start, schedule, clock):
    schedule.folder.write_text("In the way")
    backups = start()
    with pytest.raises(MnemobotError, match="backups"):
        await backups.take_if_due()
    schedule.folder.unlink()
    await backups.take_if_due()
    assert schedule.taken(clock()) == []
    clock.skip(seconds=RETRY_AFTER.total_seconds())
    await backups.take_if_due()
    assert len(schedule.taken(clock())) == 1
