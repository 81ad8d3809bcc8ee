"""Roundabout ways by which erased text could come back."""

from dataclasses import replace
from datetime import timedelta

import pytest

from memory import Message, Place, Viewer
from memory.records.entries import Kind
from memory.text.passages import kept_hidden
from tests.memory.api.erasure.traces import ABOUT_ANA, WORD, texts, values
from tests.standins.platform import ANA, GENERAL
from tests.support import files_holding


@pytest.mark.parametrize(
    "edited", [f"Remember that my street is {WORD}. Thanks", f"{WORD} is my street.", f"Remembr: my street is {WORD}"]
)
async def test_an_edit_does_not_bring_a_forgotten_value_back(chat, memory, data_dir, edited):
    said = await chat.say(ANA, f"Remember that my street is {WORD}.")
    assert await values(memory) == [WORD]
    await memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, "street")
    await memory.erasure.edit(replace(said, text=edited).stored())
    await memory.consolidate()
    await memory.upkeep.sweep(early=True)
    assert files_holding(data_dir, WORD) == []
    assert "my street" in (await texts(memory, Kind.MESSAGE))[0]
    assert await values(memory) == []


@pytest.mark.parametrize(
    ("stored", "edited", "kept"),
    [
        ("I live on [forgotten], by the park", "I live on Elm Road", "I live on [forgotten]"),
        ("mail [forgotten] today", "today, mail ana@example.org!", "today, mail [forgotten]!"),
        ("my sign is [forgotten] ok", "my sign is ♏", "my sign is [forgotten]"),
        ("我住在[forgotten]。", "我住在上海了", "[forgotten]"),
        ("I live on Elm Road", "I live on Oak Lane", "I live on Oak Lane"),
        ("what does [forgotten] mean", "why [forgotten] here?", "why [forgotten] here?"),
    ],
)
def test_an_edit_of_a_masked_text_keeps_only_the_words_that_it_had(stored, edited, kept):
    assert kept_hidden(stored, edited) == kept


@pytest.mark.parametrize("erased_under", ["first", "third"])
@pytest.mark.parametrize("whole_channel", [False, True])
async def test_what_was_erased_stays_barred_under_every_id_of_its_channel(memory, clock, erased_under, whole_channel):
    said = Message(Place("w", "first"), "1", ANA.id, clock(), WORD)
    await memory.add([said])
    for channel, following in (("first", "second"), ("second", "third"), ("third", None)):
        if channel == erased_under and whole_channel:
            await memory.erasure.place("w", channel, deleted=False)
        elif channel == erased_under:
            await memory.erasure.messages("w", channel, [said.id])
        if following:
            await memory.workspaces.renumber("w", channel, following)
    again = await memory.add(replace(said, place=Place("w", channel)) for channel in ("first", "second", "third"))
    assert (again.barred, again.stored) == (3, [])
    assert (await memory.add([replace(said, place=Place("w", "other"))])).stored


@pytest.mark.parametrize("forget", ["forget street", "forget-me confirm"])
async def test_an_erasure_made_while_the_clock_ran_ahead_bars_only_what_came_before(chat, memory, clock, forget):
    old = Message(GENERAL, "never stored", ANA.id, clock() - timedelta(hours=1), f"My street is {WORD}.")
    await chat.command(ANA, f"/memory set street {WORD}")
    clock.skip(days=365)
    await chat.command(ANA, f"/memory {forget}")
    clock.skip(days=-365)
    await chat.say(ANA, "I am back.")
    await chat.command(ANA, "/memory set street Storgata")
    assert await values(memory) == ["Storgata"]
    assert (await memory.messages.add([old], live=False)).barred == ("forget-me" in forget)


@pytest.mark.parametrize("platform", ["terminal", "test"])
async def test_a_clock_that_runs_behind_shortens_no_bar(memory, clock, platform):
    now = clock()
    await memory.erasure.person("w", ANA.id)
    clock.skip(days=-365)
    time = clock() if platform == "terminal" else now
    await memory.messages.add([Message(replace(GENERAL, platform=platform), "1", "bo", time, "Hello")], live=True)
    assert (
        await memory.messages.add([Message(GENERAL, "2", ANA.id, now - timedelta(days=1), WORD)], live=False)
    ).barred
