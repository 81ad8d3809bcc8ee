"""An edit takes only what rested on the words that it removes."""

from dataclasses import replace

import pytest

from memory.records.entries import Kind
from memory.store import facts
from tests.memory.api.erasure.traces import WORD, texts, values
from tests.standins.platform import ANA, BO
from tests.support import files_holding


@pytest.mark.parametrize(
    ("edited", "plain", "locked"),
    [
        ("I lvie in Oslo and my dog is Rex. See you!", True, True),
        ("I live in Oslo and my dog is Rex. See you!", True, True),
        ("i live in oslo, and my dog is Max", True, True),
        ("I lvie in Oslo", True, True),
        ("I hate Oslo and my dog is Rex.", False, True),
        ("I lvie in Bergen and my dog is Rex.", False, False),
    ],
)
@pytest.mark.parametrize("lock", [False, True])
async def test_what_stands_in_an_edited_message_keeps_its_fact_and_lock(talk, memory, edited, plain, locked, lock):
    message = await talk.say(ANA, "I lvie in Oslo and my dog is Rex.")
    fact = await talk.fact(message, "city", "Oslo")
    await memory.db.write(facts.set_locked, [fact.id], locked=lock)
    await talk.edit(message, edited)
    left = await memory.db.read(facts.get, [fact.id])
    assert [one.locked for one in left] == ([lock] if (locked if lock else plain) else [])
    quotes = await memory.db.read(lambda db: " ".join(row[0] for row in db.execute("SELECT quote FROM sources")))
    assert [word for word in ("lvie", "Rex") if word in quotes and word not in edited] == []


@pytest.mark.parametrize(
    ("value", "edits", "left"),
    [
        ("Trondhiem Torg", ["Trondheim Torg"], ["Trondheim Torg"]),
        ("Trondhiem", ["Trondheim", "Trondhein"], []),
        ("Monday", ["Sunday"], []),
        ("gate 1204", ["gate 1205"], []),
        ("Zug", ["Zag"], []),
        ("example.org", ["exampie.org"], []),
    ],
)
async def test_locked_value_follows_one_fixed_typo_and_no_other_change(talk, memory, data_dir, value, edits, left):
    message = await talk.say(ANA, f"Find me at {value}")
    fact = await talk.fact(message, "spot", value)
    await talk.ask(BO, "Where is Ana?", f"Try {value}. Good luck.", fact)
    await memory.db.write(facts.set_locked, [fact.id], locked=True)
    for edited in edits:
        await talk.edit(message, f"Find me at {edited}")
    found = await memory.db.read(facts.get, [fact.id])
    assert [(one.claim.value, one.locked) for one in found] == [(each, True) for each in left]
    assert await texts(memory, Kind.FACT) == [f"spot: {each}" for each in left]
    assert files_holding(data_dir, value) == []


async def test_locked_translation_outlives_a_typo_fixed_in_the_words_that_carried_it(talk, memory, data_dir):
    message = await talk.say(ANA, "Je vis à Londers")
    fact = await talk.fact(message, "city", "London", carried="Londers")
    await memory.db.write(facts.set_locked, [fact.id], locked=True)
    await talk.edit(message, "Je vis à Londres")
    assert (await values(memory), files_holding(data_dir, "Londers")) == (["London"], [])


async def test_corrected_spelling_keeps_the_reply_and_the_summary_and_added_words_are_read(talk, memory):
    message = await talk.say(ANA, "We shoud book the hall")
    reply = await talk.answer(message, "Good idea.")
    summary = await talk.summary(message, "Ana wants the hall booked.")
    await talk.edit(message, "We should book the hall for Friday")
    assert (await talk.now(reply), await talk.now(summary)) == (reply.text, summary.text)
    await memory.consolidate()
    (written,) = await texts(memory, Kind.JOURNAL)
    assert "Friday" in written


async def test_reply_is_stored_less_what_changed_while_it_was_written(talk):
    message, asked = await talk.say(ANA, f"We meet at {WORD}"), await talk.say(BO, "Where is it")
    await talk.delete(message)
    await talk.edit(asked, "Where is it, please?")
    assert (await talk.answer(asked, f"At {WORD}. Bring a coat.", message)).text == "[forgotten] Bring a coat."


async def test_links_preview_neither_voids_a_write_under_way_nor_has_the_message_read_again(talk, memory):
    message = await talk.say(ANA, "My blog is example.org")
    await talk.summary(message, "Ana has a blog.")
    await talk.edit(message, f"{message.text}\n> [link preview] Notes on gardening")
    await talk.fact(message, "blog", "example.org")
    assert await values(memory) == ["example.org"]
    assert (await memory.consolidate()).episodes == 0


async def test_reply_loses_of_an_unstored_message_only_what_its_edit_removes(talk, memory):
    unstored = talk.message(ANA, f"We meet at {WORD}. The band is Quokkafest")
    unstored = replace(unstored, id="never stored")
    reply = await talk.ask(BO, "Sum up", f"Sure. It is at {WORD}. Quokkafest plays.", unstored.unstored())
    await memory.erasure.edit(replace(unstored, text=f"{unstored.text}!"))
    assert await talk.now(reply) == reply.text
    await memory.erasure.edit(replace(unstored, text="We meet at home. The band is Quokkafest"))
    assert await talk.now(reply) == "Sure. [forgotten] Quokkafest plays."
    await memory.erasure.messages("w", "general", [unstored.id])
    assert "Quokkafest" not in (await talk.now(reply) or "")
