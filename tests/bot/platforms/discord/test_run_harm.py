"""Ordinary acts harm nobody else, through the installed command on Discord."""

import asyncio

from bot.platforms.discord.platform import RECEIPT
from memory.records.policy import Policy
from tests.bot.platforms.discord.live import running
from tests.standins.parrot import parrot


async def test_edits_and_forgetting_take_only_their_own(cli, discord, ana, bo, model_server, memory):
    model_server.script = parrot
    cli.env |= discord.env
    ada, general = discord.user("Ada", admin=True), discord.general

    async def texts(condition="1"):
        sql = f"SELECT text FROM entries WHERE {condition} ORDER BY id"
        return await memory.db.read(lambda db: [row[0] for row in db.execute(sql)])

    async def stored(words, condition="1"):
        async with asyncio.timeout(30):
            while not any(words in text for text in await texts(condition)):
                await asyncio.sleep(0.02)

    async def tell(person, text):
        message = discord.mention(person, general, text)
        await discord.wait_for(lambda: RECEIPT in message.reactions)
        await stored("", f"reply_to = '{message.id}'")
        return message

    async with running(cli, discord):
        handbook = "The engineer handbook lives in Google Drive"
        discord.mention(bo, general, handbook)
        await stored("", "role = 'assistant'")
        his = await texts("kind = 'message'")
        await tell(ana, "Remember that my job is software engineer at Google")
        city = await tell(ana, "Remember that my city is Trondhiem")

        before = await texts("role = 'assistant' OR kind = 'fact'")
        discord.edit(city, f"{city.content}.")
        await stored("is Trondhiem.", "role = 'person' AND kind = 'message'")
        assert await texts("role = 'assistant' OR kind = 'fact'") == before

        await discord.slash(ada, general, "memory-admin lock", user=ana, key="city")
        discord.edit(city, city.content.replace("Trondhiem", "Trondheim"))
        await stored("Trondheim", "kind = 'fact'")
        assert "locked" in (await discord.slash(ana, general, "memory forget", key="city")).text

        await discord.slash(ana, general, "memory forget", key="job")
        assert [text for text in await texts() if "software" in text] == []
        assert (await texts("kind = 'message'"))[:2] == his

        for setting, value in {"learn-unasked": "off", "persona": "Be curt", "retention-days": "30"}.items():
            answer = await discord.slash(
                ada, general, "memory-admin config", setting=setting, channel=general, value=value
            )
            assert "whole workspace" in answer.text
        assert await memory.workspaces.policy(discord.guild.id) == Policy(review_changes=True)

        await discord.slash(ana, general, "memory forget-me", confirm="confirm")
        assert await texts("kind = 'message'") == his
