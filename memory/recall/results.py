"""What recall gives back."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from memory.records import Entry


@dataclass(frozen=True)
class Hit:
    """A record that was found. Its signals add up to its score."""

    entry: Entry
    score: float
    signals: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Recalled:
    """The block as the model gets it, and every record whose text stands in it, best first."""

    context: str = ""
    hits: tuple[Hit, ...] = ()
    # Each record's line by its id, with its day, for a prompt that takes only some.
    lines: Mapping[int, str] = field(default_factory=dict)
    # The name of each person, by id, from which the block's labels were made.
    names: Mapping[str, str] = field(default_factory=dict)
