import pytest

from benchmarks import crash, crash_postgres
from benchmarks.crash_audit import FAULTS, TRACES, Promises, audit, audit_database
from benchmarks.crash_chat import Asked, count_answers
from memory import Memory, Message
from tests.standins.parrot import parrot
from tests.standins.platform import GENERAL

ONE, TWO, ABSENT = (f"zq{letter * 10}x" for letter in "abc")


async def test_kills_in_every_phase_lose_nothing_and_bring_nothing_back():
    tally = await crash.series(seed=0, kills=8)
    assert [tally[phase] for phase in crash.PHASES] == [2, 2, 2, 2]
    assert min(tally["messages"], tally["Discord messages"], tally["Slack messages"]) > 0
    assert tally["erasures"] > 0
    assert {fault: tally[fault] for fault in FAULTS if tally[fault]} == {}


@pytest.mark.parametrize(
    ("promises", "tampering", "fault"),
    [
        (Promises(stored={ONE, ABSENT}), "SELECT 1", "lost"),
        (Promises(erased={ONE}), "SELECT 1", "returned"),
        (Promises(together={ONE, ABSENT}), "SELECT 1", "half done"),
        (Promises(), f"UPDATE records SET text = '{ONE}' WHERE kind = 'message'", "doubled"),
        (Promises(), "UPDATE windows SET id = id + 100 WHERE mirrored", "Chroma differs"),
        (Promises(), "DELETE FROM keywords_content", "damaged"),
    ],
)
async def test_audit_sees_each_kind_of_fault(data_dir, model, model_server, clock, promises, tampering, fault):
    model_server.script = parrot
    async with Memory.open(data_dir, model=model) as memory:
        await memory.add([Message(GENERAL, word, "ana", clock(), f"The build broke in {word}") for word in (ONE, TWO)])
        await memory.consolidate()
        await memory.db.write(lambda db: db.execute(tampering).rowcount)
    assert (await audit(data_dir, None, promises)).keys() - {TRACES} == {fault}


async def test_audit_sees_erased_bytes_that_outlast_a_sweep(memory, data_dir):
    (data_dir / "leftover").write_text(ONE)
    assert await audit(data_dir, None, Promises(erased={ONE})) == {TRACES: 1, "returned": 1}


async def test_kills_among_two_processes_and_their_database_lose_and_repeat_nothing(postgres_server):
    tally = await crash_postgres.series(postgres_server, seed=0, kills=5)
    assert min(tally[name] for name in (*crash_postgres.VICTIMS, "Discord messages", "Slack messages")) > 0
    assert {name: tally[name] for name in (*crash_postgres.FAULTS, *crash_postgres.LOG_FAULTS) if tally[name]} == {}


@pytest.mark.parametrize(
    ("promises", "tampering", "faults"),
    [
        (Promises(stored={ONE, TWO}, erased={ABSENT}), "SELECT 1", set()),
        (Promises(stored={ONE, ABSENT}), "SELECT 1", {"lost"}),
        (Promises(erased={ABSENT}), f"INSERT INTO marks VALUES ('left', '{ABSENT}')", {"returned"}),
        (Promises(), "UPDATE episodes SET journal_id = NULL", {"doubled"}),
        (Promises(), "DELETE FROM sources", {"half done"}),
        (Promises(), "UPDATE messages SET reply_due = TRUE", {"left undone"}),
    ],
)
async def test_audit_of_a_database_sees_each_kind_of_fault(
    postgres_url, model, model_server, clock, promises, tampering, faults
):
    model_server.script = parrot
    async with Memory.open("unused", model=model, database_url=postgres_url) as memory:
        await memory.add([Message(GENERAL, word, "ana", clock(), f"The build broke in {word}") for word in (ONE, TWO)])
        await memory.consolidate()
        await memory.db.write(lambda db: db.execute(tampering).rowcount)
    assert audit_database(postgres_url, promises, finished=True).keys() == faults


def test_answers_are_counted_by_their_faults():
    twice, leaking = Asked(lambda: ["OK.", "OK."]), Asked(lambda: [f"I recall {ONE}"], frozenset({ONE}))
    sound = [Asked(lambda: [f"I recall {TWO}"], frozenset({ONE})), Asked(list, taken_back=True)]
    counts = {"mentions": 5, "answered": 3, "unanswered": 1, "answered twice": 1, "erased text posted": 1}
    assert count_answers([twice, leaking, Asked(list), *sound]) == counts
