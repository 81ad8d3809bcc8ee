"""Opting out of memory, and back in. A workspace of None means all of them."""

from datetime import datetime

from memory.records.facts import About, Subject
from memory.store import places, tombstones
from memory.store.database import Db


def opt_out(db: Db, workspace: str | None, person: str, now: datetime) -> None:
    """Bar all that a person writes from now on."""
    tombstones.add(db, [tombstones.of_opt_out(workspace or tombstones.EVERY_WORKSPACE, person)])
    if not workspace:
        tombstones.add(db, [tombstones.of_last_opt_out(person)], now)


def opt_in(db: Db, workspace: str | None, person: str, now: datetime) -> bool:
    """End an opt-out, and tell whether there was one. One that covers every workspace still holds in the others."""
    if workspace:
        ended = [workspace] if tombstones.opted_out(db, workspace, person) else []
        tombstones.remove(db, tombstones.of_opt_out(workspace, person))
    else:
        every = (tombstones.EVERY_WORKSPACE, *places.workspaces(db))
        ended = [where for where in every if tombstones.remove(db, tombstones.of_opt_out(where, person))]
    # What they wrote meanwhile must not arrive later, by an import or a catch-up.
    tombstones.add(db, [tombstones.of_absence(where, person) for where in ended], now)
    return bool(ended)


def allow_reports(db: Db, workspace: str, person: str, *, allowed: bool) -> None:
    """Let other members have things noted about a person, or bar that."""
    if allowed:
        tombstones.remove(db, _of_reports(workspace, person))
    else:
        tombstones.add(db, [_of_reports(workspace, person)])


def refuses_reports(db: Db, workspace: str, person: str) -> bool:
    """Tell whether a person has barred reports."""
    return tombstones.has(db, _of_reports(workspace, person))


def _of_reports(workspace: str, person: str) -> bytes:
    """No fact's key has brackets."""
    return tombstones.of_key(workspace, Subject(About.PERSON, person), "(reports)")
