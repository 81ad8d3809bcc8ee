"""The chat model over any OpenAI-compatible server, and `open_model`, which gives one."""

from collections.abc import AsyncGenerator, AsyncIterator, Sequence
from contextlib import AbstractContextManager, aclosing, asynccontextmanager, nullcontext
from copy import copy
from functools import partial
from pathlib import Path

from memory.llm.answers import stream_reply, structured_answer
from memory.llm.connection import ServerConnection
from memory.llm.context_sizes import ContextSizes
from memory.llm.embedded.process import MAX_CONTEXT_TOKENS
from memory.llm.model import Answer, Job, Metering, Purpose, Tool, ToolCall, Turn
from memory.llm.priority import ReplyPriority
from memory.llm.probe import PROBE_TEXT, PROBE_TOKENS
from memory.llm.quirks import LearnedQuirks, Quirk
from memory.llm.request import ModelRequest
from memory.llm.sender import Sender
from memory.llm.settings import HOSTED_CONTEXT_TOKENS, LOCAL_CONTEXT_TOKENS, ModelSettings


class ModelClient:
    """A `ChatModel` that adapts each request to what its server is proved to accept."""

    def __init__(self, settings: ModelSettings, learned: LearnedQuirks) -> None:
        size = settings.context_tokens or (LOCAL_CONTEXT_TOKENS if settings.local else HOSTED_CONTEXT_TOKENS)
        size = min(size, MAX_CONTEXT_TOKENS) if settings.embedded else size
        self._settings = settings
        self._learned = learned
        self._connection = ServerConnection(settings, size)
        self._meter: Metering | None = None
        self._sizes = ContextSizes(learned, size, ceiling=settings.context_tokens or HOSTED_CONTEXT_TOKENS)
        self._priority = ReplyPriority() if settings.local else None

    @property
    def name(self) -> str:
        """The model that replies. Where the server is left to name it, this is empty until it has."""
        return self._connection.default_model

    @property
    def context_tokens(self) -> int:
        return min(map(self._sizes.of, [*map(self._key, self.configured()), *self._sizes.just_lowered()]))

    @property
    def small(self) -> bool:
        return self._settings.embedded

    def metered(self, meter: Metering) -> "ModelClient":
        """Return a client on the same connection, whose every call the meter admits and counts."""
        client = copy(self)
        client._meter = meter
        return client

    def calls_tools(self, model: str | None = None) -> bool:
        return self._learned.read(self._key(model or self.name)).calls_tools and self.takes_tools(model)

    def takes_tools(self, model: str | None = None) -> bool:
        return Quirk.NO_TOOLS not in self._sender(model or self.name).quirks

    def configured(self) -> list[str]:
        """List the models that the settings name, for replies and for background work."""
        return list(dict.fromkeys(self._model(Job(purpose)) for purpose in (Purpose.REPLY, Purpose.DISTIL)))

    def learned(self) -> dict[str, list[str]]:
        """Say, by model, what has been learned on this server and is still acted on."""
        prefix = self._key("")
        models = [key.removeprefix(prefix) for key in self._learned.models if key.startswith(prefix)]
        return {model: quirks for model in models if (quirks := self._learned.described(self._key(model)))}

    async def check(self) -> None:
        """Prove that the server answers and accepts the key and the models, by a completion only if need be."""
        server = await self._connection.server(afresh=True)
        await self._connect()
        if self.small:
            return
        listed = self._connection.models
        # OpenRouter and llama.cpp list their models to anyone.
        key_proved = not (listed and self._settings.api_key) or await server.guards_models()
        for model in self.configured():
            if not (key_proved and {model, f"{model}:latest", f"models/{model}"} & listed.keys()):
                await self._sender(model).complete(
                    ModelRequest(Job(Purpose.CHECK), [Turn("user", PROBE_TEXT)], PROBE_TOKENS)
                )

    def stream(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool] = (), max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Yield the answer's text as it arrives, then its tool calls. Tools and images are dropped if refused."""
        return self._stream(ModelRequest(job, turns, max_tokens, tools))

    def conclude(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool], max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Stream an answer that calls no tool, from a prompt that still holds the tools."""
        return self._stream(ModelRequest(job, turns, max_tokens, tools, may_call=False))

    async def ask(self, job: Job, turns: Sequence[Turn], answer: type[Answer], *, max_tokens: int) -> Answer:
        """Return a structured answer, repaired where that is safe."""
        if self._meter:
            await self._meter.admit(job)
        await self._connect()
        request = ModelRequest(job, turns, max_tokens, answer=answer)
        work = partial(structured_answer, self._sender(self._model(job)), request, answer)
        if self._priority and not job.awaited:
            return await self._priority.background(work)
        with self._replying():
            return await work()

    async def aclose(self) -> None:
        await self._connection.close()

    async def _stream(self, request: ModelRequest) -> AsyncGenerator[str | ToolCall, None]:
        # A reply that has begun may finish its rounds of tools.
        if self._meter and request.turns[-1].role != "tool":
            await self._meter.admit(request.job)
        with self._replying():
            await self._connect()
            async with aclosing(stream_reply(self._sender(self._model(request.job)), request)) as pieces:
                async for piece in pieces:
                    yield piece

    def _sender(self, model: str) -> Sender:
        return Sender(
            model, self._key(model), self._settings, self._connection, self._learned, self._sizes, self._meter
        )

    async def _connect(self) -> None:
        await self._connection.server()
        self._sizes.told = {self._key(model): size for model, size in self._connection.models.items() if size}

    def _replying(self) -> AbstractContextManager[None]:
        return self._priority.reply() if self._priority else nullcontext()

    def _model(self, job: Job) -> str:
        background = None if job.purpose is Purpose.REPLY else self._settings.background_model
        return self.name if self.small else job.model or background or self.name

    def _key(self, model: str) -> str:
        return f"{self._settings.address} {model}"


@asynccontextmanager
async def open_model(settings: ModelSettings, *, notes: Path | None = None) -> AsyncIterator[ModelClient]:
    """Give the model. Nothing is downloaded, started or contacted before its first call or `check()`.

    What is learned of the server's quirks is kept in the file `notes`.
    """
    async with aclosing(ModelClient(settings, LearnedQuirks(None if settings.embedded else notes))) as client:
        yield client
