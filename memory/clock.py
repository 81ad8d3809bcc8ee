"""Time, passed in so that a replay can simulate it."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import TypeAlias

Clock: TypeAlias = Callable[[], datetime]


def wall_clock() -> datetime:
    """Return the real time."""
    return datetime.now(UTC)
