"""When a run of conversation is ready to be distilled."""

from dataclasses import dataclass, replace
from typing import NamedTuple

MAX_MESSAGES = 60
MAX_CHARS = 8000
# Talk that was only overheard waits until this much has gathered, or this long has passed.
GATHER_CHARS = 1200
GATHER_SECONDS = 24 * 3600
FIRST_RETRY_SECONDS = 30
LAST_RETRY_SECONDS = 6 * 3600
DEFAULT_QUIET_SECONDS = 900.0


@dataclass(frozen=True)
class Episode:
    """A run of a conversation between two quiet periods. Times are seconds since 1970."""

    first: float
    last: float
    messages: int = 0
    chars: int = 0
    addressed: bool = False

    @property
    def full(self) -> bool:
        return self.messages >= MAX_MESSAGES or self.chars >= MAX_CHARS

    def including(self, time: float, chars: int, *, addressed: bool) -> "Episode":
        """Return the episode with one more message."""
        return replace(
            self,
            first=min(self.first, time),
            last=max(self.last, time),
            messages=self.messages + 1,
            chars=self.chars + chars,
            addressed=self.addressed or addressed,
        )

    def due(self, quiet_seconds: float) -> float:
        """Return when the episode closes, unless another message comes first."""
        if self.full:
            return self.last
        if self.addressed or self.chars >= GATHER_CHARS:
            return self.last + quiet_seconds
        return max(self.last + quiet_seconds, self.first + GATHER_SECONDS)


def retry_seconds(failures: int) -> float:
    """Return how long to wait after so many failures in a row."""
    return float(min(FIRST_RETRY_SECONDS * 2 ** min(failures - 1, 16), LAST_RETRY_SECONDS))


class Pending(NamedTuple):
    """An episode that waits to be distilled. Times are seconds since 1970."""

    id: int
    workspace: int
    conversation: int
    # It is in a DM.
    direct: bool
    first: float
    last: float
