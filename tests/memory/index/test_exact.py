"""The chunk vectors that are held in memory."""

import numpy as np
import pytest

from memory import Place, Viewer
from memory.index import exact
from memory.index.exact import ExactSearch
from memory.records.entries import Kind
from memory.records.facts import About, Subject
from memory.store import chunks
from memory.store.chunks import VectorQuery
from memory.store.packing import unpack
from tests.memory.history import CHATTER, GENERAL, History


@pytest.fixture
def history(memory):
    return History(memory)


async def fill(history, place=GENERAL):
    """Write ten chunks of one message each, the newest last."""
    for number, text in enumerate(CHATTER):
        history.say("Uma", text, days=20 - number, place=place)
    await history.save()


async def look(memory, held, limit=100, place=GENERAL):
    """Return the chunks that a cache finds, all that are stored, and the vector that was sought."""
    (vector,) = await memory.index.embedder.embed(["is the weather going to be wet?"])
    scope = await memory.scope(Viewer(place, "ana"))
    found = await memory.db.read(
        lambda db: held.search(db, scope, [VectorQuery((Kind.MESSAGE, Kind.FACT), limit)])(vector)
    )
    stored = await memory.db.read(lambda db: [one for page in chunks.newer(db, scope.workspace, 0) for one in page])
    return set(found), stored, vector


@pytest.mark.parametrize("limit", range(1, 10))
async def test_the_search_is_exact(memory, history, monkeypatch, limit):
    monkeypatch.setattr(chunks, "_PAGE_CHUNKS", 3)
    await fill(history)
    found, stored, vector = await look(memory, ExactSearch(), limit)
    best = np.argsort(-unpack([chunk.vector for chunk in stored]) @ vector)[:limit]
    assert found == {stored[row].id for row in best}


@pytest.mark.parametrize("in_use", [False, True])
async def test_a_workspace_past_its_share_keeps_its_facts_and_newest_chunks(memory, history, monkeypatch, in_use):
    monkeypatch.setattr(exact, "MOST_OF_A_WORKSPACE", 5)
    held = ExactSearch()
    await history.fact(history.say("Ana", "I live in Oslo", days=900), Subject(About.PERSON, "ana"), "city", "Oslo")
    await memory.index.catch_up()
    if in_use:
        await look(memory, held)
    await fill(history)
    found, stored, _ = await look(memory, held)
    ranked = sorted(stored, key=lambda chunk: (chunk.kind != Kind.FACT, -chunk.last))
    assert 3 < len(found) <= 5
    assert found == {chunk.id for chunk in ranked[: len(found)]}


async def test_a_message_that_is_left_out_is_still_recalled_by_its_words(history, monkeypatch):
    monkeypatch.setattr(exact, "MOST_OF_A_WORKSPACE", 5)
    history.say("Ana", "the spare key is with the caretaker", days=900)
    await fill(history)
    assert await history.best("who has the spare key?") == "the spare key is with the caretaker"


async def test_the_least_recently_used_workspace_is_dropped_and_comes_back_whole(memory, history, monkeypatch):
    monkeypatch.setattr(exact, "MOST_IN_ALL", 25)
    first, second, third = (Place(name, "general") for name in ("one", "two", "three"))
    for place in (first, second, third):
        await fill(history, place)
    held, serials, newer = ExactSearch(), [], chunks.newer
    for place in (first, second, first, third):
        await look(memory, held, place=place)
    monkeypatch.setattr(chunks, "newer", lambda db, *asked: serials.append(asked[1]) or newer(db, *asked))
    for place, loaded_afresh in ((first, False), (second, True)):
        serials.clear()
        found, stored, _ = await look(memory, held, place=place)
        assert (serials[0] == 0) is loaded_afresh
        assert found == {chunk.id for chunk in stored}
