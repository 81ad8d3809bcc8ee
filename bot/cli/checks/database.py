"""Checking PostgreSQL: the driver, the server, the bot's rights, and the store. Nothing here changes any of them."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from rich.filesize import decimal

from bot.cli import runtime
from bot.cli.checks import storage
from bot.protocol.findings import Finding, Level
from bot.settings import Settings
from memory import MnemobotError
from memory.store import places
from memory.store.database import require_driver

if TYPE_CHECKING:
    from memory.store.postgres.inspection import Server

_RISKS_WHEN_OFF = {
    "fsync": "a power cut can destroy the database",
    "full_page_writes": "a power cut can damage the database, on most file systems",
    "synchronous_commit": "a crash can lose acknowledged messages, and undo erasures",
    "autovacuum": "the tables grow and slow down between sweeps",
}
# The values with which no ordinary statement is logged.
_QUIET = {
    "log_statement": ("none", "ddl"),
    "log_min_duration_statement": ("-1",),
    "log_min_duration_sample": ("-1",),
    "log_transaction_sample_rate": ("0",),
}


def database(settings: Settings) -> Iterator[Finding]:
    """Check all that the bot needs of the server, and what would keep erased text there."""
    require_driver()
    from memory.store.postgres import inspection

    with inspection.inspected(str(settings.database_url)) as (server, db):
        yield Finding(f"{settings.store_name} answers: version {server.version}, with pgvector {server.pgvector}.")
        _require_fit(server)
        yield from _risks(server)
        settings.require_key_acknowledged()
        yield from _encryption(settings)
        if left := runtime.left_behind(settings, is_empty=not (server.has_store and places.workspaces(db))):
            yield Finding(left, Level.WARNING)
        if not server.has_store:
            yield Finding("It has no store yet: the first start creates it.")
        elif server.is_outdated:
            cure = "take a backup, stop every process, and start them again"
            yield Finding(f"It has an earlier release's format: {cure}.", Level.WARNING)
        else:
            yield Finding(f"The store has this release's format, and takes {decimal(inspection.size(db))}.")
            if holder := inspection.keeping_erased_rows(db):
                yield Finding(f"No vacuum can remove erased rows yet: end {holder} on the server.", Level.WARNING)
            yield from storage.failing_episodes(db)
            yield from storage.languages(settings, db)


def _require_fit(server: "Server") -> None:
    if server.is_replica:
        raise MnemobotError("It is a replica: point MNEMOBOT_DATABASE_URL at the primary server.")
    if not (server.has_pgvector or server.is_superuser):
        raise MnemobotError(
            "pgvector is not in this database yet: have a superuser run `CREATE EXTENSION vector` there."
        )
    if not server.has_rights:
        owned = "the schema mnemobot and its tables" if server.has_store else "the database"
        raise MnemobotError(f"The user in MNEMOBOT_DATABASE_URL lacks rights: make it the owner of {owned}.")


def _risks(server: "Server") -> Iterator[Finding]:
    for name, risk in _RISKS_WHEN_OFF.items():
        if server.settings[name] == "off":
            yield Finding(f"With {name} off, {risk}: turn it on.", Level.WARNING)
    for name, cure in _copying_to_log(server.settings):
        yield Finding(f"{name} copies chat text to the server's log, beyond erasure: set {cure} to 0.", Level.WARNING)
    if server.settings["archive_mode"] != "off":
        yield Finding("Its write-ahead log is archived, so erased text lasts as long as you keep the archive.")
    if server.in_the_clear:
        cure = "add ?sslmode=verify-full to MNEMOBOT_DATABASE_URL, unless the network is private"
        yield Finding(f"Chat text reaches it unencrypted: {cure}.", Level.WARNING)


def _copying_to_log(settings: Mapping[str, str]) -> Iterator[tuple[str, str]]:
    """Text reaches the server only as a statement's parameters."""
    logging = [name for name, quiet in _QUIET.items() if settings[name] not in quiet]
    if logging and settings["log_parameter_max_length"] != "0":
        yield logging[0], "log_parameter_max_length"
    if settings["log_parameter_max_length_on_error"] != "0":
        yield "log_parameter_max_length_on_error", "it"


def _encryption(settings: Settings) -> Iterator[Finding]:
    if not settings.allow_unencrypted_database:
        cure = "encrypt the server's disk, and set MNEMOBOT_ALLOW_UNENCRYPTED_DATABASE=true"
        for title in storage.asking_encryption(settings):
            yield Finding(f"mnemobot cannot encrypt it, as {title}'s terms ask: {cure}.", Level.WARNING)
