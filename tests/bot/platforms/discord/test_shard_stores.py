"""Where each shard's store is, and how a person's requests reach them all."""

from contextlib import asynccontextmanager

import pytest

from bot import settings
from bot.cli import runtime, sharding
from bot.platforms.discord.shards import Shard
from memory import MnemobotError
from memory.records.entries import Message, Place
from tests.bot.importers.exports import line, write_lines
from tests.support import files_holding

WORD = "zanzibarite"
SERVERS = [str(number << 22) for number in (100, 101)]


@pytest.fixture
def settings_of(data_dir, tmp_path, model_server):
    def load(shard, **more):
        env = {"MNEMOBOT_DATA_DIR": str(data_dir), "OPENAI_BASE_URL": model_server.url, **more}
        return settings.load(env | {"MNEMOBOT_DISCORD_SHARD": shard}, tmp_path / ".env")

    return load


@pytest.fixture
def store(settings_of, clock):
    """Opens a shard's memory, in which Ana has said something."""

    @asynccontextmanager
    async def opened(shard, **more):
        async with runtime.opened(settings_of(shard, **more)) as app:
            await app.memory.messages.add([Message(Place("w", "c"), "1", "ana", clock(), WORD)], live=False)
            yield app.memory

    return opened


@pytest.mark.parametrize("text", ["2/2", "-1/2", "1", "0/0", "a/b", "0/2/4"])
def test_bad_shard_is_one_line_with_an_example(settings_of, text):
    with pytest.raises(MnemobotError, match=r"MNEMOBOT_DISCORD_SHARD .* such as 0/2"):
        settings_of(text)


def test_each_shard_has_its_own_data_and_backup_folders(settings_of, data_dir, tmp_path):
    second = settings_of("1/2", MNEMOBOT_BACKUP_DIR=str(tmp_path))
    assert (second.data_dir, second.backup_dir) == (data_dir / "shard-1-of-2", tmp_path / "shard-1-of-2")
    assert settings_of("0/1").data_dir == settings_of("").data_dir == data_dir


async def test_another_count_does_not_start_beside_the_stores_of_this_one(store, data_dir):
    async with store("0/2"):
        Shard(1, 2).require_own_store(data_dir)
        for other in (Shard(), Shard(0, 4)):
            with pytest.raises(MnemobotError, match="shard-0-of-2"):
                other.require_own_store(data_dir)


@pytest.mark.parametrize("arguments", [("stats",), ("import", "history.jsonl", "--no-distill"), ("doctor",)])
async def test_no_command_begins_a_store_beside_those_of_another_count(store, cli, data_dir, arguments):
    async with store("0/2"):
        write_lines(cli.folder / "history.jsonl", [line()])
        done = await cli(*arguments)
    assert (done.code, "set MNEMOBOT_DISCORD_SHARD" in done.out + done.err) == (1, True)
    assert not (data_dir / "memory.db").exists()


async def test_history_of_another_shards_server_is_refused_with_that_shards_number(cli, data_dir):
    write_lines(cli.folder / "history.jsonl", [line(workspace=SERVERS[1])])
    cli.env["MNEMOBOT_DISCORD_SHARD"] = "0/2"
    assert "MNEMOBOT_DISCORD_SHARD=1/2" in (await cli("import", "history.jsonl", "--no-distill")).err
    assert not data_dir.exists()
    cli.env["MNEMOBOT_DISCORD_SHARD"] = "1/2"
    assert (await cli("import", "history.jsonl", "--no-distill")).out == "Imported 1 message.\n"


async def test_forgetting_everywhere_reaches_running_stopped_and_left_over_stores(store, data_dir):
    async with store(""), store("2/3"):
        pass
    async with store("1/3") as running, running.serving(), store("0/3") as first:
        assert (await first.erasure.preview_other_shards("w", "ana")).messages == 0
        assert (await first.erasure.preview_other_shards(None, "ana")).messages == 3
        erased = await first.erasure.person(None, "ana")
        assert (erased.messages, erased.unreached) == (4, ())
        assert files_holding(data_dir, WORD) == []


async def test_store_that_is_elsewhere_or_locked_is_named_and_the_rest_are_erased(store, data_dir):
    async with store("2/4", MNEMOBOT_DATA_KEY="another key"), store("3/4"):
        pass
    async with store("0/4") as first:
        erased = await first.erasure.person(None, "ana")
        assert (erased.messages, erased.unreached) == (2, ("shard 1/4", "shard 2/4"))
        assert await first.erasure.opt_out(None, "ana") == erased.unreached
    assert not (data_dir / "shard-1-of-4").exists()


async def test_opting_out_and_in_everywhere_reaches_other_shards(store):
    key = {"MNEMOBOT_DATA_KEY": "one key for all"}
    async with store("1/2", **key) as second, store("0/2", **key) as first:
        await first.erasure.opt_out(None, "ana")
        assert await second.erasure.opted_out("w", "ana")
        await first.erasure.opt_in(None, "ana")
        assert not await second.erasure.opted_out("w", "ana")


@pytest.mark.parametrize(("shard", "kept"), [(Shard(0, 2), [SERVERS[0], "T1", "dm-5"]), (Shard(1, 2), [SERVERS[1]])])
async def test_copy_of_a_wider_store_keeps_only_the_shards_own_workspaces(memory, clock, shard, kept):
    platforms = dict.fromkeys([*SERVERS, "dm-5"], "discord") | {"T1": "slack"}
    said = [Message(Place(name, "c", platform=on), "1", "ana", clock(), "hi") for name, on in platforms.items()]
    await memory.messages.add(said, live=True)
    await sharding.drop_foreign(memory, shard)
    assert {message.place.workspace for message in said if await memory.messages.find(message.place, "1")} == set(kept)
