"""What fuzzing the project's text handling found. benchmarks/odd_text.py measures the time."""

import threading
import tracemalloc

import pytest

from bot.commands.base import arguments
from bot.documents.formats import markdown, sheets
from bot.platforms.streaming import StreamingDraft
from memory.recall import question
from memory.text import traits
from memory.text.terms import terms
from memory.write.small import clauses, forms, memo_requests, phrases
from memory.write.small.gate import faults
from tests.odd_text import patterns, texts
from tests.odd_text.paths import Trip
from tests.standins.platform import ANA
from tests.standins.small import on_small

# At this many repeats, each of these would take quadratic time of well over the limit.
MANY = 300_000


@pytest.mark.timeout(60)
@pytest.mark.parametrize(
    ("read", "repeated"),
    [
        (traits._CUES[traits.Trait.ENDS_ASKING].search, "?"),
        (question._LITERAL.search, "a"),
        (arguments._PICKED.search, "<@"),
        (sheets._LITERAL.search, "["),
        (phrases.asks_to_remember, "please "),
        (phrases._ASIDES.search, " btw"),
        (lambda text: forms.PLAIN.key_of(text[: len(text) // 10]), "usually "),
        (memo_requests._REMIND.fullmatch, "will you , "),
        (lambda text: faults(text[: len(text) // 5], ""), "\u0e01\u0e31"),
    ],
)
def test_a_pattern_that_took_quadratic_time_ends(read, repeated):
    assert not read(repeated * MANY + " z")


def test_the_fuzzer_finds_the_projects_patterns_and_the_way_into_a_loop():
    found = {where: pattern for where, pattern, _ in patterns.all_patterns()}
    assert {"memory.text.terms._WORD", "memory.write.small.forms.PLAIN"} <= found.keys()
    assert any(
        start.startswith("<") for start, _, _ in patterns.odd_texts(found["bot.commands.base.arguments._PICKED"])
    )


@pytest.mark.parametrize("small", [False, True])
async def test_a_mixture_of_odd_texts_goes_through_every_step(tmp_path, caplog, small):
    async with Trip.of(texts.odd(1500)["mixture"], tmp_path, small=small) as trip:
        for step in ("answer", "recall", "command", "erase", "render"):
            await getattr(trip, step)()
        assert len(trip.chat.platform.posts) >= 3
    assert [record.message for record in caplog.records if record.levelname == "ERROR"] == []


@on_small
async def test_the_embedded_models_rules_cut_a_message_into_clauses_once(chat, model):
    clauses.clauses.cache_clear()
    await chat.say(ANA, texts.plain(2000))
    assert clauses.clauses.cache_info().misses < 5 < clauses.own_words.cache_info().hits


def test_a_list_of_tiny_clauses_is_read_only_so_far():
    assert len(clauses.clauses("1, " * 13_000)) == clauses.MAX_READ_CLAUSES


def test_unspaced_text_leaves_nothing_in_memory():
    text = texts.odd(40_000)["different unspaced"]
    tracemalloc.start()
    for start in range(0, len(text), 2000):
        terms(text[start : start + 2000])
    kept, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert kept < 200_000


def test_a_markdown_list_is_read_without_keeping_its_tokens():
    data = b"# Title\n" + b"- a\n" * 3000
    tracemalloc.start()
    blocks = markdown.read(data).blocks
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (blocks[-1].text.count("- a"), peak < 100 * len(data)) == (3000, True)


async def test_a_reply_is_rendered_off_the_event_loop():
    async def send(text, index, _buttons):
        return "1"

    def split(text):
        return [threading.current_thread().name]

    async with StreamingDraft(send=send, edit=None, delete=None, split=split, interval_seconds=1) as draft:
        [post] = await draft.finish("[")
    assert post.text != threading.current_thread().name


async def test_the_command_stores_and_answers_odd_text(cli):
    odd = texts.odd(8000)
    lines = [odd[name] for name in ("letters with marks", "marks", "different unspaced", "brackets", "pleas")]
    done = await cli("chat", stdin="\n".join([*lines, ""]))
    assert (done.code, done.out.count("OK.")) == (0, len(lines))
