"""A member has a fact from their DM used everywhere, and takes that back."""

import pytest

from memory.records.entries import Visibility
from tests.bot.commands.views import action, buttons, everything, texts
from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, dm, place
from tests.standins.scripts import calling

OWN_WORKSPACE = dm(ANA, "dm-direct-u-ana")


@pytest.fixture(params=[dm(ANA), OWN_WORKSPACE], ids=["in the workspace", "a workspace of its own"])
def home(request):
    return request.param


@pytest.fixture
async def told(chat, model_server, home):
    await chat.say(ANA, "hello")
    model_server.script = calling(("remember", {"key": "city", "value": "Tromsø"}))
    message = await chat.say(ANA, "I live in Tromsø since the quarrel", home)
    model_server.script = default_script
    assert texts(await chat.command(ANA, "/memory show", home)) == ["Tromsø"]
    return message


async def public(chat, where=GENERAL):
    return texts(await chat.command(ADMIN, "/memory-admin show <@u-ana>", where))


async def test_fact_is_used_without_its_quote_until_it_is_taken_back(chat, model_server, home, told):
    assert await public(chat) == []
    await chat.command(ANA, "/memory share everywhere city", home)
    assert await public(chat) == ["Tromsø"]
    await chat.say(BO, "Which city does Ana live in?")
    prompt = prompt_text([body for body in model_server.requests if not schema_name(body)][-1])
    assert "Tromsø" in prompt
    shown = [prompt, repr(chat.platform.posts[-1])]
    lines = ("memory why", "memory-admin history <@u-ana> city", "memory timeline <@u-ana>", "memory search city")
    shown += [everything(await chat.command(ADMIN, f"/{line}")) for line in lines]
    assert not [text for text in shown if "quarrel" in text or home.channel in text]
    await chat.command(ANA, "/memory share nowhere city", home)
    assert await public(chat) == []
    assert texts(await chat.command(ANA, "/memory show", home)) == ["Tromsø"]


@pytest.mark.usefixtures("told")
async def test_buttons_do_the_same_and_only_for_their_person(chat, home):
    page = await chat.press(ANA, action(await chat.command(ANA, "/memory show", home), "Choose"), where=home)
    for other in (BO, ADMIN):
        await chat.press(other, action(page, "Use city"))
    assert await public(chat) == []
    page = await chat.press(ANA, action(page, "Use city"), where=home)
    assert await public(chat) == ["Tromsø"]
    page = await chat.press(ANA, action(page, "Keep city"), where=home)
    assert await public(chat) == []
    assert "Use city everywhere" in [button.label for button in buttons(page)]


@pytest.mark.usefixtures("told")
async def test_later_value_stays_private_until_it_is_chosen_too(chat, home):
    await chat.command(ANA, "/memory share everywhere city", home)
    await chat.command(ANA, "/memory set city Bergen", home)
    assert await public(chat) == ["Tromsø"]
    await chat.command(ANA, "/memory share everywhere city", home)
    assert await public(chat) == ["Bergen"]
    await chat.command(ANA, "/memory share nowhere city", home)
    assert await public(chat) == []


@pytest.mark.parametrize("how", ["delete", "edit", "forget city", "forget-me confirm"])
async def test_it_goes_with_its_source(chat, home, told, how):
    await chat.command(ANA, "/memory share everywhere city", home)
    if how == "delete":
        await chat.delete(told)
    elif how == "edit":
        await chat.edit(told, "Never mind")
    else:
        await chat.command(ANA, f"/memory {how}", home)
    assert await public(chat) == []


@pytest.mark.usefixtures("told")
async def test_it_reaches_no_outsiders_and_no_workspace_that_does_not_know_the_person(chat, home):
    await chat.command(ANA, "/memory share everywhere city", home)
    await chat.say(BO, "hello", other := place("lobby", workspace="other"))
    assert await public(chat, other) == []
    assert await public(chat) == ["Tromsø"]
    await chat.command(ANA, "/memory share show", place("partners", Visibility.ISOLATED))
    assert "Tromsø" not in chat.platform.posts[-1].text


async def test_admin_of_a_server_cannot_erase_it_from_the_dm(chat):
    await chat.say(ANA, "hello")
    await chat.command(ANA, "/memory set city Oslo", OWN_WORKSPACE)
    await chat.command(ANA, "/memory share everywhere city", OWN_WORKSPACE)
    await chat.command(ADMIN, "/memory-admin forget <@u-ana> city")
    assert texts(await chat.command(ANA, "/memory show", OWN_WORKSPACE)) == ["Oslo"]


@pytest.mark.usefixtures("told")
@pytest.mark.parametrize("screened", [{"sensitive": True}, Reply(status=400)], ids=["sensitive", "unchecked"])
async def test_sensitive_or_unchecked_fact_stays(chat, model_server, home, screened):
    model_server.script = lambda _: screened
    assert "stays in your DM" in (await chat.command(ANA, "/memory share everywhere city", home)).text
    assert await public(chat) == []
