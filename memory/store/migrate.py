"""Numbered migrations. `PRAGMA user_version` counts those applied."""

import sqlite3
from importlib.resources import files
from pathlib import Path

from filelock import FileLock

from memory.errors import MnemobotError


def scripts() -> list[str]:
    """Return every migration, in order."""
    folder = files("memory.store") / "migrations"
    found = sorted((item for item in folder.iterdir() if item.name.endswith(".sql")), key=lambda item: item.name)
    return [item.read_text(encoding="utf-8") for item in found]


def migrate(db: sqlite3.Connection, path: Path) -> None:
    """Bring a database up to date, each step whole or not at all. One from a newer release is left untouched."""
    steps = scripts()
    if _version(db) == len(steps):
        return
    with FileLock(path.with_name("migrate.lock")):
        applied = _version(db)
        if applied > len(steps):
            raise MnemobotError(
                f"{path} was written by a newer mnemobot (format {applied}; this one reads up to {len(steps)}): "
                "upgrade mnemobot."
            )
        db.execute("PRAGMA journal_mode = WAL").fetchall()
        for number, script in enumerate(steps[applied:], applied + 1):
            try:
                db.executescript(f"BEGIN IMMEDIATE;\n{script}\nPRAGMA user_version = {number};\nCOMMIT;")
            finally:
                db.rollback()


def _version(db: sqlite3.Connection) -> int:
    return int(db.execute("PRAGMA user_version").fetchall()[0][0])
