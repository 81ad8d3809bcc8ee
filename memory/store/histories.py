"""When values began, for those keys where that can be told without loading their versions."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from memory.records.audience import Scope
from memory.records.facts import Change, Subject, same_value
from memory.store import facts, records
from memory.store.database import Db, array, listed, tuples

_OF_SUBJECTS = "json_each(:subjects) s CROSS JOIN facts f ON f.subject = s.value ->> 0 AND f.about = s.value ->> 1"
_OF_VERSIONS = """(SELECT DISTINCT subject, about, key FROM facts v
                   WHERE record_id IN (SELECT value FROM json_each(:ids))
                   AND (subject, about) NOT IN (SELECT s.value ->> 0, s.value ->> 1 FROM json_each(:subjects) s)
                   {}) k CROSS JOIN facts f USING (subject, about, key)"""
_OF_KEYS = """json_each(:keys) s CROSS JOIN facts f
              ON f.subject = s.value ->> 0 AND f.about = s.value ->> 1 AND f.key = s.value ->> 2"""
# No value of a key begins before the least of these among its versions.
_EARLIEST = "min(r.time, coalesce(f.since, r.time))"
_BEGUN = f"""AND EXISTS (SELECT 1 FROM facts f CROSS JOIN records r ON r.id = f.record_id
                         WHERE (f.subject, f.about, f.key) = (v.subject, v.about, v.key)
                         AND {facts.WITHIN_REACH} AND {_EARLIEST} < :until)"""
_SELECT = f"""SELECT json_group_array(json_array(
                  f.about || ' ' || f.key || ' ' || f.subject, r.time, r.id, f.change, f.value,
                  f.since IS NOT NULL OR f.until IS NOT NULL OR f.locked OR f.yields,
                  iif(f.by_admin, 2, 0) + iif(f.subject = r.author, 1, 0)))
              FROM {{}} CROSS JOIN records r ON r.id = f.record_id
              CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE {facts.VISIBLE}"""


class _Version(NamedTuple):
    key: str
    time: float
    id: int
    change: str
    value: str
    # It starts later, expires, is locked or yields.
    special: bool
    rank: int


class Beginning(NamedTuple):
    """The keys, each after its subject's id and kind, that have all of some subjects' values begun before a time."""

    keys: list[tuple[str, str, str]]
    until: float


def beginning(db: Db, workspace: int, subjects: Iterable[Subject], most: int) -> Beginning | None:
    """Find the keys of some subjects' earliest versions, whatever their audience. None if there are under `most`."""
    sql = f"""SELECT json_group_array(json_array(early, subject, about, key)) FROM (
                  SELECT {_EARLIEST} AS early, f.subject, f.about, f.key FROM {_OF_SUBJECTS}
                  CROSS JOIN records r ON r.id = f.record_id WHERE {facts.WITHIN_REACH} ORDER BY early LIMIT :limit)"""
    rows = listed(db, sql, {"workspace": workspace, "subjects": facts.bound(subjects), "limit": most})
    if len(rows) < most:
        return None
    return Beginning(list({(subject, about, key) for _, subject, about, key in rows}), max(rows)[0])


def starts(
    db: Db, scope: Scope, subjects: Iterable[Subject], versions: Collection[int], within: Beginning | None
) -> tuple[dict[int, float], list[int]]:
    """Take some subjects' readable versions, and some more. Give the time of each whose key is plain, to a millisecond.

    With those come all the readable versions of the other keys. Keys that begin after `within` are left out.
    """
    chosen = records.readable(scope) | {"subjects": facts.bound(subjects), "ids": array(versions)}
    sources = _OF_SUBJECTS, _OF_VERSIONS.format("")
    if within:
        chosen |= {"keys": tuples(within.keys), "until": within.until}
        sources = _OF_KEYS, _OF_VERSIONS.format(_BEGUN)
    own, others = (listed(db, _SELECT.format(rows), chosen) for rows in sources)
    keys: dict[str, list[_Version]] = defaultdict(list)
    for version in map(_Version._make, sorted((*own, *others))):
        keys[version.key].append(version)
    sql = """SELECT json_group_array(j.value) FROM json_each(?) j
             WHERE (SELECT count(*) FROM sources WHERE record_id = j.value AND quote != '') > 1"""
    repeated = set(listed(db, sql, (array(one.id for of_key in keys.values() for one in of_key[:-1]),)))
    tangled = {one.id for of_key in keys.values() if not _is_plain(of_key, repeated) for one in of_key}
    wanted = [*own, *(row for row in others if row[2] in versions)]
    return {id_: round(time, 3) for _, time, id_, *_ in wanted if id_ not in tangled}, list(tangled)


def _is_plain(of_key: Sequence[_Version], repeated: Collection[int]) -> bool:
    """Tell whether each version, oldest first, began a new value as it was stated."""
    first = of_key[0]
    if len(of_key) == 1:
        return not first.special and first.change != Change.RETRACT
    if any(
        one.special or one.change == Change.RETRACT or one.rank != first.rank or one.id in repeated for one in of_key
    ):
        return False
    held = [first.value]
    for before, version in pairwise(of_key):
        if version.id < before.id or any(same_value(value, version.value) for value in held):
            return False
        held = [*held, version.value] if version.change == Change.ADD else [version.value]
    return True
