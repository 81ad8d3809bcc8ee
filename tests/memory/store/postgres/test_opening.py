"""What an operator is told when PostgreSQL cannot be used, and what the first start makes."""

import asyncio
import sys
import traceback
from contextlib import closing
from urllib.parse import quote

import pytest

from memory import Memory, MnemobotError
from memory.store.dump.tables import DERIVED, OPERATIONAL
from memory.store.postgres import migrate
from memory.store.postgres.connection import Connection
from memory.store.sqlite import loading
from memory.store.sqlite import migrate as sqlite_migrate
from memory.store.sqlite.connection import connect
from tests.postgres import PASSWORD
from tests.support import free_port

# Each test names its database.
pytestmark = pytest.mark.sqlite
FIRST, SECOND = "Zyxwom", "Quokblat"


async def refusal(folder, url, **options):
    """The one line, of which no traceback shows a password."""
    with pytest.raises(MnemobotError) as raised:
        async with Memory.open(folder, database_url=url, **options):
            pass
    shown = "".join(traceback.format_exception(raised.value))
    assert not [part for part in (FIRST, SECOND, PASSWORD) if part in shown]
    assert "\n" not in str(raised.value)
    return str(raised.value)


def name_in(url):
    return url.rpartition("/")[2]


@pytest.mark.parametrize(
    ("spelling", "cure"),
    [
        ("bot:{a}{b}@{host}/{db}", "correct the user and the password"),
        ("bot:{a}%40%2F{b}@{host}/{db}", "correct the user and the password"),
        ("{host}/{db}?user=bot&password={a}@{b}", "correct the user and the password"),
        ("bot:{a}#?{b}@{host}/{db}", "correct the user and the password"),
        ("bot@{host}/{db}", "correct the user and the password"),
        *(
            (spelling, "write it as")
            for spelling in (
                *("bot:{a}@{b}@{host}/{db}", "bot:{a}/{b}@{host}/{db}", "bot:{a}%{b}@{host}/{db}"),
                *("bot:{a} {b}@{host}/{db}", "bot;{a}@{host}/{db}", "bot%3A{a}@{host}/{db}", "bot:{a}%ff@{host}/{db}"),
                *("bot@{host}/{db}&password={a}", "bot@{host}/{db}?password={a}&{b}", "bot:{a}@[{host}/{db}"),
                *("bot:{a}{host}/{db}", "bot:{a}@{host}/{db}?connect_timeout={b}"),
            )
        ),
    ],
)
async def test_wrong_or_misspelt_password_is_never_shown(postgres_server, tmp_path, spelling, cure):
    url = spelling.format(a=FIRST, b=SECOND, host=f"127.0.0.1:{postgres_server.port}", db="migrated")
    assert cure in await refusal(tmp_path, f"postgresql://{url}")


async def test_password_may_be_percent_encoded_or_in_the_query(postgres_server, postgres_url, tmp_path):
    odd, name = "p@/%#? é", name_in(postgres_url)
    postgres_server.run(f"CREATE USER {name} PASSWORD '{odd}' IN ROLE bot")
    place, encoded = f"127.0.0.1:{postgres_server.port}/{name}", quote(odd, safe="")
    for url in (f"postgres://{name}:{encoded}@{place}", f"postgresql://{place}?user={name}&password={encoded}"):
        async with Memory.open(tmp_path, database_url=url) as memory:
            assert await memory.workspaces.all() == []


async def test_unreachable_server_is_named(tmp_path):
    port = free_port()
    said = await refusal(tmp_path, f"postgresql://bot:{FIRST}@127.0.0.1:{port}/memory")
    assert f"127.0.0.1:{port}/memory" in said
    assert "check that it runs" in said


async def test_missing_driver_names_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "memory.store.postgres.connection")
    assert "extra `postgres`" in await refusal(tmp_path, f"postgresql://bot:{FIRST}@127.0.0.1:{free_port()}/memory")


async def test_missing_database_or_extension_or_rights_each_have_their_cure(postgres_server, tmp_path, monkeypatch):
    assert "create it" in await refusal(tmp_path, postgres_server.url("absent"))
    assert "the database's owner" in await refusal(tmp_path, postgres_server.url("blank"))
    url = postgres_server.database("template0")
    assert "have a superuser run `CREATE EXTENSION vector`" in await refusal(tmp_path, url)
    old = "UPDATE pg_extension SET extversion = '0.6.2' WHERE extname = 'vector'"
    postgres_server.run("CREATE EXTENSION vector", old, database=name_in(url))
    assert "ALTER EXTENSION vector UPDATE" in await refusal(tmp_path, url)
    monkeypatch.setattr(migrate, "_EXTENSION", "not on this server")
    assert "install it on the server" in await refusal(tmp_path, url)
    postgres_server.drop(url)


async def test_superuser_needs_nothing_but_an_empty_database(postgres_server, tmp_path):
    url = postgres_server.database("template0")
    async with Memory.open(tmp_path, database_url=url.replace(f"bot:{PASSWORD}", "postgres")) as memory:
        assert await memory.workspaces.all() == []
    postgres_server.drop(url)


async def test_newer_format_is_refused_untouched(postgres_server, postgres_url, tmp_path):
    postgres_server.run("UPDATE mnemobot.format SET number = 9999", database=name_in(postgres_url))
    assert "upgrade mnemobot" in await refusal(tmp_path, postgres_url)
    assert postgres_server.run("SELECT * FROM mnemobot.format", database=name_in(postgres_url)) == [(9999,)]


async def test_those_that_start_together_migrate_once(postgres_server, tmp_path, monkeypatch):
    url, created, create, all_open = postgres_server.database("blank"), [], migrate._create, asyncio.Barrier(4)
    monkeypatch.setattr(migrate, "_create", lambda *given: created.append(create(*given)))

    async def start():
        async with Memory.open(tmp_path, database_url=url):
            await all_open.wait()

    await asyncio.gather(*(start() for _ in range(all_open.parties)))
    assert len(created) == 1
    postgres_server.drop(url)


async def test_key_is_refused_until_it_is_known_not_to_encrypt(postgres_url, tmp_path):
    assert "cannot encrypt PostgreSQL" in await refusal(tmp_path, postgres_url, key=FIRST)
    async with Memory.open(tmp_path, database_url=postgres_url, key=FIRST, allow_unencrypted_database=True):
        assert list(tmp_path.iterdir()) == []


def test_both_databases_migrations_give_the_same_tables_and_columns(postgres_url, tmp_path):
    def described(table):
        types = {"BOOLEAN": "INTEGER", "ANY": "TEXT"}
        columns = [(each.name, types.get(each.type, each.type), each.target) for each in table.columns]
        # SQLite has that column without naming it.
        return [each for each in columns if each[0] != "rowid"], [name for name in table.key if name != "rowid"]

    with closing(connect(tmp_path / "memory.db", None)) as file, closing(Connection(postgres_url)) as server:
        sqlite_migrate.migrate(file, tmp_path)
        ours = {table.name: described(table) for table in loading.tables(file)}
        theirs = {table.name: described(table) for table in server.tables()}
    assert max(migrate.scripts()) == len(sqlite_migrate.scripts())
    assert {name: theirs.get(name) for name in ours} == ours
    assert theirs.keys() - ours.keys() <= DERIVED | OPERATIONAL
