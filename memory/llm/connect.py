"""Open the chat model that the settings name."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from pathlib import Path

from memory.llm.client import ModelClient
from memory.llm.model import Usage
from memory.llm.notes import Notebook
from memory.llm.settings import ModelSettings

__all__ = ["ModelClient", "ModelSettings", "open_model"]


@asynccontextmanager
async def open_model(
    settings: ModelSettings,
    *,
    notes: Path | None = None,
    on_usage: Callable[[Usage], Awaitable[None]] | None = None,
) -> AsyncIterator[ModelClient]:
    """Give the model. Nothing is downloaded, started or contacted before its first call or `check()`."""
    client = ModelClient(settings, Notebook(None if settings.embedded else notes), on_usage)
    try:
        yield client
    finally:
        await client.close()
