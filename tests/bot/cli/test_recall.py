import json

import pytest

from tests.memory.history import History


@pytest.fixture
async def stored(memory):
    history = History(memory)
    history.chatter()
    history.say("Ana", "The kiln is in the shed")
    await history.save()


async def test_explain_shows_each_results_score_by_signal(stored, cli):
    done = await cli("recall", "Where is Ana's kiln?", "--explain")
    block, _, explained = done.out.partition("\n\n")
    assert "Ana: The kiln is in the shed" in block
    heading, signals, *_ = explained.splitlines()
    assert heading.endswith("message: The kiln is in the shed")
    parts = {name: float(value) for name, value in map(str.split, signals.split(","))}
    assert {"words", "meaning", "who"} <= parts.keys()
    assert sum(parts.values()) == pytest.approx(float(heading.split()[0]), abs=0.05)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_a_batch_gets_one_line_for_each_question_within_the_budget(stored, cli, encoding):
    lines = "".join(json.dumps({"workspace": "guild", "text": text}) + "\n" for text in ("Where is the kiln?", "hi"))
    done = await cli("recall", "--batch", "--max-chars", 60, stdin=lines.encode(encoding))
    contexts = [json.loads(line)["context"] for line in done.out.splitlines()]
    assert contexts == ["#general\n[2024-05-15 Wed]\nAna: The kiln is in the shed", ""]
