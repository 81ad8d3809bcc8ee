"""A live turn recalls what `mnemobot recall` does, and the benchmark reads its block rightly."""

from datetime import timedelta

from benchmarks.recall import message_line
from benchmarks.recall_chat import Install, reply, script
from benchmarks.recall_sets import Case
from memory import Message, Place, Question, Viewer
from tests.memory.history import GENERAL, NOW
from tests.standins.model import ModelServer


async def test_live_turns_get_the_blocks_of_a_batch(tmp_path):
    said = [
        *(f"Firing {number} of the kiln went well, and the blue glaze came out glossy again" for number in range(60)),
        "The launch snack is mango",
    ]
    times = (NOW - timedelta(days=len(said) - at) for at in range(len(said)))
    messages = [Message(GENERAL, str(time), "ana", time, text, "Ana") for time, text in zip(times, said, strict=True)]
    (tmp_path / "messages.jsonl").write_text("".join(map(message_line, messages)))
    texts = "How did Ana's kiln firing go last week?", "morning all! launch snack, date and venue? q-bo"
    cases = [Case(Viewer(Place("guild", "questions"), "bo"), Question(text, NOW), (), "") for text in texts]
    async with ModelServer(script) as server:
        install, store = Install(server, tmp_path), tmp_path / "store"
        await install.run(store, "import", "--no-distill", "messages.jsonl")
        batch = await install.batch(store, cases)
        assert (len(batch[0]) > 3000, "mango" in batch[1]) == (True, True)
        assert await install.chat(store, cases) == batch


def test_a_scripted_reply_has_words_of_the_best_line_but_never_a_whole_message():
    answer = reply("Where is the kiln?", "#general\nBo: lunch is ready\nAna: the kiln moved outside")
    assert ("kiln moved outside" in answer, "the kiln moved outside" in answer) == (True, False)
