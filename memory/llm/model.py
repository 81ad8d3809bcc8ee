"""What the rest of mnemobot asks of a chat model."""

from collections.abc import AsyncGenerator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, Literal, Protocol, TypeVar, runtime_checkable

from pydantic import BaseModel

from memory.errors import MnemobotError
from memory.llm.schemas import schema_of as schema_of

Answer = TypeVar("Answer", bound=BaseModel)


class ModelError(MnemobotError):
    """The model gave no usable answer. The text is for the operator, and holds no chat text."""


class ModelUnavailableError(ModelError):
    """The server is down, refuses the key, is out of credit or is rate limited: no prompt would succeed now."""


class PromptTooLongError(ModelError):
    """The prompt does not fit. `context_tokens` has been lowered, so build a shorter one and try again."""


class Purpose(StrEnum):
    """Why a call is made. Everything but a reply is background work."""

    REPLY = "reply"
    SIGNAL = "signal"
    DISTIL = "distil"
    CHECK = "check"
    DREAM = "dream"


@dataclass(frozen=True)
class Job:
    """On whose behalf a call is made, and with which model if not the default."""

    purpose: Purpose
    workspace: str = ""
    user: str = ""
    model: str | None = None

    @property
    def awaited(self) -> bool:
        """Whether a member is waiting for it: a reply, or a check within their reply or command."""
        return self.purpose is Purpose.REPLY or (self.purpose is Purpose.CHECK and bool(self.user))


@dataclass(frozen=True)
class Usage:
    """What one call cost."""

    job: Job
    prompt_tokens: int
    completion_tokens: int

    @property
    def tokens(self) -> int:
        return self.prompt_tokens + self.completion_tokens


class Metering(Protocol):
    """Hears of every call, before and after."""

    async def admit(self, job: Job) -> None:
        """Let a call begin, or raise ModelUnavailableError."""

    async def record(self, cost: Usage) -> None:
        """Count a call."""


@dataclass(frozen=True)
class Tool:
    """A function that the model may call, with its arguments as a pydantic model."""

    name: str
    description: str
    arguments: type[BaseModel]


@dataclass(frozen=True)
class ToolCall:
    """A call that the model made. `extra` is what the provider wants echoed with it."""

    id: str
    name: str
    arguments: str
    extra: Mapping[str, Any] = field(default_factory=dict)


@dataclass(unsafe_hash=True)
class Image:
    """A picture for a model that accepts them. `dropped` is set once a prompt has been sent without it."""

    media_type: str
    data: bytes
    dropped: bool = field(default=False, compare=False)


class Retraction(str):
    """An empty piece of a stream, which says that the text before it was not the answer."""

    __slots__ = ()


@dataclass(frozen=True)
class Turn:
    """One message of a prompt."""

    role: Literal["system", "user", "assistant", "tool"]
    text: str
    images: Sequence[Image] = ()
    calls: Sequence[ToolCall] = ()
    answers_call: str | None = None


class ChatModel(Protocol):
    """A model that streams replies and answers structured questions. Reasoning is no part of an answer."""

    @property
    def context_tokens(self) -> int:
        """How many tokens a prompt and its answer may have together."""

    @property
    def small(self) -> bool:
        """Whether this is the embedded model, which is slow, ignores tools and needs short, narrow prompts."""

    def calls_tools(self, model: str | None = None) -> bool:
        """Whether this model has been seen to call a tool."""

    def stream(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool] = (), max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Yield the answer's text as it arrives, then its tool calls. Tools and images are dropped if refused."""

    async def ask(self, job: Job, turns: Sequence[Turn], answer: type[Answer], *, max_tokens: int) -> Answer:
        """Return a structured answer, repaired where that is safe."""


@runtime_checkable
class ToolControl(Protocol):
    """What a `ChatModel` may offer besides. Use it through the functions below, which also serve one that does not."""

    def takes_tools(self, model: str | None = None) -> bool:
        """Whether tools can be sent to this model."""

    def conclude(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool], max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Stream an answer that calls no tool, from a prompt that still holds the tools."""


def takes_tools(chat: ChatModel, model: str | None = None) -> bool:
    """Tell whether tools can be sent at all, which holds unless the server is proved to refuse them."""
    return chat.takes_tools(model) if isinstance(chat, ToolControl) else not chat.small


def conclude(
    chat: ChatModel, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool], max_tokens: int
) -> AsyncGenerator[str | ToolCall, None]:
    """Stream the last round of a reply, in which no tool may be called."""
    if isinstance(chat, ToolControl):
        return chat.conclude(job, turns, tools=tools, max_tokens=max_tokens)
    return chat.stream(job, turns, max_tokens=max_tokens)


def count_tokens(text: str) -> int:
    """Estimate tokens without a tokenizer, erring high: three bytes of UTF-8 each."""
    return len(text.encode(errors="replace")) // 3 + 1
