import asyncio
import json
import time
from contextlib import suppress

import pytest

from memory.llm.model import Image, Job, ModelError, Purpose, ToolCall, Turn
from memory.llm.quirks import QUIRK_SECONDS, LearnedQuirks, Quirk
from memory.llm.request import UNSEEN_PICTURES
from tests.standins.model import Reply, prompt_text, schema_name


def look_at(image):
    return [Turn("user", "Look", images=[image])]


@pytest.mark.parametrize(
    ("parameter", "status", "message"),
    [
        ("tools", 400, "library/gemma:2b does not support tools"),
        ("tools", 400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set'),
        ("tools", 500, "tools param requires --jinja flag"),
        ("tools", 404, "No endpoints found that support tool use."),
        ("tools", 400, "Bad request"),
        ("max_tokens", 400, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead."),
        ("stream_options", 422, "Extra inputs are not permitted: stream_options"),
        ("reasoning_effort", 400, "Unrecognized request argument supplied: reasoning_effort"),
        ("reasoning_effort", 400, "Reasoning is mandatory for this endpoint and cannot be disabled."),
        ("store", 400, 'Invalid JSON payload received. Unknown name "store": Cannot find field.'),
        ("store", 400, "Bad request"),
    ],
)
async def test_refused_parameter_alone_is_dropped_and_stays_dropped_after_a_restart(
    server, connect, parameter, status, message
):
    server.refuses = {parameter: Reply(status=status, error=message)}
    assert await (await connect()).say(tools=True) == "OK."
    first = server.requests[0]
    server.requests.clear()
    assert await (await connect()).say(tools=True) == "OK."
    [body] = server.requests
    assert first.keys() - body.keys() == {parameter}
    assert body.get("max_tokens", body.get("max_completion_tokens")) == 100


async def test_several_unexplained_refusals_end_in_the_plainest_request(server, caller):
    server.refuses = dict.fromkeys(["tools", "store"], Reply(status=400, error="Bad request"))
    assert await caller.say(tools=True) == "OK."


async def test_refusal_that_nothing_cures_teaches_nothing(server, caller):
    server.script = lambda _: Reply(status=400, error="Something about tools")
    with pytest.raises(ModelError, match="HTTP 400"):
        await caller.say(tools=True)
    server.script = lambda _: "OK."
    await caller.say(tools=True)
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize("message", ["response_format is unavailable", "Bad request"])
async def test_without_response_format_the_schema_goes_in_the_prompt(server, caller, message):
    server.refuses = {"response_format": Reply(status=400, error=message)}
    server.script = lambda _: 'Here: {"summary": "Tea"}'
    assert (await caller.ask()).summary == "Tea"
    assert '"summary"' in prompt_text(server.requests[-1])


async def test_json_mode_is_kept_where_only_schemas_are_refused(server, caller):
    refusal = Reply(status=400, error="This response_format type is unavailable now")
    server.script = lambda body: refusal if body["response_format"]["type"] == "json_schema" else {"summary": "Tea"}
    assert (await caller.ask()).summary == "Tea"


@pytest.mark.parametrize(
    ("status", "message"),
    [(400, "Image input is not supported"), (500, "image input is not supported"), (400, "Bad request")],
)
async def test_blindness_is_remembered_and_the_model_is_told_of_the_picture(server, caller, status, message):
    server.refuses = {"image_url": Reply(status=status, error=message)}
    assert await caller.say(turns=look_at(Image("image/png", b"png"))) == "OK."
    server.requests.clear()
    await caller.say(turns=look_at(picture := Image("image/png", b"png")))
    [body] = server.requests
    assert picture.dropped
    assert UNSEEN_PICTURES in prompt_text(body)


@pytest.mark.parametrize(
    ("status", "message"),
    [
        (400, "You uploaded an unsupported image. Supported formats: png, jpeg, gif, webp."),
        (500, "failed to process inputs: image: unknown format"),
        (413, "Request Entity Too Large"),
        (
            400,
            {"message": "Your input image may contain content that is not allowed", "code": "content_policy_violation"},
        ),
        (400, "Bad request"),
    ],
)
async def test_refused_picture_is_left_out_and_the_next_is_sent(server, caller, status, message):
    bad, good = Image("image/png", b"bad"), Image("image/png", b"good")
    server.script = lambda body: Reply(status=status, error=message) if "base64,YmFk" in str(body) else "OK."
    assert [await caller.say(turns=look_at(image), tools=True) for image in (bad, good)] == ["OK.", "OK."]
    assert (bad.dropped, good.dropped) == (True, False)
    assert (caller.model.learned(), caller.model.context_tokens) == ({}, 4096)

    several = [Image("image/png", data) for data in (b"one", b"bad", b"two")]
    assert await caller.say(turns=[Turn("user", "Compare these", images=several)]) == "OK."
    assert [image.dropped for image in several] == [False, True, False]
    assert str(server.requests[-1]).count("base64,") == 2
    assert "Picture 2 could not" in prompt_text(server.requests[-1])


@pytest.mark.parametrize(
    "message",
    ["Bad request", "tools: reasoning: store: system is not supported", "Use /v1/responses", "max_tokens is too large"],
)
@pytest.mark.parametrize("only_with_tools", [False, True])
async def test_refusal_of_one_prompt_teaches_nothing_whatever_it_says(server, caller, message, only_with_tools):
    def script(body):
        poisoned = "Poison" in prompt_text(body) and ("tools" in body or not only_with_tools)
        return Reply(status=400, error=message) if poisoned else "OK."

    server.script = script
    await caller.say(tools=True)
    with suppress(ModelError):
        await caller.say("Poison", tools=True)
    await caller.say(tools=True)
    assert server.requests[-1] == server.requests[0]


@pytest.mark.parametrize(("first", "last"), [(first, last) for first in (1, 3) for last in (1, 2, 3, 4, 5, 9, 99)])
async def test_spell_of_refusals_teaches_nothing(server, caller, first, last):
    """The first request is refused, and so are those from `first` to `last`."""
    server.script = lambda _: Reply(status=400) if (n := len(server.requests)) == 1 or first <= n <= last else "OK."
    with suppress(ModelError):
        await caller.say(tools=True)
    assert caller.model.learned() == {}


async def test_server_that_breaks_down_among_the_probes_teaches_nothing(server, caller):
    server.script = lambda _: "OK." if len(server.requests) == 3 else Reply(status=400)
    with pytest.raises(ModelError):
        await caller.say(tools=True)
    assert caller.model.learned() == {}


async def test_probes_hold_nobodys_words_and_are_shared(server, caller):
    server.refuses = {"tools": Reply(status=400, error="No tools")}
    await asyncio.gather(*(caller.say("Secret", tools=True) for _ in range(5)))
    assert sum("Secret" not in str(body) for body in server.requests) == 2


async def test_schema_that_alone_is_refused_goes_in_its_own_prompt(server, caller):
    refusal = Reply(status=400, error="Invalid schema for response_format")
    server.script = lambda body: refusal if schema_name(body) == "Entry" else {"summary": "Tea"}
    assert (await caller.ask()).summary == "Tea"
    assert caller.model.learned() == {}


async def test_cap_that_is_too_high_is_lowered(server, caller):
    server.script = lambda body: Reply(status=400, error="max_tokens is too large") if body["max_tokens"] > 600 else "A"
    pieces = caller.model.stream(Job(Purpose.REPLY), [Turn("user", "Hi")], max_tokens=2000)
    assert [piece async for piece in pieces] == ["A"]
    assert caller.model.learned() == {}


async def test_past_calls_that_are_refused_are_retold_and_the_tools_stay(server, caller):
    refusal = Reply(status=400, error="text is not set in a message with tool_calls")
    server.script = lambda body: refusal if any("tool_calls" in each for each in body["messages"]) else "OK."
    call = ToolCall("1", "remember", "{}")
    turns = [Turn("user", "Hi"), Turn("assistant", "", calls=[call]), Turn("tool", "Stored", answers_call="1")]
    assert await caller.say(turns=turns, tools=True) == "OK."
    assert "tools" in server.requests[-1]
    assert caller.model.learned() == {}


@pytest.mark.parametrize("status", [400, 500])
async def test_template_that_takes_only_alternating_turns_of_user_and_assistant_gets_them(server, caller, status):
    def script(body):
        roles = [message["role"] for message in body["messages"]]
        if "system" in roles:
            return Reply(status=status, error="System role not supported")
        if roles != ["user", "assistant"] * (len(roles) // 2) + ["user"]:
            return Reply(status=status, error="Conversation roles must alternate user/assistant/user/assistant/...")
        return "OK."

    server.script = script
    turns = [Turn("system", "Rules"), Turn("user", "A"), Turn("assistant", "B"), Turn("user", "C"), Turn("user", "D")]
    assert await caller.say(turns=turns, tools=True) == "OK."
    assert [message["content"] for message in server.requests[-1]["messages"]] == ["Rules\n\nA", "B", "C\n\nD"]
    assert caller.model.learned() == {"stand-in": ["refuses system messages", "needs turns to alternate"]}


async def test_guesses_that_the_first_release_saved_are_dropped(server, connect, tmp_path):
    note = {"quirks": {"no_tools": time.time()}, "calls_tools": True, "context_tokens": 512, "instead_of": 4096}
    (tmp_path / "notes.json").write_text(json.dumps({f"{server.url} a": note}))
    caller = await connect(model="a")
    await caller.say(tools=True)
    assert "tools" in server.requests[0]
    assert (caller.model.context_tokens, caller.model.calls_tools()) == (4096, True)


async def test_without_tools_their_results_become_plain_turns(server, caller):
    server.refuses = {"tools": Reply(status=400, error="No tools")}
    call = ToolCall("1", "remember", "{}")
    turns = [Turn("user", "Hi"), Turn("assistant", "", calls=[call]), Turn("tool", "Stored", answers_call="1")]
    await caller.say(turns=turns, tools=True)
    assert [message["role"] for message in server.requests[-1]["messages"]] == ["user", "user"]
    assert "Stored" in prompt_text(server.requests[-1])


def test_quirk_is_put_to_the_test_again_after_an_hour():
    now = 0
    learned = LearnedQuirks(None, lambda: now)
    learned.learn("model", {Quirk.NO_TOOLS})
    assert learned.quirks("model") == {Quirk.NO_TOOLS}
    now = QUIRK_SECONDS
    assert learned.quirks("model") == set()


@pytest.mark.parametrize("damage", [b"", b"[1]", b"\xff\xfe", b'{"model": {"limit": -1}}'])
def test_damaged_file_of_quirks_is_replaced(tmp_path, damage):
    path = tmp_path / "notes.json"
    path.write_bytes(damage)
    LearnedQuirks(path).learn("model", {Quirk.NO_TOOLS})
    assert LearnedQuirks(path).quirks("model") == {Quirk.NO_TOOLS}


def test_quirks_that_cannot_be_written_last_in_memory(tmp_path):
    (tmp_path / "file").touch()
    learned = LearnedQuirks(tmp_path / "file" / "notes.json")
    learned.learn("model", {Quirk.NO_TOOLS})
    assert learned.quirks("model") == {Quirk.NO_TOOLS}
