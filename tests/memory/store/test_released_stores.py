import gzip
import json
from contextlib import closing

import pytest

from memory import Memory, Message, Question, Viewer
from memory.records.storage import Keys
from memory.store.backup import restore
from memory.store.dump import writing
from memory.store.sqlite import copies, migrate
from memory.store.sqlite.connection import connect
from tests.fixtures.make_store import FORGOTTEN, KEY, OPTED_OUT, STORES
from tests.standins.parrot import parrot
from tests.standins.platform import ANA, BO, GENERAL, SECRET
from tests.support import files_holding

pytestmark = pytest.mark.sqlite

RELEASES = sorted(STORES.iterdir())


def unpacked(release, folder):
    folder.mkdir()
    (folder / "memory.db").write_bytes(gzip.decompress((release / "memory.db.gz").read_bytes()))
    return folder / "memory.db"


def schema(db):
    return {tuple(row) for row in db.execute("SELECT name, sql FROM sqlite_schema")}


def fields_of(old, new):
    """As much of a new value as an old one has fields for, at any depth."""
    return {key: fields_of(old[key], new.get(key)) for key in old} if isinstance(old, dict) else new


@pytest.fixture(params=RELEASES, ids=lambda release: release.name)
def release(request):
    return request.param


@pytest.fixture(params=["store", "encrypted backup"])
async def old(request, release, data_dir, model, clock):
    key = None if request.param == "store" else KEY
    if key:
        restore.restore(release / "encrypted-backup.db", data_dir / "memory.db", Keys(key), clock())
    else:
        unpacked(release, data_dir)
    async with Memory.open(data_dir, model=model, key=key) as memory:
        yield memory


async def test_released_store_keeps_every_value_of_every_line_that_it_exported(old, release):
    _, *then = map(json.loads, (release / "export.jsonl").read_text(encoding="utf-8").splitlines())
    kinds = {line["type"] for line in then}
    now = [line for line in await old.db.read(lambda db: list(writing.lines(db))) if line["type"] in kinds]
    assert kinds >= {"message", "fact", "journal", "document", "instruction", "reminder", "block", "tombstone"}
    # A later release may add kinds of line, and fields.
    assert [fields_of(line, new) for line, new in zip(then, now, strict=True)] == then
    assert await old.db.read(copies.damage) is None


async def test_released_store_is_migrated_to_the_schema_of_a_new_one(release, data_dir, tmp_path, model):
    unpacked(release, data_dir)
    async with Memory.open(data_dir, model=model) as old, Memory.open(tmp_path / "new", model=model) as new:
        assert await old.db.read(schema) == await new.db.read(schema), "A released migration was edited."


async def test_released_store_still_recalls_withholds_bars_distils_and_erases(old, model_server, data_dir, clock):
    async def recalled(where, text):
        return (await old.recall(Viewer(where, BO.id), Question(text, clock()))).context

    model_server.script = parrot
    assert [fact.claim.value for fact in await old.facts(Viewer(GENERAL, ANA.id), ANA.id)] == ["Kakoune"]
    assert "Kestrel" in await recalled(SECRET, "What is the reorganisation called?")
    assert "Kestrel" not in await recalled(GENERAL, "What is the reorganisation called?")
    assert "two approvals" in await recalled(GENERAL, "What does a release need?")
    long_ago = clock().replace(year=2020, day=1)
    barred = [("deleted", BO.id, clock()), ("new", OPTED_OUT.id, clock()), ("old", FORGOTTEN.id, long_ago)]
    assert (await old.add([Message(GENERAL, *each, "Back again") for each in barred])).barred == len(barred)
    assert (await old.consolidate()).episodes
    assert (await old.forget("w", ANA.id)).messages
    assert files_holding(data_dir, "Zyxwomblat") == []


def test_current_format_has_a_fixture(tmp_path):
    formats = set()
    for release in RELEASES:
        with closing(connect(store := unpacked(release, tmp_path / release.name), None)) as db:
            formats.add(migrate.format_of(db, store))
    assert len(migrate.scripts()) in formats, "Run `python -m tests.fixtures.make_store`."
