"""Recall on PostgreSQL beside SQLite: its evidence and time on each set, in large workspaces, and among others.

    python -m benchmarks.recall_postgres DATA [SET ...] [--stores DIR] [--most N] [--sizes N ...] [--others 1000]

Each store is filled in SQLite, and moved by a restore. The two are asked in turn, question by question.
"""

import argparse
import asyncio
import tempfile
from pathlib import Path
from statistics import mean, median

from benchmarks import postgres_stores, recall_scale, recall_sets
from benchmarks.postgres_stores import SEED_MESSAGES, among_others, moved, name_in
from benchmarks.recall_scale import Asked, in_turn
from benchmarks.recall_sets import BUDGETS, Case
from memory import Memory
from tests.postgres import Server


def ratio(first: Asked, second: Asked) -> str:
    one, other = median(first.times), median(second.times)
    return f"{one:.1f} and {other:.1f} ms, {other / one:.2f} times"


def evidence(cases: list[Case], asked: Asked) -> float:
    return 100 * mean(map(Case.recall_in, cases, asked.blocks))


async def beside_sqlite(server: Server, label: str, folder: Path, cases: list[Case], *, scored: bool = True) -> None:
    url = moved(server, folder)
    sqlite, postgres = await in_turn([(folder, cases), (url, cases)])
    same = 100 * mean(one == other for one, other in zip(sqlite.blocks, postgres.blocks, strict=True))
    found = f"evidence {evidence(cases, sqlite):.1f} and {evidence(cases, postgres):.1f}; " if scored else ""
    print(f"{label}, {len(cases)} questions: {found}{same:.1f}% of blocks alike; {ratio(sqlite, postgres)}", flush=True)
    server.drop(url)


async def run(server: Server, given: argparse.Namespace, stores: Path) -> None:
    print("SQLite and PostgreSQL")
    for name in given.sets:
        if not (stores / name).exists():
            async with Memory.open(stores / name) as memory:
                await memory.add(recall_sets.messages(given.data / name))
        cases = recall_sets.cases(given.data / name)
        await beside_sqlite(server, name, stores / name, cases[:: -(-len(cases) // given.most)])
    for size in given.sizes:
        await recall_scale.grow(stores / str(size), recall_scale.talk_in(given.data), size)
        asked = recall_scale.questions(given.data)
        await beside_sqlite(server, f"{size:,} messages", stores / str(size), asked, scored=False)
    if not given.others:
        return
    cases = await postgres_stores.seed(given.data, stores / "seed")
    urls = [among_others(server, stores / "seed", others) for others in (0, given.others)]
    for url in urls:
        server.run("VACUUM ANALYZE", "CHECKPOINT", database=name_in(url))
    alone, shared = await in_turn([(url, cases) for url in urls])
    print(f"A small workspace alone, and among {given.others * SEED_MESSAGES:,} other messages:", end=" ")
    print(f"evidence {evidence(cases, alone):.1f} and {evidence(cases, shared):.1f}; {ratio(alone, shared)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=list(BUDGETS))
    parser.add_argument("--stores", type=Path, help="keep SQLite's stores here, so that a second run embeds nothing")
    parser.add_argument("--most", type=int, default=2000, help="ask at most so many of a set's questions")
    parser.add_argument("--sizes", type=int, nargs="*", default=[10_000, 100_000], help="of single workspaces")
    parser.add_argument("--others", type=int, default=1000, help=f"workspaces of {SEED_MESSAGES} messages, up to 9,999")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, postgres_stores.server() as server:
        asyncio.run(run(server, given, given.stores or Path(scratch)))


if __name__ == "__main__":
    main()
