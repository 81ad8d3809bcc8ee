"""Numbered migrations. `PRAGMA user_version` counts those applied."""

from importlib.resources import files
from pathlib import Path

from memory.errors import MnemobotError
from memory.store.sqlite.connection import Connection, require_alone


def scripts() -> list[str]:
    """Return every migration, in order."""
    folder = files("memory.store.sqlite") / "migrations"
    found = sorted((item for item in folder.iterdir() if item.name.endswith(".sql")), key=lambda item: item.name)
    return [item.read_text(encoding="utf-8") for item in found]


def format_of(db: Connection, path: Path) -> int:
    """Return how many migrations a store has had. A newer release's store, or another program's, is refused."""
    applied, known = int(db.execute("PRAGMA user_version").fetchall()[0][0]), len(scripts())
    if applied > known:
        raise MnemobotError(
            f"{path} was written by a newer mnemobot (format {applied}; this one reads up to {known}): "
            "upgrade mnemobot."
        )
    tables = {row[0] for row in db.execute("SELECT name FROM sqlite_schema")}
    if (tables or applied) and not (applied and "tombstones" in tables):
        raise MnemobotError(f"{path} is another program's database: give the path of one of mnemobot's.")
    return applied


def migrate(db: Connection, path: Path, upto: int | None = None) -> None:
    """Bring a store up to date in one transaction, so that after a failure the release before still opens it."""
    applied, steps = format_of(db, path), scripts()[:upto]
    if applied == len(steps):
        return
    if applied:
        require_alone(db, path, "upgraded")
    pending = "\n;".join(steps[applied:])
    try:
        db.executescript(f"BEGIN IMMEDIATE;\n{pending}\n;PRAGMA user_version = {len(steps)};\nCOMMIT;")
    finally:
        db.rollback()
