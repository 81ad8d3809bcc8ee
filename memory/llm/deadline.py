"""How long a call may take."""

import json
from dataclasses import dataclass

from memory.llm.chat_api import function_of
from memory.llm.model import count_tokens
from memory.llm.request import ModelRequest
from memory.llm.settings import ModelSettings

WAIT_SECONDS = 120
UNSTREAMED_SECONDS = 300
LONGEST_WAIT_SECONDS = 900
# A slow CPU, reading or writing.
LOCAL_TOKENS_PER_SECOND = 10
WAITS_IN_A_CALL = 5
# For the count of tokens that follows a finished answer.
CLOSING_SECONDS = 3


@dataclass(frozen=True)
class Deadline:
    """Seconds until the model's first words, between later ones, and for the whole call."""

    first: float
    between: float

    @property
    def whole(self) -> float:
        return self.first * WAITS_IN_A_CALL


def deadline_for(request: ModelRequest, settings: ModelSettings) -> Deadline:
    """Allow for the work that comes before the first words: all of it, where the answer is not streamed."""
    if settings.timeout_seconds:
        return Deadline(settings.timeout_seconds, settings.timeout_seconds)
    if settings.embedded:
        # It serves one call at a time, so a call may wait for many others.
        return Deadline(LONGEST_WAIT_SECONDS, WAIT_SECONDS)
    if not settings.local:
        return Deadline(UNSTREAMED_SECONDS if request.answer else WAIT_SECONDS, WAIT_SECONDS)
    tools = json.dumps([function_of(tool) for tool in request.tools])
    tokens = count_tokens(request.text + tools) + (request.cap if request.answer else 0)
    return Deadline(min(WAIT_SECONDS + tokens / LOCAL_TOKENS_PER_SECOND, LONGEST_WAIT_SECONDS), WAIT_SECONDS)
