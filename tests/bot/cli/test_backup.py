import asyncio
import json
import re

import pytest

from memory import Memory, Message, Question, Viewer
from tests.standins.model import Reply
from tests.standins.parrot import parrot
from tests.standins.platform import GENERAL
from tests.standins.slack import TEAM, SlackServer
from tests.support import files_holding, until


@pytest.fixture
async def filled(data_dir, model, clock):
    async with Memory.open(data_dir, model=model) as memory:
        await memory.add([Message(GENERAL, who, who, clock(), f"The {who}berry is ripe") for who in ("ana", "bo")])


async def stop(bot):
    bot.terminate()
    _, log = await bot.communicate()
    assert bot.returncode == 0, log
    return log.decode()


async def test_operators_commands_work_while_the_encrypted_bot_runs(cli, model_server, data_dir, tmp_path):
    model_server.script = parrot
    line = {"workspace": "old", "channel": "c", "id": "1", "author": "cy", "time": "2024-01-01T00:00Z", "text": "Hi"}
    (tmp_path / "history.jsonl").write_text(json.dumps(line))
    async with SlackServer() as slack:
        slack.ack_seconds = 60
        ana, bo = slack.add_user("Ana"), slack.add_user("Bo")
        general = slack.add_channel("general", ana, bo)
        cli.env |= slack.environment | {"MNEMOBOT_DATA_KEY": "hunter2", "MNEMOBOT_BACKUP_DIR": "scheduled"}
        bot = await cli.start("run")
        try:
            await slack.wait_until_connected()
            await slack.say(general, ana, "Zyxwomblat")
            await slack.wait_for_answer(general, await slack.mention(general, bo, "The launch moves to May"))
            results = await asyncio.gather(
                cli("import", "history.jsonl", "--no-distill"),
                cli("backup", "copy.db"),
                cli("forget", "--workspace", TEAM, "--user", ana, "--yes"),
            )
            results += await asyncio.gather(cli("export"), cli("stats"), cli("restore", "copy.db", "--yes"))
            await slack.wait_for_answer(general, await slack.mention(general, bo, "Still there?"))
            await until(lambda: list(tmp_path.glob("scheduled/mnemobot-*.db")))
        finally:
            log = await stop(bot)
    *_, exported, stats, restored = results
    assert [done.code for done in results] == [0, 0, 0, 0, 0, 1], [done.err for done in results]
    assert "moves to May" in exported.out
    assert "Zyxwomblat" not in exported.out
    assert re.search(r"(?m)^old +1 ", stats.out)
    assert re.search(r"(?m)^reply +[1-9]", stats.out)
    assert "stop that one" in restored.err
    assert files_holding(tmp_path, "moves to May") == []
    assert "hunter2" not in log


async def test_restart_during_a_model_outage_keeps_storing_but_a_first_start_fails(cli, model_server, data_dir, model):
    model_server.models, model_server.script = None, lambda _: Reply(status=503)
    async with SlackServer() as slack:
        slack.ack_seconds = 60
        cli.env |= slack.environment | {"MNEMOBOT_MODEL": "stand-in"}
        assert "HTTP 503" in (await cli("run")).err
        async with Memory.open(data_dir, model=model) as memory:
            await memory.workspaces.set_heard("slack", memory.clock())
        bot = await cli.start("run")
        try:
            await slack.wait_until_connected()
            await slack.dm(slack.add_user("Ana"), "Zyxwomblat")
        finally:
            log = await stop(bot)
    assert "Starting without the model" in log
    assert files_holding(data_dir, "Zyxwomblat")


async def test_restore_asks_before_it_replaces_anything_and_says_what_stays_erased(cli, filled, data_dir, model):
    assert (await cli("backup", ".")).code == 0
    (file,) = cli.folder.glob("mnemobot-*.db")
    async with Memory.open(data_dir, model=model) as memory:
        await memory.forget("w", "ana")
    before = (data_dir / "memory.db").read_bytes()
    refused = await cli("restore", file)
    assert (refused.code, (data_dir / "memory.db").read_bytes()) == (1, before)
    assert re.search("holds 2 messages.*\n.*replaces 1 message ", refused.out)
    done = await cli("restore", file, stdin="y\n")
    assert "Left out 1 message " in done.out
    assert files_holding(data_dir, "anaberry") == []
    cli.env["MNEMOBOT_DATA_DIR"] = "new/home"
    assert "Restored 2 messages" in (await cli("restore", file)).out


async def test_export_given_to_restore_is_sent_to_import(cli):
    (cli.folder / "all.jsonl").write_text((await cli("export")).out)
    done = await cli("restore", "all.jsonl")
    assert (done.code, "`mnemobot import`" in done.err) == (1, True)


async def test_backup_of_a_folder_with_no_memory_is_an_error(cli, data_dir):
    done = await cli("backup", "copy.db")
    assert (done.code, done.err.count("\n")) == (1, 1)
    assert "MNEMOBOT_DATA_DIR" in done.err
    assert list(cli.folder.iterdir()) == []


async def test_reindex_brings_back_lost_keywords_and_vectors(cli, filled, data_dir, model, clock):
    async def found(memory):
        return "anaberry" in (await memory.recall(Viewer(GENERAL, "cy"), Question("anaberry", clock()))).context

    async with Memory.open(data_dir, model=model) as memory:
        for table in ("keywords_content", "vectors"):
            await memory.db.write(lambda db, table: db.execute(f"DELETE FROM {table}").rowcount, table)
    assert (await cli("reindex")).out == "Reindexed 2 records.\n"
    async with Memory.open(data_dir, model=model) as memory:
        assert await found(memory)
        counts = "SELECT (SELECT count(*) FROM vectors), count(*) FROM keywords"
        assert await memory.db.read(lambda db: tuple(db.execute(counts).fetchone())) == (2, 2)


async def test_tilde_that_names_no_user_is_part_of_the_path(filled, cli):
    assert (await cli("backup", "~copy.db")).out.startswith("Backed up to ~copy.db")
    assert (await cli("restore", "~copy.db", "--yes")).out.startswith("Restored 2 messages")
    await cli("setup", stdin="\n\n\n\n~copies\n")
    assert str(cli.folder / "~copies") in (cli.folder / ".env").read_text()
