"""Opting out of memory, and back in. A workspace of None means all of them."""

from datetime import datetime

from memory.store import places, tombstones
from memory.store.database import Db


def opt_out(db: Db, workspace: str | None, person: str) -> None:
    """Bar all that a person writes from now on."""
    tombstones.add(db, [tombstones.of_opt_out(workspace or tombstones.EVERY_WORKSPACE, person)])


def opt_in(db: Db, workspace: str | None, person: str, now: datetime) -> bool:
    """End the opt-outs that apply in a workspace, and tell whether there was one."""
    chosen = [workspace] if workspace else places.workspaces(db)
    ended = [
        where
        for where in (tombstones.EVERY_WORKSPACE, *chosen)
        if tombstones.remove(db, tombstones.of_opt_out(where, person))
    ]
    # What they wrote meanwhile must not arrive later, by an import or a catch-up.
    tombstones.add(db, [tombstones.of_absence(where, person) for where in ended], now)
    return bool(ended)
