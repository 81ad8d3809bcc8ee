"""How PostgreSQL is given the store's statements, and how it plans them."""

from contextlib import closing
from datetime import UTC, datetime

import psycopg
import pytest

from memory.store import episodes
from memory.store.arrays import array
from memory.store.postgres import prepared
from memory.store.postgres.connection import Connection


@pytest.fixture
def db(postgres_url):
    with closing(Connection(postgres_url)) as connection:
        yield connection


def test_statements_outlast_a_failure_and_a_full_cache(db, monkeypatch):
    monkeypatch.setattr(prepared, "MOST_STATEMENTS", 5)
    for number in [*range(12)] * 2:
        assert db.execute(f"SELECT ? + {number} AS sum", (1,)).fetchone()["sum"] == 1 + number
        db.run("BEGIN")
        with pytest.raises(psycopg.errors.DivisionByZero):
            db.execute("SELECT 1 / ?", (0,))
        db.raw.rollback()
    assert db.execute("SELECT count(*) FROM pg_prepared_statements").fetchone()[0] <= 5


def test_a_lost_connection_is_told_from_a_bad_statement(db, postgres_server):
    db.execute("SELECT 1")
    postgres_server.run(f"SELECT pg_terminate_backend({db.raw.info.backend_pid}, 5000)")
    for _ in range(2):
        with pytest.raises(psycopg.OperationalError):
            db.execute("SELECT 1")


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT e.text FROM unembedded u CROSS JOIN entries e ON e.id = u.record_id WHERE u.record_id IN {}",
        "SELECT r.text FROM records r CROSS JOIN conversations c ON c.id = r.conversation_id WHERE r.id IN {}",
        "SELECT workspace FROM entries WHERE id IN {}",
    ],
)
def test_a_few_records_are_read_without_other_workspaces_rows(db, sql):
    db.run("""INSERT INTO workspaces (external_id) SELECT generate_series(1, 300);
              INSERT INTO channels (workspace_id, external_id, visibility) SELECT id, '', 'public' FROM workspaces;
              INSERT INTO conversations (channel_id, thread) SELECT id, '' FROM channels;
              INSERT INTO records (kind, conversation_id, time, author, author_name, text)
              SELECT 'message', id, 0, '', '', 'hello' FROM conversations""")
    read = """SELECT sum(pg_stat_get_xact_tuples_returned(oid)) FROM pg_class
              WHERE relnamespace = 'mnemobot'::regnamespace"""
    db.run("BEGIN")
    (before,) = db.execute(read).fetchone()
    assert len(db.execute(sql.format("(SELECT value FROM json_each(?))"), (array([5, 9]),)).fetchall()) == 2
    assert 2 <= db.execute(read).fetchone()[0] - before < 30


def test_looking_for_work_reads_no_message_that_is_done(db):
    db.run("""INSERT INTO workspaces (external_id, platform) SELECT generate_series(1, 300), 'slack';
              INSERT INTO channels (workspace_id, external_id, visibility) SELECT id, '', 'public' FROM workspaces;
              INSERT INTO conversations (channel_id, thread) SELECT id, '' FROM channels;
              INSERT INTO episodes (conversation_id, first, last, messages, chars, addressed, state, due, held)
              SELECT id, 0, 0, 10, 0, FALSE, 'done', 0, FALSE FROM conversations;
              INSERT INTO records (kind, conversation_id, time, author, author_name, text)
              SELECT 'message', id, 0, '', '', '' FROM conversations, generate_series(1, 10);
              INSERT INTO messages (record_id, channel_id, external_id, role, addressed, by_admin, episode_id,
                                    signal_due)
              SELECT id, conversation_id, id, 'person', FALSE, FALSE, conversation_id, id = 1 FROM records""")
    read = """SELECT sum(pg_stat_get_xact_tuples_returned(indexrelid)) + pg_stat_get_xact_tuples_returned(indrelid)
              FROM pg_index WHERE indrelid = 'messages'::regclass GROUP BY indrelid"""
    # As in a large store without statistics, an index that gives the order looks cheapest.
    db.run("BEGIN; SET LOCAL enable_sort = off; SET LOCAL enable_hashagg = off")
    (before,) = db.execute(read).fetchone()
    assert [*episodes.with_work(db, datetime.now(UTC)).values()] == ["slack"]
    assert 1 <= db.execute(read).fetchone()[0] - before < 30


def test_every_link_to_a_row_that_is_erased_has_an_index(db):
    sql = """SELECT conname FROM pg_constraint WHERE contype = 'f'
             AND NOT EXISTS (SELECT FROM pg_index WHERE indrelid = conrelid AND indkey[0] = conkey[1])"""
    assert db.execute(sql).fetchall() == []
