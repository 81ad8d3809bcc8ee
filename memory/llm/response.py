"""Gather an answer from a completion, or from the chunks of a stream."""

import json
from dataclasses import dataclass, field
from io import StringIO
from typing import Any

from pydantic import AliasChoices, AliasPath, BaseModel, Field, ValidationError

from memory.llm.leaked_calls import new_call_id
from memory.llm.model import ModelError, ModelUnavailableError, ToolCall

# A server that ignores the cap is not read past this.
MAX_CHARS = 400_000
_CUT_OFF = ("length", "max_tokens", "model_length")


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
    refusal: str | None = None
    tool_calls: list[_Call] | None = None
    reasoning: Any = None
    reasoning_content: str | None = None
    reasoning_details: list[Any] | None = None
    # These two come from `responses_api`.
    items: list[Any] = []
    progress: bool = False


class _Choice(BaseModel):
    delta: _Message | None = None
    message: _Message | None = None
    finish_reason: str | None = None


class _Tokens(BaseModel):
    prompt: int | None = Field(None, validation_alias=AliasChoices("prompt_tokens", "input_tokens"))
    completion: int | None = Field(None, validation_alias=AliasChoices("completion_tokens", "output_tokens"))
    total_tokens: int | None = None
    reasoning: int | None = Field(
        None,
        validation_alias=AliasChoices(
            AliasPath("completion_tokens_details", "reasoning_tokens"),
            AliasPath("output_tokens_details", "reasoning_tokens"),
        ),
    )


class _Chunk(BaseModel):
    choices: list[_Choice] | None = None
    usage: _Tokens | None = None


@dataclass
class _PartialCall:
    id: str = ""
    name: str = ""
    arguments: StringIO = field(default_factory=StringIO)
    signature: Any = None


class Response:
    """All that has arrived so far. Reasoning is kept only to be sent back with the calls that it led to."""

    def __init__(self) -> None:
        self.finish: str | None = None
        self.prompt_tokens = 0
        self.completion_tokens = 0
        # Whether the server told of reasoning.
        self.reasoned = False
        # Grows whenever the model has written more, which a keep-alive does not show.
        self.size = 0
        self._text = StringIO()
        self._reasoning = StringIO()
        self._details: list[Any] = []
        self._items: list[Any] = []
        self._calls: list[_PartialCall] = []
        self._latest: dict[int | None, _PartialCall] = {}

    @property
    def text(self) -> str:
        return self._text.getvalue()

    @property
    def cut_off(self) -> bool:
        return self.finish == "length"

    @property
    def calls(self) -> list[ToolCall]:
        echoed = {"reasoning_content": self._reasoning.getvalue(), "reasoning_details": self._details}
        shared = {"message": {name: value for name, value in echoed.items() if value}, "items": self._items}
        return [
            ToolCall(
                call.id or new_call_id(),
                call.name,
                call.arguments.getvalue() or "{}",
                shared | {"call": {"extra_content": call.signature} if call.signature else {}},
            )
            for call in self._calls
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
            self._count(chunk.usage)
        choice = chunk.choices[0] if chunk.choices else _Choice()
        if finish := (choice.finish_reason or "").lower():
            self.finish = "length" if finish in _CUT_OFF else finish
        message = choice.delta or choice.message or _Message()
        for call in message.tool_calls or ():
            self._add_call(call)
        self._add_reasoning(message)
        content = message.content or message.refusal or ""
        text = content if isinstance(content, str) else "".join(part.text for part in content if part.type == "text")
        self._text.write(text)
        self.size += len(content) + message.progress
        return text

    def require_finished(self) -> None:
        """Fail unless the server ended the answer in the ordinary way, or at its cap."""
        if self.finish == "content_filter":
            raise ModelError("The model server withheld the answer under its content rules.")
        if self.finish in (None, "error"):
            raise ModelError("The model server's answer ended early. Try again, or read the server's log.")

    def _count(self, usage: _Tokens) -> None:
        self.prompt_tokens = usage.prompt or self.prompt_tokens
        # Gemini counts thinking in the total alone.
        rest = usage.total_tokens - self.prompt_tokens if usage.total_tokens and self.prompt_tokens else 0
        self.completion_tokens = max(usage.completion or 0, rest) or self.completion_tokens
        self.reasoned |= bool(usage.reasoning) or (usage.completion is not None and rest > usage.completion)

    def _add_reasoning(self, message: _Message) -> None:
        self._reasoning.write(message.reasoning_content or "")
        self._details += message.reasoning_details or ()
        self._items += message.items
        if thought := message.reasoning_content or message.reasoning or message.reasoning_details or message.items:
            self.reasoned = True
            self.size += len(thought) if isinstance(thought, str) else 1

    def _add_call(self, piece: _Call) -> None:
        function = piece.function or _Function()
        call = self._latest.get(piece.index)
        # Gemini gives no index, and some servers give every call the same.
        if call is None or (function.name and (piece.index is None or (piece.id and piece.id != call.id))):
            call = _PartialCall()
            self._calls.append(call)
        self._latest[piece.index] = self._latest[None] = call
        call.id, call.name = call.id or piece.id or "", call.name or function.name or ""
        call.signature = piece.extra_content or call.signature
        arguments = json.dumps(function.arguments) if isinstance(function.arguments, dict) else function.arguments
        self.size += call.arguments.write(arguments or "") + len(function.name or "")
