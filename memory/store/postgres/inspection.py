"""What the server tells of itself to any user. Nothing here changes the store, and every call blocks."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

from memory.store.backend import Db
from memory.store.postgres.connection import SCHEMA, Connection, explained, name_of
from memory.store.postgres.migrate import format_of, pgvector_of, scripts

_SETTINGS = (
    *("fsync", "full_page_writes", "synchronous_commit", "autovacuum", "archive_mode"),
    *("log_statement", "log_min_duration_statement", "log_min_duration_sample", "log_transaction_sample_rate"),
    *("log_parameter_max_length", "log_parameter_max_length_on_error"),
)


@dataclass(frozen=True)
class Server:
    """A server as the bot's user finds it."""

    version: str
    pgvector: str
    has_pgvector: bool
    has_store: bool
    is_outdated: bool
    is_replica: bool
    is_superuser: bool
    # May create the store or, if there is one, owns all its tables, as a vacuum and a restore need.
    has_rights: bool
    # Reached over a network, without TLS.
    in_the_clear: bool
    settings: dict[str, str]


@contextmanager
def inspected(url: str) -> Iterator[tuple[Server, Db]]:
    """Connect without creating or upgrading anything."""
    with explained(url), closing(Connection(url)) as db:
        applied, (pgvector, installed) = format_of(db, name_of(url)), pgvector_of(db, name_of(url))
        sql = """SELECT current_setting('server_version'), pg_is_in_recovery(), current_setting('is_superuser') = 'on',
                        coalesce((SELECT bool_and(pg_has_role(relowner, 'USAGE')) FROM pg_class
                                  WHERE relnamespace = to_regnamespace(?1) AND relkind = 'r'),
                                 has_schema_privilege(to_regnamespace(?1), 'CREATE'),
                                 has_database_privilege(current_database(), 'CREATE')),
                        coalesce(NOT (inet_client_addr() << '127.0.0.0/8' OR inet_client_addr() = '::1'), false)"""
        version, is_replica, is_superuser, has_rights, remote = db.execute(sql, (SCHEMA,)).fetchone()
        settings = {name: db.execute("SELECT current_setting(?)", (name,)).fetchone()[0] for name in _SETTINGS}
        server = Server(
            version=version.split()[0],
            pgvector=pgvector,
            has_pgvector=installed,
            has_store=bool(applied),
            is_outdated=0 < applied < max(scripts()),
            is_replica=is_replica,
            is_superuser=is_superuser,
            has_rights=has_rights,
            in_the_clear=remote and not db.raw.pgconn.ssl_in_use,
            settings=settings,
        )
        yield server, db


def size(db: Db) -> int:
    """Total the bytes that the store takes."""
    sql = """SELECT coalesce(sum(pg_total_relation_size(oid)), 0) FROM pg_class
             WHERE relnamespace = to_regnamespace(?) AND relkind = 'r'"""
    return int(db.execute(sql, (SCHEMA,)).fetchone()[0])


def keeping_erased_rows(db: Db) -> str:
    """Name what a vacuum would have to leave erased rows for, if anything.

    The row of the sweep that is owed was last written with the latest erasure, so its age is that erasure's.
    """
    sql = """SELECT holder FROM (
                 SELECT greatest(age(backend_xmin), age(backend_xid)) AS held,
                        iif(datid IS NULL, 'the replica served by process ', 'the transaction of process ') || pid
                        AS holder
                 FROM pg_stat_activity
                 WHERE coalesce(datname = current_database(), true) AND pid != pg_backend_pid()
                 AND pid NOT IN (SELECT pid FROM pg_stat_progress_vacuum)
                 UNION ALL SELECT age(xmin), 'the replication slot ' || slot_name FROM pg_replication_slots
                 UNION ALL SELECT age(transaction), 'the prepared transaction ' || gid FROM pg_prepared_xacts
                 UNION ALL SELECT age(backend_xid), 'the transaction of process ' || pid FROM pg_stat_activity) holders
             WHERE held >= (SELECT age(xmin) FROM chores WHERE name = 'sweep text') ORDER BY held DESC LIMIT 1"""
    row = db.execute(sql).fetchone()
    return str(row[0]) if row else ""
