"""From the invitation to a cited answer about a year-old message: the installed command, and no shell."""

from datetime import UTC, datetime, timedelta

import pytest

from tests.bot.platforms.discord.live import running
from tests.bot.platforms.slack.conftest import slack  # noqa: F401
from tests.bot.platforms.slack.test_run import started
from tests.standins.discord import DiscordServer, world
from tests.standins.model import default_script, prompt_text, schema_name
from tests.standins.slack import BOT_USER
from tests.support import until

SAID = "The server address is play.kestrel.example"
QUESTION = "What is the server address?"
A_YEAR_AGO = datetime.now(UTC) - timedelta(days=370)


@pytest.fixture(autouse=True)
def _answering_from_memory(model_server):
    def script(body):
        if schema_name(body):
            return default_script(body)
        return f"{SAID}." if SAID in prompt_text(body) else "I don't know."

    model_server.script = script


async def test_on_discord(cli):
    async with DiscordServer() as discord:
        cli.env |= discord.env
        ada, bo, staff = discord.user("Ada", admin=True), discord.user("Bo"), discord.role("Staff")
        faq = discord.channel("faq")
        faq.messages.append(old := world.Message(faq, bo, SAID, id=world.snowflake(A_YEAR_AGO)))
        discord.guilds.clear()
        async with running(cli, discord):
            discord.invite(discord.guild)
            greeting = await discord.wait_for_post(discord.general, "set me up")
            refused = await discord.press_post(bo, greeting, "Admins")
            assert (refused.ephemeral, refused.modal, "Only an admin" in refused.text) == (True, None, True)
            panel = await discord.press_post(ada, greeting, "Admins")
            assert [box["type"] for box in panel.inputs] == [8, 3, 6, 8, 3]
            preview = await discord.submit(panel, listen=[discord.general, faq], roles=[staff], trusted=[faq])
            assert all(part in preview.text for part in ("admins, @Staff, #faq", "of my model"))
            progress = await discord.press(preview, "Learn it")

            async def is_read():
                return "Reading" not in (await discord.slash(ada, faq, "memory-admin learn", action="status")).text

            assert "I have started" in progress.text
            await until(is_read, 60)
            asked = discord.mention(ada, discord.general, QUESTION)
            link = f"https://discord.com/channels/{discord.guild.id}/{faq.id}/{old.id}"
            assert SAID in (await discord.wait_for_post(discord.general, link, after=asked)).content


async def test_on_slack(cli, slack):  # noqa: F811
    cli.env |= slack.environment
    ada, bo = slack.add_user("Ada", admin=True), slack.add_user("Bo")
    staff = slack.add_group("staff", bo)
    general, faq = (slack.add_channel(name, ada, bo, bot=False) for name in ("general", "faq"))
    leads = slack.add_channel("leads", ada, kind="group", bot=False)
    old = slack.store(faq, {"user": bo, "text": SAID, "ts": f"{A_YEAR_AGO.timestamp():.6f}"})["ts"]
    async with started(cli):
        await slack.invite(general)
        notice = await slack.wait_for_post(general)
        assert "Only an admin" in (await slack.press_post(general, bo, notice, "Admins")).text
        panel = await slack.press_post(general, ada, notice, "Admins")
        preview = await slack.submit(panel, listen=[general, faq, leads], roles=[staff], trusted=[faq])
        assert all(part in preview.text for part in ("admins, @staff, #faq", "/invite @mnemobot", "of my model"))
        assert BOT_USER in slack.conversations[faq].members
        assert "I have started" in (await slack.press(preview, "Learn it")).text

        async def is_read():
            return "Reading" not in (await slack.slash(general, ada, "/memory-admin learn status")).text

        await until(is_read, 60)
        asked = await slack.mention(general, ada, QUESTION)
        link = f"/archives/{faq}/p{old.replace('.', '')}"
        assert SAID in (await slack.wait_for_post(general, link, thread=asked))["text"]
    assert not any(post.get("blocks") for post in slack.posts(faq))
