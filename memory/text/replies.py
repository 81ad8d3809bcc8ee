"""Which earlier message each one follows, where several exchanges cross in one channel."""

import re
from collections.abc import Collection, Sequence
from functools import cache, lru_cache
from typing import NamedTuple

from memory.text.terms import STOP_WORDS, folded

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


def links(talk: Sequence[Said], wanted: Collection[int]) -> dict[int, int | None]:
    """Give some of a run of messages the one that each replies to, or else most likely answers or continues."""
    bearers: dict[str, list[str]] = {}
    for person, name in {said.author: _first_name(said.author_name) for said in talk}.items():
        if name:
            bearers.setdefault(name, []).append(person)

    @cache
    def near(place: int) -> list[int]:
        return [at for at in range(place - 1, max(place - LOOK_BACK, 0) - 1, -1) if _close(talk[at], talk[place])]

    @cache
    def called(place: int) -> Said | None:
        named = _named(talk[place], bearers)
        return next((talk[at] for at in near(place) if talk[at].author in named), None) if named else None

    def addressee(place: int) -> str | None:
        return talk[place].parent_author or (other.author if (other := called(place)) else None)

    def followed(place: int) -> int | None:
        other = called(place) or _continued(talk[place], [(talk[at], addressee(at)) for at in near(place)])
        return other.id if other else None

    return {said.id: said.parent or followed(place) for place, said in enumerate(talk) if said.id in wanted}


@lru_cache(maxsize=4096)
def _first_name(name: str) -> str:
    """Return the word by which someone is called, or '' if that could be any word."""
    first = folded(name).strip().partition(" ")[0]
    return first if len(first) > 1 and first not in STOP_WORDS else ""


def _close(earlier: Said, said: Said) -> bool:
    return earlier.episode == said.episode or said.time - earlier.time < _GAP_SECONDS


def _named(said: Said, bearers: dict[str, list[str]]) -> set[str]:
    """Return the other speakers whom a message names."""
    edges = folded(f"{said.text[:_EDGE_CHARS]} {said.text[-_EDGE_CHARS:]}")
    return {
        person
        for name in filter(edges.__contains__, bearers)
        if re.search(rf"(?<![a-z0-9]){re.escape(name)}(?![a-z0-9])", edges)
        for person in bearers[name]
        if person != said.author
    }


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
