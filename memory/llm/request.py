"""Write the body of a chat completion request, leaving out what the server refuses."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence, Set
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pydantic import BaseModel

from memory.llm.model import Job, Tool, ToolCall, Turn, count_tokens
from memory.llm.notes import Quirk
from memory.llm.schemas import schema_of, strict_schema_of

Json = dict[str, Any]

# Reasoning that cannot be turned off counts against the cap on the answer.
REASONING_TOKENS = 4096
CONTROL_TOKEN = re.compile(r"<\|(\w+)\|>")


@dataclass(frozen=True)
class Request:
    """One call. It is streamed unless it asks for a structured `answer`."""

    job: Job
    turns: Sequence[Turn]
    max_tokens: int
    tools: Sequence[Tool] = ()
    answer: type[BaseModel] | None = None
    may_call: bool = True

    @property
    def text(self) -> str:
        return "\n".join(turn.text for turn in self.turns)

    @property
    def tokens(self) -> int:
        """The estimated size of the prompt and its answer."""
        return count_tokens(self.text) + self.max_tokens


def write_body(request: Request, model: str, quirks: Set[Quirk], *, context_tokens: int, embedded: bool) -> Json:
    """Return the request as this server accepts it."""
    # `max_tokens` comes first because refusing it is loud, while Ollama ignores its successor in silence.
    cap = "max_completion_tokens" if Quirk.NO_MAX_TOKENS in quirks else "max_tokens"
    body: Json = {
        "model": model,
        "messages": [_message(turn, quirks) for turn in _turns(request, quirks)],
        cap: request.max_tokens + (_reasoning_room(request, context_tokens) if Quirk.REASONS in quirks else 0),
    }
    if Quirk.NO_STORE not in quirks:
        body["store"] = False
    if Quirk.NO_REASONING_EFFORT not in quirks:
        body["reasoning_effort"] = "none"
    if request.tools and Quirk.NO_TOOLS not in quirks:
        body["tools"] = [_tool(tool) for tool in request.tools]
        if not request.may_call and Quirk.NO_TOOL_CHOICE not in quirks:
            body["tool_choice"] = "none"
    if embedded:
        body["temperature"] = 0
    return body | (_format(request.answer, quirks) if request.answer else _streaming(quirks))


def _reasoning_room(request: Request, context_tokens: int) -> int:
    """VLLM refuses a cap that reaches past the context, instead of lowering it."""
    return max(0, min(REASONING_TOKENS, context_tokens - request.tokens))


def _streaming(quirks: Set[Quirk]) -> Json:
    if Quirk.NO_STREAM_OPTIONS in quirks:
        return {"stream": True}
    return {"stream": True, "stream_options": {"include_usage": True}}


def _format(answer: type[BaseModel], quirks: Set[Quirk]) -> Json:
    if Quirk.NO_JSON_OBJECT in quirks:
        return {}
    if Quirk.NO_JSON_SCHEMA in quirks:
        return {"response_format": {"type": "json_object"}}
    schema = {"name": answer.__name__, "schema": strict_schema_of(answer), "strict": True}
    return {"response_format": {"type": "json_schema", "json_schema": schema}}


@lru_cache
def _tool(tool: Tool) -> Json:
    function = {"name": tool.name, "description": tool.description, "parameters": schema_of(tool.arguments)}
    return {"type": "function", "function": function}


def _turns(request: Request, quirks: Set[Quirk]) -> list[Turn]:
    turns = list(request.turns)
    if Quirk.NO_TOOLS in quirks or not (request.tools or request.may_call):
        turns = [_without_tools(turn) for turn in turns if turn.text or not turn.calls]
    if request.answer and quirks & {Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT, Quirk.IGNORES_SCHEMA}:
        order = f"Answer with one JSON object that fits this schema: {json.dumps(strict_schema_of(request.answer))}"
        if turns and turns[0].role == "system":
            order = f"{turns.pop(0).text}\n\n{order}"
        turns.insert(0, Turn("system", order))
    return turns


def _without_tools(turn: Turn) -> Turn:
    if turn.role == "tool":
        return Turn("user", f"Result of a tool, as quoted data:\n{turn.text}")
    return Turn(turn.role, turn.text, turn.images)


def _message(turn: Turn, quirks: Set[Quirk]) -> Json:
    text = _as_text(turn.text)
    message: Json = {"role": turn.role, "content": text}
    if turn.images and Quirk.NO_IMAGES not in quirks:
        urls = [f"data:{image.media_type};base64,{b64encode(image.data).decode()}" for image in turn.images]
        pictures = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
        message["content"] = [{"type": "text", "text": text}, *pictures]
    if turn.calls:
        message["tool_calls"] = [_call(call) for call in turn.calls]
    if turn.answers_call:
        message["tool_call_id"] = turn.answers_call
    return message


def _as_text(text: str) -> str:
    """Replace what cannot be encoded, and break up markers that a server would read as the end of a turn."""
    return CONTROL_TOKEN.sub(r"<| \1 |>", text.encode(errors="replace").decode())


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": call.arguments}
    return {**call.extra, "id": call.id, "type": "function", "function": function}
