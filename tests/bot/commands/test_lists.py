"""Totals, filters, and keeping one's place."""

import pytest

from bot.commands.base import syntax
from tests.bot.commands.views import action, buttons, texts
from tests.standins.platform import ADMIN, ANA, BO


@pytest.fixture
async def seventeen(chat):
    for number in range(17):
        await chat.command(ANA, f"/memory set item_{number:02} {'Grüne' if number % 2 else 'red'}{number}")


@pytest.mark.usefixtures("seventeen")
async def test_list_says_how_many_there_are_and_which_are_shown(chat):
    first = await chat.command(ANA, "/memory show")
    assert first.text.endswith("(1–8 of 17)")
    assert (await chat.press(ANA, action(first, "Next"))).text.endswith("(9–16 of 17)")
    assert (await chat.command(ANA, "/memory history item 03")).text.endswith("(1)")


@pytest.mark.usefixtures("seventeen")
async def test_filter_narrows_a_list_until_it_is_cleared(chat):
    form = await chat.press(ANA, action(await chat.command(ANA, "/memory show page:2"), "Filter"))
    narrowed = await chat.press(ANA, form.action, {"filter": "RED"})
    assert narrowed.text.endswith('(1–8 of 9 with "RED")')
    assert texts(await chat.press(ANA, action(narrowed, "Next"))) == ["red16"]
    assert (await chat.press(ANA, action(narrowed, "Clear"))).text.endswith("of 17)")
    assert texts(await chat.command(ANA, '/memory show filter:"GRÜNE item_11"')) == ["Grüne11"]
    assert 'nothing with "%"' in (await chat.command(ANA, "/memory show filter:%")).text


@pytest.mark.usefixtures("seventeen")
async def test_edit_returns_to_its_page_and_filter(chat):
    page = await chat.command(ANA, "/memory show page:2 filter:item")
    form = await chat.press(ANA, action(page, "Edit item 09"))
    edited = await chat.press(ANA, form.action, {"value": "blue"})
    assert edited.text.startswith("Saved for you: item 09 = blue")
    assert edited.text.endswith('(9–16 of 17 with "item")')
    assert texts(edited)[1] == "blue"


@pytest.mark.usefixtures("seventeen")
async def test_erasure_can_be_called_off_and_the_last_row_leaves_the_page_before(chat):
    asked = await chat.press(ANA, action(await chat.command(ANA, "/memory show page:3"), "Forget"))
    assert texts(await chat.press(ANA, action(asked, "Back"))) == ["red16"]
    after = await chat.press(ANA, action(asked, "Forget it"))
    assert after.text.startswith("Forgotten for good: item 16.")
    assert after.text.endswith("(9–16 of 16)")


async def test_review_keeps_its_page(chat):
    await chat.command(ADMIN, "/memory-admin set venue Oslo about:offsite")
    for number in range(11):
        await chat.command(BO, f"/memory set venue Town{number} about:offsite")
    second = await chat.command(ADMIN, "/memory-admin review page:2")
    after = await chat.press(ADMIN, second.rows[0].buttons[1].action)
    assert after.text.endswith("(9–10 of 10)")
    assert len((await chat.command(ADMIN, "/memory-admin review filter:town7")).rows) == 1


async def test_journal_is_counted_and_filtered(chat, memory):
    for word in ("Kakoune", "Helix"):
        await chat.say(ANA, f"My editor is {word}.")
        await memory.consolidate()
    assert (await chat.command(ANA, "/memory journal")).text.endswith("(2)")
    assert texts(await chat.command(ANA, "/memory journal filter:helix")) == ["Ana said My editor is Helix."]


async def test_a_facts_other_commands_are_buttons_for_those_who_may_use_them(chat):
    await chat.command(ANA, "/memory set owner Ana about:billing")

    async def details(person):
        listed = await chat.press(person, action(await chat.command(person, "/memory show shared"), "Details"))
        return await chat.press(person, action(listed, "More on billing owner"))

    assert [button.label for button in buttons(await details(BO))] == ["History", "Who said so", "Timeline", "Back"]
    locked = await chat.press(ADMIN, action(await details(ADMIN), "Lock"))
    assert "locked" in locked.rows[0].note


def test_only_a_bar_outside_quotes_leads_back():
    action = 'memory search query:"a | b"'
    assert syntax.split_return(action) == (action, "")
    assert syntax.split_return(syntax.returning(action, "do home")) == (action, "do home")
    assert syntax.returning(action, "x" * 90) == action
