"""How a connection runs statements."""

from contextlib import closing

import pytest

from memory.store.sqlite.connection import connect

pytestmark = pytest.mark.sqlite


@pytest.mark.parametrize(("limit", "rows"), [("?", [1, 3]), ("?1 * 2", [2, 6]), ("? OFFSET 5", [1, 2])])
def test_a_statement_with_a_bound_limit_is_compiled_once(tmp_path, limit, rows):
    sql, compiled = f"SELECT value FROM json_each('[1, 2, 3, 4, 5, 6, 7]') LIMIT {limit}", []
    with closing(connect(tmp_path / "any.db", None)) as db:
        db.set_authorizer(lambda *asked: compiled.append(asked) or 0)
        first = db.execute(sql, (1,)).fetchall()
        assert compiled
        compiled.clear()
        assert [len(first), len([*db.tuples(sql, (3,))])] == rows
        assert not compiled
