"""One connection to a store in PostgreSQL, and its failures in an operator's words. Every call blocks."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import groupby
from typing import Any

import psycopg
from psycopg import errors
from psycopg.conninfo import conninfo_to_dict

from memory.errors import MnemobotError, StoreError, UnreachableError
from memory.store.backend import Column, Cursor, KeywordIndex, Parameters, Table
from memory.store.postgres import statements
from memory.store.postgres.keywords import PostingsIndex
from memory.store.postgres.prepared import PreparedStatements

SCHEMA = "mnemobot"
_OLDEST_VERSION = 16
# So that a server which has gone silent is given up within half a minute. The URL may say otherwise.
_DEFAULTS = {
    "application_name": "mnemobot",
    "connect_timeout": 5,
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "keepalives_count": 3,
    "tcp_user_timeout": 25_000,
    # After a failover, the old address may lead to a replica, which would still have what was erased.
    "target_session_attrs": "primary",
}
_SETTINGS = {
    # Each statement names its tables in the best order, and has an index for each. So it is planned once, and with
    # look-ups alone, since the statistics know nothing of one workspace and are far off while a store fills.
    "plan_cache_mode": "force_generic_plan",
    # A view that is not merged into its query is read whole.
    "join_collapse_limit": "20",
    "from_collapse_limit": "20",
    "enable_seqscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    # What is in use is in memory, so a look-up by key costs no more than reading on.
    "random_page_cost": "0.1",
    "seq_page_cost": "0.1",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
    "extra_float_digits": "1",
    # The same for a process that has gone silent, whose locks others wait for.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
    "tcp_user_timeout": "25s",
}
_TYPES = {"bigint": "INTEGER", "double precision": "REAL", "bytea": "BLOB", "boolean": "BOOLEAN"}
_CURES = {
    "password": "correct the user and the password in MNEMOBOT_DATABASE_URL",
    "pg_hba.conf": "let this machine connect in the server's pg_hba.conf",
    "does not exist": "create it, or correct MNEMOBOT_DATABASE_URL",
    "too many": "raise the server's max_connections, or run fewer processes",
    "connection slots": "raise the server's max_connections, or run fewer processes",
    "permission denied": "make the user in MNEMOBOT_DATABASE_URL the database's owner",
    "read-only": "point MNEMOBOT_DATABASE_URL at the primary server, and turn default_transaction_read_only off",
    "hot standby": "point MNEMOBOT_DATABASE_URL at the primary server, and not at a replica",
    "No space left": "free some of its disk space",
    "index row": "shorten the id or name, which may have 2,000 bytes at most",
    "SSL": "check the server's TLS, and sslmode in MNEMOBOT_DATABASE_URL",
    "certificate": "check sslrootcert in MNEMOBOT_DATABASE_URL",
    "must be owner": "make the user in MNEMOBOT_DATABASE_URL the owner of the schema mnemobot and its tables",
    "deadlock": "try again",
}
_INVALID = (
    "MNEMOBOT_DATABASE_URL is not valid: write it as postgresql://USER:PASSWORD@HOST:5432/DATABASE, "
    "with %40 for @, %2F for / and %25 for % in the password."
)
# Where a user's, a host's or a database's name has one of these, a slip has put the password there.
_SLIPS = {"user": ":;=/?", "host": "@=;&", "dbname": "@=;&"}
_UNREACHABLE = "check that it runs, and that MNEMOBOT_DATABASE_URL names it"
_CURABLE = (
    psycopg.OperationalError,
    errors.InsufficientPrivilege,
    errors.ReadOnlySqlTransaction,
    errors.IdleInTransactionSessionTimeout,
)


class Connection:
    """A `Db`."""

    value_errors = (psycopg.IntegrityError, psycopg.DataError, psycopg.ProgrammingError)

    def __init__(self, url: str) -> None:
        options: dict[str, Any] = _DEFAULTS | _options(url) | {"client_encoding": "UTF8"}
        self.raw = _connect(options)
        self._prepared = PreparedStatements(self.raw)
        try:
            self._require_fit()
            self._require_own_session(options)
            self.run("".join(f"SET {name} = '{value}';" for name, value in _SETTINGS.items()))
            self.find_tables()
        except BaseException:
            self.close()
            raise

    @property
    def keywords(self) -> KeywordIndex:
        return PostingsIndex(self)

    def execute(self, sql: str, parameters: Parameters = (), /) -> Cursor:
        return self._prepared.named_rows(*statements.bound(sql, parameters))

    def executemany(self, sql: str, rows: Iterable[Sequence[Any]], /) -> None:
        text, positions = statements.spelt(sql)
        values = [[row[int(at)] for at in positions] for row in rows]
        if len(values) == 1:
            self._prepared.tuples(text, values[0])
        elif values:
            self.raw.cursor().executemany(text, values)

    def tuples(self, sql: str, parameters: Parameters) -> list[tuple[Any, ...]]:
        return self._prepared.tuples(*statements.bound(sql, parameters))

    def insert(self, sql: str, parameters: Parameters) -> int:
        return int(self.tuples(f"{sql} RETURNING id", parameters)[0][0])

    def tables(self) -> list[Table]:
        sql = """SELECT t.relname, a.attname, format_type(a.atttypid, NULL),
                        (SELECT min(confrelid::regclass::text) FROM pg_constraint
                         WHERE conrelid = t.oid AND contype = 'f' AND conkey[1] = a.attnum),
                        (SELECT array_position(conkey, a.attnum) FROM pg_constraint
                         WHERE conrelid = t.oid AND contype = 'p')
                 FROM pg_class t JOIN pg_attribute a ON a.attrelid = t.oid
                 WHERE t.relnamespace = to_regnamespace(?) AND t.relkind = 'r'
                 AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' ORDER BY t.relname, a.attnum"""
        found = []
        for name, of_table in groupby(self.execute(sql, (SCHEMA,)), key=lambda row: row[0]):
            rows = list(of_table)
            columns = tuple(Column(row[1], _TYPES.get(row[2], "TEXT"), row[3] or "") for row in rows)
            key = sorted((row[4], row[1]) for row in rows if row[4])
            found.append(Table(name, columns, tuple(column for _, column in key)))
        return found

    def run(self, script: str) -> None:
        """Run statements that take no values, as they are written, in one trip."""
        self.raw.execute(script.encode())

    def find_tables(self) -> None:
        """Look for names in the store's schema, and in that of pgvector."""
        sql = """SELECT set_config('search_path', concat_ws(', ', ?, (
                     SELECT extnamespace::regnamespace FROM pg_extension WHERE extname = 'vector')), false)"""
        self.execute(sql, (SCHEMA,))

    def close(self) -> None:
        self.raw.close()

    def _require_fit(self) -> None:
        info = self.raw.info
        if (version := info.server_version // 10_000) < _OLDEST_VERSION:
            raise MnemobotError(f"The server runs PostgreSQL {version}: upgrade it to {_OLDEST_VERSION} or later.")
        if (encoding := info.parameter_status("server_encoding")) != "UTF8":
            raise MnemobotError(
                f"The database {info.dbname} is in {encoding}, which cannot hold every language: "
                "create it with `ENCODING 'UTF8' TEMPLATE template0`."
            )

    def _require_own_session(self, options: dict[str, Any]) -> None:
        """Settings and locks last as long as a session, so no other client may get the same one between statements."""
        if (first := _process_of(self.raw)) == self.raw.info.backend_pid:
            return
        with closing(_connect(options)) as other:
            if _process_of(other) == first or _process_of(self.raw) != first:
                raise MnemobotError(
                    "MNEMOBOT_DATABASE_URL names a pooler that shares its sessions, as PgBouncer does in transaction "
                    "mode: use its session mode, or name the server itself."
                )


def _connect(options: dict[str, Any]) -> psycopg.Connection[Any]:
    try:
        return psycopg.connect(
            autocommit=True,
            prepare_threshold=None,
            cursor_factory=psycopg.RawCursor,
            context=statements.adapters(),
            **options,
        )
    except (psycopg.ProgrammingError, UnicodeError):
        raise MnemobotError(_INVALID) from None


def _process_of(raw: psycopg.Connection[Any]) -> int:
    return int(raw.execute("SELECT pg_backend_pid()", prepare=False).fetchall()[0][0])


def name_of(url: str) -> str:
    """Name a database for the operator, without its password."""
    options = _options(url)
    port = f":{options['port']}" if "port" in options else ""
    return f"PostgreSQL at {options.get('host', 'localhost')}{port}/{options.get('dbname', '')}"


@contextmanager
def explained(url: str) -> Iterator[None]:
    """Turn the failures that an operator can cure into one line. Any other is a bug, and keeps its traceback."""
    try:
        yield
    except _CURABLE as error:
        said = error.diag.message_primary or str(error).partition("\n")[0].rpartition("failed: ")[2]
        said = said.removeprefix("FATAL:").strip()
        cure = next((cure for symptom, cure in _CURES.items() if symptom in said), _UNREACHABLE)
        # No connection, a server that stops, starts or has become a replica, or a deadlock.
        passing = error.sqlstate is None or error.sqlstate.startswith(("08", "57P", "25", "40"))
        raise (UnreachableError if passing else StoreError)(f"Cannot use {name_of(url)} ({said}): {cure}.") from None


def _options(url: str) -> dict[str, Any]:
    """The parser's own complaint would quote the password, and one with a bare @ or / ends up in the host."""
    try:
        options: dict[str, Any] = conninfo_to_dict(url)
    except (psycopg.ProgrammingError, UnicodeError):
        options = {}
    ports = options.get("port", "").replace(",", "") or "0"
    slipped = any(mark in options.get(name, "") for name, marks in _SLIPS.items() for mark in marks)
    if not options or not ports.isdecimal() or slipped:
        raise MnemobotError(_INVALID)
    return options
