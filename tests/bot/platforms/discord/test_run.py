"""The installed command on Discord."""

import signal

from bot.platforms.discord.platform import RECEIPT
from tests.bot.platforms.discord.live import running
from tests.standins.parrot import parrot


async def test_thing_told_in_one_channel_is_known_in_another_after_a_kill(cli, discord, ana, model_server):
    model_server.script = parrot
    cli.env |= discord.env
    random = discord.channel("random")
    async with running(cli, discord) as first:
        told = discord.mention(ana, discord.general, "Remember that my favourite editor is Kakoune")
        await discord.wait_for(lambda: RECEIPT in told.reactions)
        first.kill()
    discord.mention(ana, random, "Which editor do I like best?")
    async with running(cli, discord) as second:
        assert "Kakoune" in (await discord.wait_for_post(random)).content
        assert "Kakoune" in (await discord.slash(ana, random, "memory show")).text
    assert (first.returncode, second.returncode) == (-signal.SIGKILL, 0)
    assert len(discord.posts(discord.general)) == len(discord.posts(random)) == 1


async def test_wrong_token_ends_the_command_with_one_line(cli, discord):
    cli.env |= discord.env | {"DISCORD_TOKEN": "wrong", "MNEMOBOT_LOG_LEVEL": "warning"}
    done = await cli("run")
    [line] = done.err.splitlines()
    assert done.code == 1
    assert line.startswith("mnemobot: Discord rejected DISCORD_TOKEN")
