"""The Responses API of the stand-in model."""

NEEDS_RESPONSES = (
    "Function tools with reasoning_effort are not supported for this model in /v1/chat/completions. "
    "To use function tools, use /v1/responses or set reasoning_effort to 'none'."
)
ENCRYPTED = "ZW5jcnlwdGVk"


def refusal(body):
    """What a model that always reasons has against a request, if anything."""
    sent = body.get("responses")
    if not sent:
        if body.get("reasoning_effort") == "none":
            return "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
        return NEEDS_RESPONSES if "tools" in body else None
    if "reasoning" in sent:
        return "Unsupported value: 'reasoning.effort' does not support 'none' with this model."
    if any(item.get("type") == "reasoning" and item.get("encrypted_content") != ENCRYPTED for item in sent["input"]):
        return "Item not found. Items are not persisted when `store` is set to false."
    return None


def as_chat(sent):
    """A request as the chat completion that means the same."""
    body = {"model": sent["model"], "stream": sent.get("stream"), "max_tokens": sent["max_output_tokens"]}
    body |= {"responses": sent, "messages": [_message(i) for i in sent["input"] if i.get("type") != "reasoning"]}
    if "tools" in sent:
        body["tools"] = [{"type": "function", "function": tool} for tool in sent["tools"]]
    if "text" in sent:
        body["response_format"] = {"type": "json_schema", "json_schema": sent["text"]["format"]}
    return body


def _message(item):
    match item.get("type"):
        case "function_call":
            return {"role": "assistant", "tool_calls": [{"id": item["call_id"], "function": item}]}
        case "function_call_output":
            return {"role": "tool", "tool_call_id": item["call_id"], "content": item["output"]}
    return item


def response(reply, calls, usage):
    """A whole response."""
    output = [{"type": "reasoning", "id": "rs_1", "summary": [], "encrypted_content": ENCRYPTED}]
    if reply.text:
        part = {"type": "output_text", "text": reply.text, "annotations": []}
        output.append({"type": "message", "id": "msg_1", "role": "assistant", "status": "completed", "content": [part]})
    output += [{"type": "function_call", "id": "fc_1", "call_id": call["id"], **call["function"]} for call in calls]
    cut = reply.finish == "length"
    return {
        "object": "response",
        "status": "failed" if reply.error else "incomplete" if cut else "completed",
        "error": reply.error,
        "incomplete_details": {"reason": "max_output_tokens"} if cut else None,
        "output": output,
        "usage": {
            "input_tokens": usage["prompt_tokens"],
            "output_tokens": usage["completion_tokens"] + reply.thinking_tokens,
            "output_tokens_details": {"reasoning_tokens": reply.thinking_tokens},
            "total_tokens": usage["total_tokens"],
        },
    }


def events(whole, chunk_chars):
    """The stream that builds a response."""
    yield {"type": "response.created", "response": whole | {"status": "in_progress", "output": [], "usage": None}}
    for item in [] if whole["error"] else whole["output"]:
        yield {"type": "response.output_item.added", "item": {"type": item["type"], "id": item["id"]}}
        kind = "output_text" if item["type"] == "message" else "function_call_arguments"
        text = item["content"][0]["text"] if item["type"] == "message" else item.get("arguments", "")
        for start in range(0, len(text), chunk_chars):
            yield {"type": f"response.{kind}.delta", "delta": text[start : start + chunk_chars]}
        yield {"type": "response.output_item.done", "item": item}
    yield {"type": f"response.{whole['status']}", "response": whole}
