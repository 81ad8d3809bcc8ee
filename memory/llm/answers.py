"""Get an answer, as a streamed reply or as a structure. One that reasoning cut short is asked for again."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, suppress
from dataclasses import replace

from memory.llm.markup import MarkupFilter
from memory.llm.model import Answer, ModelError, Retraction, ToolCall, Turn, count_tokens
from memory.llm.probe import PROBE_TEXT, Probe, neutral
from memory.llm.quirks import Quirk
from memory.llm.request import SCHEMA_IN_PROMPT, ModelRequest, without_calls
from memory.llm.response import Response
from memory.llm.sender import Sender
from memory.llm.structured import CUT_OFF, MalformedAnswerError, read_answer

CUT_OFF_NOTICE = "(Cut off: this reply reached its length limit. Ask me to go on.)"
NO_MORE_CALLS = "No tool can be called now. Answer in plain words."
REASONING_TOKENS = (0, 4096, 16384)
SAMPLE_TOKENS = 1024


async def stream_reply(sender: Sender, request: ModelRequest) -> AsyncGenerator[str | ToolCall, None]:
    """Yield the answer's text as it arrives, then its tool calls."""
    # Ollama ignores `tool_choice`, and a model may write a call to a tool that it does not have.
    in_words = replace(request, turns=[*without_calls(request.turns), Turn("user", NO_MORE_CALLS)], tools=())
    for each in (request, in_words):
        draft = _Draft(sender, each)
        async with aclosing(draft.write()) as texts:
            async for text in texts:
                yield text
        if draft.calls and each.tools and each.may_call:
            sender.learned.write(sender.key, calls_tools=True)
            for call in draft.calls:
                yield call
            return
        if draft.response.cut_off:
            if not draft.shown:
                raise ModelError(CUT_OFF)
            yield f"\n{draft.markup.open_fence}\n{CUT_OFF_NOTICE}"
        if draft.shown or not (draft.calls or draft.markup.called):
            return


class _Draft:
    """The answer to one request, begun again if reasoning uses up its cap."""

    def __init__(self, sender: Sender, request: ModelRequest) -> None:
        self._sender = sender
        self._request = request
        self.response = Response()
        self.markup = MarkupFilter()
        self.shown: list[str] = []

    @property
    def calls(self) -> list[ToolCall]:
        return (self.response.calls[:-1] if self.response.cut_off else self.response.calls) or self.markup.calls

    async def write(self) -> AsyncGenerator[str, None]:
        sender, hold = self._sender, self._sender.learned.opens_in_thought(self._sender.key)
        for attempt in _with_rising_caps(sender, self._request):
            if self.shown:
                yield self._retract()
            self.response, self.markup = Response(), MarkupFilter(attempt.tools, attempt.text, hold=hold)
            async with aclosing(sender.send(attempt, self.response)) as pieces:
                async for piece in pieces:
                    for text in self._show(piece):
                        yield text
            self.response.require_finished()
            for text in self._show(None):
                yield text
            if not _spent_on_reasoning(sender, attempt, self.response, "".join(self.shown)):
                break
        if hold or self.markup.unopened:
            await _probe_opening_tag(sender, self._request)
        # An answer that has been written is kept, and only the next prompt is shorter.
        if (too_long := sender.truncation(self._request, self.response)) and not self.shown:
            raise too_long

    def _show(self, piece: str | None) -> list[str]:
        """Return what to yield for a piece of the raw text, or for its end."""
        before = self.markup.unopened
        text = self.markup.finish(cut_off=self.response.cut_off) if piece is None else self.markup.feed(piece)
        retraction: list[str] = [self._retract()] if self.shown and self.markup.unopened and not before else []
        self.shown += [text] if text else []
        return [*retraction, text] if text else retraction

    def _retract(self) -> Retraction:
        self.shown.clear()
        return Retraction()


async def structured_answer(sender: Sender, request: ModelRequest, answer: type[Answer]) -> Answer:
    """Return the answer. A server that is proved to ignore schemas is asked again, with the schema in the prompt."""
    saw_schema = sender.settings.embedded or sender.quirks & SCHEMA_IN_PROMPT
    try:
        return read_answer(await _answer_text(sender, request), answer)
    except MalformedAnswerError:
        if saw_schema or not await _ignores_schemas(sender, request):
            raise
    return read_answer(await _answer_text(sender, request), answer)


async def _answer_text(sender: Sender, request: ModelRequest) -> str:
    for attempt in _with_rising_caps(sender, request):
        response, markup = await sender.complete(attempt), MarkupFilter()
        response.require_finished()
        shown = markup.feed(response.text) + markup.finish(cut_off=response.cut_off)
        if not _spent_on_reasoning(sender, attempt, response, shown):
            break
    if markup.unopened:
        await _probe_opening_tag(sender, request)
    if too_long := sender.truncation(request, response):
        raise too_long
    if response.cut_off:
        raise ModelError(CUT_OFF)
    return response.text


async def _ignores_schemas(sender: Sender, request: ModelRequest) -> bool:
    """Ask for a neutral answer, since a prompt's own content can lead a model astray."""
    if not sender.learned.lately_tested(sender.key, Quirk.IGNORES_SCHEMA):
        with suppress(ModelError):
            response = await _sample(sender, request)
            try:
                read_answer(response.text, Probe)
                sender.learned.disprove(sender.key, Quirk.IGNORES_SCHEMA)
            except MalformedAnswerError:
                sender.learned.learn(sender.key, () if response.cut_off else {Quirk.IGNORES_SCHEMA})
    return Quirk.IGNORES_SCHEMA in sender.quirks


def _with_rising_caps(sender: Sender, request: ModelRequest) -> Iterator[ModelRequest]:
    """Yield the request for each attempt. vLLM refuses a cap that reaches past the context, instead of lowering it."""
    free = max(0, sender.sizes.of(sender.key) - request.tokens)
    extras = REASONING_TOKENS[1:] if Quirk.REASONS in sender.quirks else REASONING_TOKENS
    for extra in dict.fromkeys(min(extra, free) for extra in extras):
        yield replace(request, reasoning_tokens=extra)


def _spent_on_reasoning(sender: Sender, request: ModelRequest, response: Response, shown: str) -> bool:
    """Say whether reasoning used up the cap. A model reasons if its server says so, or a higher cap helped."""
    helped = request.reasoning_tokens and not response.cut_off and response.completion_tokens > request.max_tokens
    if response.reasoned or helped:
        sender.learned.learn(sender.key, {Quirk.REASONS})
    visible = shown + "".join(call.arguments for call in response.calls)
    written = response.completion_tokens or count_tokens(response.text)
    return response.cut_off and not sender.settings.embedded and (not visible or 2 * count_tokens(visible) < written)


async def _probe_opening_tag(sender: Sender, request: ModelRequest) -> None:
    """Find out whether the model closes reasoning that it never opened. A member can have any model write the tag."""
    if sender.settings.embedded or sender.learned.lately_tested(sender.key, Quirk.OPENS_IN_THOUGHT):
        return
    with suppress(ModelError):
        response, markup = await _sample(sender, replace(request, tools=(), answer=None)), MarkupFilter()
        markup.feed(response.text)
        markup.finish()
        if markup.unopened:
            sender.learned.learn(sender.key, {Quirk.OPENS_IN_THOUGHT})
        elif response.finish == "stop":
            sender.learned.disprove(sender.key, Quirk.OPENS_IN_THOUGHT)


async def _sample(sender: Sender, request: ModelRequest) -> Response:
    """Get the model's whole answer to a neutral request."""
    probe = replace(neutral(request), turns=[Turn("user", PROBE_TEXT)], max_tokens=SAMPLE_TOKENS)
    return await sender.complete(next(_with_rising_caps(sender, probe)))
