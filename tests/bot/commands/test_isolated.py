"""An isolated channel keeps role-play out of the rest."""

from dataclasses import replace

import pytest

from memory.store import unscoped
from tests.bot.commands.views import action, everything, texts
from tests.standins.model import prompt_text, schema_name
from tests.standins.parrot import parrot
from tests.standins.platform import ADMIN, ANA, GENERAL, dm, place

TAVERN = replace(place("tavern"), category="games")
OUTSIDE = [GENERAL, dm(ANA), dm(ANA, "dm-direct-u-ana")]


@pytest.fixture
async def played(chat, memory):
    await chat.command(ANA, "/memory set job nurse")
    await chat.say(ANA, "The dragon sleeps under the zorblax", TAVERN)
    await chat.command(ANA, "/memory set job zorblax hunter", TAVERN)
    await chat.command(ANA, "/memory instructions add Talk like a zorblax", TAVERN)
    await memory.index.catch_up()
    # This also leaves a scope in the cache.
    assert texts(await chat.command(ANA, "/memory show")) == ["zorblax hunter"]
    assert (await chat.command(ADMIN, "/memory-admin config isolated on channel:#tavern")).text.startswith("Saved")


@pytest.mark.usefixtures("played")
@pytest.mark.parametrize("where", OUTSIDE)
async def test_nothing_of_it_shows_outside(chat, model_server, where):
    for line in ("show", "history job", "search dragon", "timeline", "catch-up 3d", "journal", "instructions"):
        assert "zorblax" not in everything(await chat.command(ANA, f"/memory {line}", where))
    await chat.say(ANA, "Where does the dragon sleep, and what is my job?", where)
    prompt = prompt_text([body for body in model_server.requests if not schema_name(body)][-1])
    assert "nurse" in prompt
    assert "zorblax" not in prompt


@pytest.mark.usefixtures("played")
async def test_it_holds_inside_and_in_its_threads_and_in_an_export(chat):
    for where in (TAVERN, replace(TAVERN, thread="t1")):
        assert texts(await chat.command(ANA, "/memory show", where)) == ["zorblax hunter"]
    assert "zorblax hunter" in everything(await chat.command(ANA, "/memory export"))


@pytest.mark.usefixtures("played")
async def test_forgetting_inside_leaves_the_fact_outside(chat):
    await chat.command(ANA, "/memory forget job", TAVERN)
    for where in (TAVERN, GENERAL):
        assert texts(await chat.command(ANA, "/memory show", where)) == ["nurse"]


@pytest.mark.usefixtures("played")
async def test_forgetting_outside_reaches_inside(chat):
    await chat.command(ANA, "/memory forget job")
    assert texts(await chat.command(ANA, "/memory show", TAVERN)) == []


@pytest.mark.usefixtures("played")
async def test_it_is_listed_and_turned_off_and_follows_its_category(chat):
    assert texts(await chat.command(ADMIN, "/memory-admin config isolated")) == ["#tavern"]
    await chat.command(ADMIN, "/memory-admin config isolated off", TAVERN)
    assert texts(await chat.command(ANA, "/memory show")) == ["zorblax hunter"]
    await chat.command(ADMIN, "/memory-admin config isolated on <#games>")
    assert texts(await chat.command(ANA, "/memory show")) == ["nurse"]


@pytest.mark.usefixtures("played")
async def test_it_stays_isolated_under_a_new_id(chat, memory):
    await memory.workspaces.renumber("w", "tavern", "inn")
    assert texts(await chat.command(ANA, "/memory show")) == ["nurse"]


async def test_bad_use_changes_nothing(chat, memory):
    await chat.command(ANA, "/memory-admin config isolated on")
    await chat.command(ADMIN, "/memory-admin config isolated on", dm(ADMIN))
    for change in ("isolated maybe", "isolated off", "isolated #tavern", "isolated on role:<&r>", "dm-questions on"):
        assert not (await chat.command(ADMIN, f"/memory-admin config {change}")).text.startswith("Saved")
    policy = await memory.workspaces.policy("w")
    assert (policy.isolated, policy.dm_questions) == ((), False)


@pytest.mark.usefixtures("played")
async def test_operators_files_keep_the_value_outside(memory):
    channels = await memory.db.read(unscoped.contents_by_channel, "w", memory.clock())
    held = {each.place.channel: [fact.claim.value for fact in each.facts] for each in channels}
    assert held == {"general": ["nurse"], "tavern": ["zorblax hunter"]}


@pytest.mark.usefixtures("played")
async def test_its_digest_is_listed_and_stopped_from_outside_but_previewed_only_inside(chat, model_server):
    model_server.script = parrot
    await chat.command(ADMIN, "/memory-admin digest every day 9am", TAVERN)
    listed = await chat.command(ADMIN, "/memory-admin digest")
    assert "preview its digest there" in (await chat.press(ADMIN, action(listed, "Preview #tavern"))).text
    assert "zorblax" in (await chat.press(ADMIN, action(listed, "Preview"), where=TAVERN)).text
    assert "no more digests" in (await chat.press(ADMIN, action(listed, "Stop"))).text
