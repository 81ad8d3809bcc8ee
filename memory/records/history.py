"""From when to when each value of a fact held."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime

from memory.records.facts import Fact, replay, same_value, slots


@dataclass(frozen=True)
class Validity:
    """One unbroken stretch in which a value held, and the versions that stated it."""

    versions: tuple[Fact, ...]
    start: datetime
    # None while it still holds.
    end: datetime | None = None

    @property
    def fact(self) -> Fact:
        """The version that stands for it: the one that holds, or else the one that began it."""
        return self.versions[0 if self.end else -1]

    def touches(self, start: float, end: float) -> bool:
        """Tell whether it held at some moment of a period, in seconds since 1970."""
        return self.start.timestamp() < end and (self.end is None or self.end.timestamp() > start)


def validities(versions: Iterable[Fact], now: datetime) -> list[Validity]:
    """Return the validities of these versions, earliest first. When each was learned plays no part."""
    found = [validity for of_key in slots(versions) for validity in _of_one_key(of_key, now)]
    return sorted(found, key=lambda validity: (validity.start, validity.fact.id))


def _of_one_key(versions: list[Fact], now: datetime) -> Iterator[Validity]:
    running: list[Validity] = []
    for time, values in replay(versions, now):
        before, running = running, []
        for fact in values:
            same = next((each for each in before if _goes_on(each, fact, time)), None)
            before = [each for each in before if each is not same]
            stated = (*(each for each in (same.versions if same else ()) if each.id != fact.id), fact)
            running.append(Validity(stated, same.start if same else time))
        yield from (Validity(each.versions, each.start, _expiry(each, time) or time) for each in before)
    yield from (Validity(each.versions, each.start, _expiry(each, now)) for each in running)


def _goes_on(validity: Validity, fact: Fact, time: datetime) -> bool:
    return same_value(validity.fact.claim.value, fact.claim.value) and not _expiry(validity, time)


def _expiry(validity: Validity, by: datetime) -> datetime | None:
    until = validity.versions[-1].claim.until
    return until if until and until <= by else None
