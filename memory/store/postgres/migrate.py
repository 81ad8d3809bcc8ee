"""Numbered migrations. A number means the same tables as in SQLite, and the table `format` holds the last applied."""

from importlib.resources import files

from psycopg import errors

from memory.errors import MnemobotError
from memory.store.postgres import locks
from memory.store.postgres.connection import SCHEMA, Connection

_EXTENSION = "vector"
# The first with `halfvec`.
_OLDEST_PGVECTOR = (0, 7)


def scripts() -> dict[int, str]:
    """Return every migration by its number, in order."""
    folder = files("memory.store.postgres") / "migrations"
    found = sorted((item for item in folder.iterdir() if item.name.endswith(".sql")), key=lambda item: item.name)
    return {int(item.name[:4]): item.read_text(encoding="utf-8") for item in found}


def format_of(db: Connection, name: str) -> int:
    """Return a store's format, or 0 if there is none. A newer release's store, or another program's, is refused."""
    tables = {row[0] for row in db.execute("SELECT tablename FROM pg_tables WHERE schemaname = ?", (SCHEMA,))}
    if not tables:
        return 0
    if not {"format", "tombstones"} <= tables:
        raise MnemobotError(f"The schema {SCHEMA} of {name} is another program's: give another database.")
    applied, known = int(db.execute("SELECT number FROM format").fetchone()[0]), max(scripts())
    if applied > known:
        raise MnemobotError(
            f"{name} was written by a newer mnemobot (format {applied}; this one reads up to {known}): "
            "upgrade mnemobot."
        )
    return applied


def migrate(db: Connection, name: str) -> None:
    """Bring a store up to date in one transaction. Of processes that start together, the first does it."""
    with db.raw.transaction():
        db.run(f"SELECT pg_advisory_xact_lock({locks.OPENING})")
        db.find_tables()
        applied, steps = format_of(db, name), scripts()
        if applied == max(steps):
            return
        require_alone(db, name, "upgraded")
        if not applied:
            _create(db, name)
        db.run("\n;".join(script for number, script in steps.items() if number > applied))
        db.execute("UPDATE format SET number = ?", (max(steps),))


def require_alone(db: Connection, name: str, purpose: str) -> None:
    """Fail if another process has the store open, and keep others out until the transaction ends."""
    if not db.execute(f"SELECT pg_try_advisory_xact_lock({locks.OPEN})").fetchone()[0]:
        raise MnemobotError(f"{name} cannot be {purpose} while another mnemobot has it open: stop that one.")


def pgvector_of(db: Connection, name: str) -> tuple[str, bool]:
    """Return the extension's version, and whether the database has it yet. One that will not do is refused."""
    sql = "SELECT installed_version, default_version FROM pg_available_extensions WHERE name = ?"
    if not (row := db.execute(sql, (_EXTENSION,)).fetchone()):
        raise MnemobotError(f"{name} lacks the extension pgvector: install it on the server, version 0.7 or later.")
    version = str(row[0] or row[1])
    if tuple(map(int, version.split(".")[:2])) < _OLDEST_PGVECTOR:
        raise MnemobotError(
            f"{name} has pgvector {version}: install 0.7 or later on the server, "
            "and have a superuser run `ALTER EXTENSION vector UPDATE` in that database."
        )
    return version, bool(row[0])


def _create(db: Connection, name: str) -> None:
    pgvector_of(db, name)
    try:
        db.run("RESET search_path; CREATE EXTENSION IF NOT EXISTS vector")
    except errors.InsufficientPrivilege:
        raise MnemobotError(
            f"{name} lacks the extension pgvector: have a superuser run `CREATE EXTENSION vector` in that database."
        ) from None
    if db.execute("SELECT to_regnamespace(?) IS NULL", (SCHEMA,)).fetchone()[0]:
        db.run(f"CREATE SCHEMA {SCHEMA}")
    db.find_tables()
