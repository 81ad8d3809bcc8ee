"""Time the erasure of one message and of one person, in a store of 100,000 messages.

    python -m benchmarks.erasure MESSAGES [--size N]

MESSAGES is a file in the import format, whose texts are repeated. Vectors are synthetic, and each episode has a
journal entry that quotes it. Every erased message holds a word of its own, and the files are then searched for it.
"""

import argparse
import asyncio
import random
import re
import string
import subprocess
import time
from collections.abc import Awaitable
from datetime import UTC, datetime, timedelta
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import recall_sets
from memory import Memory, Message, Place
from memory.index.quantise import pack
from memory.store import episodes, vectors
from memory.store.database import Db
from tests.support import files_holding

PEOPLE = 100
CHANNELS = 20
SAMPLES = 30
BATCH = 5000
MARK = "qzx"


def marked(chance: random.Random) -> str:
    return MARK + "".join(chance.choices(string.ascii_lowercase, k=9))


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
    for episode in episodes.pending(db):
        said, _ = episodes.close(db, episode)
        episodes.finish(db, episode, said, " ".join(message.text[:14] for message in said))


def embed(db: Db, name: str) -> None:
    vectors.adopt(db, name)
    chance = np.random.default_rng(1)
    while batch := vectors.waiting(db, BATCH):
        rows = chance.standard_normal((len(batch), 384), np.float32)
        vectors.save(db, name, [vectors.Embedded(*item, 0, pack(row)) for item, row in zip(batch, rows, strict=True)])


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


async def main(source: Path, size: int) -> None:
    said = history([row["text"] for row in recall_sets.rows(source)], size)
    theirs = [message for message in said if message.author == "u0"]
    with TemporaryDirectory() as folder:
        async with Memory.open(folder) as memory:
            for start in range(0, size, BATCH):
                await memory.log.add(said[start : start + BATCH], live=False)
            await memory.db.write(summarise)
            await memory.db.write(embed, memory.index.embedder.name)
            await memory.index.catch_up()
            print(f"{size:,} messages in {memory.db.path.stat().st_size / 1e6:.0f} MB")
            storing, erasing, left = [], [], 0
            for number, message in enumerate(theirs[:: len(theirs) // SAMPLES][:SAMPLES]):
                fresh = Message(message.place, f"new {number}", "u1", datetime.now(UTC), "Is the build green?")
                storing.append(await seconds(memory.log.add([fresh], live=False)))
                erasing.append(await seconds(memory.eraser.messages("w", message.place.channel, [message.id])))
                left += bool(files_holding(folder, message.text.split()[0]))
            print(
                f"One message: {median(erasing) * 1000:.0f} ms at the median and {max(erasing) * 1000:.0f} at most, "
                f"{median(erasing) / median(storing):.0f} times storing one; words left: {left} of {SAMPLES}"
            )
            before = fragments(Path(folder), theirs)
            toll = await memory.eraser.preview("w", "u0")
            took = await seconds(memory.forget("w", "u0"))
            print(f"One person ({toll.messages:,} messages, {toll.journal_entries:,} entries), swept: {took:.1f} s")
            print(
                f"Their words found by the first 8 letters: {before:,} before, {fragments(Path(folder), theirs)} after"
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--size", type=int, default=100_000)
    arguments = parser.parse_args()
    asyncio.run(main(arguments.messages, arguments.size))
