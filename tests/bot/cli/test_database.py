"""The commands, with MNEMOBOT_DATABASE_URL."""

import gzip

import pytest

from bot import env_file, settings
from bot.cli import doctor
from bot.cli.checks.database import database
from memory import Memory, Message, Place
from tests.fixtures.make_store import STORES
from tests.postgres import PASSWORD

URL = "MNEMOBOT_DATABASE_URL"


@pytest.fixture
def examine(capsys, data_dir):
    async def run(url, **values):
        await doctor.report(
            "Database", database(settings.parse({URL: url, "MNEMOBOT_DATA_DIR": str(data_dir)} | values))
        )
        shown = capsys.readouterr().out
        assert PASSWORD not in shown
        return shown

    return run


async def test_shards_are_moved_one_after_the_other_and_none_is_lost(cli, postgres_url, data_dir, clock):
    first, second = data_dir / "shard-0-of-2/memory.db", data_dir / "shard-1-of-2/memory.db"
    first.parent.mkdir(parents=True)
    first.write_bytes(gzip.decompress((STORES / "0.1.0/memory.db.gz").read_bytes()))
    async with Memory.open(second.parent) as memory:
        await memory.messages.add([Message(Place("other", "c"), "1", "cy", clock(), "Hello")], live=False)
        cli.env[URL] = postgres_url
        assert "stop that one" in (await cli("restore", second)).err
    assert f"run `mnemobot restore {first} {second}`" in (await cli("stats")).err
    assert "No erasure reaches" in (await cli("restore", first)).err
    refused = await cli("restore", second, "--yes")
    assert (refused.code, "give --merge" in refused.err) == (1, True)
    assert "Merged into" in (await cli("restore", second, "--merge")).out
    stats = await cli("stats")
    assert all(f"\n{workspace} " in stats.out for workspace in ("w", "other"))
    assert "PostgreSQL at 127.0.0.1" in stats.out
    assert PASSWORD not in stats.out + stats.err


async def test_setup_keeps_the_url_and_makes_a_key_only_with_its_acknowledgement(cli, postgres_url):
    (file := cli.folder / ".env").write_text(f"{URL}={postgres_url}\n")
    done = await cli("setup", stdin="\n\n\ny\n")
    saved = env_file.read(file, ())
    assert (saved[URL], saved["MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE"]) == (postgres_url, "true"), done.err
    assert saved["MNEMOBOT_DATA_KEY"]
    assert "Database: PostgreSQL at" in done.out
    assert "FAIL" not in done.out


async def test_doctor_passes_a_sound_database_and_creates_nothing(examine, postgres_server, postgres_url):
    shown = await examine(postgres_url)
    assert "this release's format" in shown
    assert [line for line in shown.splitlines() if not line.startswith("ok") and "fsync" not in line] == []
    blank = postgres_server.database("blank")
    for _ in range(2):
        assert "no store yet" in await examine(blank)


@pytest.mark.parametrize(
    ("statement", "said"),
    [
        ("ALTER DATABASE {} SET log_statement = 'mod'", "log_statement copies chat text"),
        ("ALTER DATABASE {} SET log_min_duration_statement = 500", "set log_parameter_max_length to 0"),
        ("ALTER DATABASE {} SET log_parameter_max_length_on_error = -1", "on_error copies chat text"),
        ("ALTER DATABASE {} SET synchronous_commit = off", "lose acknowledged messages"),
        ("ALTER TABLE mnemobot.names OWNER TO postgres", "FAIL  Database: The user in MNEMOBOT_DATABASE_URL lacks"),
        ("UPDATE mnemobot.format SET number = 9999", "upgrade mnemobot"),
    ],
)
async def test_doctor_names_what_is_amiss_on_the_server(examine, postgres_server, postgres_url, statement, said):
    name = postgres_url.rpartition("/")[2]
    postgres_server.run(statement.format(name), database=name)
    assert said in await examine(postgres_url)


async def test_doctor_fails_where_the_bot_would_not_start(examine, postgres_server, postgres_url):
    assert "CREATE EXTENSION vector" in await examine(postgres_server.database("template0"))
    assert "the owner of the database" in await examine(postgres_server.url("blank"))
    assert "correct the user and the password" in await examine(postgres_url.replace("@", "x@"))
    assert "FAIL  Database: MNEMOBOT_DATA_KEY encrypts backups" in await examine(postgres_url, MNEMOBOT_DATA_KEY="k")


@pytest.mark.parametrize(
    "url", ["postgresql://bot:s3cr%40t-word@db/m", "postgres://db/m?password=s3cr%40t-word&user=b"]
)
def test_password_is_among_the_secrets_as_it_is_written_and_as_it_is_meant(url):
    assert {"s3cr%40t-word", "s3cr@t-word"} <= set(settings.parse({URL: url}).secrets)


def test_chroma_server_is_named_as_ignored_beside_a_database():
    chroma = {"MNEMOBOT_CHROMA_URL": "http://127.0.0.1:8000"}
    assert list(settings.without_effect(chroma)) == []
    assert "MNEMOBOT_CHROMA_URL is ignored" in next(settings.without_effect(chroma | {URL: "postgresql://db/m"}))
