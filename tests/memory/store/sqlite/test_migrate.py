import sqlite3
from contextlib import closing

import pytest
import sqlcipher3

from memory import MnemobotError
from memory.records.storage import Keys
from memory.store import marks
from memory.store.database import Database
from memory.store.sqlite import migrate

pytestmark = pytest.mark.sqlite

SHIPPED = migrate.scripts()


@pytest.fixture
async def store(tmp_path):
    async with Database.open(tmp_path / "memory.db", Keys()) as db:
        await db.write(marks.set_mark, "kept", "yes")
    return tmp_path / "memory.db"


@pytest.fixture
def release(monkeypatch):
    return lambda *added: monkeypatch.setattr(migrate, "scripts", lambda: [*SHIPPED, *added])


async def opens(store, keys=Keys()):  # noqa: B008
    async with Database.open(store, keys) as db:
        return await db.read(lambda db: {row[0] for row in db.execute("SELECT name FROM sqlite_schema")})


async def test_pending_migrations_are_applied(store, release):
    release("CREATE TABLE one (x); -- A last line that is a comment", "CREATE TABLE two (x)")
    assert {"one", "two"} <= await opens(store)


async def test_failed_upgrade_leaves_the_store_to_the_release_before(store, release):
    before = await opens(store)
    release("CREATE TABLE one (x); DELETE FROM marks;", "CREATE TABLE two (x); SELECT * FROM missing;")
    with pytest.raises(sqlcipher3.OperationalError):
        await opens(store)
    release()
    assert await opens(store) == before
    async with Database.open(store, Keys()) as db:
        assert await db.read(marks.mark, "kept") == "yes"


@pytest.mark.parametrize("keys", [Keys(), Keys("a key that would otherwise encrypt it")])
async def test_newer_releases_store_is_refused_untouched(store, release, keys):
    release("CREATE TABLE future (x);")
    await opens(store)
    before = store.read_bytes()
    release()
    with pytest.raises(MnemobotError, match=r"newer mnemobot.*upgrade"):
        await opens(store, keys)
    assert store.read_bytes() == before


async def test_store_is_not_upgraded_under_a_running_bot(store, release):
    async with Database.open(store, Keys()):
        release("CREATE TABLE future (x);")
        with pytest.raises(MnemobotError, match="stop that one"):
            await opens(store)
    assert "future" in await opens(store)


async def test_another_programs_database_is_refused_untouched(tmp_path):
    with closing(sqlite3.connect(other := tmp_path / "memory.db")) as db:
        db.execute("CREATE TABLE notes (text)")
    before = other.read_bytes()
    with pytest.raises(MnemobotError, match="another program's"):
        await opens(other)
    assert other.read_bytes() == before
