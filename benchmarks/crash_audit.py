"""Compare a store with what the bot has acknowledged."""

import logging
import re
import shutil
import time
from collections import Counter
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from memory import Memory
from memory.index.chroma import Chroma
from memory.store import chunks
from memory.store.database import Db
from memory.store.packing import unpack
from memory.store.postgres.connection import Connection
from memory.store.sqlite import copies
from tests.support import until

log = logging.getLogger(__name__)

# Each message has a word of its own, which stemming leaves whole.
WORD = re.compile(r"zq[a-z]{10}x")
FAULTS = ("lost", "doubled", "returned", "half done", "Chroma differs", "damaged")
# SQLite can leave erased bytes in a page's unused space. That is a fault only if the sweep that is owed misses them.
TRACES = "audits with traces"
CATCH_UP_SECONDS = 60
_SAID = "SELECT text FROM entries WHERE role = 'person'"


@dataclass
class Promises:
    """What must be true of the store, by each message's word."""

    stored: set[str] = field(default_factory=set)
    erased: set[str] = field(default_factory=set)
    # The words of an erasure that was cut short: all must be there, or none.
    together: set[str] = field(default_factory=set)


async def audit(folder: Path, key: str | None, promises: Promises) -> Counter[str]:
    """Count the faults. It works on a copy, so that the next process finds the files as the kill left them."""
    faults = Counter({TRACES: int(_in_files(folder, promises.erased) > 0)})
    with TemporaryDirectory() as scratch:
        copy = shutil.copytree(folder, Path(scratch, "copy"))
        async with Memory.open(copy, key=key) as memory:
            faults += await memory.db.read(_compare, promises, "vocabulary")
            faults["damaged"] += await memory.db.read(copies.damage) is not None
            await memory.index.catch_up()
            await memory.upkeep.sweep()
            stamp = await memory.db.read(chunks.mirror_stamp)
            expected = await memory.db.read(chunks.mirrored, 0, -1)
            faults["Chroma differs"] += await memory.db.read(_unindexed)
        faults["Chroma differs"] += (
            _differences(copy / "chroma" / stamp.partition("/")[0], expected) if stamp else len(expected)
        )
        if faults[TRACES]:
            async with Memory.open(copy, key=key) as memory:
                await memory.upkeep.sweep(early=True)
            faults["returned"] += _in_files(copy, promises.erased)
    return +faults


def audit_database(url: str, promises: Promises, *, finished: bool) -> Counter[str]:
    """Count the faults in PostgreSQL. Once the bots have `finished`, no work may wait, and every table is searched."""
    with closing(Connection(url)) as db:
        db.run("BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        faults = _compare(db, promises, "postings")
        if finished:
            everywhere = " UNION ALL ".join(f"SELECT t::text FROM {table.name} t" for table in db.tables())
            faults["returned"] = len(promises.erased & _words(db, everywhere).keys())
            faults["left undone"] = _undone(db)
    return +faults


def is_kept(db: Db, promises: Promises, *, finished: bool = False) -> bool:
    """Tell whether the log is as promised and, if the bots must have `finished`, no work waits."""
    said = _words(db, _SAID).keys()
    return promises.stored <= said and promises.erased.isdisjoint(said) and not (finished and _undone(db))


async def wait_until_kept(folder: Path, key: str | None, promises: Promises) -> None:
    """Give a running bot the time to catch up. What it has not done by then is left for the audit to count."""
    async with Memory.open(folder, key=key) as memory:
        with suppress(TimeoutError):
            await until(lambda: memory.db.read(is_kept, promises), CATCH_UP_SECONDS)


def _in_files(folder: Path, erased: set[str]) -> int:
    words = set()
    for file in (file for file in folder.rglob("*") if file.is_file()):
        for found in WORD.finditer(text := file.read_bytes().decode("latin-1").lower()):
            if found[0] in erased:
                around = text[max(found.start() - 60, 0) : found.end() + 60]
                log.warning("The erased %s is in %s at %d: %a", found[0], file.name, found.start(), around)
                words.add(found[0])
    return len(words)


def _compare(db: Db, promises: Promises, terms: str) -> Counter[str]:
    said = _words(db, _SAID)
    anywhere = _words(
        db,
        f"""SELECT text FROM records UNION ALL SELECT quote FROM sources UNION ALL SELECT term FROM {terms}
           UNION ALL SELECT value FROM facts UNION ALL SELECT value FROM proposals""",
    )
    for word in promises.erased & anywhere.keys():
        for row in db.execute("SELECT kind, role, text FROM entries WHERE instr(text, ?) > 0", (word,)):
            log.warning("The erased %s is in a record: %s", word, tuple(row))
    doubled = """SELECT (SELECT count(*) FROM records WHERE kind = 'journal'
                         AND id NOT IN (SELECT journal_id FROM episodes WHERE journal_id IS NOT NULL))
                      + (SELECT count(*) - count(DISTINCT subject || key || value) FROM facts)"""
    half_done = """SELECT (SELECT count(*) FROM records WHERE kind IN ('journal', 'fact')
                           AND id NOT IN (SELECT record_id FROM sources))
                        + (SELECT count(*) FROM episodes WHERE journal_id IS NOT NULL AND EXISTS (
                               SELECT 1 FROM messages WHERE episode_id = episodes.id AND NOT mined))"""
    partly_erased = 0 < len(promises.together & said.keys()) < len(promises.together)
    return Counter(
        {
            "lost": len(promises.stored - said.keys()),
            "doubled": sum(times > 1 for times in said.values()) + db.execute(doubled).fetchone()[0],
            "returned": len(promises.erased & anywhere.keys()),
            "half done": partly_erased + db.execute(half_done).fetchone()[0],
        }
    )


def _words(db: Db, sql: str) -> Counter[str]:
    return Counter(word for (text,) in db.execute(sql) for word in WORD.findall(text.lower()))


def _undone(db: Db) -> int:
    sql = """SELECT (SELECT count(*) FROM messages WHERE reply_due OR signal_due) + (SELECT count(*) FROM unembedded)
                  + (SELECT count(*) FROM episodes WHERE state != 'done' AND due < ?)"""
    return int(db.execute(sql, (time.time(),)).fetchone()[0])


def _unindexed(db: Db) -> int:
    sql = """SELECT count(*) FROM records r WHERE text != '' AND NOT EXISTS (
                 SELECT 1 FROM vectors v JOIN windows w ON w.id = window_id
                 WHERE record_id = r.id AND w.vector IS NOT NULL)"""
    return int(db.execute(sql).fetchone()[0])


def _differences(directory: Path, expected: list[chunks.Chunk]) -> int:
    chroma = Chroma(directory)
    try:
        held = chroma._collection.get(include=["embeddings"])
    finally:
        chroma.close()
    found = dict(zip(map(int, held["ids"]), held["embeddings"], strict=True))
    wanted = {window.id: unpack([window.vector])[0] for window in expected}
    unlike = [one for one in found.keys() & wanted.keys() if not np.allclose(found[one], wanted[one], atol=1e-3)]
    return len(found.keys() ^ wanted.keys()) + len(unlike)
