"""Taking back what a member wrote, or all that was written since a time."""

from collections.abc import Collection
from datetime import datetime

from memory.records.audience import Scope
from memory.store import endorsements, erasure, questions, records, tombstones
from memory.store.database import Db, array, listed

_IDS = "(SELECT value FROM json_each(?))"


def written(db: Db, scope: Scope, person: str | None, since: datetime | None, *, only_readable: bool) -> list[int]:
    """List what people wrote outside DMs, and what was stored as their word. An edit dates from when it was read."""
    sql = f"""SELECT json_group_array(r.id) FROM places p CROSS JOIN records r ON r.conversation_id = p.conversation_id
              LEFT JOIN messages m ON m.record_id = r.id
              WHERE p.workspace_id = :workspace AND p.visibility != 'dm' AND (NOT :only_readable OR {records.READABLE})
              AND r.author != '' AND (:person IS NULL OR r.author = :person) AND coalesce(m.role, '') != 'assistant'
              AND r.id NOT IN (SELECT record_id FROM reverted)
              AND (r.time >= :since OR r.id IN (SELECT id FROM edited))"""
    edited = """WITH read_again AS MATERIALIZED (
                    SELECT s.record_id, s.source_id FROM (
                        SELECT record_id FROM facts WHERE workspace_id = :workspace AND learned >= :since
                        UNION ALL SELECT record_id FROM proposals WHERE workspace_id = :workspace AND learned >= :since
                    ) claim CROSS JOIN sources s ON s.record_id = claim.record_id
                    CROSS JOIN messages m ON m.record_id = s.source_id WHERE m.revised AND s.quote != ''),
                edited AS (SELECT record_id AS id FROM read_again UNION SELECT source_id FROM read_again)"""
    chosen = {"person": person, "since": since.timestamp() if since else 0, "only_readable": only_readable}
    return listed(db, f"{edited} {sql}", records.readable(scope) | chosen)


def take_back(db: Db, ids: Collection[int], now: datetime) -> None:
    """Erase records, with all that came of them. Messages stay in the log, and nothing is drawn from them again."""
    sql = f"SELECT id, workspace, channel, message_id FROM entries WHERE id IN {_IDS} AND kind = 'message'"
    said = {row[0]: tombstones.of_reverted(*row[1:]) for row in db.execute(sql, (array(ids),)).fetchall()}
    tombstones.add(db, said.values())
    endorsements.note_reverted(db, said)
    questions.withdraw(db, said)
    erasure.withdraw(db, [record for record in ids if record not in said], said, now)


def repeat(db: Db, digests: Collection[bytes], now: datetime) -> None:
    """Take back, in an older copy, the messages that some tombstones name. Other records have their own."""
    sql = "SELECT id, workspace, channel, message_id FROM entries WHERE kind = 'message'"
    if ids := [row[0] for row in (db.execute(sql) if digests else ()) if tombstones.of_reverted(*row[1:]) in digests]:
        take_back(db, ids, now)
