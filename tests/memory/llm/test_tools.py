from enum import StrEnum
from types import SimpleNamespace

from pydantic import BaseModel, Field

from memory.llm.model import Job, Purpose, Tool, ToolCall, Turn, conclude, schema_of, takes_tools
from tests.standins.model import Reply, prompt_text


class Size(StrEnum):
    """A docstring."""

    BIG = "big"
    SMALL = "small"


class Page(BaseModel):
    """A docstring."""

    title: str = Field(description="Its heading.")
    description: str = ""
    default: int = 3
    size: Size | None = Field(None, description="How long.")
    parts: list["Page"] = []


class Book(BaseModel):
    """A docstring."""

    pages: list[Page]
    year: int | None


TOOLS = [Tool("write", "Write a book.", Book)]
AFTER_A_CALL = [
    Turn("user", "Hi"),
    Turn("assistant", "", calls=[ToolCall("1", "write", "{}")]),
    Turn("tool", "Written", answers_call="1"),
]


async def concluded(model):
    return [piece async for piece in conclude(model, Job(Purpose.REPLY), AFTER_A_CALL, tools=TOOLS, max_tokens=50)]


def test_schema_of_a_tool_holds_only_what_tells_the_model_something():
    page = {
        "title": {"type": "string", "description": "Its heading."},
        "description": {"type": "string"},
        "default": {"type": "integer", "default": 3},
        "size": {"type": "string", "enum": ["big", "small"], "description": "How long."},
        "parts": {"type": "array", "items": {"type": "object"}},
    }
    assert schema_of(Book) == {
        "type": "object",
        "required": ["pages", "year"],
        "properties": {
            "pages": {"type": "array", "items": {"type": "object", "required": ["title"], "properties": page}},
            "year": {"anyOf": [{"type": "integer"}, {"type": "null"}]},
        },
    }


async def test_model_takes_tools_until_its_server_refuses_them(server, caller):
    assert takes_tools(caller.model)
    server.refuses = {"tools": Reply(status=400, error="gemma does not support tools")}
    await caller.say(tools=True)
    assert not takes_tools(caller.model)
    assert takes_tools(caller.model, "another")


async def test_last_round_keeps_the_tools_and_forbids_calls(server, caller):
    assert await concluded(caller.model) == ["OK."]
    [body] = server.requests
    assert (len(body["tools"]), body["tool_choice"]) == (1, "none")


async def test_server_that_refuses_tool_choice_keeps_its_tools(server, caller):
    server.refuses = {"tool_choice": Reply(status=400, error="Unknown parameter: tool_choice")}
    assert await concluded(caller.model) == ["OK."]
    assert "tools" in server.requests[-1]


async def test_model_that_calls_in_the_last_round_is_asked_again_without_tools(server, caller):
    server.script = lambda body: Reply(calls=[("write", {})]) if "tools" in body else "Done."
    assert await concluded(caller.model) == ["Done."]
    assert "Written" in prompt_text(server.requests[-1])
    assert not any("tool_calls" in message for message in server.requests[-1]["messages"])


async def test_model_with_only_the_basic_protocol_takes_tools_and_concludes_without_them():
    async def stream(job, turns, *, tools=(), max_tokens):
        yield f"{len(tools)} tools"

    model = SimpleNamespace(small=False, stream=stream)
    assert takes_tools(model)
    assert await concluded(model) == ["0 tools"]
