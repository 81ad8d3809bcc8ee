"""The audit log of edits and erasures. It says who did what, and never holds the content."""

from collections.abc import Sequence

from memory.records.audience import Scope
from memory.records.entries import Place
from memory.records.facts import About, Claim
from memory.records.pages import EVERYTHING, ListFilter
from memory.records.results import Action
from memory.store import filters, places, records
from memory.store.database import Db, moment
from memory.text.terms import terms

_READABLE = f"""(SELECT a.id, a.time, actor AS author, action, iif(person = '', '', 'person') AS about,
                        person AS subject, detail, workspace_wide, room
                 FROM actions a JOIN places USING (conversation_id) WHERE workspace_id = :workspace)
                WHERE ({records.READABLE} OR (workspace_wide AND :wide))"""
_WORDED = "NOT EXISTS (SELECT 1 FROM json_each(:words) w WHERE instr(lower(action), w.value) = 0)"


def naming(versions: Sequence[Claim]) -> tuple[str, str]:
    """Return an action's `person` and `detail` for a fact that is gone: its name, unless that gives a value away.

    Of a shared fact the person is whoever stated it first, so that its name is erased when they are forgotten.
    """
    first = min(versions, key=lambda claim: claim.time)
    subject = first.subject
    name = f"{subject.id if subject.about is About.THING else ''} {first.key.replace('_', ' ')}"
    values = (set(terms(claim.value)) for claim in versions)
    tells = any(value and value.issubset(terms(name)) for value in values)
    named = "" if tells or not first.key else f"{first.key}:{subject.about}:{subject.id if subject.shared else ''}"
    return subject.person or first.speaker, f"key:{named}"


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


def newest(
    db: Db, scope: Scope, wanted: ListFilter = EVERYTHING, *, wide: bool, limit: int, offset: int = 0
) -> list[Action]:
    """Load a page of the readable actions, newest first, and if `wide` those that concern the whole workspace."""
    conditions, parameters = filters.conditions(db, scope, wanted, worded=_WORDED)
    sql = f"""SELECT time, author, action, subject, detail, workspace_wide FROM {_READABLE} AND {conditions}
              ORDER BY id DESC LIMIT :limit OFFSET :offset"""
    rows = db.execute(sql, parameters | {"wide": wide, "limit": limit, "offset": offset})
    return [Action(moment(row[0]), *row[1:]) for row in rows]


def total(db: Db, scope: Scope, wanted: ListFilter, *, wide: bool) -> int:
    """Count what `newest` lists."""
    conditions, parameters = filters.conditions(db, scope, wanted, worded=_WORDED)
    sql = f"SELECT count(*) FROM {_READABLE} AND {conditions}"
    return int(db.execute(sql, parameters | {"wide": wide}).fetchone()[0])
