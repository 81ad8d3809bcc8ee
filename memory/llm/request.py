"""One call, and its prompt in the form that a server accepts."""

import json
import re
from base64 import b64encode
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

from pydantic import BaseModel

from memory.llm.model import Image, Job, Tool, ToolCall, Turn, count_tokens
from memory.llm.quirks import Quirk
from memory.llm.schemas import strict_schema_of

Json = dict[str, Any]

SCHEMA_IN_PROMPT = frozenset({Quirk.NO_JSON_SCHEMA, Quirk.NO_JSON_OBJECT, Quirk.IGNORES_SCHEMA})
UNSEEN_PICTURES = "(The pictures could not be shown to you.)"
UNSEEN_PICTURE = "(Picture {} could not be shown to you.)"
_CONTROL_TOKEN = re.compile(
    r"<[|｜][\w▁]{1,40}[|｜]?>|<\w{1,40}\|>|<(?:start|end)_of_turn>|\[/?(?:INST|SYSTEM_PROMPT|TOOL_RESULTS)\]"
)


@dataclass(frozen=True)
class ModelRequest:
    """One call. It is streamed unless it asks for a structured `answer`."""

    job: Job
    turns: Sequence[Turn]
    max_tokens: int
    tools: Sequence[Tool] = ()
    answer: type[BaseModel] | None = None
    may_call: bool = True
    # Reasoning that cannot be turned off counts against the cap on the answer.
    reasoning_tokens: int = 0
    # What is given up for this call alone.
    quirks: frozenset[Quirk] = frozenset()
    # Whether it has been refused, and sent again unchanged.
    repeated: bool = False

    @property
    def text(self) -> str:
        return "\n".join(turn.text for turn in self.turns)

    @property
    def tokens(self) -> int:
        """The estimated size of the prompt and its answer."""
        return count_tokens(self.text) + self.max_tokens

    @property
    def cap(self) -> int:
        return self.max_tokens + self.reasoning_tokens

    @property
    def images(self) -> list[Image]:
        return [image for turn in self.turns for image in turn.images]


def turns_for(request: ModelRequest, quirks: Set[Quirk]) -> list[Turn]:
    """Return the prompt's turns, less what the server refuses."""
    turns = without_calls(request.turns) if Quirk.NO_TOOLS in quirks else list(request.turns)
    if Quirk.NO_IMAGES in quirks:
        turns = [replace(t, text=f"{t.text}\n{UNSEEN_PICTURES}", images=()) if t.images else t for t in turns]
    turns = [_without_refused(turn) for turn in turns]
    if request.answer and quirks & SCHEMA_IN_PROMPT:
        order = f"Answer with one JSON object that fits this schema: {json.dumps(strict_schema_of(request.answer))}"
        first = int(_has_system(turns))
        turns = _joined([*turns[:first], Turn("system", order)]) + turns[first:]
    if Quirk.NO_SYSTEM in quirks and _has_system(turns):
        turns = [replace(turn, role="user") if turn.role == "system" else turn for turn in turns]
        turns = _joined(turns[:2]) + turns[2:]
    if Quirk.NEEDS_ALTERNATION in quirks:
        turns = _joined(turns)
        first = int(_has_system(turns))
        if turns[first:] and turns[first].role == "assistant":
            turns.insert(first, Turn("user", "(The conversation so far.)"))
    return [replace(turn, text=_as_text(turn.text)) for turn in turns]


def without_calls(turns: Sequence[Turn]) -> list[Turn]:
    """Rewrite past tool calls and their results as plain turns."""
    calls = {call.id: f"You called {call.name} with {call.arguments}. " for turn in turns for call in turn.calls}
    return [
        Turn("user", f"{calls.get(turn.answers_call or '', '')}The result, as quoted data:\n{turn.text}")
        if turn.role == "tool"
        else replace(turn, calls=())
        for turn in turns
        if turn.text or not turn.calls
    ]


def data_url(image: Image) -> str:
    """Return a picture as a URL that holds it."""
    return f"data:{image.media_type};base64,{b64encode(image.data).decode()}"


def arguments_of(call: ToolCall) -> str:
    """Servers parse the arguments of past calls, and refuse the prompt if the model had garbled them."""
    try:
        whole = isinstance(json.loads(call.arguments), dict)
    except (ValueError, RecursionError):
        whole = False
    return _as_text(call.arguments) if whole else "{}"


def _without_refused(turn: Turn) -> Turn:
    unseen = [UNSEEN_PICTURE.format(number) for number, image in enumerate(turn.images, 1) if image.dropped]
    shown = [image for image in turn.images if not image.dropped]
    return replace(turn, text="\n".join([turn.text, *unseen]), images=shown) if unseen else turn


def _has_system(turns: Sequence[Turn]) -> bool:
    return bool(turns) and turns[0].role == "system"


def _joined(turns: Sequence[Turn]) -> list[Turn]:
    """Make one turn of each run of turns by one role."""
    runs = (list(run) for _, run in groupby(turns, lambda turn: (turn.role, turn.answers_call)))
    return [
        replace(
            run[-1],
            text="\n\n".join(turn.text for turn in run if turn.text),
            images=[image for turn in run for image in turn.images],
        )
        for run in runs
    ]


def _as_text(text: str) -> str:
    """Replace what cannot be encoded, and break up markers that a server would read as the end of a turn."""
    return _CONTROL_TOKEN.sub(_spaced, text.encode(errors="replace").decode())


def _spaced(token: re.Match[str]) -> str:
    return re.sub(r"[\w▁/]+", r" \g<0> ", token[0])
