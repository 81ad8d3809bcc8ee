"""Start and stop the embedded model's server, which is a child process."""

import asyncio
import json
import os
import secrets
import sys
from contextlib import suppress
from importlib.util import find_spec

from memory.llm.model import ModelUnavailableError

MODEL_NAME = "SmolLM2-1.7B-Instruct"
FILE_NAME = f"{MODEL_NAME}-Q8_0.gguf"
MAX_CONTEXT_TOKENS = 8192
# By default OpenMP's threads spin for milliseconds while they wait for each other, which on a busy machine is most of
# the time that they get.
SHORT_SPIN = {"GOMP_SPINCOUNT": "3000"}


class EmbeddedServer:
    """llama.cpp on loopback, behind a key that only this process knows."""

    def __init__(self, context_tokens: int) -> None:
        self.api_key = secrets.token_urlsafe()
        self._context_tokens = context_tokens
        self._process: asyncio.subprocess.Process | None = None

    @property
    def exited(self) -> bool:
        return self._process is not None and self._process.returncode is not None

    async def start(self) -> str:
        """Return the server's base URL once it answers, which the first time is after the download."""
        if not (find_spec("xllamacpp") and find_spec("gguf")):
            raise ModelUnavailableError(
                "No model is set, and the embedded one is not installed. "
                "Install the extra mnemobot[local], or set OPENAI_API_KEY or OPENAI_BASE_URL."
            )
        await self.stop()
        # A session of its own keeps Ctrl-C from the model while the bot finishes its writes.
        self._process = process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", "memory.llm.embedded.serve"),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            start_new_session=True,
            env=SHORT_SPIN | os.environ,
        )
        assert process.stdin
        assert process.stdout
        settings = {"api_key": self.api_key, "context_tokens": self._context_tokens}
        process.stdin.write(json.dumps(settings).encode() + b"\n")
        line = await process.stdout.readline()
        if not line:
            raise ModelUnavailableError(
                f"The embedded model stopped while starting (exit code {await process.wait()}). "
                "It needs 3 GB of free memory; or set OPENAI_API_KEY or OPENAI_BASE_URL."
            )
        report = json.loads(line)
        if "error" in report:
            raise ModelUnavailableError(report["error"])
        return str(report["url"])

    async def stop(self) -> None:
        """End the server at once: it holds nothing worth saving."""
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate(b"")
