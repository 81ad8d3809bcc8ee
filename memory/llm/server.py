"""Talk to one OpenAI-compatible server. Importing this loads `openai`, which is slow."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from json import JSONDecodeError
from typing import Any

# Chroma and the model hub import this on other threads, and openai would use it while it is only half loaded.
import httpx  # noqa: F401
import httpx2
import openai

from memory.llm.model import ModelUnavailableError
from memory.llm.request import Json
from memory.llm.server_errors import RefusalError, read_refusal
from memory.llm.settings import address, is_local

CONNECT_SECONDS = 5
LOOKUP_SECONDS = 15
CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window")


class ApiServer:
    """The HTTP calls. An error that the server sent is raised as `RefusalError`, any other failure as `ModelError`."""

    DONE = "[DONE]"

    def __init__(self, url: str, api_key: str | None) -> None:
        if api_key and not (api_key.isascii() and api_key.isprintable() and api_key == api_key.strip()):
            raise ModelUnavailableError("OPENAI_API_KEY holds a character that no key has. Paste it again.")
        self.address = address(url)
        self._url = url
        self._local = is_local(url)
        self._client = openai.AsyncOpenAI(
            base_url=url,
            api_key=api_key or "none",
            # A read timeout would start again at each keep-alive, so the caller sets the deadline.
            timeout=openai.Timeout(None, connect=CONNECT_SECONDS),
            # A proxy named in the environment cannot reach a local server, and must not see its prompts.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not self._local),
        )

    async def close(self) -> None:
        await self._client.close()

    async def post(self, path: str, body: Json) -> AsyncGenerator[object, None]:
        """Yield the events of a stream, or else the one whole answer, and then `DONE` unless it broke off."""
        with self._translated():
            if not body.get("stream"):
                yield _checked(await self._client.post(path, body=body, cast_to=object))
                yield self.DONE
                return
            stream = await self._client.post(
                path, body=body, cast_to=object, stream=True, stream_cls=openai.AsyncStream[object]
            )
            async with stream:
                response = stream.response
                if "application/json" in response.headers.get("content-type", ""):
                    await response.aread()
                    yield _checked(response.json())
                    yield self.DONE
                    return
                # The client's own reader hides `DONE`, which alone tells some whole streams from broken ones.
                response.headers["content-type"] = "text/event-stream"
                async for event in httpx2.EventSource(response):
                    if event.data.startswith(self.DONE):
                        yield self.DONE
                    elif event.data.strip() and event.event != "ping":
                        yield _checked(event.json())

    async def models(self) -> dict[str, int | None]:
        """Return the server's models, each with its context size where that is told. Empty if what came is no list."""
        match await self._look_up("/models"):
            case {"data": list(entries)} | list(entries):
                listed = {str(entry["id"]): entry for entry in entries if isinstance(entry, dict) and "id" in entry}
            case _:
                return {}
        if self._local and any(entry.get("owned_by") == "llamacpp" for entry in listed.values()):
            with suppress(RefusalError):
                match await self._look_up(self._url.removesuffix("/v1") + "/props"):
                    case {"default_generation_settings": {"n_ctx": int(size)}} if size > 0:
                        return dict.fromkeys(listed, size)
        return {name: _context_size(entry) for name, entry in listed.items()}

    async def guards_models(self) -> bool:
        """Whether listing the models takes a key, in which case a list proves the key."""
        try:
            await self._look_up("/models", Authorization=openai.omit)
        except RefusalError as refusal:
            return refusal.status in {401, 403}
        return False

    async def _look_up(self, path: str, **headers: Any) -> object:
        with self._translated():
            async with asyncio.timeout(LOOKUP_SECONDS):
                return await self._client.get(path, cast_to=object, options={"headers": headers, "max_retries": 0})

    @contextmanager
    def _translated(self) -> Iterator[None]:
        # The library's errors quote the server's words, so none is kept as a cause for a traceback to print.
        try:
            yield
        except openai.APIStatusError as error:
            raise read_refusal(error.status_code, error.body) from None
        except (openai.APITimeoutError, TimeoutError):
            raise self._unavailable("did not answer in time. Check that it is running and not overloaded") from None
        except (openai.APIConnectionError, httpx2.RequestError):
            raise self._unavailable("cannot be reached. Check that it is running, and OPENAI_BASE_URL") from None
        except openai.APIError as error:
            raise read_refusal(200, error.body) from None
        except (JSONDecodeError, UnicodeDecodeError):
            raise self._unavailable("did not answer with JSON. Check OPENAI_BASE_URL; most end in /v1") from None

    def _unavailable(self, cause: str) -> ModelUnavailableError:
        return ModelUnavailableError(f"The model server at {self.address} {cause}.")


def _checked(data: object) -> object:
    match data:
        case {"error": error} | [{"error": error}] | {"choices": [{"error": error}]} if error:
            raise read_refusal(200, error)
    return data


def _context_size(entry: Json) -> int | None:
    return next((size for name in CONTEXT_FIELDS if isinstance(size := entry.get(name), int) and size > 0), None)
