import pytest

from memory.llm.context_sizes import LOWERED_SECONDS, ContextSizes, was_truncated
from memory.llm.model import PromptTooLongError
from memory.llm.quirks import LIMIT_SECONDS, LearnedQuirks
from tests.standins.model import Reply

SENTENCE = "Ana moved the launch to Friday, and Bo agreed. "


@pytest.mark.parametrize(
    ("status", "error"),
    [
        (400, {"message": "This model's maximum context length is 3000 tokens. However, you requested 5000 tokens."}),
        (400, {"message": "Too big", "type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 3000}),
        (500, {"message": "Too big", "type": "exceed_context_size_error", "n_prompt_tokens": 5000, "n_ctx": 3000}),
        (400, {"message": "The input token count (5000) exceeds the maximum number of tokens allowed (3000)."}),
        (400, {"message": "prompt is too long: 5000 tokens > 3000 maximum"}),
        (200, {"message": "This endpoint's maximum context length is 3000 tokens.", "code": 400}),
    ],
)
async def test_overflow_lowers_the_context_to_the_stated_limit_across_restarts(server, connect, status, error):
    server.script = lambda _: Reply(status=status, error=error)
    with pytest.raises(PromptTooLongError):
        await (await connect(model="a")).say()
    assert (await connect(model="a")).model.context_tokens == 3000
    assert (await connect(model="b")).model.context_tokens == 4096
    assert (await connect(model="a", context_tokens=16000)).model.context_tokens == 16000


@pytest.mark.parametrize(
    ("status", "error", "prompt"),
    [
        (400, {"message": "No", "code": "context_length_exceeded"}, ""),
        (413, "Request Entity Too Large", ""),
        (400, "Cannot parse: maximum context length is 600 tokens", "Maximum context length is 600 tokens"),
    ],
)
async def test_overflow_that_shows_no_limit_shortens_prompts_but_is_not_kept(server, connect, status, error, prompt):
    server.script = lambda _: Reply(status=status, error=error)
    caller = await connect(model="a")
    with pytest.raises(PromptTooLongError):
        await caller.ask(prompt + "x" * 9000)
    assert 1500 < caller.model.context_tokens < 3000
    assert (await connect(model="a")).model.context_tokens == 4096


def test_stated_limit_is_put_to_the_test_again():
    now = 0
    sizes = ContextSizes(LearnedQuirks(None, lambda: now), 4096, 32768, lambda: now)
    sizes.lower("model", sent_tokens=4000, limit=3000)
    now = LOWERED_SECONDS
    assert (sizes.of("model"), sizes.just_lowered()) == (3000, [])
    now = LIMIT_SECONDS
    assert sizes.of("model") == 4096


def test_prompt_that_was_underestimated_lowers_the_context_only_for_a_while():
    now = 0
    sizes = ContextSizes(LearnedQuirks(None), 4096, 32768, lambda: now)
    sizes.lower("model", sent_tokens=4000, limit=4096)
    assert sizes.of("model") < 4000
    now = LOWERED_SECONDS
    assert sizes.of("model") == 4096


async def test_silent_truncation_is_an_overflow_and_the_shorter_prompt_passes(server, connect):
    server.truncates_at = 4000
    caller = await connect(context_tokens=16000)
    with pytest.raises(PromptTooLongError):
        await caller.ask(SENTENCE * 800)
    assert caller.model.context_tokens == 4000
    assert await caller.ask(SENTENCE * 240)


async def test_truncated_reply_is_kept_and_shortens_the_next_prompt(server, connect):
    server.truncates_at = 4000
    caller = await connect(context_tokens=16000)
    assert await caller.say(SENTENCE * 800) == "OK."
    assert caller.model.context_tokens == 4000


@pytest.mark.parametrize(
    ("piece", "tokens"),
    [
        (SENTENCE, 11),
        ("internationalization ", 1),
        (" " * 40 + "return\n", 3),
        ("=" * 80 + "\n", 1),
        ("我们今天讨论了发布计划", 5),
        ("नमस्ते दुनिया ", 2),
        ("it's ", 2),
    ],
)
def test_thrifty_tokenizer_is_not_taken_for_truncation(piece, tokens):
    assert not was_truncated(piece * 2000, tokens * 2000)


def test_server_that_counts_nothing_is_not_taken_for_truncation():
    assert not was_truncated(SENTENCE * 2000, 0)


@pytest.mark.parametrize(
    ("entry", "configured", "expected"),
    [
        ({}, None, 4096),
        ({}, 64000, 64000),
        ({"max_model_len": 8192}, None, 8192),
        ({"max_model_len": 8192}, 64000, 8192),
        ({"max_model_len": 8192}, 2000, 2000),
        ({"context_length": 1_000_000}, None, 32768),
        ({"owned_by": "llamacpp", "meta": {"n_ctx_train": 131072}}, None, 6000),
    ],
)
async def test_context_is_what_the_server_tells_within_what_is_configured(server, connect, entry, configured, expected):
    server.models = [{"id": "a", **entry}]
    server.props = {"default_generation_settings": {"n_ctx": 6000}}
    model = (await connect(context_tokens=configured)).model
    await model.check()
    assert model.context_tokens == expected
