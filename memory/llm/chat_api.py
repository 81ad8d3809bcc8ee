"""Write a request for the chat completions API."""

from collections.abc import Set

from pydantic import BaseModel

from memory.llm.model import Tool, ToolCall, Turn
from memory.llm.quirks import Quirk
from memory.llm.request import Json, ModelRequest, arguments_of, data_url, turns_for
from memory.llm.schemas import schema_of, strict_schema_of

PATH = "/chat/completions"


def write_body(request: ModelRequest, model: str, quirks: Set[Quirk]) -> Json:
    """Return the request as this server accepts it."""
    # `max_tokens` comes first because refusing it is loud, while Ollama ignores its successor in silence.
    cap = "max_completion_tokens" if Quirk.NO_MAX_TOKENS in quirks else "max_tokens"
    body: Json = {"model": model, "messages": [_message(turn) for turn in turns_for(request, quirks)], cap: request.cap}
    if Quirk.NO_STORE not in quirks:
        body["store"] = False
    if Quirk.NO_REASONING_EFFORT not in quirks:
        body["reasoning_effort"] = "none"
    if request.tools and Quirk.NO_TOOLS not in quirks:
        body["tools"] = [{"type": "function", "function": function_of(tool)} for tool in request.tools]
        if not request.may_call and Quirk.NO_TOOL_CHOICE not in quirks:
            body["tool_choice"] = "none"
    if not request.answer:
        body["stream"] = True
        if Quirk.NO_STREAM_OPTIONS not in quirks:
            body["stream_options"] = {"include_usage": True}
    elif shape := format_of(request.answer, quirks, nested=True):
        body["response_format"] = shape
    return body


def function_of(tool: Tool) -> Json:
    """Describe a tool as both APIs do."""
    return {"name": tool.name, "description": tool.description, "parameters": schema_of(tool.arguments)}


def format_of(answer: type[BaseModel], quirks: Set[Quirk], *, nested: bool) -> Json | None:
    """Describe a structured answer. Chat completions have the schema `nested`, and the Responses API does not."""
    if Quirk.NO_JSON_OBJECT in quirks:
        return None
    if Quirk.NO_JSON_SCHEMA in quirks:
        return {"type": "json_object"}
    schema: Json = {"name": answer.__name__, "schema": strict_schema_of(answer), "strict": True}
    return {"type": "json_schema"} | ({"json_schema": schema} if nested else schema)


def _message(turn: Turn) -> Json:
    message: Json = {"role": turn.role, "content": turn.text}
    if turn.images:
        words = [{"type": "text", "text": turn.text}] if turn.text.strip() else []
        message["content"] = words + [{"type": "image_url", "image_url": {"url": data_url(i)}} for i in turn.images]
    if turn.calls:
        # Bridges to Anthropic and Bedrock refuse blank text. DeepSeek and Kimi want their reasoning back.
        message["content"] = turn.text if turn.text.strip() else None
        message["tool_calls"] = [_call(call) for call in turn.calls]
        message |= turn.calls[0].extra.get("message", {})
    if turn.answers_call:
        message["tool_call_id"] = turn.answers_call
    return message


def _call(call: ToolCall) -> Json:
    function = {"name": call.name, "arguments": arguments_of(call)}
    return {**call.extra.get("call", {}), "id": call.id, "type": "function", "function": function}
