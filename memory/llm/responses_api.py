"""Write a request for the Responses API, and turn what it answers into chunks of a chat completion."""

from collections.abc import Iterator, Set

from memory.llm.chat_api import format_of, function_of
from memory.llm.model import Turn
from memory.llm.quirks import Quirk
from memory.llm.request import Json, ModelRequest, arguments_of, data_url, turns_for
from memory.llm.server_errors import read_refusal

PATH = "/responses"
MIN_OUTPUT_TOKENS = 16


def write_body(request: ModelRequest, model: str, quirks: Set[Quirk]) -> Json:
    """Return the request as this server accepts it. The server keeps nothing, so each holds the whole prompt."""
    body: Json = {
        "model": model,
        "input": [item for turn in turns_for(request, quirks) for item in _items(turn)],
        "max_output_tokens": max(request.cap, MIN_OUTPUT_TOKENS),
        # Responses are stored by default, so this is never given up.
        "store": False,
        "include": ["reasoning.encrypted_content"],
    }
    if Quirk.NO_REASONING_EFFORT not in quirks:
        body["reasoning"] = {"effort": "none"}
    if request.tools and Quirk.NO_TOOLS not in quirks:
        # Tools are strict by default here, which would make every argument required.
        body["tools"] = [{"type": "function", "strict": False, **function_of(tool)} for tool in request.tools]
        if not request.may_call and Quirk.NO_TOOL_CHOICE not in quirks:
            body["tool_choice"] = "none"
    if not request.answer:
        body["stream"] = True
    elif shape := format_of(request.answer, quirks, nested=False):
        body["text"] = {"format": shape}
    return body


def as_chunks(data: object) -> Iterator[object]:
    """Translate one event of a stream, or a whole response."""
    match data:
        case {"type": "response.output_text.delta" | "response.refusal.delta", "delta": text}:
            yield _chunk(content=text)
        case {"type": "response.output_item.done", "item": dict(item)} if item.get("type") != "message":
            yield from _item_chunks(item)
        case {"type": "response.completed" | "response.incomplete", "response": dict(response)}:
            yield _ending(response)
        case {"type": "response.failed", "response": dict(response)}:
            raise read_refusal(200, response.get("error"))
        case {"type": "error"}:
            raise read_refusal(200, data)
        case {"type": str(kind)} if kind.endswith(".delta"):
            yield _chunk(progress=True)
        case {"output": list(items)} if isinstance(data, dict):
            yield from (chunk for item in items for chunk in _item_chunks(item))
            yield _ending(data)
        case dict():
            pass
        case _:
            yield data


def _items(turn: Turn) -> Iterator[Json]:
    if turn.answers_call:
        yield {"type": "function_call_output", "call_id": turn.answers_call, "output": turn.text}
        return
    if turn.calls:
        yield from turn.calls[0].extra.get("items", ())
    if turn.images:
        pictures = [{"type": "input_image", "image_url": data_url(image), "detail": "auto"} for image in turn.images]
        yield {"role": turn.role, "content": [{"type": "input_text", "text": turn.text}, *pictures]}
    elif turn.text.strip() or not turn.calls:
        yield {"role": turn.role, "content": turn.text}
    for call in turn.calls:
        yield {"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments_of(call)}


def _item_chunks(item: object) -> Iterator[Json]:
    match item:
        case {"type": "message", "content": list(parts)}:
            yield from (_chunk(content=p.get("text"), refusal=p.get("refusal")) for p in parts if isinstance(p, dict))
        case {"type": "function_call", "call_id": call_id, "name": name, "arguments": arguments}:
            yield _chunk(tool_calls=[{"id": call_id, "function": {"name": name, "arguments": arguments}}])
        # With nothing stored, an id alone could not be looked up.
        case {"type": "reasoning", "id": item_id, "encrypted_content": str(content)}:
            yield _chunk(items=[{"type": "reasoning", "id": item_id, "summary": [], "encrypted_content": content}])


def _ending(response: Json) -> Json:
    match response:
        case {"incomplete_details": {"reason": "content_filter"}}:
            finish = "content_filter"
        case {"status": "incomplete"}:
            finish = "length"
        case _:
            finish = "stop"
    return {"choices": [{"finish_reason": finish}], "usage": response.get("usage")}


def _chunk(**delta: object) -> Json:
    return {"choices": [{"delta": delta}]}
