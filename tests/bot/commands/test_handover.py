"""Leaving shared facts behind when one is forgotten."""

import pytest

from bot.protocol.events import Person
from memory.store.dump import writing
from tests.bot.commands.views import action, everything, texts
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ADMIN, BO, dm
from tests.support import files_holding

LEAVER = Person("u-inaxq", "Inaxq Vorz")


@pytest.fixture
async def preview(chat):
    await chat.command(ADMIN, "/memory-admin config handover on")
    await chat.say(LEAVER, "Frankly the region of falcon is oldzq")
    await chat.say(LEAVER, "Frankly the region of falcon is northzq. My phone is 5550199")
    await chat.say(LEAVER, "the owner of falcon is Inaxq. The hotline of falcon is 5550199")
    await chat.say(LEAVER, "the budget of falcon is privatezq", dm(LEAVER))
    return await chat.command(LEAVER, "/memory forget-me")


async def test_only_standing_facts_that_are_not_about_them_are_offered(preview):
    assert texts(preview) == ["northzq"]


async def test_what_waits_is_unused_and_nameless_until_adopted(chat, memory, model_server, data_dir, preview):
    await chat.press(LEAVER, action(preview, "Forget me, and leave"))
    gone = ("Inaxq", LEAVER.id, "Frankly", "oldzq", "5550199", "privatezq")
    assert [word for word in gone if files_holding(data_dir, word)] == []
    await chat.say(BO, "What is the region of falcon?")
    lines = ("show shared", "search falcon", "timeline falcon", "forget region about:falcon", "export")
    shown = [everything(await chat.command(BO, f"/memory {line}")) for line in lines]
    assert "northzq" not in " ".join([*shown, reply_prompts(model_server)[-1]])
    assert [line for line in await memory.db.read(lambda db: list(writing.lines(db))) if line["type"] == "fact"] == []
    await chat.press(ADMIN, action(await chat.command(ADMIN, "/memory-admin review"), "Accept"))
    (row,) = (await chat.command(BO, "/memory show shared")).rows
    assert (row.text, row.note.split()[0]) == ("northzq", ADMIN.name)


@pytest.mark.parametrize("how", ["declined", "typed", "off", "rejected"])
async def test_nothing_stays_unless_both_sides_want_it(chat, memory, data_dir, preview, how):
    if how == "off":
        await chat.command(ADMIN, "/memory-admin config handover off")
    if how == "typed":
        await chat.command(LEAVER, "/memory forget-me confirm")
    else:
        await chat.press(LEAVER, action(preview, f"Forget me, and {'erase' if how == 'declined' else 'leave'}"))
    if how == "rejected":
        await chat.press(ADMIN, action(await chat.command(ADMIN, "/memory-admin review"), "Reject"))
        await memory.upkeep.sweep(early=True)
    assert not files_holding(data_dir, "northzq")


async def test_what_nobody_adopts_goes_after_14_days(chat, memory, clock, data_dir, preview):
    await chat.command(LEAVER, "/memory forget-me hand-over confirm")
    for days, waiting in (13, 1), (1, 0):
        clock.skip(days=days)
        await memory.upkeep.expire()
        assert len((await chat.command(ADMIN, "/memory-admin review")).rows) == waiting
    await memory.upkeep.sweep(early=True)
    assert not files_holding(data_dir, "northzq")
