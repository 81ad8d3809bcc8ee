"""Open the chat model that the settings name."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from memory.llm.client import ModelClient
from memory.llm.notes import Notebook
from memory.llm.settings import ModelSettings

__all__ = ["ModelClient", "ModelSettings", "open_model"]


@asynccontextmanager
async def open_model(settings: ModelSettings, *, notes: Path | None = None) -> AsyncIterator[ModelClient]:
    """Give the model. Nothing is downloaded, started or contacted before its first call or `check()`."""
    client = ModelClient(settings, Notebook(None if settings.embedded else notes))
    try:
        yield client
    finally:
        await client.close()
