"""The index on a real Chroma server."""

import itertools
import logging

import pytest

from memory import Memory
from memory.index import chroma_server, server_mirror, vector_store
from memory.records.entries import Kind, Message, Question, Viewer
from memory.store.chunks import VectorQuery
from tests.standins.chroma import ChromaServer
from tests.standins.parrot import parrot
from tests.standins.platform import GENERAL, SECRET
from tests.support import files_holding

BAKING = "We bake sourdough bread with rye flour every single weekend in the old stone oven."
SAILING = "We sail the little dinghy across the harbour whenever the wind is fair enough."
_ids = itertools.count()


@pytest.fixture
async def chroma(tmp_path, monkeypatch):
    monkeypatch.setattr(server_mirror, "RETRY_SECONDS", 0)
    monkeypatch.setattr(vector_store, "FEW_CHUNKS", 0)
    async with ChromaServer(tmp_path / "server") as server:
        yield server


@pytest.fixture
def opened(data_dir, model, model_server, clock):
    model_server.script = parrot
    return lambda url, folder=data_dir: Memory.open(folder, model=model, clock=clock, chroma_url=url)


async def summarise(memory, text, where=GENERAL, author="ana"):
    """Store an episode, and distil it into a journal entry."""
    await memory.add([Message(where, f"m{next(_ids)}-{n}", author, memory.clock(), text, author) for n in range(3)])
    assert (await memory.consolidate()).episodes == 1


async def on_server(memory, where=GENERAL):
    """The chunks that the server finds, or None if it was not searched."""
    [vector] = await memory.index.embedder.embed(["bread"])
    scope = await memory.scope(Viewer(where, "ana"))
    return await memory.index.store.search_outside(scope, vector, VectorQuery((Kind.JOURNAL,), 10))


async def recalls_journal(memory):
    recalled = await memory.recall(Viewer(GENERAL, "bo"), Question("Who makes loaves?", memory.clock()))
    return any(hit.entry.kind is Kind.JOURNAL for hit in recalled.hits)


async def test_server_holds_no_text_and_searches_within_the_audience(opened, chroma):
    async with opened(chroma.url) as memory:
        await summarise(memory, BAKING)
        await summarise(memory, SAILING, SECRET)
        assert [len(await on_server(memory, where)) for where in (GENERAL, SECRET)] == [1, 2]
        assert await recalls_journal(memory)
    assert files_holding(chroma.folder, "sourdough") == []


async def test_outage_costs_no_recall_and_no_rebuild_and_is_logged_once(opened, chroma, caplog):
    async with opened(chroma.url) as memory:
        await summarise(memory, BAKING)
        [collection] = await chroma.counts()
        await chroma.kill()
        assert await recalls_journal(memory)
        await summarise(memory, SAILING)
        assert await on_server(memory) is None
        await chroma.start()
        await memory.index.catch_up()
        assert await chroma.counts() == {collection: 2}
        assert len(await on_server(memory)) == 2
    [warning] = [record for record in caplog.records if record.levelno >= logging.WARNING]
    assert "MNEMOBOT_CHROMA_URL" in warning.getMessage()


async def test_server_that_hangs_does_not_hold_up_recall(opened, chroma, monkeypatch):
    monkeypatch.setattr(chroma_server, "SEARCH_SECONDS", 0.1)
    async with opened(chroma.url) as memory:
        await summarise(memory, BAKING)
        with chroma.frozen():
            assert await recalls_journal(memory)


async def test_server_that_lost_its_data_is_filled_again(opened, chroma):
    async with opened(chroma.url) as memory:
        await summarise(memory, BAKING)
        await chroma.kill(wipe=True)
        await chroma.start()
        assert await recalls_journal(memory)
        await memory.index.catch_up()
        assert len(await on_server(memory)) == 1


async def test_erasure_during_an_outage_reaches_the_server_after_a_restart(opened, chroma):
    async with opened(chroma.url) as memory:
        await summarise(memory, BAKING)
        await summarise(memory, SAILING, author="bo")
        await chroma.kill()
        await memory.forget(GENERAL.workspace, "ana")
        assert not await memory.upkeep.sweep()
    await chroma.start()
    async with opened(chroma.url) as memory:
        assert await memory.upkeep.sweep()
    assert list((await chroma.counts()).values()) == [1]


async def test_moving_to_a_server_and_back_keeps_the_index_and_leaves_no_local_vectors(opened, chroma, data_dir):
    async with opened(None) as memory:
        await summarise(memory, BAKING)
    async with opened(chroma.url) as memory:
        await memory.index.warm()
        assert len(await on_server(memory)) == 1
        assert not list(data_dir.glob("chroma/vectors-*"))
    async with opened(None) as memory:
        await memory.index.warm()
        assert len(await on_server(memory)) == 1


async def test_address_that_is_not_chroma_is_an_outage(opened, model_server, caplog):
    async with opened(model_server.url) as memory:
        await summarise(memory, BAKING)
        assert await recalls_journal(memory)
    assert "HTTP 404" in caplog.text
