"""Learning a Slack workspace's history."""

import itertools
import time

import pytest

from bot.platforms.slack import past
from bot.platforms.slack.platform import check_bot_token
from memory.records.entries import Place
from tests.bot.platforms.discord.test_learn import pins
from tests.bot.platforms.slack.running import running
from tests.bot.platforms.slack.test_run import started
from tests.standins.parrot import parrot
from tests.standins.slack.state import TEAM
from tests.support import files_holding, until

_serial = itertools.count()


@pytest.fixture(autouse=True)
def _small_pages(monkeypatch):
    monkeypatch.setattr(past.SlackPast, "pause_seconds", 0)
    monkeypatch.setattr(past, "PAGE_MESSAGES", 3)
    monkeypatch.setattr(past, "PAGE_CANVASES", 1)


def old(slack, channel, user, text, **fields):
    """Put a message a year back in a channel's past."""
    ts = f"{int(time.time()) - 365 * 86400}.{next(_serial):06}"
    return slack.store(channel, {"ts": ts, "user": user, "text": text, **fields})["ts"]


def canvas(slack, channel, user, title, text):
    fields = {"title": title, "filetype": "quip", "channels": [channel], "user": user, "created": 1_700_000_000}
    return slack.add_file(title, f"<html><body><p>{text}</p></body></html>".encode(), **fields)


async def learned(slack, acme, line="/memory-admin learn confirm", until_not="Reading"):
    await slack.slash(acme.general, acme.ana, line)

    async def has_ended():
        text = (await slack.slash(acme.general, acme.ana, "/memory-admin learn status")).text
        return text if until_not not in text and "Reading" not in text else None

    return await until(has_ended, 120)


async def test_installed_command_learns_a_year_old_message_and_answers_from_it(slack, acme, cli, model_server):
    model_server.script = parrot
    cli.env |= slack.environment
    old(slack, acme.general, acme.bo, "The staging address is stage.kestrel.example")
    async with started(cli):
        assert "Done: 1 new message" in await learned(
            slack, acme, "/memory-admin learn 2 years confirm", "still learning"
        )
        asked = await slack.mention(acme.random, acme.bo, "What is the staging address?")
        assert await slack.wait_for_post(acme.random, "stage.kestrel.example", thread=asked)
    assert sum("learn this channel's history" in post["text"] for post in slack.posts(acme.general)) == 1


async def test_all_listened_channels_with_their_threads_pins_and_canvases(slack, acme, memory):
    said = [old(slack, acme.general, acme.bo, f"Message {number}") for number in range(7)]
    said += [old(slack, acme.general, acme.bo, f"Reply {number}", thread_ts=said[0]) for number in range(7)]
    pinned = old(slack, acme.random, acme.bo, "The FAQ", pinned_to=[acme.random])
    secret = slack.add_channel("secret", acme.bo, kind="group")
    hidden = old(slack, secret, acme.bo, "Not for Ana")
    first = canvas(slack, acme.general, acme.bo, "Onboarding", "Badges are at the gryphon desk.")
    canvas(slack, acme.general, acme.bo, "Travel", "Book wyvern trains early.")
    slack.rate_limited["conversations.replies"] = 2
    async with running(slack, memory):
        assert "secret" not in await learned(slack, acme, "/memory-admin learn all confirm")
        found = [await memory.messages.find(Place(TEAM, acme.general), ts) for ts in said]
        assert [entry.place.thread for entry in found] == [""] * 7 + [said[0]] * 7
        assert not await memory.messages.find(Place(TEAM, secret), hidden)
        assert await pins(memory) == {pinned}
        await slack.pin(acme.random, pinned, on=False)
        await slack.pin(acme.general, said[8])
        assert await pins(memory) == {said[8]}
        assert "gryphon desk" in (await slack.slash(acme.random, acme.bo, "/memory search badges")).text
        await slack.delete_file(first)
        assert [document.name for document in await memory.documents.all()] == ["Travel.html"]


async def test_learning_again_replaces_a_canvas_that_has_changed(slack, acme, memory):
    file = canvas(slack, acme.general, acme.bo, "Onboarding", "Badges are at the gryphon desk.")
    async with running(slack, memory):
        await learned(slack, acme)
        await until(memory.documents.all)
        file["updated"], slack.file_data[file["id"]] = 1_800_000_000, b"<p>Badges are at the wyvern desk.</p>"
        await slack.slash(acme.general, acme.ana, "/memory-admin learn stop")
        await learned(slack, acme)
        shown = (await slack.slash(acme.general, acme.bo, "/memory search badges")).text
    assert ("wyvern" in shown, "gryphon" in shown) == (True, False)


async def test_app_of_the_released_manifest_learns_and_is_told_what_it_lacks(slack, acme, memory):
    slack.scopes.remove("pins:read")
    pinned = old(slack, acme.general, acme.bo, "The FAQ", pinned_to=[acme.general])
    assert ["pins:read" in line for line in await check_bot_token(slack.bot_token, slack.api_url)] == [True]
    async with running(slack, memory):
        assert "1 new message" in await learned(slack, acme)
    assert await pins(memory) == {pinned}


async def test_forgotten_value_does_not_come_back_through_an_old_message_or_a_canvas(slack, acme, memory, data_dir):
    old(slack, acme.general, acme.bo, "I moved to Ljubljana")
    canvas(slack, acme.general, acme.ana, "Team", "Bo works from Ljubljana, at the gryphon desk.")
    async with running(slack, memory):
        await slack.slash(acme.general, acme.bo, "/memory set city Ljubljana")
        await slack.slash(acme.general, acme.bo, "/memory forget city")
        await learned(slack, acme)
        shown = (await slack.slash(acme.general, acme.bo, "/memory search gryphon desk")).text
        await memory.upkeep.sweep(early=True)
    assert "Bo works from [forgotten], at" in shown
    assert files_holding(data_dir, "Ljubljana") == []
