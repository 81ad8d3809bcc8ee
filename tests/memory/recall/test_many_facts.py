from datetime import timedelta

import pytest

from memory import Message, Question, Viewer
from memory.records.facts import About, Claim, Subject, Trigger
from memory.store import claims, facts, places, records
from tests.standins.platform import GENERAL, SECRET

ANA = Subject(About.PERSON, "ana")
VIEWER = Viewer(GENERAL, "ana")


async def state(memory, stated, where=GENERAL):
    def add(db):
        for key, value in stated:
            claim = Claim(ANA, key, value, "ana", memory.clock() - timedelta(days=1))
            facts.add(db, places.ensure(db, where), claim, Trigger.COMMAND, memory.clock())

    await memory.db.write(add)
    await memory.index.catch_up()


@pytest.fixture
async def crowded(memory):
    await state(memory, [("pronouns", "she/her"), ("pet", "a ferret"), ("pet", "a tortoise called Olaf")])
    await state(memory, [("pet", "a secret iguana")], SECRET)
    await state(memory, [(f"ticket_{number}", f"stage {number}") for number in range(150)])
    return memory


async def test_an_old_fact_among_very_many_is_recalled_without_loading_them_all(crowded, monkeypatch):
    loaded, load = [], claims.load
    monkeypatch.setattr(claims, "load", lambda *given: loaded.extend(rows := load(*given)) or rows)
    context = (await crowded.recall(VIEWER, Question("Which animal do I keep?", crowded.clock()))).context
    assert [word in context for word in ("tortoise", "ferret", "iguana")] == [True, False, False]
    assert 0 < len(loaded) < 75


async def test_a_profile_keeps_its_first_keys_however_old(crowded):
    keys = [fact.claim.key for fact in await crowded.search.profiles(VIEWER, [ANA], crowded.clock(), ["pronouns"])]
    assert {"pronouns", "ticket_149"} <= set(keys)
    assert "ticket_0" not in keys


@pytest.mark.parametrize("embedded", [True, False])
async def test_messages_find_the_readable_facts_that_they_bear_on(crowded, embedded):
    said = Message(GENERAL, "1", "ana", crowded.clock(), "My pet turtle has died")
    added = await crowded.messages.add([said], live=True)
    if embedded:
        await crowded.index.catch_up()
    entries = await crowded.db.read(records.get, added.stored)
    found = await crowded.recaller.facts_like(await crowded.scope(VIEWER), entries)
    assert [fact.claim.value for fact in await crowded.db.read(facts.get, found)] == [
        "a ferret",
        "a tortoise called Olaf",
    ]
