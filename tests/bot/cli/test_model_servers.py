"""The ways of model servers, through the installed command."""

import json
import re

from tests.standins.model import Reply, default_script, prompt_text, schema_name
from tests.support import files_holding

SEARCH = Reply(calls=[("search_memory", {"words": "kiln"})])
INVALID_PROMPT = {
    "code": "invalid_prompt",
    "message": "Invalid prompt: it was flagged. See https://platform.openai.com/docs/guides/reasoning#advice",
}


def answering(**replies):
    """Answer by the last of these words in the prompt, and a tool's result with "Searched."."""

    def script(body):
        if body["messages"][-1]["role"] == "tool":
            return "Searched."
        words = re.findall("|".join(replies), prompt_text({"messages": body["messages"][-1:]}))
        return replies[words[-1]] if words and not schema_name(body) else default_script(body)

    return script


async def test_refused_requests_leave_the_next_with_tools_and_teach_nothing(cli, model_server):
    script = answering(Alpha=Reply(status=400, error=INVALID_PROMPT), Bravo=Reply(status=400), Charlie=SEARCH)
    blank = Reply(status=400, error="messages: text content blocks must be non-empty")
    model_server.script = lambda body: blank if "" in [each["content"] for each in body["messages"]] else script(body)
    done = await cli("chat", stdin="Alpha\nBravo\nCharlie\n/memory-admin stats\n")
    assert done.out.count("Sorry") == 2
    assert "Searched." in done.out
    assert "Learned" not in done.out
    assert not any(blank is model_server.script(body) for body in model_server.requests)


async def test_model_that_needs_the_responses_api_has_tools_and_admins_and_doctor_see_that(cli, model_server):
    model_server.tools_need_responses = True
    model_server.script = answering(Charlie=SEARCH)
    done = await cli("chat", stdin="Charlie\n/memory-admin stats\n")
    assert "Searched." in done.out
    assert "needs the Responses API" in done.out
    assert re.search("Earlier calls proved that stand-in needs the Responses API", (await cli("doctor")).out)


async def test_thinking_that_is_counted_only_in_the_total_gets_room_and_is_metered(cli, model_server, data_dir):
    def gemini(body):
        if not schema_name(body):
            return Reply("OK.", prompt_tokens=9)
        if body["max_tokens"] < 4000:
            return Reply('{"sum', finish="length", thinking_tokens=body["max_tokens"])
        return Reply(json.dumps(default_script(body)), thinking_tokens=30_000)

    model_server.script = gemini
    cli.env["MNEMOBOT_CONTEXT_TOKENS"] = "32768"
    await cli("chat", stdin="The kiln cracked on Monday.\n")
    (data_dir / "models.json").unlink(missing_ok=True)
    assert (await cli("consolidate")).code == 0
    assert re.search(r"(?m)^distil +3\d,\d{3} ", (await cli("stats")).out)


async def test_odd_streams_end_in_an_answer_a_notice_or_an_apology_and_markup_is_not_stored(
    cli, model_server, data_dir
):
    model_server.script = answering(
        Alpha=Reply("Whole, with no reason.", ending="done"),
        Bravo=Reply(ending="keep-alives"),
        Charlie=Reply("A long stor", finish="length"),
        Delta=Reply('<tool_call>{"name": "search_memory", "arguments": {"words": "Zyxwomblat"}}</tool_call>'),
        Echo=Reply("<|channel|>analysis<|message|>Zyxwomblat<|end|><|start|>assistant<|channel|>final<|message|>Hi."),
        Foxtrot=Reply("Zyxwomblat is on my mind.</think>Hello."),
        Golf=Reply("Qwen writes:\n```\n<tool_call>{}</tool_call>\n```"),
    )
    cli.env["MNEMOBOT_MODEL_TIMEOUT_SECONDS"] = "2"
    done = await cli("chat", stdin="Alpha\nBravo\nCharlie\nDelta\nEcho\nFoxtrot\nGolf\n")
    answers = r"Whole, with no reason\.\nSorry.*\nA long stor\n\n\(Cut off.*\nSearched\.\nHi\.\nHello\.\nQwen writes:\n"
    assert re.fullmatch(answers + r"```\n<tool_call>\{\}</tool_call>\n```\n", done.out), done.out
    assert "did not answer in time" in done.err
    assert files_holding(data_dir, "Zyxwomblat") == []


async def test_system_message_that_is_refused_is_folded_into_the_first_turn(cli, model_server):
    refusal = Reply(status=400, error="Developer instruction is not enabled for this model")
    model_server.script = lambda body: refusal if body["messages"][0]["role"] == "system" else default_script(body)
    assert (await cli("chat", stdin="Alpha\n")).out == "OK.\n"
    refused, *_, accepted = [body for body in model_server.requests if not schema_name(body)]
    assert accepted["messages"][0]["content"] == "\n\n".join(each["content"] for each in refused["messages"][:2])
    assert "tools" in accepted
