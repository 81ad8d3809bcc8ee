"""For which audiences each version of a key stands, worked out once for them all."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from itertools import combinations

from memory.records.facts import Change, Fact, holding, upcoming

# With more rooms than this, there are too many audiences to try each.
_MOST_ROOMS_TRIED = 5


def listed(versions: Sequence[Fact], now: datetime) -> set[int]:
    """Return the ids of the versions that hold or are announced."""
    return {fact.id for find in (holding, upcoming) for fact in find(versions, now=now)}


def ending_rooms(of_key: Sequence[Fact], room_of: Mapping[int, int], now: datetime) -> dict[int, list[int]] | None:
    """Give each version that stands for the readers of its own room, with the rooms whose readers know it has ended.

    `room_of` is by version. None if what stands for some audience cannot be told that way.
    """
    rooms = sorted({room_of[fact.id] for fact in of_key})

    def standing_for(readable: Collection[int]) -> set[int]:
        return listed([fact for fact in of_key if room_of[fact.id] in readable], now)

    ended: dict[int, list[int]] = {version: [] for room in rooms for version in standing_for([room])}
    if len(rooms) == 1:
        return ended
    pairs = {pair: standing_for(pair) for pair in combinations(rooms, 2)}
    for (one, other), stand in pairs.items():
        for version in (version for version in ended if room_of[version] in (one, other) and version not in stand):
            ended[version].append(other if room_of[version] == one else one)
    if _is_plain(of_key):
        return ended
    if len(rooms) > _MOST_ROOMS_TRIED:
        return None
    for readable in (set(some) for size in range(2, len(rooms) + 1) for some in combinations(rooms, size)):
        told = {version for version, by in ended.items() if room_of[version] in readable and readable.isdisjoint(by)}
        if told != standing_for(readable):
            return None
    return ended


def next_change(of_key: Sequence[Fact], now: datetime) -> datetime | None:
    """Return when a value next starts or expires."""
    times = (time for fact in of_key for time in (fact.claim.since, fact.claim.until))
    return min((time for time in times if time and time > now), default=None)


def _is_plain(of_key: Sequence[Fact]) -> bool:
    """Tell whether only a later version can end one, whatever else is readable: none outranks, waits or retracts."""
    ranks = {(fact.claim.by_admin, fact.claim.is_report) for fact in of_key}
    learned = [fact.learned for fact in sorted(of_key, key=lambda fact: fact.id)]
    special = any(one.locked or one.yields or one.claim.since or one.claim.change is Change.RETRACT for one in of_key)
    return len(ranks) == 1 and not special and learned == sorted(learned)
