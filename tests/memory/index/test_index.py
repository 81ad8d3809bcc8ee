import shutil
from contextlib import asynccontextmanager

import numpy as np
import pytest

from memory import Memory, MnemobotError, Question, Viewer
from memory.index import vector_store
from memory.index.chroma import Chroma
from memory.index.embedder import DEFAULT_MODEL, WEIGHT_FILES, Embedder, model_file
from memory.records.entries import Kind
from memory.store import marks
from memory.store.chunks import VectorQuery
from tests.memory.history import GENERAL, NOW, History
from tests.support import files_holding

SUMMARY = "Ana and Bo chose PostgreSQL to store the orders."
# It shares no word with the summary, so only a vector can find it.
BY_MEANING = "Which database did we pick?"


@pytest.fixture
def opened(data_dir, model, monkeypatch):
    """Opens a store whose every workspace counts as large."""
    monkeypatch.setattr(vector_store, "FEW_CHUNKS", 0)

    @asynccontextmanager
    async def open_store(embedder=None):
        async with Memory.open(data_dir, model=model, embedder=embedder) as memory:
            yield History(memory)

    return open_store


@pytest.fixture
async def stored(opened):
    """A closed store with one journal entry."""
    async with opened() as history:
        await history.summary([history.say("Ana", "my puppy chews everything")], SUMMARY)
        await history.save()


@pytest.fixture
def other_model(tmp_path):
    """The default model under another name."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "model.onnx").symlink_to(model_file(DEFAULT_MODEL, WEIGHT_FILES))
    (folder / "tokenizer.json").symlink_to(model_file(DEFAULT_MODEL, ["tokenizer.json"]))
    return str(folder)


async def in_chroma(memory):
    """Count the journal entries that Chroma itself finds, or give None if it cannot be asked."""
    (vector,) = await memory.index.embedder.embed([BY_MEANING])
    scope = await memory.scope(Viewer(GENERAL, "ana"))
    found = await memory.index.store.search_outside(scope, vector, VectorQuery((Kind.JOURNAL,), 10))
    return found and len(found)


def overwrite(folder, pattern, content):
    paths = [path for path in folder.rglob(pattern) if path.is_file()]
    assert paths
    for path in paths:
        path.write_bytes(content)


DAMAGE = {
    "none": lambda folder: None,
    "folder missing": shutil.rmtree,
    "database missing": lambda folder: next(folder.rglob("chroma.sqlite3")).unlink(),
    "database emptied": lambda folder: overwrite(folder, "chroma.sqlite3", b""),
    "database garbled": lambda folder: overwrite(folder, "chroma.sqlite3", b"junk" * 2000),
    "index garbled": lambda folder: overwrite(folder, "*.bin", b"junk" * 50),
    "killed in a write": lambda folder: next(folder.rglob("*.stamp")).unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
async def test_a_damaged_chroma_folder_is_rebuilt_with_no_write_lost(stored, opened, data_dir, damage):
    DAMAGE[damage](data_dir / "chroma")
    async with opened() as history:
        await history.summary([history.say("Bo", "hello", days=1)], "Bo said hello.")
        assert SUMMARY in await history.context(BY_MEANING)
        assert await in_chroma(history.memory) == 2


async def test_a_folder_removed_while_in_use_is_rebuilt(stored, opened, data_dir):
    async with opened() as history:
        await history.save()
        shutil.rmtree(data_dir / "chroma")
        assert SUMMARY in await history.context(BY_MEANING)
        assert await in_chroma(history.memory) == 1


@pytest.mark.parametrize(("few", "trips"), [(1, 1), (2, 0)])
async def test_recall_asks_chroma_only_for_a_large_workspace(stored, opened, monkeypatch, few, trips):
    asked, nearest = [], Chroma.nearest
    monkeypatch.setattr(Chroma, "nearest", lambda *given: asked.append(given) or nearest(*given))
    monkeypatch.setattr(vector_store, "FEW_CHUNKS", few)
    async with opened() as history:
        assert SUMMARY in await history.context(BY_MEANING)
    assert len(asked) == trips


async def test_chroma_holds_no_text(stored, data_dir):
    assert files_holding(data_dir / "chroma", "journal")
    assert files_holding(data_dir / "chroma", "PostgreSQL") == []


async def test_a_second_opener_searches_without_chroma_and_its_writes_reach_the_owner(stored, opened):
    async with opened() as owner, opened() as second:
        await owner.save()
        await second.summary([second.say("Bo", "hello")], "Bo said hello.")
        assert SUMMARY in await second.context(BY_MEANING)
        assert await in_chroma(second.memory) is None
        await owner.save()
        assert await in_chroma(owner.memory) == 2


async def test_a_changed_embedder_is_noticed_and_everything_embedded_again(stored, opened, other_model):
    async with opened(other_model) as history:
        assert await history.memory.index.catch_up() == 2
        assert SUMMARY in await history.context(BY_MEANING)
        assert await in_chroma(history.memory) == 1
    async with opened(other_model) as history:
        assert await history.memory.index.catch_up() == 0


async def test_a_misspelt_embedder_costs_no_vectors(stored, opened, tmp_path):
    async with opened(str(tmp_path)) as history:
        with pytest.raises(MnemobotError, match="MNEMOBOT_EMBEDDER"):
            await history.save()
    async with opened() as history:
        assert await history.memory.index.catch_up() == 0


async def test_a_message_is_found_by_its_words_before_it_is_embedded(memory):
    history = History(memory)
    await memory.messages.add([history.say("Ana", "The kiln is in the shed")], live=True)
    assert "shed" in (await memory.recall(Viewer(GENERAL, "bo"), Question("Where is the kiln?", NOW))).context
    assert await memory.overview.unindexed() == 1


async def test_recall_carries_on_by_keyword_if_the_model_cannot_be_loaded(memory, tmp_path, caplog):
    await memory.add([History(memory).say("Ana", "The kiln is in the shed")])
    await memory.db.write(marks.set_mark, "embedder", str(tmp_path))
    memory.index.embedder = Embedder(str(tmp_path))
    assert "shed" in (await memory.recall(Viewer(GENERAL, "bo"), Question("Where is the kiln?", NOW))).context
    assert "keyword alone" in caplog.text


async def test_a_backlog_of_several_batches_is_embedded_whole(memory, monkeypatch):
    monkeypatch.setattr("memory.index.index.BATCH_RECORDS", 5)
    history, batches = History(memory), []
    await memory.messages.add([history.say("Ana", f"note {number}") for number in range(13)], live=False)
    assert await memory.index.catch_up(batches.append) == 13
    assert batches == [5, 5, 3]


async def test_an_erased_message_is_not_found_by_meaning(stored, opened):
    async with opened() as history:
        assert "puppy" in await history.context("Who has a dog?")
        await history.memory.forget(GENERAL.workspace, "ana")
        assert await history.context("Who has a dog?") == ""


async def test_the_multilingual_embedder_matches_across_languages(stored, opened):
    async with opened("multilingual") as history:
        history.chatter()
        history.say("Bo", "Mein Fahrrad wurde gestern gestohlen")
        assert "Fahrrad" in await history.best("誰の自転車が盗まれましたか")
        assert "puppy" in await history.best("¿Quién tiene un cachorro?")


def test_a_vector_hardly_depends_on_its_batch():
    texts = ["a long sentence about kilns and glazes " * 9, "", "short one", "\ud800"]
    together = Embedder().encode(texts, bulk=True)
    alone = np.concatenate([Embedder().encode([text]) for text in texts])
    assert (together * alone).sum(axis=1).min() > 0.95
