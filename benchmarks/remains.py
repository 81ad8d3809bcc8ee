"""Search a PostgreSQL server's files for erased text: `python -m benchmarks.remains`. It needs TEST_POSTGRES_BIN.

Each of one member's messages holds a word of its own, and one in ten is long enough to be stored apart from its row.
The member is forgotten, and after each step the words that a plain search of the files finds are counted. Text that
PostgreSQL has compressed escapes that search, so the counts are the least that is there.
"""

import argparse
import asyncio
import random
import re
import string
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memory import Memory, Message, Place
from tests import postgres

MESSAGES = 4000
MEMBERS = 10
_MARKED = re.compile(rb"zq\d{6}qz")
_KINDS = """SELECT pg_relation_filepath(oid),
                   CASE relkind WHEN 'r' THEN 'tables' WHEN 't' THEN 'TOAST' ELSE 'indexes' END
            FROM pg_class WHERE relkind IN ('r', 't', 'i')"""


def _messages() -> Iterable[Message]:
    draw, start = random.Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    for number in range(MESSAGES):
        turn, author = divmod(number, MEMBERS)
        words = ["".join(draw.choices(string.ascii_lowercase, k=7)) for _ in range(12 if turn % 10 else 400)]
        text = " ".join([*words, f"zq{number:06}qz"] if author == 0 else words)
        yield Message(Place("w", "general"), str(number), f"u{author}", start + timedelta(minutes=number), text)


def _report(step: str, server: Any, name: str) -> None:
    server.run("CHECKPOINT")
    files: dict[str, list[Path]] = {"tables": [], "TOAST": [], "indexes": []}
    for path, kind in server.run(_KINDS, database=name):
        files[kind].append(server.folder / path)
    files["log"] = [file for file in (server.folder / "pg_wal").iterdir() if file.is_file()]
    found = {
        kind: {word for file in each for word in _MARKED.findall(file.read_bytes())} for kind, each in files.items()
    }
    print(f"{step}: " + ", ".join(f"{len(words)} in the {kind}" for kind, words in found.items()), flush=True)


async def _measure(server: Any, folder: str) -> None:
    url = server.database()
    name = url.rpartition("/")[2]
    async with Memory.open(folder, database_url=url) as memory:
        await memory.messages.add(_messages(), live=False)
        _report("Stored", server, name)
        await memory.forget("w", "u0")
        await memory.upkeep.sweep()
        _report("Erased and vacuumed", server, name)
    server.run("VACUUM FULL", database=name)
    _report("After VACUUM FULL", server, name)


def main() -> None:
    """Print what each kind of file holds after each step."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wal-recycle", choices=("on", "off"), default="on", help="the server's setting of that name")
    recycle = parser.parse_args().wal_recycle
    with postgres.running() as server, TemporaryDirectory() as folder:
        server.run(f"ALTER SYSTEM SET wal_recycle = {recycle}", "SELECT pg_reload_conf()")
        asyncio.run(_measure(server, folder))


if __name__ == "__main__":
    main()
