"""Measure erasure on the texts of MESSAGES, a file in the import format.

    python -m benchmarks.erasure MESSAGES [--size N]    Time the erasure of one message and of one person.
    python -m benchmarks.erasure MESSAGES --exchanges N What goes and what stays among N questions and answers.
    python -m benchmarks.erasure MESSAGES --day         The bytes written for 200 deletes and edits. Linux only.

For the first and the last, texts are repeated up to the size, vectors are synthetic, and each episode has a journal
entry that quotes it. Every erased message holds a word of its own, and the files are then searched for it.
"""

import argparse
import asyncio
import random
import re
import shutil
import subprocess
import time
from collections import Counter
from collections.abc import Awaitable
from dataclasses import replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import recall_sets
from memory import Memory, Message, Place
from memory.store import episodes, vectors
from memory.store.database import Db
from memory.store.packing import pack_rows
from tests.memory.api.erasure import community
from tests.memory.api.erasure.community import MARK, marked
from tests.support import Clock, files_holding

PEOPLE = 100
CHANNELS = 20
SAMPLES = 30
BATCH = 5000
DAY_ERASURES = 200
SESSION_GAP = timedelta(minutes=10)


def history(texts: list[str], size: int) -> list[Message]:
    """Person 0's messages each start with a word of their own."""
    chance, start = random.Random(1), datetime(2025, 1, 1, tzinfo=UTC)
    said = []
    for number in range(size):
        author, text = chance.randrange(PEOPLE), texts[number % len(texts)]
        where, when = Place("w", f"c{number // 60 % CHANNELS}"), start + timedelta(minutes=number)
        said.append(Message(where, str(number), f"u{author}", when, text if author else f"{marked(chance)} {text}"))
    return said


def summarise(db: Db) -> None:
    for (episode,) in db.execute("SELECT id FROM episodes WHERE state != 'done'").fetchall():
        said, _ = episodes.close(db, episode)
        episodes.finish(db, episode, said, " ".join(message.text[:14] for message in said))


def embed(db: Db, name: str) -> None:
    vectors.adopt(db, name)
    chance = np.random.default_rng(1)
    while batch := vectors.waiting(db, BATCH):
        rows = chance.standard_normal((len(batch), 384), np.float32)
        packed = zip(batch, pack_rows(rows), strict=True)
        vectors.save(db, name, [vectors.Embedded(*item, 0, row) for item, row in packed])


def fragments(folder: Path, erased: list[Message]) -> int:
    """Count the marked words whose beginning is in some file."""
    # Closing a file drops this process's locks on it, so a child does the reading.
    raw = subprocess.run(["cat", *filter(Path.is_file, folder.rglob("*"))], capture_output=True, check=True).stdout
    found = set(re.findall(f"{MARK}[a-z]{{5}}".encode(), raw))
    return sum(message.text[:8].encode() in found for message in erased)


async def seconds(work: Awaitable[object]) -> float:
    started = time.perf_counter()
    await work
    return time.perf_counter() - started


async def fill(memory: Memory, said: list[Message]) -> None:
    for start in range(0, len(said), BATCH):
        await memory.messages.add(said[start : start + BATCH], live=False)
    await memory.db.write(summarise)
    await memory.db.write(embed, memory.index.embedder.name)
    await memory.index.catch_up()
    print(f"{len(said):,} messages in {memory.db.backend.path.stat().st_size / 1e6:.0f} MB")


def written() -> int:
    """Count the bytes that this process has handed to the system."""
    return int(Path("/proc/self/io").read_text().split("wchar:")[1].split()[0])


async def day(source: Path, size: int) -> None:
    """Delete or halve a recent message every few minutes, with all that the bot then redoes, until all is swept."""
    said, clock = history([row["text"] for row in recall_sets.rows(source)], size), Clock()
    with TemporaryDirectory() as folder:
        async with Memory.open(folder, clock=clock) as memory:
            await fill(memory, said)
            await memory.db.backend.empty_log()
            database, spent = memory.db.backend.path.stat().st_size, Counter[str]()

            async def count(name: str, work: Awaitable[object]) -> None:
                start = written()
                await work
                spent[name] += written() - start

            for number, message in enumerate(random.Random(1).sample(said[-2000:], DAY_ERASURES)):
                if number % 2:
                    halved = replace(message, text=message.text[: len(message.text) // 2])
                    await count("The erasures", memory.erasure.edit(halved))
                else:
                    await count("The erasures", memory.erasure.messages("w", message.place.channel, [message.id]))
                await count("Summarising and indexing again", memory.db.write(summarise))
                await count("Summarising and indexing again", memory.index.catch_up())
                clock.skip(days=1 / DAY_ERASURES)
                await count("The sweep", memory.upkeep.sweep(early=number == DAY_ERASURES - 1))
    for name, total in {**spent, "In all": spent.total()}.items():
        print(f"{name}: {total / 1e6:.0f} MB, {total / database:.1f} times the database")


def exchanges(source: Path, count: int, seed: int) -> list[tuple[str, str]]:
    """Sample the first question and answer of different sessions, so that none is about another."""
    rows = list(recall_sets.rows(source))
    opening = {
        asked["text"]: answer["text"]
        for before, asked, answer in zip(rows, rows[1:], rows[2:], strict=False)
        if answer.get("bot") and not asked.get("bot")
        if abs(datetime.fromisoformat(asked["time"]) - datetime.fromisoformat(before["time"])) > SESSION_GAP
    }
    return random.Random(seed).sample(sorted(opening.items()), count)


async def exactness(source: Path, count: int, seed: int) -> None:
    """Add a full stop to every message. Then forget each member, each time in a fresh copy of the store."""
    with TemporaryDirectory() as folder:
        original, outcomes, left = Path(folder, "original"), [], 0
        async with Memory.open(original) as memory:
            played = await community.play(memory, exchanges(source, count, seed), seed, recall=True)
            before = await community.derived(memory, played)
            for message in played.asked:
                await memory.erasure.edit(replace(message, text=f"{message.text}."))
            after = await community.derived(memory, played)
        print(f"Full stops: {sum(after.get(one.id) == one for one in before.values())} of {len(before)} records whole")
        for person in map(str.lower, community.NAMES):
            copy = shutil.copytree(original, Path(folder, person))
            theirs = [message for message in played.asked if message.author == person]
            async with Memory.open(copy) as memory:
                await memory.forget("w", person)
                outcomes.append(community.outcome(played, before, await community.derived(memory, played), theirs))
            left += fragments(copy, [replace(message, text=played.marks[message.id]) for message in theirs])
    print(f"Marked words left in the files: {left} of {count}")
    for measure in vars(outcomes[0]):
        part, total = map(sum, zip(*(getattr(outcome, measure) for outcome in outcomes), strict=True))
        print(f"{measure.replace('_', ' ').capitalize()}: {part:,} of {total:,} ({part / max(total, 1):.1%})")


async def timing(source: Path, size: int) -> None:
    said = history([row["text"] for row in recall_sets.rows(source)], size)
    theirs = [message for message in said if message.author == "u0"]
    with TemporaryDirectory() as folder:
        async with Memory.open(folder) as memory:
            await fill(memory, said)
            storing, erasing, left = [], [], 0
            for number, message in enumerate(theirs[:: len(theirs) // SAMPLES][:SAMPLES]):
                fresh = Message(message.place, f"new {number}", "u1", datetime.now(UTC), "Is the build green?")
                storing.append(await seconds(memory.messages.add([fresh], live=False)))
                erasing.append(await seconds(memory.erasure.messages("w", message.place.channel, [message.id])))
                left += bool(files_holding(folder, message.text.split()[0]))
            print(
                f"One message: {median(erasing) * 1000:.0f} ms at the median and {max(erasing) * 1000:.0f} at most, "
                f"{median(erasing) / median(storing):.0f} times storing one; words left: {left} of {SAMPLES}"
            )
            before = fragments(Path(folder), theirs)
            erased = await memory.erasure.preview("w", "u0")
            took = await seconds(memory.forget("w", "u0"))
            print(f"One person ({erased.messages:,} messages, {erased.journal_entries:,} entries), swept: {took:.1f} s")
            print(
                f"Their words found by the first 8 letters: {before:,} before, {fragments(Path(folder), theirs)} after"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    parser.add_argument("--exchanges", type=int)
    parser.add_argument("--seed", type=int, default=4)
    parser.add_argument("--day", action="store_true")
    arguments = parser.parse_args()
    if arguments.exchanges:
        asyncio.run(exactness(arguments.messages, arguments.exchanges, arguments.seed))
    else:
        asyncio.run((day if arguments.day else timing)(arguments.messages, arguments.size))
