"""Ordinary acts harm nothing else, through the installed command."""

import json
from dataclasses import replace

from bot.platforms.discord.platform import RECEIPT
from memory import Memory, Place, Viewer
from memory.records.facts import About, Subject
from tests.bot.platforms.discord.live import running
from tests.standins.parrot import parrot
from tests.support import until


async def exported(cli):
    return [json.loads(line) for line in (await cli("export")).out.splitlines()]


async def test_an_edit_keeps_a_lock_and_the_reply_and_a_forgotten_value_masks_nobody_else(
    cli, discord, ana, bo, model_server
):
    model_server.script = parrot
    cli.env |= discord.env
    admin, other = discord.user("Ada", admin=True), discord.channel("other")
    handbook = "The baker handbook lives in Paris Drive"
    async with running(cli, discord):
        await discord.wait_for_post(discord.mention(bo, other, handbook).channel)
        told = discord.mention(ana, discord.general, "Plaese remember that my job is baker in Paris")
        await discord.wait_for(lambda: RECEIPT in told.reactions)
        await discord.slash(admin, discord.general, "memory-admin lock", user=ana, key="job")
        # A reply is stored without its links.
        posts = (*discord.posts(other), *discord.posts(discord.general))
        replies = [post.content.partition(" [[1]]")[0] for post in posts]

        discord.edit(told, told.content.replace("Plaese", "Please") + ".")

        async def edited():
            texts = [each.get("text", "") for each in await exported(cli)]
            return any(text.startswith("Please") for text in texts) and texts

        assert set(replies) <= set(await until(edited))
        refused = await discord.slash(ana, discord.general, "memory set", key="job", value="pilot")
        assert "locked" in refused.text

        await discord.slash(admin, discord.general, "memory-admin forget", user=ana, key="job")
    texts = [each.get("text", "") for each in await exported(cli)]
    assert (handbook in texts, any("baker in Paris" in text for text in texts)) == (True, False)


async def test_what_was_stored_or_forgotten_while_the_clock_ran_ahead_gives_way(
    cli, discord, ana, data_dir, model, clock
):
    clock.skip(days=365)
    viewer, about = Viewer(Place(discord.guild.id, discord.general.id), ana.id), Subject(About.PERSON, ana.id)
    async with Memory.open(data_dir, model=model, clock=clock) as memory:
        for key in ("city", "editor"):
            assert (await memory.knowledge.set(replace(viewer, name="Ana"), about, key, "Oslo")).kept
        assert await memory.knowledge.forget(viewer, about, "editor")
    cli.env |= discord.env
    async with running(cli, discord):
        await discord.wait_for_post(discord.mention(ana, discord.general, "Hello").channel)
        for key, value in ("city", "Lisbon"), ("editor", "Helix"):
            await discord.slash(ana, discord.general, "memory set", key=key, value=value)
        shown = (await discord.slash(ana, discord.general, "memory show")).text
    assert ["Lisbon" in shown, "Helix" in shown, "Oslo" in shown] == [True, True, False]
