import asyncio
from types import SimpleNamespace

import pytest

from memory.llm.answers import CUT_OFF_NOTICE
from memory.llm.model import Image, ModelError, ModelUnavailableError, Turn
from tests.standins.model import Reply, default_script


@pytest.fixture
async def caller(server, connect):
    """A model that has been found to need the Responses API."""
    server.tools_need_responses = True
    caller = await connect()
    await caller.say(tools=True)
    server.requests.clear()
    return caller


async def test_call_goes_back_with_its_reasoning_and_nothing_is_stored(server, caller):
    server.script = lambda _: Reply("One moment.", calls=[("remember", {"key": "a"})])
    *texts, call = await caller.stream(tools=True)
    assert (texts, call.arguments) == (["One m", "oment", "."], '{"key": "a"}')
    server.script = default_script
    turns = [Turn("user", "Hi"), Turn("assistant", "One moment.", calls=[call]), Turn("tool", "", answers_call=call.id)]
    assert await caller.say(turns=turns, tools=True) == "OK."
    _, sent = (body["responses"] for body in server.requests)
    kinds = [item.get("role") or item["type"] for item in sent["input"]]
    assert kinds == ["user", "reasoning", "assistant", "function_call", "function_call_output"]
    assert (sent["store"], sent["tools"][0]["strict"]) == (False, False)


async def test_structured_answer_is_strict_and_its_reasoning_is_counted(server, caller):
    used = []
    caller.model = caller.model.metered(
        SimpleNamespace(admit=lambda _: asyncio.sleep(0), record=lambda u: asyncio.sleep(0, used.append(u)))
    )
    server.script = lambda _: Reply('{"summary": "Tea"}', thinking_tokens=500, prompt_tokens=30)
    assert (await caller.ask()).summary == "Tea"
    assert server.requests[0]["responses"]["text"]["format"]["strict"] is True
    assert [(usage.prompt_tokens, usage.completion_tokens) for usage in used] == [(30, 505)]


async def test_picture_is_sent_inline(server, caller):
    await caller.say(turns=[Turn("user", "Look", images=[Image("image/png", b"png")])])
    assert server.requests[0]["responses"]["input"][0]["content"][1]["image_url"] == "data:image/png;base64,cG5n"


async def test_incomplete_reply_says_so(server, caller):
    server.script = lambda _: Reply("A long ans", finish="length")
    assert await caller.say() == f"A long ans\n\n{CUT_OFF_NOTICE}"


@pytest.mark.parametrize(
    ("code", "kind", "cause"),
    [
        ("server_error", ModelUnavailableError, "failed with"),
        ("rate_limit_exceeded", ModelUnavailableError, "rate limiting"),
        ("invalid_prompt", ModelError, "content rules"),
    ],
)
async def test_failed_response_names_its_cause(server, caller, code, kind, cause):
    server.script = lambda _: Reply(error={"code": code, "message": "No."})
    with pytest.raises(ModelError, match=cause) as failure:
        await caller.say()
    assert failure.type is kind


async def test_proxy_without_the_responses_api_is_served_without_tools(server, connect):
    server.tools_need_responses, server.has_responses = True, False
    caller = await connect()
    assert await caller.say(tools=True) == "OK."
    assert caller.model.learned() == {"stand-in": ["refuses to have reasoning turned off", "refuses tools"]}
