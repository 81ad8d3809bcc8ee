"""The order in which pending episodes are distilled, so that a correction is read after what it corrects."""

from collections import deque
from collections.abc import Iterable

from memory.records.episodes import Pending

# Channels of one workspace are read side by side only within so many seconds of chat.
SIDE_BY_SIDE_SECONDS = 24 * 3600
# How far past episodes that must wait the next one is looked for.
_LOOK_AHEAD = 200


class EpisodeOrder:
    """Hands out episodes: one at a time in each conversation, and roughly by time in each workspace."""

    def __init__(self, pending: Iterable[Pending]) -> None:
        """`pending` is oldest first."""
        self._waiting: dict[tuple[int, int], deque[Pending]] = {}
        self._running: set[Pending] = set()
        for episode in pending:
            self._waiting.setdefault(_group(episode), deque()).append(episode)

    def take(self) -> Pending | None:
        """Return an episode that may be started now."""
        for group, waiting in self._waiting.items():
            running = [episode for episode in self._running if _group(episode) == group]
            busy = {episode.conversation for episode in running}
            latest = min((episode.last for episode in running), default=float("inf")) + SIDE_BY_SIDE_SECONDS
            for at, episode in zip(range(_LOOK_AHEAD), waiting, strict=False):
                if episode.first > latest:
                    break
                if episode.conversation not in busy:
                    del waiting[at]
                    if not waiting:
                        del self._waiting[group]
                    self._running.add(episode)
                    return episode
                latest = min(latest, episode.last + SIDE_BY_SIDE_SECONDS)
        return None

    def done(self, episode: Pending) -> None:
        """Let the episodes that waited for this one start."""
        self._running.discard(episode)


def _group(episode: Pending) -> tuple[int, int]:
    """A DM feeds no other conversation."""
    return episode.workspace, episode.conversation if episode.direct else 0
