"""Send a request in a form that the server accepts, and learn only what a probe proves."""

import asyncio
import json
import logging
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import dataclass, replace
from functools import partial

from memory.llm import chat_api, responses_api
from memory.llm.connection import ServerConnection
from memory.llm.context_sizes import MIN_TRUNCATED_TOKENS, ContextSizes, was_truncated
from memory.llm.model import (
    Metering,
    ModelError,
    ModelUnavailableError,
    PromptTooLongError,
    Purpose,
    Turn,
    Usage,
    count_tokens,
)
from memory.llm.probe import PROBE_TEXT, PROBE_TOKENS, Prober, Quirks, neutral
from memory.llm.quirks import LearnedQuirks, Quirk
from memory.llm.request import Json, ModelRequest
from memory.llm.response import MAX_CHARS, Response
from memory.llm.server_errors import RefusalError, next_attempt
from memory.llm.settings import ModelSettings

log = logging.getLogger(__name__)

EMBEDDED_QUIRKS = frozenset({Quirk.NO_TOOLS, Quirk.NO_IMAGES, Quirk.NO_STORE, Quirk.NO_REASONING_EFFORT})
OPENAI_QUIRKS = frozenset({Quirk.NO_MAX_TOKENS})
WAIT_SECONDS = 120
UNSTREAMED_SECONDS = 300
LONGEST_WAIT_SECONDS = 900
# A slow CPU, reading or writing.
LOCAL_TOKENS_PER_SECOND = 10
WAITS_IN_A_CALL = 5
# For the count of tokens that follows a finished answer.
CLOSING_SECONDS = 3


@dataclass(frozen=True)
class Sender:
    """Every request to one model passes here. `key` names the model in `learned`."""

    model: str
    key: str
    settings: ModelSettings
    connection: ServerConnection
    learned: LearnedQuirks
    sizes: ContextSizes
    meter: Metering | None

    @property
    def quirks(self) -> Quirks:
        if self.settings.embedded:
            return EMBEDDED_QUIRKS
        return self.learned.quirks(self.key) | (OPENAI_QUIRKS if self.settings.on_openai else frozenset())

    async def send(self, request: ModelRequest, response: Response) -> AsyncGenerator[str, None]:
        """Fill `response`, and yield its raw text."""
        probed = False
        while True:
            known = self.quirks
            try:
                async with aclosing(self._once(request, known | request.quirks, response)) as pieces:
                    async for piece in pieces:
                        yield piece
                break
            except RefusalError as error:
                refusal = error
            if refusal.cap_spent:
                response.finish = "length"
                break
            self._require_retriable(request, refusal, response)
            if not (probed or refusal.about_content):
                probed = True
                await self._learn(request, refusal, known)
                if self.quirks != known:
                    continue
            other = self._next_attempt(request, refusal)
            if Quirk.NO_IMAGES not in other.quirks - request.quirks or not await self._drop_refused_pictures(request):
                request = other
        for image in request.images:
            image.dropped |= Quirk.NO_IMAGES in known | request.quirks

    async def complete(self, request: ModelRequest) -> Response:
        """Return the whole response."""
        response = Response()
        async for _ in self.send(request, response):
            pass
        return response

    def truncation(self, request: ModelRequest, response: Response) -> PromptTooLongError | None:
        """If the server dropped part of the prompt in silence, lower the context and return the error."""
        read = response.prompt_tokens
        if not was_truncated(request.text, read):
            return None
        return self._too_long(request, read if read >= MIN_TRUNCATED_TOKENS else None)

    def _require_retriable(self, request: ModelRequest, refusal: RefusalError, response: Response) -> None:
        if refusal.overflow and not response.size:
            raise self._too_long(request, refusal.stated_limit(request.text))
        if response.size or self.settings.embedded or not refusal.about_request:
            raise self._explain(refusal)

    def _next_attempt(self, request: ModelRequest, refusal: RefusalError) -> ModelRequest:
        if other := next_attempt(request, refusal, self.quirks):
            return other
        raise self._too_long(request, None) if refusal.too_large else self._explain(refusal)

    async def _drop_refused_pictures(self, request: ModelRequest) -> bool:
        """Try each of several pictures alone. If only some are refused, leave those out, and return True."""
        images = [image for image in request.images if not image.dropped]
        if len(images) <= 1:
            return False
        job, refused = replace(request.job, purpose=Purpose.CHECK), []
        for image in images:
            probe = ModelRequest(job, [Turn("user", PROBE_TEXT, images=[image])], PROBE_TOKENS)
            if await self._refusal_of(probe, self.quirks):
                refused.append(image)
        if not 0 < len(refused) < len(images):
            return False
        for image in refused:
            image.dropped = True
        return True

    async def _learn(self, request: ModelRequest, refusal: RefusalError, known: Quirks) -> None:
        """Record the quirks behind a refusal. Fail if the server accepts no request at all."""
        probe = neutral(request)
        prober = Prober(partial(self._body, probe), partial(self._refusal_of, probe))
        async with self.connection.probing:
            # Requests that were refused together share one proof.
            if prober.write(self.quirks) != prober.write(known):
                return
            proved = await prober.quirks_behind(refusal, known)
        if proved is None:
            raise self._explain(refusal)
        self.learned.learn(self.key, proved)

    async def _refusal_of(self, probe: ModelRequest, quirks: Quirks) -> RefusalError | None:
        try:
            async for _ in self._once(probe, quirks, Response()):
                pass
        except RefusalError as refusal:
            if refusal.cap_spent or refusal.bad_generation:
                return None
            if refusal.about_request or (refusal.no_such_path and Quirk.NEEDS_RESPONSES in quirks):
                return refusal
            raise self._explain(refusal) from None
        return None

    def _body(self, request: ModelRequest, quirks: Quirks) -> Json:
        write = responses_api.write_body if Quirk.NEEDS_RESPONSES in quirks else chat_api.write_body
        return write(request, self.model, quirks) | ({"temperature": 0} if self.settings.embedded else {})

    async def _once(self, request: ModelRequest, quirks: Quirks, response: Response) -> AsyncGenerator[str, None]:
        """Send one request. Only more of the answer puts the deadline off, so keep-alives cannot."""
        server = await self.connection.server()
        responses = Quirk.NEEDS_RESPONSES in quirks
        events = server.post(responses_api.PATH if responses else chat_api.PATH, self._body(request, quirks))
        timeout, now = self.settings.timeout_seconds, asyncio.get_running_loop().time
        first, between = timeout or _first_wait(request, self.settings), timeout or WAIT_SECONDS
        due, latest = now() + first, now() + first * WAITS_IN_A_CALL
        try:
            while response.size < MAX_CHARS:
                async with asyncio.timeout_at(min(due, latest)):
                    event = await anext(events, None)
                if event is None:
                    return
                # The stream is read to its end, so that the connection can be used again.
                if event == server.DONE:
                    response.finish, due = response.finish or "stop", now() + CLOSING_SECONDS
                    continue
                size = response.size
                text = "".join(map(response.add, responses_api.as_chunks(event) if responses else [event]))
                due = now() + between if response.size > size else due
                due = min(due, now() + CLOSING_SECONDS) if response.finish else due
                yield text
            response.finish = "length"
        except TimeoutError:
            # Some servers hold a stream open after a whole answer.
            if not response.finish:
                raise ModelUnavailableError(
                    f"The model server at {self.settings.address} did not answer in time. "
                    "Check that it is not overloaded, or raise MNEMOBOT_MODEL_TIMEOUT_SECONDS."
                ) from None
        finally:
            await events.aclose()
            await self._report_usage(request, response)

    async def _report_usage(self, request: ModelRequest, response: Response) -> None:
        if self.meter and (response.finish or response.size):
            prompt = response.prompt_tokens or count_tokens(request.text)
            written = response.text + "".join(call.arguments for call in response.calls)
            await self.meter.record(Usage(request.job, prompt, response.completion_tokens or count_tokens(written)))

    def _explain(self, refusal: RefusalError) -> ModelError:
        return refusal.explain(self.settings.address, self.model, self.connection.choices())

    def _too_long(self, request: ModelRequest, limit: int | None) -> PromptTooLongError:
        self.sizes.lower(self.key, request.tokens, limit)
        log.warning("A prompt did not fit %s. Prompts now keep to %d tokens.", self.model, self.sizes.of(self.key))
        return PromptTooLongError(
            f"The prompt did not fit the context of {self.model!r}. If this recurs, lower MNEMOBOT_CONTEXT_TOKENS."
        )


def _first_wait(request: ModelRequest, settings: ModelSettings) -> float:
    """Allow seconds for the work that comes before the first words: all of it, where the answer is not streamed."""
    if settings.embedded:
        # It serves one call at a time, so a call may wait for many others.
        return LONGEST_WAIT_SECONDS
    if not settings.local:
        return UNSTREAMED_SECONDS if request.answer else WAIT_SECONDS
    tools = json.dumps([chat_api.function_of(tool) for tool in request.tools])
    tokens = count_tokens(request.text + tools) + (request.cap if request.answer else 0)
    return min(WAIT_SECONDS + tokens / LOCAL_TOKENS_PER_SECOND, LONGEST_WAIT_SECONDS)
