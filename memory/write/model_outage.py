"""Telling a piece of work that fails by itself from an outage, which would fail any."""

from collections.abc import Awaitable, Callable
from typing import TypeVar

from pydantic import BaseModel

from memory.budgets import LimitError
from memory.errors import StoreError
from memory.llm.model import ChatModel, Job, ModelError, ModelUnavailableError, Purpose, Turn

PROBE_TOKENS = 16

T = TypeVar("T")


class Alive(BaseModel):
    """The least that a model can be asked."""

    ok: bool


async def attempted(work: Callable[[], Awaitable[T]], model: ChatModel, *, again: bool = True) -> T | Exception:
    """Return the work's result, or its error if the fault is its own. A fault that any work would meet is raised."""
    try:
        return await work()
    except Exception as error:
        if await _affects_all(error, model):
            raise
        # The outage may have ended just before the server was asked.
        if not (again and isinstance(error, ModelUnavailableError)):
            return error
    return await attempted(work, model, again=False)


async def _affects_all(error: Exception, model: ChatModel) -> bool:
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
