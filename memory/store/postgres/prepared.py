"""Statements that are planned once, and run by one call of libpq each.

psycopg's cursors take four times the processor time for a short query, and give up the interpreter's lock several
times in each, which a busy process is slow to hand back.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

import psycopg
from psycopg import adapt, errors, pq
from psycopg.pq.abc import PGresult

from memory.store.backend import Row

# The server keeps some 30 KB for each. Past this, all are planned afresh.
MOST_STATEMENTS = 1000


class Rows:
    """A `Cursor`."""

    def __init__(self, rows: list[Row], rowcount: int) -> None:
        self.rowcount = rowcount
        self._rows = iter(rows)

    def fetchone(self) -> Row:
        return next(self._rows, None)

    def fetchall(self) -> list[Row]:
        return list(self._rows)

    def __iter__(self) -> Iterator[Row]:
        return self._rows


class PreparedStatements:
    """Those of one connection. psycopg must prepare none there, or its rollback would drop these too."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self._server = connection.pgconn
        self._values = adapt.Transformer(connection)
        self._names: dict[tuple[bytes, object], bytes] = {}

    def named_rows(self, text: bytes, values: Sequence[Any]) -> Rows:
        """Run a statement whose columns may be had by name."""
        result = self._run(text, values, pq.Format.TEXT)
        row = _row_class(tuple(map(result.fname, range(result.nfields))))
        return Rows(self._load(result, row), result.command_tuples or 0)

    def tuples(self, text: bytes, values: Sequence[Any]) -> list[tuple[Any, ...]]:
        """Run a query whose numbers and bytes need not be spelt out on their way."""
        return self._load(self._run(text, values, pq.Format.BINARY), tuple)

    def _run(self, text: bytes, values: Sequence[Any], result_format: pq.Format) -> PGresult:
        dumped: Any = self._values.dump_sequence(values, [adapt.PyFormat.AUTO] * len(values))
        types = self._values.types
        name = self._names.get((text, types)) or self._prepare(text, types)
        return _checked(self._server.exec_prepared(name, dumped, self._values.formats, result_format))

    def _prepare(self, text: bytes, types: tuple[int, ...] | None) -> bytes:
        if len(self._names) >= MOST_STATEMENTS:
            _checked(self._server.exec_(b"DEALLOCATE ALL"))
            self._names.clear()
        name = b"s%d" % len(self._names)
        _checked(self._server.prepare(name, text, types))
        self._names[text, types] = name
        return name

    def _load(self, result: PGresult, row: type[tuple[Any, ...]]) -> list[Row]:
        self._values.set_pgresult(result)
        rows = self._values.load_rows(0, result.ntuples, row)
        self._values.set_pgresult(None)
        return rows


def _checked(result: PGresult) -> PGresult:
    if result.status != pq.ExecStatus.FATAL_ERROR:
        return result
    # Only the server's own errors have a code. The rest are of the connection.
    if result.error_field(pq.DiagnosticField.SQLSTATE):
        raise errors.error_from_result(result)
    raise psycopg.OperationalError(result.get_error_message())


@lru_cache(maxsize=1024)
def _row_class(names: tuple[bytes | None, ...]) -> type[tuple[Any, ...]]:
    positions = {(name or b"").decode(): at for at, name in reversed(list(enumerate(names)))}

    class NamedRow(tuple[Any, ...]):
        __slots__ = ()

        def __getitem__(self, key: Any) -> Any:
            return super().__getitem__(positions[key] if isinstance(key, str) else key)

    return NamedRow
