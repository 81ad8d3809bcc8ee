"""Blocks, instructions, paging and reminders, through Discord."""

from tests.standins.scripts import calling, obliging


async def test_reminder_pings_its_owner_once_after_restarts(live, discord, ana, clock, model_server):
    model_server.script = obliging()
    await live.ask(ana, discord.general, "remind me in 2 minutes to tell @everyone about lunch")
    await live.stop()
    clock.skip(minutes=3)
    await live.start()
    await live.restart()
    _, reminder = discord.posts(discord.general)
    assert "about lunch" in reminder.content
    assert reminder.pinged == {ana.id}


async def test_reminder_typed_in_a_dm_is_posted_there_unless_cancelled(live, discord, ana, clock):
    direct = discord.dm_channel(ana)
    for chore in ("stretch", "hum"):
        await discord.slash(ana, direct, "memory remind", text=f"in 2 minutes {chore}")
    listing = await discord.slash(ana, direct, "memory reminders")
    await discord.press_id(listing, next(iter(listing.buttons.values())))
    clock.skip(minutes=3)
    await live.settle()
    assert [post.content for post in discord.posts(direct)] == [f"<@{ana.id}> Reminder: hum"]


async def test_blocks_and_instructions_follow_the_authors_rank(live, discord, ana, prompt, model_server):
    model_server.script = obliging()
    await live.ask(discord.user("Ada", admin=True), discord.general, "set your persona to: You are Quill.")
    await live.ask(ana, discord.general, "set your persona to: You are a pirate.")
    await discord.slash(ana, discord.general, "memory instructions", action="add", text="answer me in Spanish")
    await live.ask(ana, discord.general, "hello")
    assert prompt().startswith("You are Quill.")
    assert "answer me in Spanish" in prompt()


async def test_paging_finds_only_what_the_channel_may_read(live, discord, ana, bo, model_server, prompt):
    await live.ask(ana, discord.channel("leads", only=[ana]), "the kiln code is quokka")
    await live.ask(ana, discord.channel("random"), "the kiln is hot")
    model_server.script = calling(("search_memory", {"person": "Ana"}))
    await live.ask(bo, discord.general, "ok")
    assert "#random Ana: the kiln is hot" in prompt()
    assert "quokka" not in prompt()
