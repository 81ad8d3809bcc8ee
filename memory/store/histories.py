"""When values began, for those keys where that can be told without loading their versions."""

import json
from collections.abc import Collection, Iterable

from memory.records.audience import Scope
from memory.records.facts import Subject
from memory.store import facts, records
from memory.store.database import Db, array, listed

_REPEATED = "(SELECT count(*) > 1 FROM sources WHERE record_id = f.record_id AND quote != '')"
# Each version of a plain key begins a new value as it is stated: none waits, retracts, repeats or is outranked.
# SQL folds only the case of ASCII, so other values might be repeats.
_PLAIN = f"""max(f.change = 'retract' OR f.since IS NOT NULL) = 0 AND (count(*) = 1 AND max(f.until) IS NULL OR
                max(f.locked + f.yields) = 0 AND count(DISTINCT lower(replace(f.value, ' ', ''))) = count(*)
                AND count(DISTINCT 2 * f.by_admin + (f.subject = r.author)) = 1
                AND max(f.value GLOB '*[^ -~]*') = 0 AND NOT max({_REPEATED}))"""


def starts(
    db: Db, scope: Scope, subjects: Iterable[Subject], versions: Collection[int]
) -> tuple[dict[int, float], list[int]]:
    """Take some subjects' readable versions, and some more. Give the time of each whose key is plain, to a millisecond.

    With those come all the readable versions of the other keys.
    """
    of_subjects = "json_each(:subjects) s CROSS JOIN facts f ON f.subject = s.value ->> 0 AND f.about = s.value ->> 1"
    of_versions = """(SELECT DISTINCT subject, about, key FROM facts
                      WHERE record_id IN (SELECT value FROM json_each(:ids))
                      AND (subject, about) NOT IN (SELECT s.value ->> 0, s.value ->> 1 FROM json_each(:subjects) s)) k
                     CROSS JOIN facts f USING (subject, about, key)"""
    sql = f"""SELECT json_group_array(json_array(plain, json(versions))) FROM (
                  SELECT {_PLAIN} AS plain,
                         json_group_array(json_array(r.id, r.time)) AS versions
                  FROM {{}} CROSS JOIN records r ON r.id = f.record_id
                  CROSS JOIN conversations c ON c.id = r.conversation_id
                  WHERE {facts.VISIBLE} GROUP BY f.subject, f.about, f.key)"""
    chosen = {"subjects": json.dumps([(one.id, one.about) for one in subjects]), "ids": array(versions)}
    own, others = (
        listed(db, sql.format(rows), records.readable(scope) | chosen) for rows in (of_subjects, of_versions)
    )
    times = {id_: round(time, 3) for plain, of_key in own if plain for id_, time in of_key}
    times |= {id_: round(time, 3) for plain, of_key in others if plain for id_, time in of_key if id_ in versions}
    return times, [id_ for plain, of_key in (*own, *others) if not plain for id_, _ in of_key]
