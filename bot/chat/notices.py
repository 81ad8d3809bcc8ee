"""Saying a thing once for as long as it lasts."""

from collections.abc import Hashable
from datetime import datetime

from memory.clock import Clock


class Notices:
    """Remembers who has been told what."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._told: dict[Hashable, datetime] = {}

    def is_news(self, what: Hashable, until: datetime) -> bool:
        """Note that something lasts until a time, and tell whether it has only now begun."""
        now = self._clock()
        self._told = {told: end for told, end in self._told.items() if end > now}
        news = what not in self._told
        self._told[what] = until
        return news
