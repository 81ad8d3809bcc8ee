import shutil
from functools import partial

import pytest

from memory import Memory, Message, MnemobotError, Question, Viewer
from memory.errors import WrongKeyError
from memory.records.storage import Keys
from memory.store.backup import restore, take
from memory.store.sqlite import copies
from tests.standins.platform import GENERAL
from tests.support import files_holding

pytestmark = pytest.mark.sqlite

WORD = "Zyxwomblat"
KEY = 'it\'s a "key"; -- ü'


@pytest.fixture
def opened(data_dir, model):
    return partial(Memory.open, data_dir, model=model)


@pytest.fixture
def fill(opened, clock):
    async def add(**keys):
        async with opened(**keys) as memory:
            await memory.add([Message(GENERAL, "1", "ana", clock(), f"The venue is {WORD}", "Ana")])

    return add


async def recalls(memory):
    return WORD in (await memory.recall(Viewer(GENERAL, "bo"), Question(WORD, memory.clock()))).context


async def test_no_file_of_a_running_encrypted_store_or_its_backup_holds_text(opened, tmp_path, clock):
    async with opened(key=KEY) as memory:
        await memory.add([Message(GENERAL, "1", "ana", clock(), f"The venue is {WORD}", "Ana")])
        take.take(memory.db.backend.path, tmp_path / "copy.db", Keys(KEY))
        assert await recalls(memory)
        assert files_holding(tmp_path, WORD) == files_holding(tmp_path, b"SQLite format 3") == []


async def test_existing_store_is_encrypted_in_place_with_what_a_crash_left_in_its_log(opened, tmp_path, model, clock):
    async with opened() as memory:
        await memory.add([Message(GENERAL, "1", "ana", clock(), f"The venue is {WORD}", "Ana")])
        crashed = shutil.copytree(memory.db.backend.path.parent, tmp_path / "crashed")
    assert files_holding(crashed, WORD) == ["memory.db-wal"]
    async with Memory.open(crashed, model=model, key=KEY) as memory:
        assert await recalls(memory)
        assert files_holding(crashed, WORD) == []


@pytest.mark.parametrize(("key", "cause"), [("another", "does not open it"), (None, "is encrypted")])
async def test_wrong_or_missing_key_gets_one_line_and_changes_nothing(fill, opened, data_dir, capfd, key, cause):
    await fill(key=KEY)
    before = (data_dir / "memory.db").read_bytes()
    with pytest.raises(WrongKeyError, match=f"{cause}: set MNEMOBOT_DATA_KEY"):
        async with opened(key=key):
            pass
    assert (data_dir / "memory.db").read_bytes() == before
    assert capfd.readouterr().err == ""


async def test_key_can_be_changed_and_removed(fill, opened, data_dir):
    await fill(key=KEY)
    await fill(key="next", old_key=KEY)
    with pytest.raises(WrongKeyError):
        await fill(key=KEY)
    async with opened(old_key="next") as memory:
        assert await recalls(memory)
    assert files_holding(data_dir, WORD) == ["memory.db"]


async def test_store_is_not_encrypted_under_a_running_bot(fill, opened):
    await fill()
    async with opened() as memory:
        with pytest.raises(MnemobotError, match="stop that one"):
            await fill(key=KEY)
        assert await recalls(memory)


async def test_failed_encryption_leaves_the_store_and_no_copy(fill, opened, data_dir, monkeypatch):
    await fill()
    with monkeypatch.context() as patched:
        patched.setattr(copies, "damage", lambda _: "a bad sector")
        with pytest.raises(MnemobotError, match="a bad sector"):
            await fill(key=KEY)
    assert list(data_dir.glob("*partial*")) == []
    async with opened() as memory:
        assert await recalls(memory)


async def test_copy_that_a_kill_left_behind_goes_at_the_next_start(fill, data_dir):
    await fill()
    shutil.copy(data_dir / "memory.db", data_dir / "memory.db.partial")
    await fill()
    assert files_holding(data_dir, WORD) == ["memory.db"]


async def test_backup_from_before_the_key_is_restored_encrypted(fill, opened, data_dir, tmp_path, clock):
    await fill()
    take.take(data_dir / "memory.db", tmp_path / "plain.db", Keys())
    take.take(data_dir / "memory.db", tmp_path / "keyed.db", Keys(KEY))
    await fill(key=KEY)
    restore.restore(tmp_path / "plain.db", data_dir / "memory.db", Keys(KEY), clock())
    assert files_holding(tmp_path, WORD) == ["plain.db"]
    async with opened(key=KEY) as memory:
        assert await recalls(memory)
    with pytest.raises(WrongKeyError):
        restore.plan_restore(tmp_path / "keyed.db", tmp_path / "new" / "memory.db", Keys())
