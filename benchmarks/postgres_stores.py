"""Stores in PostgreSQL for the benchmarks: one that is moved from SQLite, and a workspace among many like it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import growth_store, recall_sets
from benchmarks.growth_store import Size, channel
from benchmarks.recall_sets import Case
from memory import Memory, Viewer
from memory.api.backups import back_up
from memory.records.storage import DATABASE_FILE, Keys
from memory.store.backup.restore import restore
from memory.store.postgres.connection import SCHEMA, Connection
from tests import postgres
from tests.postgres import Server

SEED = Size(facts=50, entries=50, channels=10, people=20)
SEED_MESSAGES = 1000
# A copy's ids are the seed's times this, plus its own number. So all workspaces' rows lie among each other.
_STRIDE = 10_000
_IDS = ("id", "room", "follows", "ended_in")
_PEOPLE = ("author", "person", "actor")
_OPTIONS = ["--shared_buffers=2GB", "--max_wal_size=4GB", "--shared_preload_libraries=pg_stat_statements"]


@contextmanager
def server() -> Iterator[Server]:
    """Run a server that waits for the disk, and has the memory that a small machine would give it."""
    if not postgres.PROGRAMS:
        raise SystemExit(f"This {postgres.MISSING}.")
    with postgres.running(durable=True, options=_OPTIONS) as running:
        yield running


def name_in(url: str) -> str:
    return url.rpartition("/")[2]


def moved(to: Server, folder: Path) -> str:
    """Restore a backup of a folder's store to a new database, and return its URL."""
    url, now = to.database(), datetime.now(UTC)
    with TemporaryDirectory() as scratch:
        backup = back_up(folder / DATABASE_FILE, Path(scratch, "backup.db"), Keys(), now)
        restore(backup, Path(scratch, DATABASE_FILE), Keys(), now, url=url)
    to.run("VACUUM", database=name_in(url))
    return url


async def seed(data: Path, folder: Path) -> list[Case]:
    """Fill a small workspace, a fifth of it distilled, unless that is done. Return the questions about its talk."""
    talk = recall_sets.messages(data / "locomo")[: SEED_MESSAGES - SEED.entries * growth_store.EPISODE_MESSAGES]
    if not folder.exists():
        texts = [message.text for message in recall_sets.messages(data / "irc-rust")[:400] if message.text.strip()]
        await growth_store.fill(folder, SEED, texts)
        async with Memory.open(folder) as memory:
            await memory.add(replace(said, place=channel(at // 100)) for at, said in enumerate(talk))
    held = {recall_sets.squeezed(message.text) for message in talk}
    cases = (case for case in recall_sets.cases(data / "locomo") if held.issuperset(case.evidence))
    return [replace(case, viewer=Viewer(channel(0), case.viewer.user)) for case in cases]


def among_others(to: Server, folder: Path, others: int) -> str:
    """Move a store of one workspace, and copy that in SQL, with other people but the same things. None is analysed."""
    url = moved(to, folder)
    with closing(Connection(url)) as db:
        filled = [table for table in db.tables() if db.execute(f"SELECT 1 FROM {table.name} LIMIT 1").fetchone()]
    copied = [table for table in filled if any(_is_id(column.name) for column in table.columns)]
    steps = [f"SET search_path = {SCHEMA}, public", "SET session_replication_role = replica", "SET work_mem = '256MB'"]
    steps += [f"CREATE TEMP TABLE seed_{table.name} AS TABLE {table.name}" for table in copied]
    steps.append(f"TRUNCATE {', '.join(table.name for table in copied)} CASCADE")
    for table in copied:
        names = ", ".join(column.name for column in table.columns)
        values = ", ".join(_in_copy(table.name, column.name) for column in table.columns)
        rows = f"(SELECT * FROM seed_{table.name} ORDER BY 1) seed, generate_series(0, {others}) copy"
        # The postings' index is filled far more quickly a workspace at a time.
        order = "copy" if table.name == "postings" else f"seed.{table.columns[0].name}, copy"
        steps.append(f"INSERT INTO {table.name} ({names}) SELECT {values} FROM {rows} ORDER BY {order}")
        if table.columns[0].name == "id":
            steps.append(f"SELECT setval(pg_get_serial_sequence('{table.name}', 'id'), max(id)) FROM {table.name}")
    to.run(*steps, "DELETE FROM pg_statistic WHERE starelid > 16383", database=name_in(url))
    return url


def _is_id(column: str) -> bool:
    return column in _IDS or (column.endswith("_id") and column != "external_id")


def _in_copy(table: str, column: str) -> str:
    own, tag = f"seed.{column}", f"({_STRIDE} + copy) || '_'"
    if _is_id(column):
        return f"iif({own} = 0, 0, {own} * {_STRIDE} + copy)"
    if column == "subject":
        return "iif(copy = 0 OR about != 'person', subject, subject || '-' || copy)"
    if column in _PEOPLE or (table, column) == ("workspaces", "external_id"):
        return f"iif(copy = 0 OR {own} = '', {own}, {own} || '-' || copy)"
    return {
        "term": f"{tag} || substr(term, 3)",
        "c0": f"substr(replace(' ' || c0, ' 1_', ' ' || {tag}), 2)",
        "uid": "uid || int4send(copy)",
        "rooms": "random_stamp()",
    }.get(column, own)
