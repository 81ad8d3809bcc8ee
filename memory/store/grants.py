"""Sign-in links, sessions and tokens, by the digests of their secrets."""

import hashlib
from collections.abc import Collection
from datetime import datetime

from memory.records.grants import Grant, GrantKind
from memory.store import places
from memory.store.database import Db, Row, moment

_GRANTS = """SELECT g.*, w.external_id AS workspace, w.platform FROM grants g
             JOIN workspaces w ON w.id = g.workspace_id WHERE g.expires > :now"""


def add(db: Db, grant: Grant, secret: str) -> Grant:
    """Store a grant, and drop those that have expired."""
    db.execute("DELETE FROM grants WHERE expires <= ?", (grant.created.timestamp(),))
    if not places.workspace_id(db, grant.workspace):
        db.execute("INSERT INTO workspaces (external_id) VALUES (?)", (grant.workspace,))
    if grant.platform:
        places.set_platform(db, grant.workspace, grant.platform)
    db.execute(
        """INSERT INTO grants (digest, kind, workspace_id, person, label, channel, writes, by_operator, admin,
                               created, expires) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)""",
        (
            *(_digest(secret), grant.kind, places.workspace_id(db, grant.workspace), grant.person, grant.label),
            *(grant.channel, grant.writes, grant.by_operator, grant.admin),
            *(grant.created.timestamp(), grant.expires.timestamp()),
        ),
    )
    added = find(db, grant.kind, secret, grant.created)
    assert added is not None
    return added


def find(db: Db, kind: GrantKind, secret: str, now: datetime) -> Grant | None:
    """Look up the grant that a secret stands for, unless it has expired."""
    wanted = {"digest": _digest(secret), "kind": kind, "now": now.timestamp()}
    row = db.execute(f"{_GRANTS} AND digest = :digest AND kind = :kind", wanted).fetchone()
    return _grant(row) if row else None


def live(db: Db, kind: GrantKind, workspace: str | None, person: str | None, now: datetime) -> list[Grant]:
    """List the grants of a kind, newest first. None stands for every workspace, or everyone."""
    sql = f"""{_GRANTS} AND kind = :kind AND w.external_id = coalesce(:workspace, w.external_id)
              AND person = coalesce(:person, person) ORDER BY g.id DESC"""
    wanted = {"kind": kind, "workspace": workspace, "person": person, "now": now.timestamp()}
    return [_grant(row) for row in db.execute(sql, wanted)]


def note_use(db: Db, grant: int, now: datetime) -> None:
    """Note when a grant was last used."""
    db.execute("UPDATE grants SET last_used = ? WHERE id = ?", (now.timestamp(), grant))


def remove(db: Db, ids: Collection[int]) -> None:
    """End some grants."""
    db.executemany("DELETE FROM grants WHERE id = ?", [(each,) for each in ids])


def _digest(secret: str) -> bytes:
    """A secret has 256 random bits, so a slow or salted hash would add nothing."""
    return hashlib.sha256(secret.encode(errors="replace")).digest()


def _grant(row: Row) -> Grant:
    return Grant(
        GrantKind(row["kind"]),
        row["workspace"],
        row["person"],
        moment(row["created"]),
        moment(row["expires"]),
        row["label"],
        row["channel"],
        bool(row["writes"]),
        bool(row["by_operator"]),
        bool(row["admin"]),
        row["id"],
        None if row["last_used"] is None else moment(row["last_used"]),
        row["platform"],
    )
