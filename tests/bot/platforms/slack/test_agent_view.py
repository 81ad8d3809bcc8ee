"""Slack's side pane for agents."""

import pytest

from memory import Place, Viewer
from memory.records.facts import About, Subject
from tests.bot.platforms.slack.running import running
from tests.standins.model import prompt_text, schema_name
from tests.standins.scripts import obliging
from tests.standins.slack import TEAM


def statuses(slack):
    return [(given["thread_ts"], given["status"]) for name, given in slack.calls if name == "agents.sessions.setStatus"]


def last_prompt(model_server):
    return prompt_text([body for body in model_server.requests if not schema_name(body)][-1])


async def test_message_begins_a_session_that_its_follow_up_continues(slack, acme, bot, model_server):
    first = await slack.dm(acme.ana, "Let us plan the picnic")
    await bot.idle(writes=True)
    await slack.dm(acme.ana, "And when?", thread=first)
    await bot.idle(writes=True)
    assert len(slack.posts(slack.dm_of(acme.ana), thread=first)) == 2
    assert statuses(slack) == [(first, "processing"), (first, "active")] * 2
    assert "picnic" in last_prompt(model_server)


async def test_yes_in_the_session_confirms_an_erasure(slack, acme, bot, memory, model_server):
    model_server.script = obliging()
    await slack.dm(acme.ana, "hello")
    home = Viewer(Place(TEAM, slack.dm_of(acme.ana)), acme.ana)
    assert (await memory.knowledge.set(home, Subject(About.PERSON, acme.ana), "city", "Oslo")).kept
    await bot.idle(writes=True)
    asked = await slack.dm(acme.ana, "forget my city")
    await bot.idle(writes=True)
    assert await memory.facts(home, acme.ana)
    await slack.dm(acme.ana, "yes", thread=asked)
    await bot.idle(writes=True)
    assert not await memory.facts(home, acme.ana)


async def test_model_is_told_which_channel_is_open_beside_the_pane(slack, acme, bot, model_server):
    context = {"entities": [{"type": "slack#/types/channel_id", "value": acme.random}]}
    await slack.emit({"type": "app_context_changed", "context": context})
    await slack.dm(acme.ana, "What happened here?", app_context=context)
    await bot.idle(writes=True)
    assert "has #random open" in last_prompt(model_server)


async def test_channel_gets_no_session(slack, acme, bot):
    await slack.mention(acme.general, acme.ana, "hello")
    await bot.idle(writes=True)
    assert statuses(slack) == []


@pytest.mark.parametrize("has_the_scope", [False, True])
async def test_app_that_is_no_agent_answers_in_the_dm_itself(slack, acme, memory, has_the_scope):
    del slack.manifest["features"]["agent_view"]
    slack.scopes -= set() if has_the_scope else {"assistant:write"}
    async with running(slack, memory) as bot:
        await slack.dm(acme.ana, "hello")
        await bot.idle(writes=True)
    assert len(slack.posts(slack.dm_of(acme.ana), thread="")) == 1
    assert len(statuses(slack)) == has_the_scope
