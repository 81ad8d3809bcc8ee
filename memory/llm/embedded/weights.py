"""Where the embedded model lives: in the user's cache, shared by every data folder."""

import os
from pathlib import Path

FILE_NAME = "SmolLM2-1.7B-Instruct-Q8_0.gguf"


def ensure_weights() -> Path:
    """Return the GGUF file, making it first if need be."""
    target = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mnemobot" / FILE_NAME
    if not target.exists():
        from memory.llm.embedded.download import fetch  # Its imports would add a second to every start.

        fetch(target)
    return target
