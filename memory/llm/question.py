"""Get a structured answer."""

from contextlib import suppress

from memory.llm.markup import MarkupFilter
from memory.llm.model import Answer, ModelError
from memory.llm.probe import Probe
from memory.llm.quirks import Quirk
from memory.llm.reasoning import probe_opening, sample, spent_on_reasoning, with_more_room
from memory.llm.request import SCHEMA_IN_PROMPT, ModelRequest
from memory.llm.sender import Sender
from memory.llm.structured import CUT_OFF, MalformedAnswerError, read_answer


async def ask(sender: Sender, request: ModelRequest, answer: type[Answer]) -> Answer:
    """Return the answer. A server that is proved to ignore schemas is asked again, with the schema in the prompt."""
    saw_schema = sender.settings.embedded or sender.quirks & SCHEMA_IN_PROMPT
    try:
        return read_answer(await _text(sender, request), answer)
    except MalformedAnswerError:
        if saw_schema or not await _ignores_schemas(sender, request):
            raise
    return read_answer(await _text(sender, request), answer)


async def _text(sender: Sender, request: ModelRequest) -> str:
    for attempt in with_more_room(sender, request):
        response, markup = await sender.complete(attempt), MarkupFilter()
        response.require_finished()
        shown = markup.feed(response.text) + markup.finish(cut_off=response.cut_off)
        if not spent_on_reasoning(sender, attempt, response, shown):
            break
    if markup.unopened:
        await probe_opening(sender, request)
    if too_long := sender.truncation(request, response):
        raise too_long
    if response.cut_off:
        raise ModelError(CUT_OFF)
    return response.text


async def _ignores_schemas(sender: Sender, request: ModelRequest) -> bool:
    """Ask for a neutral answer, since a prompt's own content can lead a model astray."""
    if not sender.learned.lately_tested(sender.key, Quirk.IGNORES_SCHEMA):
        with suppress(ModelError):
            response = await sample(sender, request)
            try:
                read_answer(response.text, Probe)
                sender.learned.disprove(sender.key, Quirk.IGNORES_SCHEMA)
            except MalformedAnswerError:
                sender.learned.learn(sender.key, () if response.cut_off else {Quirk.IGNORES_SCHEMA})
    return Quirk.IGNORES_SCHEMA in sender.quirks
