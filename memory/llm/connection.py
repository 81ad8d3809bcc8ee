"""Reach the server when it is first needed, and find out which models it has."""

import asyncio
from importlib import import_module
from typing import TYPE_CHECKING

from memory.llm.embedded.process import MODEL_NAME, EmbeddedServer
from memory.llm.model import ModelUnavailableError
from memory.llm.server_errors import RefusalError
from memory.llm.settings import OPENAI_MODEL, ModelSettings

if TYPE_CHECKING:
    from memory.llm.server import ApiServer

CHOICES_SHOWN = 8


class ServerConnection:
    """One attempt to connect is shared by all callers, and outlives any that is cancelled."""

    def __init__(self, settings: ModelSettings, embedded_context_tokens: int) -> None:
        self._settings = settings
        self._embedded = EmbeddedServer(embedded_context_tokens) if settings.embedded else None
        self._server: ApiServer | None = None
        self._attempt: asyncio.Task[ApiServer] | None = None
        self.probing = asyncio.Lock()
        self.models: dict[str, int | None] = {}
        self.default_model = MODEL_NAME if settings.embedded else settings.model or ""
        if settings.on_openai:
            self.default_model = settings.model or OPENAI_MODEL

    async def server(self, *, afresh: bool = False) -> "ApiServer":
        """Return the server, trying again if the last attempt failed or the embedded model has died."""
        attempt = self._attempt
        stale = self._embedded.exited if self._embedded else afresh
        if attempt is None or (attempt.done() and (attempt.cancelled() or attempt.exception() or stale)):
            attempt = self._attempt = asyncio.create_task(self._connect())
        return await asyncio.shield(attempt)

    async def close(self) -> None:
        if self._attempt:
            self._attempt.cancel()
            await asyncio.gather(self._attempt, return_exceptions=True)
        if self._embedded:
            await self._embedded.stop()
        if self._server:
            await self._server.close()

    def choices(self) -> str:
        """Name the server's models, for an error message."""
        names = sorted(self.models)
        more = f" and {len(names) - CHOICES_SHOWN} more" if len(names) > CHOICES_SHOWN else ""
        return ", ".join(map(repr, names[:CHOICES_SHOWN])) + more

    async def _connect(self) -> "ApiServer":
        if self._embedded:
            if self._server:
                await self._server.close()
            # The client's slow import runs while the model loads.
            url, _ = await asyncio.gather(self._embedded.start(), asyncio.to_thread(import_module, "openai"))
            self._server = await asyncio.to_thread(_open, url, self._embedded.api_key)
            return self._server
        server = self._server = self._server or await asyncio.to_thread(
            _open, self._settings.url, self._settings.api_key
        )
        try:
            self.models = await server.models()
        except RefusalError as refusal:
            # A named model needs no list: many servers have none, and some keys may not read it.
            self.models = {}
            if not self.default_model and refusal.status != 404:
                raise refusal.explain(server.address, "") from None
        self.default_model = self.default_model or self._sole_model(server.address)
        return server

    def _sole_model(self, server: str) -> str:
        names = [name for name in self.models if "embed" not in name.lower()]
        if len(names) == 1:
            return names[0]
        if names:
            cause = f"has several models. Set MNEMOBOT_MODEL to one of {self.choices()}"
        else:
            cause = "lists no chat model. Set MNEMOBOT_MODEL, or check OPENAI_BASE_URL; most end in /v1"
        raise ModelUnavailableError(f"The model server at {server} {cause}.")


def _open(url: str, api_key: str | None) -> "ApiServer":
    from memory.llm.server import ApiServer

    return ApiServer(url, api_key)
