"""How long a prompt each model can take, as configured, as told by its server, and as found out."""

import re
import string
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from memory.llm.quirks import LearnedQuirks

MIN_CONTEXT_TOKENS = 512
LOWERED_SECONDS = 900
FIRST_LOWERING = 0.75
SECOND_LOWERING = 0.5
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


@dataclass
class ContextSizes:
    """Each model's context size in tokens, by its key in `LearnedQuirks`."""

    learned: LearnedQuirks
    default: int
    ceiling: int
    clock: Callable[[], float] = time.monotonic
    told: dict[str, int] = field(default_factory=dict)
    _lowered: dict[str, tuple[int, float]] = field(default_factory=dict)

    def of(self, key: str) -> int:
        size, until = self._lowered.get(key, (0, 0))
        return min(size, self._lasting(key)) if self.clock() < until else self._lasting(key)

    def just_lowered(self) -> list[str]:
        """List the models whose prompts have lately not fitted."""
        return [key for key, (_, until) in self._lowered.items() if self.clock() < until]

    def lower(self, key: str, sent_tokens: int, limit: int | None) -> None:
        """Take in that a call estimated at `sent_tokens` did not fit. Only a limit that the server shows lasts."""
        size = self.of(key)
        if limit is not None and limit < self._lasting(key):
            size = max(MIN_CONTEXT_TOKENS, limit)
            self.learned.learn_limit(key, min(size, self._lasting(key)), self._assumed(key))
        elif limit is None or sent_tokens <= size:
            # The estimate may have been low for this prompt alone, as for a wall of digits.
            share = FIRST_LOWERING if size == self._lasting(key) else SECOND_LOWERING
            size = max(MIN_CONTEXT_TOKENS, int(min(sent_tokens, size) * share))
        self._lowered[key] = size, self.clock() + LOWERED_SECONDS

    def _assumed(self, key: str) -> int:
        return min(self.told.get(key, self.default), self.ceiling)

    def _lasting(self, key: str) -> int:
        limit, assumed = self.learned.limit(key), self._assumed(key)
        return limit.tokens if limit and limit.instead_of == assumed else assumed
