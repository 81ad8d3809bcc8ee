"""How long a prompt each model can take, as configured, as told by its server, and as found out."""

import re
import string
import time
from collections.abc import Callable

from memory.llm.notes import Notebook

MIN_CONTEXT_TOKENS = 512
SQUEEZE_SECONDS = 900
SQUEEZE_SHARE = 0.75
# No server truncates a prompt shorter than this, so a low count for one means that it counts differently.
MIN_TRUNCATED_TOKENS = 1024
TRUNCATION_MARGIN = 0.9
TYPICAL_CHARS_PER_TOKEN = 4
_MARKS = re.escape(string.punctuation)
PIECE = re.compile(rf"[{_MARKS}]?[^\s\d{_MARKS}]+|\d{{1,3}}|[{_MARKS}]+")


def was_truncated(prompt: str, reported_tokens: int) -> bool:
    """Whether a server counted fewer tokens than the prompt has words and marks, which tokenizers do not merge."""
    most = len(prompt) // TYPICAL_CHARS_PER_TOKEN
    if not 0 < reported_tokens < most * TRUNCATION_MARGIN:
        return False
    fewest = min(len(PIECE.findall(prompt)), most)
    return fewest > MIN_TRUNCATED_TOKENS and reported_tokens < fewest * TRUNCATION_MARGIN


class ContextSizes:
    """Each model's context size in tokens, by its key in the notebook."""

    def __init__(
        self, notebook: Notebook, default: int, ceiling: int, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self.told: dict[str, int] = {}
        self._notebook = notebook
        self._default = default
        self._ceiling = ceiling
        self._clock = clock
        self._squeezed: dict[str, tuple[int, float]] = {}

    def of(self, key: str) -> int:
        size, until = self._squeezed.get(key, (0, 0))
        return min(size, self._lasting(key)) if self._clock() < until else self._lasting(key)

    def lower(self, key: str, sent_tokens: int, limit: int | None) -> None:
        """Take in that a call estimated at `sent_tokens` did not fit, and the server's limit if it is known."""
        shorter = max(MIN_CONTEXT_TOKENS, int(min(sent_tokens, self.of(key)) * SQUEEZE_SHARE))
        if limit is None or limit < self._lasting(key):
            size = min(self._lasting(key), max(MIN_CONTEXT_TOKENS, limit or shorter))
            self._notebook.write(key, context_tokens=size, instead_of=self._assumed(key))
        elif sent_tokens <= self.of(key):
            # The size was right and the estimate low, as for a wall of digits, so the lower size is temporary.
            self._squeezed[key] = shorter, self._clock() + SQUEEZE_SECONDS

    def _assumed(self, key: str) -> int:
        return min(self.told.get(key, self._default), self._ceiling)

    def _lasting(self, key: str) -> int:
        note, assumed = self._notebook.read(key), self._assumed(key)
        return note.context_tokens if note.context_tokens and note.instead_of == assumed else assumed
