"""A stop or a kill while the channels are not equally far along."""

import asyncio

from bot.platforms.discord import client
from tests.support import until


async def test_message_that_another_channel_overtook_is_caught_up_on(live, discord, ana, slow_store, monkeypatch):
    monkeypatch.setattr(client, "DRAIN_SECONDS", 0)
    await live.ask(ana, other := discord.channel("other"), "before")
    behind = [discord.mention(ana, discord.general, text) for text in ("slow", "behind it")]
    await slow_store.reached.wait()
    ahead = discord.mention(ana, other, "ahead")
    await until(lambda: live.stored(ahead))
    await live.stop()
    slow_store.release.set()
    await live.start()
    assert all([await live.stored(message) for message in behind])


async def test_edit_that_another_channel_overtook_is_found(live, discord, ana, monkeypatch):
    monkeypatch.setattr(client, "DRAIN_SECONDS", 0)
    said = await live.ask(ana, discord.general, "old text")
    await live.ask(ana, other := discord.channel("other"), "before")
    async with live.client._turn(discord.guild.id, int(discord.general.id)):
        discord.edit(said, "new text")
        await until(lambda: live.platform.waiting_since)
        ahead = discord.mention(ana, other, "ahead")
        await until(lambda: live.stored(ahead))
        await live.stop()
    await live.start()
    assert (await live.stored(said)).text == "new text"


async def test_edit_while_the_old_text_is_being_caught_up_on_wins(live, discord, ana, slow_store):
    await live.stop()
    *_, missed = [discord.mention(ana, discord.general, text) for text in ("slow", "old text")]

    async def edit():
        await slow_store.reached.wait()
        discord.edit(missed, "new text")
        await discord.gateway.flush()
        await until(lambda: not live.inbox.tasks)
        slow_store.release.set()

    await asyncio.gather(live.start(), edit())
    assert (await live.stored(missed)).text == "new text"
