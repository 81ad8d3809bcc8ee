"""Search by meaning in PostgreSQL."""

from dataclasses import replace

import numpy as np
import pytest

from memory import Memory, Place, Viewer, Visibility
from memory.index import pgvector
from memory.index.embedder import Embedder
from memory.index.exact import ExactSearch
from memory.records.entries import Kind
from memory.records.facts import About, Subject
from memory.store import chunks
from memory.store.chunks import VectorQuery
from memory.store.packing import normalised
from tests.memory.history import CHATTER, GENERAL, History

STAFF = replace(GENERAL, channel="staff", visibility=Visibility.PRIVATE)
MESSAGES = VectorQuery((Kind.MESSAGE,), 100)


class Random(Embedder):
    def __init__(self, dimensions):
        super().__init__()
        self._chance, self._dimensions = np.random.default_rng(0), dimensions

    def encode(self, texts, **_):
        return normalised(self._chance.standard_normal((len(texts), self._dimensions), np.float32))


@pytest.fixture
async def memory(request, data_dir, model, clock, postgres_url):
    """Ten chunks in each of a public channel, a private one and another workspace, and a fact."""
    async with Memory.open(data_dir, model=model, clock=clock, database_url=postgres_url) as opened:
        opened.index.embedder = Random(getattr(request, "param", 384))
        history = History(opened)
        for place in (GENERAL, STAFF, Place("elsewhere", "general")):
            for number, text in enumerate(CHATTER):
                said = history.say(("Uma", "Ana")[number % 2], text, days=20 - number, place=place)
                if (place, number) == (GENERAL, 1):
                    stated = said
        await history.fact(stated, Subject(About.PERSON, "ana"), "city", "Oslo")
        await opened.index.catch_up()
        yield opened


async def found(memory, probes, vector, place=GENERAL, store=None):
    scope = await memory.scope(Viewer(place, "ana"))
    return set(await memory.db.read(lambda db: (store or memory.index.store).search(db, scope, probes)(vector)))


async def column(memory, sql):
    return [row[0] for row in await memory.db.read(lambda db: db.execute(sql).fetchall())]


@pytest.mark.parametrize("memory", [3, 384, 3072], indirect=True)
async def test_pgvector_finds_what_the_exact_search_finds(memory):
    times = await column(memory, "SELECT DISTINCT first FROM windows ORDER BY first")
    probes = [
        VectorQuery((Kind.MESSAGE,), 3),
        VectorQuery((Kind.MESSAGE,), 2, ("uma",)),
        VectorQuery((Kind.MESSAGE, Kind.FACT), 2, ("ana",), (times[1], times[7])),
        VectorQuery((Kind.FACT,), 5),
    ]
    for vector in memory.index.embedder.encode("abc"):
        for place in (GENERAL, STAFF):
            for asked in (probes, *([probe] for probe in probes)):
                expected = await found(memory, asked, vector, place, ExactSearch())
                assert expected
                assert await found(memory, asked, vector, place) == expected


async def test_only_the_chunks_of_the_audience_are_found(memory):
    (vector,) = memory.index.embedder.encode("a")
    assert len(await found(memory, [MESSAGES], vector)) == len(CHATTER)
    assert len(await found(memory, [MESSAGES], vector, STAFF)) == 2 * len(CHATTER)
    scope = await memory.scope(Viewer(GENERAL, "ana"))
    assert await memory.db.read(memory.index.store.kinds, scope) >= {Kind.MESSAGE, Kind.FACT}


async def test_an_erased_vector_goes_with_its_message_and_is_in_no_statistics(memory):
    history = History(memory)
    history.say("Bo", "the safe's code is on the fridge", days=1)
    history.say("Cy", "good to know", days=1)
    await history.save()
    (shared,) = await column(memory, "SELECT embedding::text FROM windows ORDER BY id DESC LIMIT 1")
    await memory.db.write(lambda db: db.execute("ANALYZE windows"))
    await memory.db.write(lambda db: db.execute("DELETE FROM records WHERE author = 'bo'"))
    left = await column(memory, "SELECT embedding::text FROM windows ORDER BY id")
    assert left[-1] is None
    assert shared not in left
    assert all(left[:-1])
    sampled = await column(memory, "SELECT attname FROM pg_stats WHERE tablename = 'windows'")
    assert "serial" in sampled
    assert not {"vector", "embedding"} & {*sampled}


@pytest.mark.parametrize("large", [False, True])
async def test_only_a_large_and_busy_workspaces_vectors_are_loaded(memory, monkeypatch, large):
    loads, newer = [], chunks.newer
    monkeypatch.setattr(chunks, "newer", lambda *asked: loads.append(asked) or newer(*asked))
    monkeypatch.setattr(pgvector, "FEW_CHUNKS", 20 if large else 21)
    for search in range(1, 2 * pgvector.SEARCHES_TO_LOAD):
        loads.clear()
        assert len(await found(memory, [MESSAGES], memory.index.embedder.encode("a")[0])) == len(CHATTER)
        assert bool(loads) is (large and search >= pgvector.SEARCHES_TO_LOAD)
