"""Give a model room to reason, and find out how it marks its reasoning."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from memory.llm.markup import MarkupFilter
from memory.llm.model import ModelError, Turn, count_tokens
from memory.llm.probe import PROBE_TEXT, neutral
from memory.llm.quirks import Quirk
from memory.llm.request import ModelRequest
from memory.llm.response import Response
from memory.llm.sender import Sender

ROOM_TOKENS = (0, 4096, 16384)
SAMPLE_TOKENS = 1024


def with_more_room(sender: Sender, request: ModelRequest) -> Iterator[ModelRequest]:
    """Yield the request for each attempt. vLLM refuses a cap that reaches past the context, instead of lowering it."""
    free = max(0, sender.sizes.of(sender.key) - request.tokens)
    rooms = ROOM_TOKENS[1:] if Quirk.REASONS in sender.quirks else ROOM_TOKENS
    for room in dict.fromkeys(min(room, free) for room in rooms):
        yield replace(request, reasoning_tokens=room)


def spent_on_reasoning(sender: Sender, request: ModelRequest, response: Response, shown: str) -> bool:
    """Say whether reasoning used up the cap. Note that a model reasons if its server says so, or room was the cure."""
    cured = request.reasoning_tokens and not response.cut_off and response.completion_tokens > request.max_tokens
    if response.reasoned or cured:
        sender.learned.learn(sender.key, {Quirk.REASONS})
    visible = shown + "".join(call.arguments for call in response.calls)
    written = response.completion_tokens or count_tokens(response.text)
    return response.cut_off and not sender.settings.embedded and (not visible or 2 * count_tokens(visible) < written)


async def probe_opening(sender: Sender, request: ModelRequest) -> None:
    """Find out whether the model closes reasoning that it never opened. A member can have any model write the tag."""
    if sender.settings.embedded or sender.learned.lately_tested(sender.key, Quirk.OPENS_IN_THOUGHT):
        return
    with suppress(ModelError):
        response, markup = await sample(sender, replace(request, tools=(), answer=None)), MarkupFilter()
        markup.feed(response.text)
        markup.finish()
        if markup.unopened:
            sender.learned.learn(sender.key, {Quirk.OPENS_IN_THOUGHT})
        elif response.finish == "stop":
            sender.learned.disprove(sender.key, Quirk.OPENS_IN_THOUGHT)


async def sample(sender: Sender, request: ModelRequest) -> Response:
    """Get the model's whole answer to a neutral request."""
    probe = replace(neutral(request), turns=[Turn("user", PROBE_TEXT)], max_tokens=SAMPLE_TOKENS)
    return await sender.complete(next(with_more_room(sender, probe)))
