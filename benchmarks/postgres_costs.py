"""What a message and a recall cost on PostgreSQL, in bytes and processor time, and how fast messages are committed.

    python -m benchmarks.postgres_costs DATA [--stores DIR] [--messages 3000]

The messages are real, and their vectors random, so the embedder's time is in a recall but not in indexing. It needs
Linux, for the server's processor time.
"""

import argparse
import asyncio
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path

from benchmarks import postgres_stores, recall_sets
from benchmarks.postgres_stores import moved, name_in
from benchmarks.recall_scale import RandomEmbedder
from memory import Memory, Message, Place
from tests.postgres import Server

WORKSPACES = 20
# A busy process finds about so many new messages each time that it indexes.
INDEXED_TOGETHER = 20
RATE_SECONDS = 5
START_SECONDS = 15


def server_seconds(server: Server) -> dict[int, float]:
    """Return the processor time of each of the server's processes, but the one that is asked."""
    pids = server.run("SELECT pid FROM pg_stat_activity WHERE pid != pg_backend_pid()")
    files = {pid: Path(f"/proc/{pid}/schedstat") for (pid,) in pids}
    return {pid: int(file.read_text().split()[0]) / 1e9 for pid, file in files.items() if file.exists()}


class Spent:
    """Totals the processor time of this process and of the server."""

    def __init__(self, server: Server) -> None:
        self._server, self._bot_seconds, self._server_seconds = server, 0.0, 0.0

    @contextmanager
    def counting(self) -> Iterator[None]:
        before, started = server_seconds(self._server), time.process_time()
        yield
        self._bot_seconds += time.process_time() - started
        after = server_seconds(self._server)
        self._server_seconds += sum(after[pid] - before[pid] for pid in after.keys() & before.keys())

    def each(self, count: int) -> str:
        return f"bot {1000 * self._bot_seconds / count:.2f} ms, server {1000 * self._server_seconds / count:.2f} ms"


def dealt(talk: Sequence[Message], prefix: str) -> list[Message]:
    """Give each workspace a stretch of the talk, and have them take turns."""
    size = len(talk) // WORKSPACES
    return [
        replace(talk[workspace * size + at], place=Place(f"{prefix}{workspace}", "general"))
        for at in range(size)
        for workspace in range(WORKSPACES)
    ]


async def storing(server: Server, talk: Sequence[Message]) -> None:
    url, said, stored, indexed = server.database(), dealt(talk, "w"), Spent(server), Spent(server)
    log = "SELECT pg_current_wal_lsn() - '0/0'"
    async with Memory.open("", database_url=url) as memory:
        memory.index.embedder = RandomEmbedder()
        empty, ((logged,),) = await memory.db.backend.size(), server.run(log)
        for first in range(0, len(said), INDEXED_TOGETHER):
            with stored.counting():
                for message in said[first : first + INDEXED_TOGETHER]:
                    await memory.messages.add([message], live=True)
            with indexed.counting():
                await memory.index.catch_up()
            # As autovacuum would, which lets the space of rewritten rows be used again.
            if first % 500 == 0:
                server.run("VACUUM ANALYZE", database=name_in(url))
        size, logged = await memory.db.backend.size() - empty, server.run(log)[0][0] - logged
    text = sum(len(message.text.encode()) for message in said) / len(said)
    print(f"A message of {text:.0f} bytes: {size / len(said):.0f} bytes stored, {logged / len(said):.0f} of log")
    print(f"Storing it: {stored.each(len(said))}\nIndexing it: {indexed.each(len(said))}", flush=True)


async def recalling(server: Server, data: Path, folder: Path) -> None:
    if not folder.exists():
        async with Memory.open(folder) as memory:
            await memory.add(recall_sets.messages(data / folder.name))
    cases, spent = recall_sets.cases(data / folder.name)[::5], Spent(server)
    async with Memory.open("", database_url=(url := moved(server, folder))) as memory:
        await memory.index.warm()
        await memory.recall(cases[0].viewer, cases[0].question)
        with spent.counting():
            for case in cases:
                await memory.recall(case.viewer, case.question)
        # Imported history is not distilled, so the workers find nothing to do.
        async with memory.serving():
            await asyncio.sleep(RATE_SECONDS)
            with (idle := Spent(server)).counting():
                await asyncio.sleep(RATE_SECONDS)
            ((connections,),) = server.run(f"SELECT count(*) FROM pg_stat_activity WHERE datname = '{name_in(url)}'")
    print(f"A recall in {folder.name}: {spent.each(len(cases))}")
    print(f"A serving process: {connections} connections; each idle second, {idle.each(RATE_SECONDS)}", flush=True)


def committed(url: str, said: list[Message], at_once: int, start: float) -> float:
    """Return the messages a second that this process commits, from a time on."""

    async def write() -> float:
        left = iter(said)

        async def sender() -> None:
            while time.time() < start + RATE_SECONDS and (message := next(left, None)):
                await memory.messages.add([message], live=True)

        async with Memory.open("", database_url=url) as memory:
            await asyncio.sleep(start - time.time())
            began = time.time()
            await asyncio.gather(*(sender() for _ in range(at_once)))
            return (len(said) - len([*left])) / (time.time() - began)

    return asyncio.run(write())


def rates(server: Server, talk: Sequence[Message]) -> None:
    with ProcessPoolExecutor(2, get_context("forkserver")) as pool:
        for processes, at_once in ((1, 1), (1, WORKSPACES), (2, 1), (2, WORKSPACES)):
            url, start = server.database(), time.time() + START_SECONDS
            work = [pool.submit(committed, url, dealt(talk, f"{own}-"), at_once, start) for own in range(processes)]
            rate = sum(each.result() for each in work)
            print(f"Processes: {processes}, each given {at_once} at a time: {rate:.0f} messages a second", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--stores", type=Path, help="keep SQLite's stores here, so that a second run embeds nothing")
    parser.add_argument("--messages", type=int, default=3000)
    given = parser.parse_args()
    talk = recall_sets.messages(given.data / "locomo")
    with tempfile.TemporaryDirectory() as scratch, postgres_stores.server() as server:
        asyncio.run(storing(server, talk[: given.messages]))
        asyncio.run(recalling(server, given.data, (given.stores or Path(scratch)) / "locomo-server"))
        rates(server, talk)


if __name__ == "__main__":
    main()
