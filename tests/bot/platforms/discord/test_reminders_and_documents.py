"""Reminders, documents and instructions, as they show on Discord."""

import pytest

from tests.bot.documents.pdfs import pdf
from tests.standins.discord import world
from tests.standins.parrot import parrot
from tests.standins.scripts import obliging
from tests.support import files_holding

WHERE_IS_IT = "Where is the spare key kept?"


@pytest.mark.parametrize("where", ["channel", "thread", "dm"])
async def test_reminder_fires_once_after_a_restart_and_pings_only_who_asked(
    live, discord, ana, bo, clock, model_server, where
):
    model_server.script = obliging()
    channels = {"channel": discord.general, "thread": discord.thread(discord.general), "dm": discord.dm_channel(ana)}
    await live.ask(ana, channels[where], f"Remind me in 20 minutes to call {bo} and @everyone about the lease")
    await live.stop()
    clock.skip(minutes=21)
    await live.start()
    reminder = await discord.wait_for_post(channels[where], f"{ana} Reminder")
    assert "lease" in reminder.content
    assert reminder.pinged == {ana.id}
    await live.restart()
    assert "no reminders" in (await discord.slash(ana, channels[where], "memory reminders")).text
    assert [post for post in discord.posts(channels[where]) if post.pinged] == [reminder]


async def test_cancel_button_stops_one_reminder(live, discord, ana, clock):
    for text in ("in 10 minutes feed the cat", "in 20 minutes water the fern"):
        await discord.slash(ana, discord.general, "memory remind", text=text)
    await discord.press(await discord.slash(ana, discord.general, "memory reminders"), "Cancel")
    clock.skip(minutes=21)
    await discord.wait_for_post(discord.general, "fern")
    assert len(discord.posts(discord.general)) == 1


async def test_shared_pdf_is_cited_by_page_elsewhere_and_goes_with_its_message(
    live, discord, ana, bo, prompt, data_dir
):
    house = pdf("Welcome to the house.", "The spare key is kept under the flowerpot.")
    shared = await live.ask(ana, discord.general, "For the house", files={"house.pdf": house})
    assert "house.pdf" in discord.posts(discord.general)[-1].content
    await live.ask(bo, discord.channel("random"), WHERE_IS_IT)
    assert "[house.pdf, page 2] The spare key is kept under the flowerpot." in prompt()
    listed = await discord.slash(bo, discord.general, "memory documents")
    assert f"https://discord.com/channels/{discord.guild.id}/{discord.general.id}/{shared.id}" in listed.text
    discord.delete(shared)
    await live.settle()
    assert files_holding(data_dir, "flowerpot") == []


async def test_document_of_a_private_channel_stays_there(live, discord, ana, bo, prompt):
    note = {"house.md": b"# Keys\n\nThe spare key is kept under the flowerpot."}
    await live.ask(ana, discord.channel("leads", only=[ana]), "For the house", files=note)
    await live.ask(bo, discord.general, WHERE_IS_IT)
    assert "flowerpot" not in prompt()
    assert "house" not in (await discord.slash(bo, discord.general, "memory documents")).text
    assert "house" in (await discord.slash(ana, discord.general, "memory documents")).text


async def test_attachment_removed_by_an_edit_is_forgotten(live, discord, ana, data_dir):
    shared = await live.ask(ana, discord.general, "For the house", files={"house.md": b"Look under the flowerpot."})
    assert files_holding(data_dir, "flowerpot")
    shared.extra["attachments"] = []
    discord.edit(shared, shared.content)
    await live.settle()
    assert files_holding(data_dir, "flowerpot") == []


async def test_charter_reaches_the_posts_of_its_forum_and_no_other_channel(live, discord, ana, prompt):
    forum = discord.channel("help", type=world.FORUM)
    charter = {"name": "charter", "action": "set", "text": "This is for printer trouble."}
    await discord.slash(discord.owner, discord.thread(forum), "memory-admin block", **charter)
    await live.ask(ana, discord.thread(forum), "hello")
    assert "printer trouble" in prompt()
    await live.ask(ana, discord.general, "hello")
    assert "printer trouble" not in prompt()


async def test_reminder_is_made_to_repeat_with_its_button(live, discord, ana, clock):
    await discord.slash(ana, discord.general, "memory remind", text="in 10 minutes feed the cat")
    form = await discord.press(await discord.slash(ana, discord.general, "memory reminders"), "Move")
    assert "repeating every Monday" in (await discord.submit(form, when="every Monday 9am")).text
    clock.skip(days=8)
    await discord.wait_for_post(discord.general, "feed the cat")


async def test_digest_links_to_its_sources(live, discord, ana, clock, model_server):
    model_server.script = parrot
    said = await live.ask(ana, discord.general, "We ship on Friday")
    news = discord.channel("news")
    await live.settle()
    await discord.slash(
        discord.user("Ada", admin=True), discord.general, "memory-admin digest", channel=news, when="daily"
    )
    clock.skip(days=1)
    post = await discord.wait_for_post(news, "We ship on Friday")
    assert f"https://discord.com/channels/{discord.guild.id}/{discord.general.id}/{said.id}" in post.content
