import pytest

from memory.llm.model import Image, ModelError, ToolCall, Turn
from memory.llm.notes import QUIRK_SECONDS, Notebook, Quirk
from tests.standins.model import Reply, prompt_text

PICTURE = [Turn("user", "Look", images=[Image("image/png", b"png")])]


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


@pytest.mark.parametrize(("message", "requests"), [("Image input is not supported", 3), ("Invalid image data", 4)])
async def test_blindness_is_remembered_but_a_broken_picture_is_not(server, caller, message, requests):
    server.refuses = {"image_url": Reply(status=400, error=message)}
    assert [await caller.say(turns=PICTURE) for _ in range(2)] == ["OK.", "OK."]
    assert len(server.requests) == requests


async def test_without_tools_their_results_become_plain_turns(server, caller):
    server.refuses = {"tools": Reply(status=400, error="No tools")}
    call = ToolCall("1", "remember", "{}")
    turns = [Turn("user", "Hi"), Turn("assistant", "", calls=[call]), Turn("tool", "Stored", answers_call="1")]
    await caller.say(turns=turns, tools=True)
    assert [message["role"] for message in server.requests[-1]["messages"]] == ["user", "user"]
    assert "Stored" in prompt_text(server.requests[-1])


def test_quirk_is_put_to_the_test_again_after_a_week():
    now = 0
    notebook = Notebook(None, lambda: now)
    notebook.learn("model", {Quirk.NO_TOOLS})
    assert notebook.quirks("model") == {Quirk.NO_TOOLS}
    now = QUIRK_SECONDS
    assert notebook.quirks("model") == set()


@pytest.mark.parametrize("damage", [b"", b"[1]", b"\xff\xfe", b'{"model": {"context_tokens": -1}}'])
def test_damaged_notes_are_replaced(tmp_path, damage):
    path = tmp_path / "notes.json"
    path.write_bytes(damage)
    Notebook(path).learn("model", {Quirk.NO_TOOLS})
    assert Notebook(path).quirks("model") == {Quirk.NO_TOOLS}


def test_notes_that_cannot_be_written_last_in_memory(tmp_path):
    (tmp_path / "file").touch()
    notebook = Notebook(tmp_path / "file" / "notes.json")
    notebook.learn("model", {Quirk.NO_TOOLS})
    assert notebook.quirks("model") == {Quirk.NO_TOOLS}
