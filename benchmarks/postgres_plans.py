"""Finds the statements whose cost on PostgreSQL grows with other workspaces' rows.

    python -m benchmarks.postgres_plans DATA [--stores DIR] [--others 1000]

A bot does the same work in a small workspace alone and among others, before ANALYZE has run and after it. The server
counts the pages that each statement touches, which no other program on the machine can change.
"""

import argparse
import asyncio
import tempfile
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from secrets import token_hex
from typing import NamedTuple

from benchmarks import growth, postgres_stores
from benchmarks.growth import HERE, Served
from benchmarks.growth_store import END, name
from benchmarks.postgres_stores import among_others, name_in
from bot.app import Bot
from bot.protocol.events import Person
from memory import Memory, ModelSettings, Place, Visibility, open_model
from memory.store import erasure
from memory.worker import POLL_SECONDS
from tests.postgres import Server
from tests.standins.model import ModelServer
from tests.standins.parrot import parrot
from tests.standins.platform import Chat, MemoryPlatform
from tests.support import serving

# Indexes deepen from one page to three or four, and a workspace's rows no longer share their pages.
MOST_GROWTH, FEW_PAGES = 10, 150
COMMANDS = ("/memory search painting", "/memory journal", "/memory-admin review", "/memory-admin stats")


class Cost(NamedTuple):
    """A statement's calls, and the mean of each."""

    calls: int
    pages: float
    milliseconds: float


async def work(url: str, questions: Sequence[str]) -> None:
    """Start, idle, store, reply, list, distil and erase."""
    behind, platform, run = datetime.now(UTC) - END, MemoryPlatform(), token_hex(4)
    newcomer, home = Person(run, "Newcomer"), Place("dm", run, visibility=Visibility.DM, platform=HERE.platform)

    def clock() -> datetime:
        return datetime.now(UTC) - behind

    async with (
        ModelServer(parrot) as stand_in,
        open_model(ModelSettings(base_url=stand_in.url, model="stand-in", context_tokens=32768)) as model,
        Memory.open("", database_url=url, model=model, clock=clock) as memory,
    ):
        async with serving(Bot(memory, platform, burst_seconds=0)) as bot:
            chat = Chat(bot, platform, clock)
            await asyncio.sleep(4 * POLL_SECONDS)
            for number, question in enumerate(questions[:6]):
                await chat.overhear(newcomer, f"The colour of {name(1)} is shade {number}.", HERE, id=f"{run}a{number}")
                said = await chat.say(newcomer, f"My topic is {number}. {question}", HERE, id=f"{run}b{number}")
            await chat.say(newcomer, f"Remember that my editor is Kakoune. {questions[0]}", home, id=run)
            for step in growth.steps(questions).values():
                await step(Served(memory, chat, 48), 0)
            for line in COMMANDS:
                await chat.command(growth.MEMBER, line, HERE)
            await memory.writer.consolidate(HERE.workspace)
            await memory.upkeep.update_index()
            await chat.edit(said, "Never mind.")
            await chat.delete(said)
        # Without the vacuum that follows, which reads every index.
        await memory.db.write(erasure.forget_person, None, run, clock())


async def costs(server: Server, url: str, questions: Sequence[str]) -> dict[str, Cost]:
    server.run("CREATE EXTENSION IF NOT EXISTS pg_stat_statements", "SELECT pg_stat_statements_reset()")
    await work(url, questions)
    sql = f"""SELECT query, calls, (shared_blks_hit + shared_blks_read)::float8 / calls, mean_exec_time
              FROM pg_stat_statements JOIN pg_database d ON d.oid = dbid WHERE datname = '{name_in(url)}'"""
    return {" ".join(query.split()): Cost(*cost) for query, *cost in server.run(sql)}


def report(label: str, alone: dict[str, Cost], shared: dict[str, Cost]) -> None:
    both = sorted(alone.keys() & shared.keys(), key=lambda sql: -shared[sql].pages)
    grown = [sql for sql in both if shared[sql].pages > max(MOST_GROWTH * alone[sql].pages, FEW_PAGES)]
    print(f"{label}: {len(grown)} of {len(both)} statements grow")
    for sql in grown:
        calls, pages, milliseconds = shared[sql]
        print(f"  {alone[sql].pages:.0f} to {pages:.0f} pages, {milliseconds:.1f} ms, {calls} calls: {sql[:300]}")


async def run(server: Server, given: argparse.Namespace, stores: Path) -> None:
    questions = [case.question.text for case in await postgres_stores.seed(given.data, stores / "seed")]
    server.run("ALTER SYSTEM SET autovacuum = off", "SELECT pg_reload_conf()")
    urls = [among_others(server, stores / "seed", others) for others in (0, given.others)]
    report("Before ANALYZE", *[await costs(server, url, questions) for url in urls])
    for url in urls:
        server.run("VACUUM ANALYZE", database=name_in(url))
    report("After ANALYZE", *[await costs(server, url, questions) for url in urls])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--stores", type=Path, help="keep the small workspace here")
    parser.add_argument("--others", type=int, default=1000, help="so many workspaces like it, up to 9,999")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, postgres_stores.server() as server:
        asyncio.run(run(server, given, given.stores or Path(scratch)))


if __name__ == "__main__":
    main()
