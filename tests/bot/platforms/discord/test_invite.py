from urllib.parse import parse_qs, urlsplit

import pytest

from bot.platforms.discord.connection import PERMISSIONS, invite_link
from tests.standins.parrot import parrot
from tests.support import ROOT

ASKED = parse_qs(urlsplit(invite_link(1)).query)
FLAGS = {name: type(PERMISSIONS)(**{name: True}).value for name, granted in PERMISSIONS if granted}


@pytest.mark.parametrize("missing", [None, *FLAGS])
async def test_link_asks_for_all_that_the_bot_needs_and_nothing_else(offline, discord, ana, model_server, missing):
    model_server.script = parrot
    discord.guild.everyone.permissions = 0
    discord.bot_role.permissions = int(ASKED["permissions"][0]) & ~FLAGS.get(missing, 0)
    await offline.start()
    thread = discord.thread(discord.general)
    told = await offline.ask(ana, discord.general, "Remember that my editor is Kakoune")
    await offline.ask(ana, thread, "hello")
    works = all([discord.posts(discord.general), discord.posts(thread), told.reactions])
    assert works == (missing is None)


def test_link_installs_the_commands_and_is_the_one_in_the_manual():
    assert ASKED["scope"] == ["bot applications.commands"]
    assert invite_link("APPLICATION_ID") in (ROOT / "docs/running/discord.md").read_text()
