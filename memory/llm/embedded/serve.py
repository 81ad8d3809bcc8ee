"""The program that serves the embedded model.

It reads one line of JSON settings, answers with one line holding `url` or `error`, and ends when its standard input
closes, which happens however its parent dies.
"""

import json
import os
import sys
import threading
from pathlib import Path

import xllamacpp

from memory.llm.embedded.process import FILE_NAME
from memory.llm.model import ModelError

# The server notices a cancelled call only between batches, so a small batch lets a reply in sooner.
BATCH_TOKENS = 64
# Prompts that left the slot wait here, at 0.19 MiB a token, so that each kind of call finds its prefix again.
PROMPT_CACHE_MIB = 1536


def main() -> None:
    """Prepare the weights and serve them until the parent is gone."""
    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=_exit_with_parent, daemon=True)
    watcher.start()
    with os.fdopen(os.dup(sys.stdout.fileno()), "w") as parent:
        try:
            weights = _weights()
            _silence()
            server = _start(weights, settings["api_key"], settings["context_tokens"])
        except ModelError as error:
            parent.write(json.dumps({"error": str(error)}) + "\n")
            return
        parent.write(json.dumps({"url": f"{server.listening_address}/v1"}) + "\n")
    watcher.join()


def _weights() -> Path:
    """Return the GGUF file, making it first if need be."""
    target = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mnemobot" / FILE_NAME
    if not target.exists():
        # Its imports would add a second to every start.
        from memory.llm.embedded.download import fetch

        fetch(target)
    return target


def _exit_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(0)


def _silence() -> None:
    """Discard llama.cpp's log, which can quote prompts."""
    nowhere = os.open(os.devnull, os.O_WRONLY)
    os.dup2(nowhere, sys.stdout.fileno())
    os.dup2(nowhere, sys.stderr.fileno())


def _start(weights: Path, api_key: str, context_tokens: int) -> xllamacpp.Server:
    params = xllamacpp.CommonParams()
    params.model.path = str(weights)
    params.hostnames = ["127.0.0.1"]
    params.api_keys = [api_key]
    params.ui = params.endpoint_slots = params.warmup = params.fit_params = False
    params.n_ctx = context_tokens
    params.n_parallel = 1
    params.n_batch = params.n_ubatch = BATCH_TOKENS
    params.flash_attn_type = xllamacpp.llama_flash_attn_type.LLAMA_FLASH_ATTN_TYPE_DISABLED  # Slower on a CPU.
    params.cache_ram_mib = PROMPT_CACHE_MIB
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise ModelError(
            f"llama.cpp could not load the embedded model. Free 3 GB of memory, or delete {weights} to fetch it anew."
        ) from error


if __name__ == "__main__":
    main()
