"""Telling an outage from one piece of work that always fails, which must not hold up the others."""

from pydantic import BaseModel

from memory.llm.model import ChatModel, Job, ModelError, ModelUnavailableError, Purpose, Turn
from memory.meter import LimitError
from memory.store.database import StoreError

PROBE_TOKENS = 16


class Alive(BaseModel):
    """The least that a model can be asked."""

    ok: bool


async def affects_all(error: Exception, model: ChatModel) -> bool:
    """Tell whether any work would fail now. A server that one prompt crashes or hangs looks down, so it is asked."""
    if isinstance(error, LimitError):
        return True
    if not isinstance(error, ModelUnavailableError):
        return isinstance(error, StoreError)
    try:
        await model.ask(Job(Purpose.CHECK), [Turn("user", "Say OK.")], Alive, max_tokens=PROBE_TOKENS)
    except ModelError as probe:
        return isinstance(probe, ModelUnavailableError)
    return False
