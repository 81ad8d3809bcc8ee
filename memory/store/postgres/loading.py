"""Reading a store's tables row by row, and replacing all their rows, both by COPY. Every call blocks."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from memory.errors import MnemobotError
from memory.store.backend import Table
from memory.store.postgres import locks
from memory.store.postgres.connection import SCHEMA, Connection, explained, name_of
from memory.store.postgres.migrate import format_of, migrate, require_alone
from memory.store.sqlite import loading as sqlite
from memory.store.sqlite.connection import Connection as SqliteConnection

_TYPES = {"INTEGER": "int8", "REAL": "float8", "TEXT": "text", "BLOB": "bytea", "BOOLEAN": "bool"}
# The server's own limits are meant for the bot's short transactions.
_UNHURRIED = """SET LOCAL statement_timeout = 0; SET LOCAL idle_in_transaction_session_timeout = 0;
                SET LOCAL tcp_user_timeout = 0;"""
_IN_BULK = "SET LOCAL enable_seqscan = on; SET LOCAL enable_hashjoin = on; SET LOCAL enable_mergejoin = on;"
# Its triggers derive only what no backup holds.
_KEEPS_TRIGGERS = "windows"


@contextmanager
def snapshot(url: str) -> Iterator[tuple[Connection, int]]:
    """Read a store as it is at one moment, without creating or upgrading it, and tell its format."""
    with explained(url), closing(Connection(url)) as db:
        db.run(f"SELECT pg_advisory_lock_shared({locks.OPEN})")
        db.run(f"BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; {_UNHURRIED}")
        if not (applied := format_of(db, name_of(url))):
            raise MnemobotError(f"There is no memory in {name_of(url)} yet: check MNEMOBOT_DATABASE_URL.")
        yield db, applied


@contextmanager
def held(url: str, *, commit: bool) -> Iterator[Connection]:
    """Have a store alone, created or upgraded, in one transaction. Processes that start meanwhile wait."""
    with explained(url), closing(Connection(url)) as db, db.raw.transaction(force_rollback=not commit):
        db.run(_UNHURRIED)
        migrate(db, name_of(url))
        require_alone(db, name_of(url), "replaced")
        yield db


def copy_to_sqlite(db: Connection, file: SqliteConnection) -> None:
    """Fill an empty store of the same format."""
    with sqlite.filling(file):
        for table in sqlite.tables(file):
            with closing(_rows(db, table)) as values:
                sqlite.add(file, table, values)
        sqlite.raise_last_ids(file, last_ids(db))


def last_ids(db: Connection) -> dict[str, int]:
    """Return the highest id that each table has given out."""
    return {
        table: db.execute(f"SELECT last_value - (NOT is_called)::int FROM {sequence}").fetchone()[0]
        for table, column, sequence in _sequences(db)
        if column == "id"
    }


def copy_from_sqlite(db: Connection, file: SqliteConnection, derived: set[str]) -> None:
    """Put a file's rows in the place of all, and of those `derived` from them. The tables' owner may."""
    tables, ids = sqlite.tables(file), sqlite.last_ids(file)
    given = {table.name for table in tables}
    emptied = [table.name for table in db.tables() if table.name in given | derived]
    silenced = sorted(given - {_KEEPS_TRIGGERS})
    db.run(f"{_IN_BULK} TRUNCATE {', '.join(emptied)} RESTART IDENTITY CASCADE")
    db.run("".join(f"ALTER TABLE {name} DISABLE TRIGGER USER;" for name in silenced))
    with _unindexed(db, [*given, "postings"]):
        for table in tables:
            _copy(db, table, sqlite.rows(file, table))
        db.run("""INSERT INTO postings SELECT term, id FROM keywords_content,
                  LATERAL (SELECT DISTINCT unnest(string_to_array(c0, ' ')) AS term) terms""")
    db.run("".join(f"ALTER TABLE {name} ENABLE TRIGGER USER;" for name in silenced))
    for name, column, sequence in _sequences(db):
        if column == "id" and name in given:
            db.run(f"ALTER SEQUENCE {sequence} RESTART WITH {ids.get(name, 0) + 1}")
    db.run(f"ANALYZE {', '.join(emptied)}")


def _rows(db: Connection, table: Table) -> Generator[tuple[Any, ...], None, None]:
    """Read those columns of a table that SQLite has, in the order of its key."""
    order = ", ".join(f'"{name}"' for name in table.key) or "rowid"
    sql = f"COPY (SELECT {table.column_list} FROM {table.name} ORDER BY {order}) TO STDOUT (FORMAT BINARY)"
    types = _types(db, table)
    with db.raw.cursor().copy(sql.encode()) as copy:
        copy.set_types(types)
        yield from copy.rows()


def _copy(db: Connection, table: Table, values: Iterable[Sequence[Any]]) -> None:
    types = _types(db, table)
    changes = [(at, _text if name == "text" else bool) for at, name in enumerate(types) if name in ("text", "bool")]
    sql = f"COPY {table.name} ({table.column_list}) FROM STDIN (FORMAT BINARY, FREEZE)"
    with db.raw.cursor().copy(sql.encode()) as copy:
        copy.set_types(types)
        for row in map(list, values):
            for at, change in changes:
                if row[at] is not None:
                    row[at] = change(row[at])
            copy.write_row(row)


def _text(value: object) -> str:
    """A mark may be a number, and PostgreSQL's text cannot hold NUL."""
    return str(value).replace("\0", "\ufffd")


def _types(db: Connection, table: Table) -> list[str]:
    here = {column.name: column.type for each in db.tables() if each.name == table.name for column in each.columns}
    return [_TYPES[here[column.name]] for column in table.columns]


def _sequences(db: Connection) -> list[tuple[str, str, str]]:
    sql = """SELECT relname, attname, pg_get_serial_sequence(t.oid::regclass::text, attname)
             FROM pg_class t JOIN pg_attribute ON attrelid = t.oid
             WHERE relnamespace = to_regnamespace(?) AND relkind = 'r' AND attidentity != ''"""
    return db.tuples(sql, (SCHEMA,))


@contextmanager
def _unindexed(db: Connection, tables: Sequence[str]) -> Iterator[None]:
    """Build the indexes and check the links once, after the rows are in, which is far quicker than row by row."""
    here = ", ".join(f"'{name}'::regclass" for name in tables)
    sql = f"""SELECT format('ALTER TABLE %s DROP CONSTRAINT %I', conrelid::regclass, conname),
                     format('ALTER TABLE %s ADD CONSTRAINT %I %s', conrelid::regclass, conname,
                            pg_get_constraintdef(oid)), contype != 'f' AS step
              FROM pg_constraint WHERE (contype = 'f' OR conrelid = 'postings'::regclass AND contype = 'p')
              AND conrelid IN ({here})
              UNION ALL
              SELECT format('DROP INDEX %s', indexrelid::regclass), concat_ws(';', pg_get_indexdef(indexrelid), (
                         SELECT string_agg(format('ALTER INDEX %s ALTER %s SET STATISTICS 0', indexrelid::regclass,
                                                  attnum), ';')
                         FROM pg_attribute WHERE attrelid = indexrelid AND attstattarget = 0)), true
              FROM pg_index WHERE NOT indisunique AND indrelid IN ({here}) ORDER BY step"""
    steps = db.raw.execute(sql.encode(), prepare=False).fetchall()
    db.run(";".join(step[0] for step in steps))
    yield
    db.run(";".join(step[1] for step in reversed(steps)))
