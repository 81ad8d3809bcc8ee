"""`mnemobot run`, as installed."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp

from tests.standins.discord import DiscordServer
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.support import free_port, until


def small_model(body):
    """Store the editor when told to, and name it when the prompt does."""
    last = body["messages"][-1]
    if schema_name(body) or last["role"] == "tool":
        return default_script(body)
    if "like best" not in last["content"]:
        return Reply(calls=[("remember", {"key": "favourite_editor", "value": "Kakoune"})])
    return "It is Kakoune." if "Kakoune" in prompt_text(body) else "I don't know."


@asynccontextmanager
async def started(cli):
    """Run until healthy, give the process, and kill it."""
    cli.env["MNEMOBOT_HEALTH_ADDRESS"] = str(port := free_port())
    process = await cli.start("run")
    process.log = asyncio.create_task(process.stderr.read())

    async def is_healthy():
        assert process.returncode is None, await process.log
        try:
            async with aiohttp.request("GET", f"http://127.0.0.1:{port}/health") as response:
                return response.ok
        except aiohttp.ClientConnectionError:
            return False

    try:
        await until(is_healthy, 120)
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.wait()


async def test_told_in_one_channel_and_killed_the_bot_knows_in_another(slack, acme, cli, model_server):
    model_server.script = small_model
    async with DiscordServer() as discord:
        cli.env |= slack.environment | discord.env | {"MNEMOBOT_LOG_LEVEL": "debug"}
        dee, elsewhere = discord.user("Dee"), discord.channel("elsewhere")
        async with started(cli) as first:
            told = await slack.mention(acme.general, acme.bo, "Remember that my favourite editor is Kakoune")
            await slack.wait_for(lambda: (acme.general, told, "brain") in slack.reactions)
        async with started(cli) as second:
            asked = await slack.mention(acme.random, acme.bo, "Which editor do I like best?")
            discord.mention(dee, elsewhere, "Which editor does Bo like best?")
            assert (await slack.wait_for_post(acme.random, thread=asked))["text"].startswith("It is Kakoune. <https:")
            assert (await discord.wait_for_post(elsewhere)).content == "I don't know."
            assert "Kakoune" in (await slack.slash(acme.random, acme.bo, "/memory show")).text
            second.terminate()
            assert await second.wait() == 0
    assert len(slack.posts(acme.general, thread=told)) == 1
    log = (await first.log + await second.log).decode()
    assert any("Connected to Slack" in json.loads(line)["message"] for line in log.splitlines()[::-1])
    assert {json.loads(line)["level"] for line in log.splitlines()} <= {"debug", "info"}
    assert not any(word in log for word in ("Kakoune", "editor", slack.bot_token, slack.app_token, discord.token))


async def test_wrong_token_ends_the_run_with_its_cause_and_cure(slack, cli):
    cli.env |= slack.environment | {"SLACK_BOT_TOKEN": f"{slack.bot_token}0", "MNEMOBOT_LOG_LEVEL": "warning"}
    done = await cli("run")
    [line] = done.err.splitlines()
    assert (done.code, "refused SLACK_BOT_TOKEN (invalid_auth): copy" in line) == (1, True)
