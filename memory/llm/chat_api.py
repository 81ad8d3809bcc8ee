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
    return body | (_format(request.answer, quirks) if request.answer else _streaming(quirks))


def function_of(tool: Tool) -> Json:
    """Describe a tool as both APIs do."""
    return {"name": tool.name, "description": tool.description, "parameters": schema_of(tool.arguments)}


def json_schema_of(answer: type[BaseModel]) -> Json:
    """Describe a structured answer as both APIs do."""
    return {"name": answer.__name__, "schema": strict_schema_of(answer), "strict": True}


def _streaming(quirks: Set[Quirk]) -> Json:
    if Quirk.NO_STREAM_OPTIONS in quirks:
        return {"stream": True}
    return {"stream": True, "stream_options": {"include_usage": True}}


def _format(answer: type[BaseModel], quirks: Set[Quirk]) -> Json:
    if Quirk.NO_JSON_OBJECT in quirks:
        return {}
    if Quirk.NO_JSON_SCHEMA in quirks:
        return {"response_format": {"type": "json_object"}}
    return {"response_format": {"type": "json_schema", "json_schema": json_schema_of(answer)}}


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
