"""The chat model, over any OpenAI-compatible server."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing, nullcontext
from functools import partial

from memory.llm.connection import Connection
from memory.llm.context import MIN_TRUNCATED_TOKENS, ContextSizes, was_truncated
from memory.llm.embedded.process import MAX_CONTEXT_TOKENS
from memory.llm.failures import RefusalError
from memory.llm.fallback import Fallback
from memory.llm.model import (
    Answer,
    Job,
    Metering,
    ModelError,
    PromptTooLongError,
    Purpose,
    Tool,
    ToolCall,
    Turn,
    Usage,
    count_tokens,
)
from memory.llm.notes import Notebook, Quirk
from memory.llm.priority import RightOfWay
from memory.llm.reasoning import ReasoningFilter
from memory.llm.request import Request, write_body
from memory.llm.response import Response
from memory.llm.settings import HOSTED_CONTEXT_TOKENS, LOCAL_CONTEXT_TOKENS, ModelSettings, address
from memory.llm.structured import CUT_OFF, MalformedAnswerError, read_answer

log = logging.getLogger(__name__)

EMBEDDED_QUIRKS = frozenset({Quirk.NO_TOOLS, Quirk.NO_IMAGES, Quirk.NO_STORE, Quirk.NO_REASONING_EFFORT})
OPENAI_QUIRKS = frozenset({Quirk.NO_MAX_TOKENS})
PROBE_TOKENS = 16
# The second has room for reasoning.
ATTEMPTS = 2


class ModelClient:
    """A `ChatModel` that adapts each request to what its server has been seen to accept."""

    def __init__(self, settings: ModelSettings, notebook: Notebook) -> None:
        size = settings.context_tokens or (LOCAL_CONTEXT_TOKENS if settings.local else HOSTED_CONTEXT_TOKENS)
        size = min(size, MAX_CONTEXT_TOKENS) if settings.embedded else size
        self._settings = settings
        self._notebook = notebook
        self.meter: Metering | None = None
        self._address = "embedded" if settings.embedded else address(settings.url)
        self._connection = Connection(settings, size)
        self._sizes = ContextSizes(notebook, size, ceiling=settings.context_tokens or HOSTED_CONTEXT_TOKENS)
        self._right_of_way = RightOfWay() if settings.local else None
        self._overflowed: set[str] = set()

    @property
    def name(self) -> str:
        """The model that replies. Where the server is left to name it, this is empty until it has."""
        return self._connection.default_model

    @property
    def context_tokens(self) -> int:
        return min(self._sizes.of(self._key(model)) for model in {*self._configured(), *self._overflowed})

    @property
    def small(self) -> bool:
        return self._settings.embedded

    def calls_tools(self, model: str | None = None) -> bool:
        key = self._key(model or self.name)
        return self._notebook.read(key).calls_tools and Quirk.NO_TOOLS not in self._notebook.quirks(key)

    def takes_tools(self, model: str | None = None) -> bool:
        return not self.small and Quirk.NO_TOOLS not in self._notebook.quirks(self._key(model or self.name))

    async def check(self) -> None:
        """Prove that the server answers and accepts the key and the models, by a completion only if need be."""
        server = await self._connection.server(afresh=True)
        self._note_told_sizes()
        if self.small:
            return
        listed = self._connection.models
        # OpenRouter and llama.cpp list their models to anyone.
        key_proved = not (listed and self._settings.api_key) or await server.guards_models()
        for model in self._configured():
            if not (key_proved and {model, f"{model}:latest", f"models/{model}"} & listed.keys()):
                probe = Request(Job(Purpose.CHECK, model=model), [Turn("user", "Say OK.")], PROBE_TOKENS)
                async for _ in self._exchange(probe, Response()):
                    pass

    def stream(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool] = (), max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Yield the answer's text as it arrives, then its tool calls. Tools and images are dropped if refused."""
        return self._stream(Request(job, turns, max_tokens, tools))

    async def conclude(
        self, job: Job, turns: Sequence[Turn], *, tools: Sequence[Tool], max_tokens: int
    ) -> AsyncGenerator[str | ToolCall, None]:
        """Stream an answer that calls no tool, from a prompt that still holds the tools."""
        # Ollama ignores `tool_choice`, so a model that only calls once more is asked again without its tools.
        for offered in (tools, ()):
            answered = called = False
            async with aclosing(self._stream(Request(job, turns, max_tokens, offered, may_call=False))) as pieces:
                async for piece in pieces:
                    if isinstance(piece, ToolCall):
                        called = True
                    else:
                        answered = True
                        yield piece
            if answered or not (called and offered):
                return

    async def _stream(self, request: Request) -> AsyncGenerator[str | ToolCall, None]:
        job, turns, tools = request.job, request.turns, request.tools
        # A reply that has begun may finish its rounds of tools.
        if self.meter and turns[-1].role != "tool":
            await self.meter.admit(job)
        with self._right_of_way.reply() if self._right_of_way else nullcontext():
            for _ in range(ATTEMPTS):
                response, shown = Response(), ""
                async with aclosing(self._visible(request, response)) as texts:
                    async for text in texts:
                        shown += text
                        yield text
                if not self._learn_that_it_reasons(request, response, shown) or shown:
                    break
        # Text that has been shown cannot be taken back, so then only the next prompt is shorter.
        if (too_long := self._truncation(request, response)) and not shown:
            raise too_long
        calls = response.calls[:-1] if response.finish == "length" else response.calls
        if response.finish == "length" and not (shown or calls):
            raise ModelError(CUT_OFF)
        if calls and tools:
            self._notebook.write(self._key(self._model(job)), calls_tools=True)
        for call in calls:
            yield call

    async def ask(self, job: Job, turns: Sequence[Turn], answer: type[Answer], *, max_tokens: int) -> Answer:
        """Return a structured answer, repaired where that is safe."""
        if self.meter:
            await self.meter.admit(job)
        request = Request(job, turns, max_tokens, answer=answer)
        if self._right_of_way and job.purpose is not Purpose.REPLY:
            response = await self._right_of_way.background(partial(self._whole, request))
        else:
            with self._right_of_way.reply() if self._right_of_way else nullcontext():
                response = await self._whole(request)
        if too_long := self._truncation(request, response):
            raise too_long
        if response.finish == "length":
            raise ModelError(CUT_OFF)
        try:
            return read_answer(response.text, answer)
        except MalformedAnswerError:
            if not self.small:
                self._notebook.learn(self._key(self._model(job)), {Quirk.IGNORES_SCHEMA})
            raise

    async def close(self) -> None:
        await self._connection.close()

    async def _whole(self, request: Request) -> Response:
        for _ in range(ATTEMPTS):
            response = Response()
            shown = "".join([text async for text in self._visible(request, response)])
            if not self._learn_that_it_reasons(request, response, shown):
                break
        return response

    async def _visible(self, request: Request, response: Response) -> AsyncGenerator[str, None]:
        """Yield the answer's text without its reasoning, and fail unless the server finished it."""
        await self._connection.server()
        key = self._key(self._model(request.job))
        reasoning = ReasoningFilter(hold=Quirk.OPENS_IN_THOUGHT in self._notebook.quirks(key))
        async with aclosing(self._exchange(request, response)) as pieces:
            async for piece in pieces:
                if text := reasoning.feed(piece):
                    yield text
        if reasoning.unopened:
            self._notebook.learn(key, {Quirk.OPENS_IN_THOUGHT})
        if response.finish == "content_filter":
            raise ModelError("The model server withheld the answer under its content rules.")
        if response.finish == "error" or not (response.finish or (request.answer and response.text)):
            raise ModelError("The model server's answer ended early. Try again, or read the server's log.")
        if text := reasoning.finish(cut_off=response.finish == "length"):
            yield text

    async def _exchange(self, request: Request, response: Response) -> AsyncGenerator[str, None]:
        """Send a request until the server accepts a form of it, fill `response`, and yield the raw text."""
        server = await self._connection.server()
        self._note_told_sizes()
        model = self._model(request.job)
        known = self._notebook.quirks(self._key(model))
        known |= EMBEDDED_QUIRKS if self.small else OPENAI_QUIRKS if self._settings.on_openai else frozenset()
        size = self._sizes.of(self._key(model))
        fallback = Fallback(partial(write_body, request, model, context_tokens=size, embedded=self.small), known)
        while True:
            try:
                async with aclosing(server.complete(fallback.body)) as chunks:
                    async for chunk in chunks:
                        yield response.add(chunk)
                break
            except RefusalError as refusal:
                if refusal.overflow and not response.text:
                    raise self._too_long(request, refusal.stated_limit) from None
                if response.text or response.calls or self.small or not fallback.advance(refusal):
                    raise refusal.explain(self._address, model, self._connection.choices()) from None
            finally:
                await self._report_usage(request, response)
        self._notebook.learn(self._key(model), fallback.lessons - known)

    async def _report_usage(self, request: Request, response: Response) -> None:
        if self.meter and (response.finish or response.text):
            prompt = response.prompt_tokens or count_tokens(request.text)
            completion = response.completion_tokens or count_tokens(response.text)
            await self.meter.record(Usage(request.job, prompt, completion))

    def _learn_that_it_reasons(self, request: Request, response: Response, shown: str) -> bool:
        """Say whether hidden reasoning used up the cap, and if so allow room for it from now on."""
        visible = shown + "".join(call.arguments for call in response.calls)
        mostly_hidden = not visible or 2 * count_tokens(visible) < response.completion_tokens
        if self.small or response.finish != "length" or not mostly_hidden:
            return False
        self._notebook.learn(self._key(self._model(request.job)), {Quirk.REASONS})
        return True

    def _truncation(self, request: Request, response: Response) -> PromptTooLongError | None:
        read = response.prompt_tokens
        if not was_truncated(request.text, read):
            return None
        return self._too_long(request, read if read >= MIN_TRUNCATED_TOKENS else None)

    def _too_long(self, request: Request, limit: int | None) -> PromptTooLongError:
        model = self._model(request.job)
        self._overflowed.add(model)
        self._sizes.lower(self._key(model), request.tokens, limit)
        log.warning("A prompt did not fit %s. Prompts now keep to %d tokens.", model, self.context_tokens)
        return PromptTooLongError(
            f"The prompt did not fit the context of {model!r}. If this recurs, lower MNEMOBOT_CONTEXT_TOKENS."
        )

    def _note_told_sizes(self) -> None:
        self._sizes.told = {self._key(model): size for model, size in self._connection.models.items() if size}

    def _configured(self) -> list[str]:
        return list(dict.fromkeys(self._model(Job(purpose)) for purpose in (Purpose.REPLY, Purpose.DISTIL)))

    def _model(self, job: Job) -> str:
        background = None if job.purpose is Purpose.REPLY else self._settings.background_model
        return self.name if self.small else job.model or background or self.name

    def _key(self, model: str) -> str:
        return f"{self._address} {model}"
