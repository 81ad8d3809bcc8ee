import os
import re
import shutil
from datetime import timedelta

import pytest

from bot import settings
from bot.cli import doctor
from bot.cli.checks import model as model_checks
from bot.cli.checks import storage
from bot.platforms.discord import entry as discord_entry
from bot.platforms.slack import entry as slack_entry
from memory import Memory, Message, Place
from memory.api.backups import dated
from tests.memory.history import NOW
from tests.standins.discord import DiscordServer
from tests.standins.model import ModelServer, Reply, default_script, prompt_text, schema_name
from tests.standins.slack import SlackServer


def able(body, reads_chars=10**6):
    """A model that calls tools, and repeats a codeword from the end of the prompt that it reads."""
    if schema_name(body):
        return default_script(body)
    if "tools" in body:
        return Reply(calls=[("note_codeword", {"codeword": "heron"})])
    return "".join(re.findall(r"\d{6}", prompt_text(body)[-reads_chars:])) or "I see none."


@pytest.fixture
def examine(capsys, data_dir, model_server):
    """Run one check, and give the lines that it printed."""
    model_server.script = able

    async def run(check, **values):
        given = {"MNEMOBOT_DATA_DIR": str(data_dir), "OPENAI_BASE_URL": model_server.url, **values}
        failures = await doctor.report("Topic", check(settings.parse(given)))
        shown = capsys.readouterr().out
        assert failures == shown.count("FAIL")
        return shown

    return run


async def test_sound_installation_passes_and_no_secret_is_shown(cli, model_server, data_dir, model, tmp_path):
    model_server.script = able
    async with Memory.open(data_dir, model=model, key="hunter2"), DiscordServer() as discord, SlackServer() as slack:
        cli.env |= discord.env | slack.environment
        cli.env |= {"MNEMOBOT_DATA_KEY": "hunter2", "MNEMOBOT_BACKUP_DIR": str(tmp_path / "backups")}
        done = await cli("doctor")
    assert done.code == 0, done.out
    assert {line[:4] for line in done.out.splitlines() if "Disk" not in line} == {"ok  "}
    topics = {"Settings", "Discord", "Slack", "Model", "Embedder", "Disk", "Store", "Backups"}
    assert set(re.findall(r"(?m)^.{6}(\w+):", done.out)) == topics
    assert not any(secret in done.out + done.err for secret in ("hunter2", discord.token, slack.bot_token))
    assert slack.connections == 0


async def test_one_failure_does_not_hide_the_others_and_nothing_is_created(cli, model_server, data_dir):
    model_server.api_key = "right"
    (cli.folder / ".env").write_text("MNEMOBOT_MODLE=x\n")
    (cli.folder / ".env").chmod(0o644)
    async with SlackServer() as slack:
        cli.env |= slack.environment | {"SLACK_APP_TOKEN": "xapp-wrong"}
        done = await cli("doctor")
    assert done.code == 1
    for cure in ("Did you mean MNEMOBOT_MODEL?", "chmod 600", "connections:write", "Check OPENAI_API_KEY"):
        assert cure in done.out
    assert done.err.startswith("mnemobot: 2 of the checks failed")
    assert not data_dir.exists()


async def test_discord_token_and_intent_each_have_their_cure(examine):
    async with DiscordServer(message_content=False) as discord:
        assert re.search("warn.*Message Content.*Developer Portal", await examine(discord_entry.check, **discord.env))
        assert re.search(
            "FAIL.*Reset Token", await examine(discord_entry.check, **discord.env | {"DISCORD_TOKEN": "x"})
        )


async def test_optional_slack_scope_warns_and_a_required_one_fails(examine):
    async with SlackServer() as slack:
        slack.scopes.remove("files:read")
        assert re.search("warn.*files:read", await examine(slack_entry.check_bot_token, **slack.environment))
        slack.scopes.remove("chat:write")
        assert re.search("FAIL.*chat:write.*reinstall", await examine(slack_entry.check_bot_token, **slack.environment))


async def test_model_that_calls_no_tools_warns_and_one_that_writes_no_json_fails(examine, model_server):
    model_server.script = lambda _: "Hello there."
    shown = await examine(model_checks.works)
    assert re.search("warn.*calls no tools", shown)
    assert re.search("FAIL.*JSON", shown)
    assert re.search("warn.*whether it reads them is unknown", shown)


async def test_context_that_is_cut_in_silence_is_found(examine, model_server):
    model_server.reports_usage = False
    model_server.script = lambda body: able(body, reads_chars=4096 * 3)
    shown = await examine(model_checks.works, MNEMOBOT_CONTEXT_TOKENS="32768")
    assert re.search("FAIL.*set MNEMOBOT_CONTEXT_TOKENS=4096", shown)


async def test_context_limit_that_the_server_states_is_reported(examine, model_server):
    refusal = Reply(status=400, error="This model's maximum context length is 6000 tokens.")
    model_server.script = lambda body: refusal if len(prompt_text(body)) > 6000 * 3 else able(body)
    shown = await examine(model_checks.works, MNEMOBOT_CONTEXT_TOKENS="32768")
    assert re.search("warn.*set MNEMOBOT_CONTEXT_TOKENS=6000", shown)


async def test_damaged_page_and_wrong_key_each_have_their_cure(examine, data_dir, model, clock):
    async with Memory.open(data_dir, model=model, key="right") as memory:
        await memory.messages.add([Message(Place("w", "c"), "1", "ana", clock(), "Hello")], live=False)
    assert "intact" in await examine(storage.store, MNEMOBOT_DATA_KEY="right")
    assert re.search("FAIL.*set MNEMOBOT_DATA_KEY", await examine(storage.store, MNEMOBOT_DATA_KEY="wrong"))
    with (data_dir / "memory.db").open("r+b") as file:
        file.seek(4096 * 10 + 100)
        file.write(os.urandom(64))
    assert re.search("FAIL.*restore", await examine(storage.store, MNEMOBOT_DATA_KEY="right"))


async def test_store_is_not_converted_by_looking_at_it(examine, data_dir, model):
    async with Memory.open(data_dir, model=model):
        pass
    before = (data_dir / "memory.db").read_bytes()
    assert "restart the bot" in await examine(storage.store, MNEMOBOT_DATA_KEY="new")
    assert "Discord's terms" in await examine(storage.store, DISCORD_TOKEN="x")
    assert (data_dir / "memory.db").read_bytes() == before


@pytest.mark.parametrize(("free", "level"), [(10**6, "FAIL"), (10**8, "warn"), (10**10, "ok")])
async def test_disk_space_is_judged(examine, monkeypatch, free, level):
    usage = shutil.disk_usage(".")._replace(free=free)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert (await examine(storage.disk)).startswith(level)


async def test_overdue_backup_warns(examine, tmp_path, clock):
    dated(tmp_path, clock() - timedelta(days=3)).touch()
    assert re.search("warn.*overdue", await examine(storage.backups, MNEMOBOT_BACKUP_DIR=str(tmp_path)))


async def test_chroma_server_that_has_stopped_fails(examine):
    async with ModelServer() as stopped:
        pass
    assert re.search("FAIL.*MNEMOBOT_CHROMA_URL", await examine(storage.chroma_server, MNEMOBOT_CHROMA_URL=stopped.url))


async def test_the_multilingual_embedder_is_suggested_once_members_write_other_languages(examine, data_dir, model):
    async def say(name, text):
        async with Memory.open(data_dir, model=model) as memory:
            await memory.add([Message(Place("w", "c"), f"{name}{n}", "ana", NOW, f"{text} {n}") for n in range(20)])

    await say("en", "the train was late again")
    assert "multilingual" not in await examine(storage.store)
    await say("es", "el tren llegó tarde otra vez")
    assert "About 50% of the latest messages" in await examine(storage.store)
    assert "multilingual" not in await examine(storage.store, MNEMOBOT_EMBEDDER="multilingual")


async def test_env_file_under_another_name_is_reported_once(cli):
    (cli.folder / ".env.txt").write_text("MNEMOBOT_MODEL=x\n")
    done = await cli("doctor")
    assert (done.out + done.err).count(".env.txt is not read") == 1
