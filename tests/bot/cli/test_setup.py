import json
import stat

import pytest

from bot import env_file
from memory import Memory
from scripts.write_slack_manifest import manifest
from tests.standins.discord import DiscordServer
from tests.standins.slack import SlackServer


@pytest.fixture
async def servers(cli):
    """Both stand-ins, with their addresses set and their tokens still to be entered."""
    async with DiscordServer() as discord, SlackServer() as slack:
        cli.env |= {name: value for name, value in (discord.env | slack.environment).items() if name.endswith("URL")}
        yield discord, slack


def saved(cli):
    return env_file.read(cli.folder / ".env", ())


def typed(*answers):
    return "".join(f"{answer}\n" for answer in answers)


async def test_wrong_answers_are_asked_again_and_only_working_ones_are_saved(cli, servers, model_server, tmp_path):
    discord, slack = servers
    model_server.api_key = "right-key"
    del cli.env["OPENAI_BASE_URL"]
    (cli.folder / ".env").write_text("# Mine\nMNEMOBOT_QUIET_SECONDS=60\n")
    answers = typed(
        *("wrong-token", f"Bot {discord.token}"),
        *("y", slack.app_token, slack.bot_token, "xapp-wrong", slack.app_token),
        *(2, model_server.url, "wrong-key", "", 2, model_server.url, "right-key", ""),
        *("", "backups"),
    )
    done = await cli("setup", stdin=answers)
    # One check that fails by mishap puts every later answer out of step, and only the output says which.
    assert (done.code, done.out.count("FAIL")) == (0, 4), done.out + done.err
    values = saved(cli)
    key = values.pop("MNEMOBOT_DATA_KEY")
    assert values == {
        "MNEMOBOT_QUIET_SECONDS": "60",
        "DISCORD_TOKEN": discord.token,
        "SLACK_BOT_TOKEN": slack.bot_token,
        "SLACK_APP_TOKEN": slack.app_token,
        "OPENAI_BASE_URL": model_server.url,
        "OPENAI_API_KEY": "right-key",
        "MNEMOBOT_BACKUP_DIR": str(tmp_path / "backups"),
    }
    assert len(key) >= 40
    assert stat.S_IMODE((cli.folder / ".env").stat().st_mode) == 0o600
    assert (cli.folder / ".env").read_text().startswith("# Mine\n")
    assert f"client_id={discord.application_id}" in done.out
    assert manifest() in [json.loads(line) for line in done.out.splitlines() if line.startswith("{")]
    for secret in (key, discord.token, slack.bot_token, slack.app_token, "right-key", "wrong-key"):
        assert secret not in done.out + done.err


async def test_enter_keeps_what_is_there_even_beside_an_invalid_setting(cli, servers):
    before = f"DISCORD_TOKEN={servers[0].token}\nMNEMOBOT_DATA_KEY=mine\nMNEMOBOT_QUIET_SECONDS=soon\n"
    (cli.folder / ".env").write_text(before)
    done = await cli("setup", stdin="\n" * 10)
    assert done.code == 0, done.err
    assert (cli.folder / ".env").read_text() == before
    assert "The token works" in done.out


async def test_answers_before_the_input_ends_are_kept_and_no_default_is_taken(cli, servers):
    done = await cli("setup", stdin=typed(servers[0].token))
    assert done.code == 0, done.err
    assert saved(cli) == {"DISCORD_TOKEN": servers[0].token}


async def test_last_servers_key_is_not_sent_to_the_next(cli, servers, model_server):
    model_server.api_key = "old-key"
    (cli.folder / ".env").write_text("OPENAI_API_KEY=old-key\n")
    done = await cli("setup", stdin=typed("", "", 2, model_server.url, "", ""))
    assert "refused the key" in done.out
    assert saved(cli) == {"OPENAI_API_KEY": "old-key"}


async def test_store_that_has_a_key_gets_that_key_and_not_a_new_one(cli, servers, data_dir, model):
    async with Memory.open(data_dir, model=model, key="it's #1"):
        pass
    done = await cli("setup", stdin=typed("", "", "", "guess", "it's #1"))
    assert done.code == 0, done.err
    assert saved(cli) == {"MNEMOBOT_DATA_KEY": "it's #1"}


async def test_the_multilingual_embedder_is_offered(cli, servers):
    done = await cli("setup", stdin=typed("", "", "", "n", "", "y"))
    assert saved(cli) == {"MNEMOBOT_EMBEDDER": "multilingual"}, done.out + done.err
