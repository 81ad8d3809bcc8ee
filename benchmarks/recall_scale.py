"""Recall's time and memory at scale. The history is 10,000 real messages over and over, with synthetic vectors.

python -m benchmarks.recall_scale DATA [--stores DIR] [--largest 1000000]
"""

import argparse
import asyncio
import random
import resource
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from multiprocessing import get_context
from pathlib import Path
from statistics import median, quantiles
from typing import NamedTuple

import numpy as np

from benchmarks import recall_sets
from benchmarks.recall_sets import Case
from memory import Memory, Message, Place, Viewer
from memory.index.embedder import Embedder
from memory.store import places, search
from memory.store.database import Db
from memory.store.packing import Floats, normalised

WORKSPACE = "grown"
CHANNELS = 20
RUN_MESSAGES = 25
SEED_MESSAGES = 10_000
QUESTIONS = 200
START = datetime(2021, 1, 1, tzinfo=UTC)
SPAN = timedelta(days=3 * 365)


class Asked(NamedTuple):
    """Each question's milliseconds, and what it recalled."""

    times: list[float]
    blocks: list[str]


class RandomEmbedder(Embedder):
    """Fills a store some five times faster than the model would. Questions are still embedded by the model."""

    def encode(self, texts: Sequence[str], **_: bool) -> Floats:
        return normalised(np.random.default_rng().standard_normal((len(texts), 384), np.float32))


def talk_in(data: Path) -> list[Message]:
    return [message for name in ("locomo", "realtalk", "irc-rust") for message in recall_sets.messages(data / name)]


def questions(data: Path) -> list[Case]:
    cases = recall_sets.cases(data / "locomo")[::7][:QUESTIONS]
    return [replace(case, viewer=Viewer(Place(WORKSPACE, "questions"), "asker")) for case in cases]


def history(talk: list[Message]) -> Iterator[Message]:
    """Deal runs of real messages into channels, evenly over three years."""
    chance = random.Random(0)
    for first in range(0, SEED_MESSAGES, RUN_MESSAGES):
        place, at = (
            Place(WORKSPACE, f"channel-{chance.randrange(CHANNELS)}"),
            chance.randrange(len(talk) - RUN_MESSAGES),
        )
        for number, said in enumerate(talk[at : at + RUN_MESSAGES], first):
            when = START + SPAN * (first / SEED_MESSAGES) + timedelta(seconds=number - first)
            yield replace(said, place=place, id=str(number), time=when)


def copy_seed(db: Db, number: int) -> None:
    """Store the first messages once more, some minutes later. Copying rows is ten times faster than adding them."""
    shifts = dict.fromkeys(("id", "record_id", "episode_id", "window_id", "follows"), number * SEED_MESSAGES)
    shifts |= dict.fromkeys(("time", "first", "last"), number * 600)
    changed = {name: f"{name} + {shift}" for name, shift in shifts.items()}
    changed["external_id"] = f"'{number}/' || external_id"
    for table in ("records", "episodes", "messages", "windows", "vectors"):
        columns = [column["name"] for column in db.execute(f"PRAGMA table_info({table})")]
        values = ", ".join(changed.get(column, column) for column in columns)
        db.execute(f"INSERT INTO {table} SELECT {values} FROM {table} WHERE rowid <= {SEED_MESSAGES}")
    terms = f"SELECT {changed['id']}, c0 FROM keywords_content WHERE id <= {SEED_MESSAGES}"
    db.execute(f"INSERT INTO keywords (rowid, terms) {terms}")
    db.execute("DELETE FROM unembedded")


async def grow(folder: Path, talk: list[Message], size: int) -> None:
    """Fill a store, or carry on where an earlier run stopped."""
    async with Memory.open(folder) as memory:
        memory.index.embedder = RandomEmbedder()
        await memory.add(history(talk))
        stored = await memory.db.read(lambda db: search.size(db, places.workspace_id(db, WORKSPACE)))
        for number in range(stored // SEED_MESSAGES, size // SEED_MESSAGES):
            await memory.db.write(copy_seed, number)


async def in_turn(trials: Sequence[tuple[Path | str, list[Case]]]) -> list[Asked]:
    """Ask folders, or databases by their URLs, question by question, so that the machine's moods touch them alike."""
    async with AsyncExitStack() as stack:
        opening = (Memory.open(at) if isinstance(at, Path) else Memory.open("", database_url=at) for at, _ in trials)
        stores = [await stack.enter_async_context(each) for each in opening]
        for memory in stores:
            await memory.index.warm()
        results = [Asked([], []) for _ in trials]
        for number, round_ in enumerate(zip(*(cases for _, cases in trials), strict=True)):
            turns = list(zip(stores, round_, results, strict=True))
            # Whichever is asked second finds the question's words in the caches, so they take turns at being first.
            for memory, case, asked in turns[::-1] if number % 2 else turns:
                started = time.perf_counter()
                recalled = await memory.recall(case.viewer, case.question)
                asked.times.append((time.perf_counter() - started) * 1000)
                asked.blocks.append(recalled.context)
        return results


async def timings(trials: list[tuple[Path, list[Case]]]) -> list[list[float]]:
    return [asked.times for asked in await in_turn(trials)]


def alone(folder: Path, cases: list[Case]) -> tuple[list[float], float]:
    """Return one store's timings, and the peak memory in megabytes of the fresh process that this is run in."""
    (times,) = asyncio.run(timings([(folder, cases)]))
    return times, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


def described(times: list[float]) -> str:
    return f"median {median(times):.1f} ms, p95 {quantiles(times, n=20)[-1]:.1f} ms"


async def run(data: Path, stores: Path, largest: int) -> None:
    talk, cases, asked = talk_in(data), recall_sets.cases(data / "locomo"), questions(data)
    folders = {size: stores / str(size) for size in (10_000, 100_000, largest)}
    for size, folder in folders.items():
        await grow(folder, talk, size)
    less, more = await timings([(folders[10_000], asked), (folders[100_000], asked)])
    print(f"10,000 messages: {described(less)}\n100,000 messages: {described(more)}")
    print(f"Tenfold growth: {median(more) / median(less):.2f} times the time")

    small = cases[0].viewer.place.workspace
    for folder in (stores / "small", folders[largest]):
        async with Memory.open(folder) as memory:
            await memory.add(message for message in talk if message.place.workspace == small)
    own = [case for case in cases if case.viewer.place.workspace == small]
    single, shared = await timings([(stores / "small", own), (folders[largest], own)])
    print(f"A small workspace alone: {described(single)}\nBeside {largest:,} other messages: {described(shared)}")
    print(f"Sharing a store: {median(shared) / median(single):.2f} times the time")

    with ProcessPoolExecutor(1, get_context("forkserver")) as process:
        times, megabytes = process.submit(alone, folders[largest], asked).result()
    print(f"{largest:,} messages: {described(times)}, first {times[0]:.0f} ms, peak memory {megabytes:.0f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run only measures")
    parser.add_argument("--largest", type=int, default=1_000_000)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(run(args.data, args.stores or Path(scratch), args.largest))


if __name__ == "__main__":
    main()
