"""A loopback stand-in for an OpenAI-compatible chat server."""

import asyncio
import inspect
import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from aiohttp import web

from tests.standins import responses_api

CHUNK_CHARS = 5
CHARS_PER_TOKEN = 4
SIGNATURE = {"google": {"thought_signature": "c2lnbmVk"}}


@dataclass
class Reply:
    """What the server answers. With `status` or `error` it fails; `ending` breaks a stream after its text."""

    text: str = ""
    calls: Sequence[tuple[str, dict | str]] = ()
    status: int = 200
    error: Any = None  # A message, or the whole error object. With status 200 it arrives under HTTP 200.
    headers: dict[str, str] = field(default_factory=dict)
    finish: str | None = None
    reasoning: str = ""
    # Or "early" (closed cleanly, with no finish reason), "dropped", "done" ([DONE] alone) or "keep-alives" (for ever).
    ending: str = "whole"
    thinking_tokens: int = 0  # Counted in the total alone, as by Gemini.
    prompt_tokens: int | None = None
    chunk_chars: int = CHUNK_CHARS
    chunk_seconds: float = 0


def schema_name(body):
    """The name of the pydantic class that a structured request asks for, or None."""
    return body.get("response_format", {}).get("json_schema", {}).get("name")


def prompt_text(body):
    """All the text of a request's messages."""
    contents = [message.get("content") or "" for message in body["messages"]]
    return "\n".join(c if isinstance(c, str) else "".join(part.get("text", "") for part in c) for c in contents)


def emptiest(schema, root=None):
    """The emptiest value that is valid for a JSON schema."""
    root = root or schema
    if "$ref" in schema:
        return emptiest(root["$defs"][schema["$ref"].rsplit("/", 1)[1]], root)
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return None if {"type": "null"} in options else emptiest(options[0], root)
    if "const" in schema or "enum" in schema:
        return schema["const"] if "const" in schema else schema["enum"][0]
    match schema.get("type"):
        case "object":
            return {name: emptiest(schema["properties"][name], root) for name in schema.get("required", [])}
        case "array":
            return [emptiest(schema["items"], root) for _ in range(schema.get("minItems", 0))]
        case "string":
            return "x" * schema.get("minLength", 0)
        case "integer" | "number":
            return schema.get("minimum", 0)
        case "boolean":
            return False
    return None


def default_script(body):
    """Answer "OK.", or the emptiest valid object to a structured request."""
    return emptiest(body["response_format"]["json_schema"]["schema"]) if schema_name(body) else "OK."


@dataclass
class ModelServer:
    """Set `script` to choose the answers, and read `requests`. The other fields are the quirks of providers."""

    script: Any = default_script
    models: Sequence[str | dict] | None = ("stand-in",)  # None: there is no /models.
    api_key: str | None = None
    public_models: bool = False  # /models needs no key (OpenRouter, llama.cpp).
    knows_only_listed_models: bool = False
    refuses: dict[str, Reply] = field(default_factory=dict)  # By parameter, or "image_url".
    truncates_at: int | None = None  # Tokens of prompt that are read; the rest is dropped without an error.
    reports_usage: bool = True
    gemini: bool = False  # Calls have no index, finish with "stop" and carry a signature that must be echoed.
    # Like gpt-6-astra: reasoning cannot be turned off, and tools work only through /responses.
    tools_need_responses: bool = False
    has_responses: bool = True
    props: dict | None = None  # llama.cpp's /props.
    requests: list[dict] = field(default_factory=list)
    abandoned: int = 0  # Requests whose client left before the answer was complete.
    url: str = ""

    async def __aenter__(self):
        app = web.Application(client_max_size=2**26)
        app.router.add_get("/v1/models", self._list_models)
        app.router.add_get("/props", self._props)
        app.router.add_post("/v1/chat/completions", self._complete)
        app.router.add_post("/v1/responses", self._respond)
        self._runner = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.05, access_log=None)
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}/v1"
        return self

    async def __aexit__(self, *_):
        await self._runner.cleanup()

    def _listing(self):
        return [{"id": model} if isinstance(model, str) else model for model in self.models or ()]

    def _bad_key(self, request):
        sent = request.headers.get("Authorization", "").removeprefix("Bearer ")
        if self.api_key in (None, sent):
            return None
        return Reply(status=401, error={"message": f"Incorrect API key provided: {sent}", "code": "invalid_api_key"})

    async def _list_models(self, request):
        if self.models is None:
            raise web.HTTPNotFound
        if not self.public_models and (refusal := self._bad_key(request)):
            return self._failure(refusal)
        return web.json_response({"object": "list", "data": self._listing()})

    async def _props(self, _):
        if self.props is None:
            raise web.HTTPNotFound
        return web.json_response(self.props)

    def _refusal(self, body):
        if self.knows_only_listed_models and body["model"] not in [model["id"] for model in self._listing()]:
            return Reply(status=404, error={"message": "The model does not exist.", "code": "model_not_found"})
        parts = [part for m in body["messages"] if isinstance(m.get("content"), list) for part in m["content"]]
        sent = {*body, *(part["type"] for part in parts)}
        calls = [call for message in body["messages"] for call in message.get("tool_calls", ())]
        if self.gemini and any(call.get("extra_content") != SIGNATURE for call in calls):
            return Reply(status=400, error="Function call is missing a thought_signature.")
        if self.tools_need_responses and (error := responses_api.refusal(body)):
            return Reply(status=400, error=error)
        return next((reply for name, reply in self.refuses.items() if name in sent), None)

    async def _complete(self, request):
        body = await request.json()
        self.requests.append(body)
        try:
            reply = self._bad_key(request) or self._refusal(body) or await self._scripted(body)
            if reply.status != 200 or (reply.error and not body.get("stream")):
                return self._failure(reply)
            if body.get("stream"):
                return await self._stream(request, body, reply)
        except asyncio.CancelledError:
            self.abandoned += 1
            raise
        message = {"role": "assistant", "content": reply.text, "tool_calls": self._calls(reply) or None}
        choice = {"index": 0, "message": message, "finish_reason": self._finish(reply)}
        return web.json_response({"object": "chat.completion", "choices": [choice], "usage": self._usage(body, reply)})

    async def _respond(self, request):
        """Scripts and `requests` get the request as a chat completion, with the original under "responses"."""
        if not (self.tools_need_responses and self.has_responses):
            raise web.HTTPNotFound
        body = responses_api.as_chat(await request.json())
        self.requests.append(body)
        reply = self._bad_key(request) or self._refusal(body) or await self._scripted(body)
        if reply.status != 200:
            return self._failure(reply)
        whole = responses_api.response(reply, self._calls(reply), self._usage(body, reply))
        if not body["stream"]:
            return web.json_response(whole)
        events = responses_api.events(whole, reply.chunk_chars)
        text = "".join(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
        return web.Response(text=text, content_type="text/event-stream")

    async def _scripted(self, body):
        reply = self.script(body)
        if inspect.isawaitable(reply):
            reply = await reply
        if isinstance(reply, Reply):
            return reply
        return Reply(text=reply if isinstance(reply, str) else json.dumps(reply))

    def _error(self, reply):
        error = reply.error or "The stand-in was told to fail."
        return {"error": {"message": error} if isinstance(error, str) else error}

    def _failure(self, reply):
        error = [self._error(reply)] if self.gemini else self._error(reply)
        # The client honours this header, so its retries cost a test no time.
        return web.json_response(error, status=reply.status, headers={"retry-after-ms": "1", **reply.headers})

    def _calls(self, reply):
        return [
            {
                "id": f"call_{len(self.requests)}_{number}",
                "type": "function",
                "function": {"name": name, "arguments": args if isinstance(args, str) else json.dumps(args)},
                **({"extra_content": SIGNATURE} if self.gemini else {}),
            }
            for number, (name, args) in enumerate(reply.calls)
        ]

    def _finish(self, reply):
        return reply.finish or ("tool_calls" if reply.calls and not self.gemini else "stop")

    def _usage(self, body, reply):
        if not self.reports_usage:
            return None
        prompt = reply.prompt_tokens or len(prompt_text(body)) // CHARS_PER_TOKEN + 1
        prompt = min(prompt, self.truncates_at or prompt)
        completion = len(reply.text) // CHARS_PER_TOKEN + 1
        total = prompt + completion + reply.thinking_tokens
        return {"prompt_tokens": prompt, "completion_tokens": completion, "total_tokens": total}

    def _deltas(self, reply):
        def pieces(text):
            return [text[start : start + reply.chunk_chars] for start in range(0, len(text), reply.chunk_chars)]

        yield {"role": "assistant", "content": ""}
        yield from ({"reasoning_content": piece} for piece in pieces(reply.reasoning))
        yield from ({"content": piece} for piece in pieces(reply.text))
        for index, call in enumerate(self._calls(reply)):
            if self.gemini:
                yield {"tool_calls": [call]}
                continue
            yield {"tool_calls": [{**call, "index": index, "function": {**call["function"], "arguments": ""}}]}
            for piece in pieces(call["function"]["arguments"]):
                yield {"tool_calls": [{"index": index, "function": {"arguments": piece}}]}

    async def _stream(self, request, body, reply):
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)

        async def send(**event):
            await response.write(f"data: {json.dumps({'object': 'chat.completion.chunk', **event})}\n\n".encode())

        for delta in self._deltas(reply):
            await send(choices=[{"index": 0, "delta": delta, "finish_reason": None}])
            await asyncio.sleep(reply.chunk_seconds)
        if reply.error:
            await send(**self._error(reply))
        elif reply.ending == "dropped":
            request.transport.close()
        elif reply.ending == "done":
            await response.write(b"data: [DONE]\n\n")
        elif reply.ending == "keep-alives":
            while True:
                await response.write(b": PROCESSING\n\n")
                await send(choices=[{"index": 0, "delta": {"content": ""}, "finish_reason": None}])
                await asyncio.sleep(0.02)
        elif reply.ending == "whole":
            await send(choices=[{"index": 0, "delta": {}, "finish_reason": self._finish(reply)}])
            if body.get("stream_options", {}).get("include_usage"):
                await send(choices=[], usage=self._usage(body, reply))
            await response.write(b"data: [DONE]\n\n")
        return response
