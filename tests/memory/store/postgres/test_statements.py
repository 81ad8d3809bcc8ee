"""The same statement and values give the same rows on both databases."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from memory.records.audience import Scope
from memory.records.storage import Keys
from memory.store import keywords, places, records
from memory.store.database import Database, array, listed, microseconds, strings, tuples
from tests.memory.api.viewers import GENERAL

SEEDED = settings(max_examples=60, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck))
ODD = st.lists(st.sampled_from([*"'\"\\{}[],:?$% \n", "NULL", ":name", "?1", "é", "İ", "字", "😀"]), max_size=6).map(
    "".join
)


@pytest.fixture
async def both(tmp_path, postgres_url):
    """Run work on each database, and return the result that they share."""
    async with Database.open(tmp_path / "memory.db", Keys()) as one, Database.open(postgres_url, Keys()) as other:

        async def run(work):
            first, second = await one.write(work), await other.write(work)
            assert first == second
            return first

        yield run


@SEEDED
@given(texts=st.lists(ODD, max_size=5))
async def test_any_text_stays_text(both, texts):
    each = "SELECT json_group_array(value) FROM json_each(?)"
    paired = "SELECT json_group_array(json_array(value ->> 0, NULL, value ->> 1)) FROM json_each(?)"
    assert await both(lambda db: listed(db, each, (strings(texts),))) == texts
    pairs = await both(lambda db: listed(db, paired, (tuples((text, "b") for text in texts),)))
    assert pairs == [[text, None, "b"] for text in texts]
    assert await both(lambda db: [db.execute("SELECT :text", {"text": text}).fetchone()[0] for text in texts]) == texts


async def test_text_that_postgresql_cannot_hold_finds_nothing_and_fails_nothing(both):
    await both(lambda db: places.ensure(db, GENERAL))
    sql = "SELECT count(*) FROM workspaces WHERE external_id IN (SELECT value FROM json_each(?))"
    odd = [f"{GENERAL.workspace}\0", "\0", "\ud83d"]
    assert await both(lambda db: places.workspace_id(db, odd[0])) == 0
    assert await both(lambda db: db.execute(sql, (strings(odd),)).fetchone()[0]) == 0
    assert await both(lambda db: db.execute(sql, (strings([*odd, GENERAL.workspace]),)).fetchone()[0]) == 1


async def test_a_number_too_large_for_an_id_finds_nothing(both):
    here = await both(lambda db: places.ensure(db, GENERAL))
    sql = "SELECT count(*) FROM workspaces WHERE id IN (SELECT value FROM json_each(?))"
    for ids, found in (([10**30, -(2**63) - 1], 0), ([2**63, here.workspace], 1)):
        assert await both(lambda db, ids=ids: db.execute(sql, (array(ids),)).fetchone()[0]) == found
    largest = [2**63 - 1, -(2**63)]
    sql = "SELECT json_group_array(value) FROM json_each(?)"
    assert await both(lambda db: listed(db, sql, (array(largest),))) == largest


async def test_a_literal_is_no_parameter_and_none_is_null(both):
    sql = "SELECT 'key:%? {0}', ?2, ?1 IS NULL, ?2"
    assert await both(lambda db: tuple(db.execute(sql, (None, 5)).fetchone())) == ("key:%? {0}", 5, 1, 5)


@SEEDED
@given(time=st.integers(0, 4_000_000_000_000_000))
async def test_a_time_keeps_its_microseconds_in_json(both, time):
    sql = f"SELECT json_group_array({microseconds('?')})"
    assert await both(lambda db: listed(db, sql, (time / 1e6,))) == [time]


ROOMS = st.sampled_from([-9000, -2, -1, 1, 2, 3, 8191, 8192, 8193, 8194, 16_385, 500_000, 500_001])


@SEEDED
@given(readable=st.frozensets(ROOMS), asked=st.lists(ROOMS, max_size=13))
async def test_just_a_scopes_rooms_are_readable_however_far_apart_their_ids(both, readable, asked):
    sql = f"SELECT json_group_array(room) FROM (SELECT value AS room FROM json_each(:asked)) WHERE {records.READABLE}"
    values = records.readable(Scope(1, 0, readable, whole=False)) | {"asked": array(asked)}
    assert await both(lambda db: listed(db, sql, values)) == [room for room in asked if room in readable]
    assert len(values["channel_bytes"]) <= 8192


async def test_keywords_are_found_alike_and_go_with_their_text(both, clock):
    def fill(db):
        here = places.ensure(db, GENERAL)
        said = ("red kayak", "red or blue canoe", "kayaks, kale and 東京", "the")
        return here.workspace, [records.add(db, here, "journal", clock(), text) for text in said]

    def found(db):
        either = keywords.query(workspace, ["red", "kayak"], ["cano"], ["red"], [])
        return (
            [row[0] for row in db.execute("SELECT rowid FROM keywords(?) ORDER BY rowid", (either,))],
            keywords.postings(db, workspace, ["kayak"], 1).tolist(),
            keywords.postings(db, workspace, ["kayak", "red"], 5).tolist(),
            keywords.holding_all(db, workspace, "東京"),
            keywords.lacking(db, workspace, ["red", "blue", "green"], ids[1:2]),
            keywords.starting_with(db, workspace, "ka"),
            keywords.holding_all(db, workspace + 1, "red"),
        )

    workspace, ids = await both(fill)
    assert await both(found) == (ids[:2], ids[2:3], ids[:1], ids[2:3], {"blue", "green"}, ["kale", "kayak"], [])
    await both(lambda db: records.rewrite(db, ids[0], "green kayak"))
    await both(lambda db: db.execute("DELETE FROM records WHERE id = ?", (ids[2],)).rowcount)
    assert await both(found) == (ids[1:2], ids[:1], [], [], {"red", "blue"}, ["kayak"], [])
