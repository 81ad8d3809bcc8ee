"""Which earlier message each one follows, where several exchanges cross in one channel."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from memory.terms import STOP_WORDS, folded

# How far back an exchange is looked for.
LOOK_BACK = 16
_GAP_SECONDS = 3600
# People are addressed near the start or the end of a message.
_EDGE_CHARS = 80


class Said(NamedTuple):
    """A message, and the one that it replies to by the platform's own link, if any."""

    id: int
    time: float
    episode: int
    author: str
    author_name: str
    text: str
    parent: int | None
    parent_author: str | None


def links(talk: Sequence[Said]) -> dict[int, int | None]:
    """Give each of a run of messages the one that it replies to, or else most likely answers or continues."""
    names = {said.author: folded(said.author_name).strip().partition(" ")[0] for said in talk}
    addressees: list[str | None] = []
    found = {}
    for place, said in enumerate(talk):
        near = (at for at in range(place - 1, max(place - LOOK_BACK, 0) - 1, -1) if _close(talk[at], said))
        recent = [(talk[at], addressees[at]) for at in near]
        called = _called(said, [earlier for earlier, _ in recent], names)
        addressees.append(said.parent_author or (called.author if called else None))
        followed = called or _continued(said, recent)
        found[said.id] = said.parent or (followed.id if followed else None)
    return found


def _close(earlier: Said, said: Said) -> bool:
    return earlier.episode == said.episode or said.time - earlier.time < _GAP_SECONDS


def _called(said: Said, recent: list[Said], names: dict[str, str]) -> Said | None:
    """Return the latest message of the latest other speaker whom this one names."""
    edges = folded(f"{said.text[:_EDGE_CHARS]} {said.text[-_EDGE_CHARS:]}")
    for earlier in recent:
        name = names[earlier.author]
        possible = len(name) > 1 and name in edges and earlier.author != said.author and name not in STOP_WORDS
        if possible and re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", edges):
            return earlier
    return None


def _continued(said: Said, recent: list[tuple[Said, str | None]]) -> Said | None:
    """Pass over what was meant for others. Someone who is in an exchange already is taken to stay in it."""
    partners = {
        to if earlier.author == said.author else earlier.author
        for earlier, to in recent
        if to and said.author in (earlier.author, to)
    }
    heard = [earlier for earlier, to in recent if to in (None, said.author) or earlier.author == said.author]
    own = [earlier for earlier in heard if partners and earlier.author in (said.author, *partners)]
    return next(iter(own or heard or [earlier for earlier, _ in recent]), None)
