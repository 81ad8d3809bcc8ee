"""Stream one round of a reply."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace

from memory.llm.markup import MarkupFilter
from memory.llm.model import ModelError, Retraction, ToolCall, Turn
from memory.llm.reasoning import probe_opening, spent_on_reasoning, with_more_room
from memory.llm.request import ModelRequest, without_calls
from memory.llm.response import Response
from memory.llm.sender import Sender
from memory.llm.structured import CUT_OFF

CUT_OFF_NOTICE = "(Cut off: this reply reached its length limit. Ask me to go on.)"
NO_MORE_CALLS = "No tool can be called now. Answer in plain words."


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
        for attempt in with_more_room(sender, self._request):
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
            if not spent_on_reasoning(sender, attempt, self.response, "".join(self.shown)):
                break
        if hold or self.markup.unopened:
            await probe_opening(sender, self._request)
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
