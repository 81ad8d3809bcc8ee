"""Which shared facts the model took for decisions."""

from collections.abc import Collection, Mapping

from memory.store.database import Db, array


def of(db: Db, facts: Collection[int]) -> dict[int, bool]:
    """Tell, for each of some facts that the model has read, whether it is a decision."""
    sql = "SELECT record_id, decided FROM decisions WHERE record_id IN (SELECT value FROM json_each(?))"
    return {row[0]: bool(row[1]) for row in db.execute(sql, (array(facts),))}


def note(db: Db, decided: Mapping[int, bool]) -> None:
    """Keep what the model said of those facts that are still stored."""
    sql = "INSERT INTO decisions SELECT record_id, ? FROM facts WHERE record_id = ? ON CONFLICT DO NOTHING"
    db.executemany(sql, [(verdict, fact) for fact, verdict in decided.items()])
