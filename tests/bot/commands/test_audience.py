"""Whatever an outsider runs, admin or not, the answer is the same with and without what they cannot read."""

import re
from dataclasses import replace

import pytest

from bot.commands.base.catalog import GROUPS
from bot.protocol.events import Caller, Person
from tests.bot.commands.views import everything, only_in_secret
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, SECRET, dm

INSIDER = Person("u-ina", "Ina", is_admin=True)
READS = [
    *("show", "show shared", "show billing", "show falcon", "show <#secret>", "show #hushed", "journal", "why"),
    *("journal <#secret>", "history owner about:billing", "why owner about:billing", "why budget about:falcon"),
    *("history street", "forget street", "forget strete", "forget budget about:falcon", "undo budget about:falcon"),
    *("search Zyxwomblat", "search falcon budget", "search owner kind:facts", "ask who is the owner of billing?"),
    *("timeline", "timeline billing", "timeline falcon", "timeline kestrel", "timeline @Ana", "catch-up 2020-01-01"),
    *("ask who leads the project that Ana joined?", "search budget of kestrel"),
    *("timeline @Ina", "timeline <@u-ina>", "timeline ina", "search from:@Ina hello"),
    *("export", "forget-me", "help"),
]
ADMIN_READS = [
    *("show @Ina", "show <@u-ina>", "purge <@u-ina>"),
    *("show", "show @Ana", "show @Bo", "history @Ana street", "lock @Ana street", "unlock budget about:falcon"),
    *("adopt budget about:falcon", "forget @Ana street", "journal", "review", "audit", "audit rejected"),
    *("audit edits", "stats", "channel", "channel <#secret>", "purge @Ana", "purge <#secret>", "config"),
]


def but_for_costs(view):
    """A budget is the whole workspace's, and so are the tokens counted against it."""
    return replace(view, rows=tuple(row for row in view.rows if "workspace's tokens" not in row.label))


async def answers(chat, person, where):
    caller = Caller(where, person)
    lines = [f"/memory {line}" for line in READS] + [f"/memory-admin {line}" for line in ADMIN_READS]
    found = {line: everything(but_for_costs(await chat.command(person, line, where))) for line in lines}
    found["home"] = everything(await chat.bot.commands.home(caller))
    for command in (command for group in GROUPS for command in group.commands):
        for option in (option.name for option in command.options if option.autocomplete):
            for typed in ({}, {"user": ANA.id}, {"about": "falcon"}):
                key = (command.group, command.name, option)
                found[repr((key, typed))] = await chat.bot.commands.suggest(caller, *key, typed)
    return found


async def fill(chat, memory, where):
    await chat.say(ANA, "My street is Zyxwomblat.", where)
    await chat.say(ANA, "The budget of falcon is Zyxwomblat. The owner of billing is Zyxwomblat.", where)
    await chat.say(ANA, "I think my boat is Zyxwomblat, but I'm not sure.", where)
    await chat.say(ANA, "Bo says that my horse is Zyxwomblat, just kidding.", where)
    await chat.say(ANA, "My project is Falcon. The alias of falcon is Kestrel. The alias of billing is Falcon.", where)
    await chat.say(ANA, "@Bo @Ada, could you look at Zyxwomblat? We decided to drop it.", where)
    if where != dm(ANA):
        await chat.say(INSIDER, "Hello there", where)
        await chat.command(INSIDER, f"/memory-admin set <@{BO.id}> street Zyxwomblat", where)
        await chat.command(INSIDER, "/memory-admin lock budget about:falcon", where)
    await memory.consolidate()


HIDDEN = {
    "private channel": replace(SECRET, name="hushed"),
    "private thread": replace(GENERAL, thread="t1", private_thread=True),
    "dm": dm(ANA),
}


@pytest.mark.parametrize("hidden", HIDDEN.values(), ids=HIDDEN)
@pytest.mark.parametrize(("outsider", "where"), [(ADMIN, GENERAL), (BO, GENERAL), (BO, dm(BO))])
async def test_what_an_outsider_cannot_read_changes_none_of_their_answers(chat, memory, hidden, outsider, where):
    chat.platform.prove = only_in_secret(ANA, INSIDER)
    await chat.say(ANA, "The owner of billing is Ana.")
    await chat.say(BO, "My city is Rome.")
    await memory.consolidate()
    before = await answers(chat, outsider, where)
    await fill(chat, memory, hidden)
    assert "Zyxwomblat" in everything(await chat.command(ANA, "/memory show shared", hidden))
    assert await answers(chat, outsider, where) == before


@pytest.mark.parametrize("hidden", HIDDEN.values(), ids=HIDDEN)
async def test_number_of_a_hidden_record_is_like_that_of_none(chat, memory, hidden):
    chat.platform.prove = only_in_secret(ANA, INSIDER)
    await fill(chat, memory, hidden)
    presses = ["form edit", "do adopt", "do forget", "form journal", "memory-admin journal edit"]
    for press in (*presses, "memory-admin journal delete", "memory-admin review accept", "memory-admin review reject"):
        told = {re.sub(r"\d+", "N", everything(await chat.press(ADMIN, f"{press} {n}"))) for n in (*range(1, 30), 999)}
        assert len(told) == 1
