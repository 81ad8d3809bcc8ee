"""The audit log of edits and erasures. It says who did what, and never holds the content."""

from memory.records.audience import Scope
from memory.records.entries import Place
from memory.records.results import Action
from memory.store import places, records
from memory.store.database import Db, moment


def add(db: Db, place: Place, action: Action) -> None:
    """Record an action. Whoever can read the place where it was taken can read of it."""
    db.execute(
        """INSERT INTO actions (conversation_id, time, actor, action, person, detail, workspace_wide)
           VALUES (?, ?, ?, ?, ?, ?, ?)""",
        (
            *(places.ensure(db, place).conversation, action.time.timestamp()),
            *(action.actor, action.action, action.person, action.detail, action.workspace_wide),
        ),
    )


def newest(db: Db, scope: Scope, *, wide: bool, limit: int, offset: int = 0) -> list[Action]:
    """Load a page of the readable actions, newest first, and if `wide` those that concern the whole workspace."""
    sql = f"""SELECT a.time, actor, action, person, detail, workspace_wide
              FROM actions a JOIN places USING (conversation_id)
              WHERE workspace_id = :workspace AND ({records.READABLE} OR (workspace_wide AND :wide))
              ORDER BY a.id DESC LIMIT :limit OFFSET :offset"""
    rows = db.execute(sql, records.readable(scope) | {"wide": wide, "limit": limit, "offset": offset})
    return [Action(moment(row[0]), *row[1:]) for row in rows]
