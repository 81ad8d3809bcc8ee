"""Gather an answer from a completion, or from the chunks of a stream."""

import json
import secrets
from dataclasses import dataclass, field, replace
from typing import Any

from pydantic import BaseModel, ValidationError

from memory.llm.model import ModelUnavailableError, ToolCall


class _Function(BaseModel):
    name: str | None = None
    arguments: str | dict[str, Any] | None = None


class _Call(BaseModel):
    index: int | None = None
    id: str | None = None
    function: _Function | None = None
    extra_content: Any = None


class _Part(BaseModel):
    type: str = "text"
    text: str = ""


class _Message(BaseModel):
    content: str | list[_Part] | None = None
    tool_calls: list[_Call] | None = None


class _Choice(BaseModel):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Tokens | None = None


@dataclass
class Response:
    """All that has arrived so far. Fields that carry reasoning are never read."""

    text: str = ""
    finish: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    _calls: list[tuple[int | None, ToolCall]] = field(default_factory=list)

    @property
    def calls(self) -> list[ToolCall]:
        return [
            replace(call, id=call.id or f"call_{secrets.token_hex(6)}", arguments=call.arguments or "{}")
            for _, call in self._calls
            if call.name
        ]

    def add(self, data: object) -> str:
        """Take in one chunk or a whole completion, and return its text."""
        try:
            chunk = _Chunk.model_validate(data)
        except ValidationError:
            raise ModelUnavailableError(
                "The model server did not answer with a chat completion. Check OPENAI_BASE_URL; most end in /v1."
            ) from None
        if chunk.usage:
            self.prompt_tokens = chunk.usage.prompt_tokens or self.prompt_tokens
            self.completion_tokens = chunk.usage.completion_tokens or self.completion_tokens
        choice = chunk.choices[0] if chunk.choices else _Choice()
        self.finish = choice.finish_reason or self.finish
        message = choice.delta or choice.message or _Message()
        for call in message.tool_calls or ():
            self._add_call(call)
        content = message.content or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
        self.text += text
        return text

    def _add_call(self, piece: _Call) -> None:
        function = piece.function or _Function()
        position = self._continued(piece, function)
        if position is None:
            position = len(self._calls)
            self._calls.append((piece.index, ToolCall("", "", "")))
        index, call = self._calls[position]
        arguments = json.dumps(function.arguments) if isinstance(function.arguments, dict) else function.arguments
        extra = {"extra_content": piece.extra_content} if piece.extra_content else call.extra
        name = call.name or function.name or ""
        self._calls[position] = (
            index,
            ToolCall(call.id or piece.id or "", name, call.arguments + (arguments or ""), extra),
        )

    def _continued(self, piece: _Call, function: _Function) -> int | None:
        """Find the call that a piece continues. Gemini gives no index, and some servers give every call the same."""
        for position, (index, call) in reversed(list(enumerate(self._calls))):
            if piece.index in (None, index):
                another = piece.index is None or (piece.id and piece.id != call.id)
                return None if function.name and another else position
        return None
