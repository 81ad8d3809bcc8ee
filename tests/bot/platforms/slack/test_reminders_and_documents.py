"""Reminders, documents, instructions and catching up, as they show on Slack."""

import pytest

from tests.bot.documents.pdfs import pdf
from tests.bot.platforms.slack.running import running
from tests.standins.model import prompt_text
from tests.standins.parrot import parrot, reply_prompts
from tests.standins.scripts import obliging
from tests.support import files_holding


def reminders(slack, channel):
    return [(post["text"], post.get("thread_ts")) for post in slack.posts(channel) if "Reminder" in post["text"]]


async def test_reminder_fires_once_in_its_thread_after_a_restart_and_pings_only_its_owner(
    slack, acme, memory, model_server, clock
):
    model_server.script = obliging()
    async with running(slack, memory) as bot:
        root = await slack.say(acme.general, acme.ana, "Release notes")
        await slack.mention(acme.general, acme.bo, f"remind me in 2 hours to tell <@{acme.ana}>", thread=root)
        await bot.idle(writes=True)
    assert reminders(slack, acme.general) == []
    clock.skip(minutes=121)
    for _ in range(2):
        async with running(slack, memory):
            await slack.wait_for_post(acme.general, "Reminder")
    assert reminders(slack, acme.general) == [(f"<@{acme.bo}> Reminder: tell @Ana", root)]


async def test_reminder_keeps_the_time_zone_of_the_slack_profile(slack, acme, bot, memory, clock):
    kei = slack.add_user("Kei", tz="Asia/Tokyo")
    await slack.slash(slack.dm_of(kei), kei, "/memory remind tomorrow 9am water the fern")
    clock.skip(days=2)
    [due] = await memory.memos.due("slack")
    assert due.due.timestamp() % 86_400 == 0
    await slack.wait_for_post(slack.dm_of(kei), "water the fern")


@pytest.mark.usefixtures("bot")
async def test_reminder_is_cancelled_with_its_button(slack, acme):
    await slack.slash(acme.general, acme.bo, "/memory remind in 1 hour feed the cat")
    await slack.press(await slack.slash(acme.general, acme.bo, "/memory reminders"), "Cancel")
    assert "feed the cat" not in (await slack.slash(acme.general, acme.bo, "/memory reminders")).text


async def test_shared_pdf_is_cited_where_it_may_be_and_goes_with_its_message(
    slack, acme, bot, memory, model_server, data_dir
):
    async def prompt_in(channel):
        await memory.index.catch_up()
        model_server.requests.clear()
        await slack.mention(channel, acme.bo, "Where is the spare key kept?")
        await bot.idle(writes=True)
        return prompt_text(model_server.requests[0])

    rules = slack.add_file("rules.pdf", pdf("Meetings are on Mondays.", "The spare key is kept under the flowerpot."))
    ts = await slack.mention(acme.general, acme.ana, "For the house", files=[rules])
    await bot.idle(writes=True)
    assert "[rules.pdf, page 2] The spare key is kept under the flowerpot." in await prompt_in(acme.random)
    assert "flowerpot" not in await prompt_in(acme.lobby)
    await slack.delete(acme.general, ts)
    assert files_holding(data_dir, "flowerpot") == []


async def test_file_that_slack_withholds_gets_a_clear_answer(slack, acme, bot):
    slack.scopes.remove("files:read")
    await slack.dm(acme.bo, "Keep this", files=[slack.add_file("notes.md", b"# Notes")])
    await bot.idle(writes=True)
    assert "could not be downloaded" in slack.posts(slack.dm_of(acme.bo))[-1]["text"]


async def test_standing_instruction_reaches_only_its_owners_prompts(slack, acme, bot, model_server):
    await slack.slash(acme.general, acme.bo, "/memory instructions add Answer me in Spanish")
    for user in (acme.bo, acme.ana):
        await slack.mention(acme.random, user, "Why?")
        await bot.idle(writes=True)
    assert ["Spanish" in prompt for prompt in reply_prompts(model_server)] == [True, False]


@pytest.mark.usefixtures("bot")
async def test_catch_up_links_what_was_asked_of_a_member_where_they_can_read_it(slack, acme):
    ts = await slack.say(acme.general, acme.ana, f"<@{acme.bo}> can you book the hall?")
    await slack.say(acme.leads, acme.ana, f"Should we promote <@{acme.bo}>?")
    shown = await slack.slash(acme.random, acme.bo, "/memory catch-up")
    assert ("book the hall" in shown.text, "promote" in shown.text) == (True, False)
    assert f"/archives/{acme.general}/p{ts.replace('.', '')}" in str(shown.body)


@pytest.mark.usefixtures("bot")
async def test_reminder_is_made_to_repeat_with_its_button(slack, acme, memory, clock):
    await slack.slash(acme.general, acme.bo, "/memory remind in 1 hour feed the cat")
    form = await slack.press(await slack.slash(acme.general, acme.bo, "/memory reminders"), "Move")
    await slack.submit(form, when="every Monday 9am")
    assert "repeating every Monday" in (await slack.slash(acme.general, acme.bo, "/memory reminders")).text


async def test_digest_links_to_its_sources(slack, acme, bot, clock, model_server):
    model_server.script = parrot
    said = await slack.mention(acme.general, acme.bo, "We ship on Friday")
    await bot.idle(writes=True)
    await slack.slash(acme.general, acme.ana, "/memory-admin digest daily")
    clock.skip(days=1)
    assert f"p{said.replace('.', '')}" in str(await slack.wait_for_post(acme.general, "Digest since"))
