"""How far each workspace has come with its welcome."""

from datetime import datetime

from memory.records.entries import Place
from memory.store import marks
from memory.store.database import Db

_OFFERED = "offered"
_DONE = "done"


def claim(db: Db, place: Place, joined: datetime | None = None) -> bool:
    """Note that a place's workspace is being offered its welcome, and tell whether it was owed one.

    One that was `joined` while a release without welcomes ran is not, even if nothing of it is stored.
    """
    served_until = marks.number(db, f"served without welcomes {place.platform}")
    if marks.mark(db, _name(place.workspace)) or (joined and served_until and joined.timestamp() <= served_until):
        return False
    marks.set_mark(db, _name(place.workspace), _OFFERED)
    return True


def release(db: Db, workspace: str) -> None:
    """Owe a workspace its welcome again."""
    db.execute("DELETE FROM marks WHERE name = ?", (_name(workspace),))


def finish(db: Db, workspace: str) -> None:
    """Note that an admin has set a workspace up."""
    marks.set_mark(db, _name(workspace), _DONE)


def is_done(db: Db, workspace: str) -> bool:
    """Tell whether a workspace has been set up, or was served before there were welcomes."""
    return bool(marks.mark(db, _name(workspace)) == _DONE)


def _name(workspace: str) -> str:
    return f"welcome {workspace}"
