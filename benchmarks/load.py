"""Drive `mnemobot run` through the real Slack and Discord clients: 1,000 conversations, one message in 20 addressed.

    python -m benchmarks.load MESSAGES            # 100 messages a second, with recall and then without
    python -m benchmarks.load MESSAGES --climb    # the highest rate that is held

MESSAGES is a file in the import format, of which only the texts are used.
"""

import argparse
import asyncio
import gc
import gzip
import itertools
import json
import os
import random
import shutil
import sqlite3
import sys
import time
from collections import defaultdict
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager, closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import uvloop

from benchmarks.load_world import World, world
from tests.support import SETTING_PREFIXES, until

ONE_IN = 20
READINGS = "readings.jsonl"
# The bot has caught up on its channels once it has made no call for this long.
SETTLE_SECONDS = 5
DRAIN_SECONDS = 20
THIS_TREE = Path(__file__).parents[1]
# A rate is held if all is stored and answered, replies are within this time, and search is at most this far behind.
HELD_SECONDS = 3


@dataclass
class Traffic:
    """What was sent."""

    start: float = field(default_factory=time.time)
    end: float = 0
    ids: set[str] = field(default_factory=set)
    # When each addressed message was sent.
    asked: dict[str, float] = field(default_factory=dict)


async def send(stage: World, texts: Sequence[str], rate: int, seconds: float) -> Traffic:
    """Send messages evenly in time, whether or not the bot keeps up, each to a conversation picked at random."""
    rng, traffic, last_author = random.Random(1), Traffic(), {}
    questions = [text for text in texts if "?" in text] or texts
    for number in range(int(rate * seconds)):
        await asyncio.sleep(traffic.start + number / rate - time.time())
        conversation, addressed = rng.choice(stage.conversations), number % ONE_IN == 0
        # Two messages in a row from one person would rightly get one reply.
        while (author := rng.choice(conversation.people)[0]) == last_author.get(conversation.place):
            pass
        if addressed:
            last_author[conversation.place] = author
        sent = stage.say(conversation, author, rng.choice(questions if addressed else texts), addressed=addressed)
        traffic.ids.add(sent)
        if addressed:
            traffic.asked[sent] = time.time()
    traffic.end = time.time()
    return traffic


@asynccontextmanager
async def running(stage: World, folder: Path, tree: Path, *, recall: bool) -> AsyncIterator[None]:
    environment = {name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIXES)}
    environment |= stage.environment | {
        "PYTHONPATH": str(tree.resolve()),
        "MNEMOBOT_DATA_DIR": str(folder / "data"),
        "MNEMOBOT_LOG_LEVEL": "warning",
        # At this rate no conversation goes quiet. A store that was filled yesterday must not seem to have.
        "MNEMOBOT_QUIET_SECONDS": "1e9",
    }
    arguments = ("-P", Path(__file__).with_name("load_probe.py"), folder / READINGS, "on" if recall else "off")
    process = await asyncio.create_subprocess_exec(sys.executable, *arguments, env=environment, cwd=folder)
    try:
        await until(lambda: process.returncode or (stage.slack.is_connected and stage.discord.gateway.connected), 120)
        if process.returncode:
            sys.exit("The bot did not start.")
        calls = None
        while calls != (calls := len(stage.slack.calls) + len(stage.discord.rest.calls)):
            await asyncio.sleep(SETTLE_SECONDS)
        yield
    finally:
        with suppress(ProcessLookupError):
            process.terminate()
        await process.wait()


async def measure(
    store: Path, texts: Sequence[str], rate: int, seconds: float, *, recall: bool, tree: Path = THIS_TREE
) -> dict[str, float]:
    """Run a source tree's bot once, on a copy of the store."""
    with TemporaryDirectory() as name:
        shutil.copytree(store, (folder := Path(name)) / "data")
        async with world() as stage, running(stage, folder, tree, recall=recall):
            sampling = asyncio.create_task(sample(folder))
            own_cpu = -time.process_time()
            traffic = await send(stage, texts, rate, seconds)
            own_cpu += time.process_time()
            sampling.cancel()
            (unindexed,) = _column(folder, "SELECT count(*) FROM unembedded")
            (undistilled,) = _column(folder, "SELECT count(*) FROM episodes WHERE state = 'closed' AND NOT held")
            with suppress(TimeoutError):
                await until(lambda: stage.answered.keys() >= traffic.asked.keys(), DRAIN_SECONDS)
            await asyncio.sleep(1)
        sql = "SELECT external_id FROM messages WHERE role = 'person' AND external_id NOT LIKE 'old-%'"
        stored = _column(folder, sql)
        readings = _readings(folder)
    waits = [stage.answered[id_][0] - sent for id_, sent in traffic.asked.items() if id_ in stage.answered]
    return {
        "messages a second": len(traffic.ids) / (traffic.end - traffic.start),
        "messages": len(traffic.ids),
        "lost": len(traffic.ids.difference(stored)),
        "stored twice": len(stored) - len(set(stored)),
        "unanswered": len(traffic.asked) - len(waits),
        "answered twice": sum(len(times) > 1 for times in stage.answered.values()),
        "Slack events not acknowledged in 3 s": len(stage.slack.late),
        "episodes distilled": stage.distillations,
        "episodes waiting at the end": undistilled,
        "messages not yet embedded at the end": unindexed,
        "reply p50, ms": _percentile(waits, 50) * 1000,
        "reply p95, ms": _percentile(waits, 95) * 1000,
        **_of_process(readings, traffic),
        # It shows how fast the machine was.
        "the stand-ins' CPU for a message, ms": own_cpu / len(traffic.ids) * 1000,
    }


def _column(folder: Path, sql: str) -> list:
    """Query the store's file. `Memory` would first migrate an earlier release's."""
    with closing(sqlite3.connect(folder / "data" / "memory.db")) as db:
        return [row[0] for row in db.execute(sql)]


async def sample(folder: Path) -> None:
    """Report the bot's size each minute."""
    for minute in itertools.count(1):
        await asyncio.sleep(60)
        read = _readings(folder)
        (before, used_before), (now, used) = read["cpu"][-50:][0], read["cpu"][-1]
        size, cores = read["rss"][-1][1] / 1e6, (used - used_before) / (now - before)
        print(f"Minute {minute}: {size:.1f} MB, {cores:.2f} cores", file=sys.stderr, flush=True)


def _readings(folder: Path) -> dict[str, list[list[float]]]:
    """Give each kind of reading as times and values. The last line may be half written."""
    found = defaultdict(list)
    for line in (folder / READINGS).read_text().split("\n")[:-1]:
        name, *reading = json.loads(line)
        found[name].append(reading)
    return found


def _of_process(readings: dict[str, list[list[float]]], traffic: Traffic) -> dict[str, float]:
    lag, size, cpu, stolen, recall = (
        [value for at, value in readings[name] if traffic.start + 1 < at <= traffic.end + 1]
        for name in ("lag", "rss", "cpu", "stolen", "recall")
    )
    seconds = traffic.end - traffic.start - 1
    return {
        "recall p50, ms": _percentile(recall, 50) * 1000,
        "recall p95, ms": _percentile(recall, 95) * 1000,
        "longest stall, ms": max(lag) * 1000,
        "seconds with a stall of 100 ms": sum(worst >= 0.1 for worst in lag),
        "largest size, MB": max(size) / 1e6,
        **{f"size after {fifth}/5 of the run, MB": size[len(size) * fifth // 5 - 1] / 1e6 for fifth in range(1, 6)},
        "cores used": (cpu[-1] - cpu[0]) / seconds,
        "CPU for a message, ms": (cpu[-1] - cpu[0]) / seconds * (traffic.end - traffic.start) / len(traffic.ids) * 1000,
        "cores that the host took away": (stolen[-1] - stolen[0]) / seconds,
    }


def _percentile(values: Sequence[float], percent: int) -> float:
    return float(np.percentile(values, percent)) if values else float("nan")


def holds(figures: dict[str, float], rate: int) -> bool:
    return (
        figures["messages a second"] > 0.98 * rate
        and figures["lost"] == figures["unanswered"] == 0
        and figures["reply p95, ms"] < HELD_SECONDS * 1000
        and figures["messages not yet embedded at the end"] < HELD_SECONDS * rate
    )


def show(runs: dict[str, dict[str, float]]) -> None:
    print(f"{'':42}" + "".join(f"{name:>12}" for name in runs))
    for figure in next(iter(runs.values())):
        print(f"{figure:42}" + "".join(f"{round(run[figure], 2):>12,}" for run in runs.values()), flush=True)


async def climb(
    runs: dict[str, Callable[[int], Awaitable[dict[str, float]]]], rates: list[int], step: int, rounds: int
) -> None:
    """Take each bot a step up after a rate that is held, and down after one that is not.

    They run in turn, and all for as long, since the machine's speed changes.
    """
    tried: dict[str, list[tuple[int, bool]]] = {name: [] for name in runs}
    rate_of = dict(zip(runs, rates, strict=False))
    for _, name in itertools.product(range(rounds), runs):
        rate = rate_of[name]
        show({f"{rate}/s": (figures := await runs[name](rate))})
        tried[name].append((rate, held := holds(figures, rate)))
        print(f"{name} {'held' if held else 'did not hold'} {rate} messages a second.", flush=True)
        rate_of[name] = rate + step if held else max(rate - step, step)
    for name, steps in tried.items():
        if found := limits(steps):
            print(f"{name} holds {np.mean(found):.0f} messages a second, the mean of {', '.join(map(str, found))}.")
        else:
            print(f"{name} did not meet its limit: start at another rate, or give more --rounds.")


def limits(steps: Sequence[tuple[int, bool]]) -> list[int]:
    """List each rate that was held just before or after the next higher one was not."""
    return [min(one, other) for (one, held), (other, too) in itertools.pairwise(steps) if held != too]


async def main(options: argparse.Namespace, store: Path) -> None:
    with (gzip.open if options.messages.suffix == ".gz" else open)(options.messages, "rt", encoding="utf-8") as lines:
        texts = [text for line in lines if line.strip() and (text := json.loads(line)["text"].strip()[:1500])]
    if not store.exists():
        with TemporaryDirectory() as filling:
            async with world() as stage:
                await stage.fill(Path(filling), texts)
            shutil.copytree(filling, store)
    run = partial(measure, store, texts, seconds=options.seconds)
    if options.climb:
        runs = {"This bot": partial(run, recall=True)}
        if options.beside:
            tree, its_store = options.beside
            runs["The other"] = partial(measure, its_store, texts, seconds=options.seconds, recall=True, tree=tree)
        await climb(runs, [options.rate, options.other_rate], options.step, options.rounds)
        return
    if options.once:
        show({"recall on": await run(options.rate, recall=True)})
        return
    on, off = [await run(options.rate, recall=recall) for recall in (True, False)]
    show({"recall on": on, "recall off": off})
    print(f"Memory adds {on['reply p95, ms'] - off['reply p95, ms']:.0f} ms to a reply at the 95th percentile.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--rate", type=int, default=100, help="messages a second, in all")
    parser.add_argument("--seconds", type=float, default=90, help="the length of each run")
    parser.add_argument("--climb", action="store_true")
    parser.add_argument("--step", type=int, default=50, help="of a climb, in messages a second")
    parser.add_argument("--rounds", type=int, default=8, help="how many steps a climb takes")
    parser.add_argument("--once", action="store_true", help="leave out the run without recall")
    parser.add_argument("--store", type=Path, help="where to keep the filled store for the next time")
    parser.add_argument(
        "--beside",
        type=Path,
        nargs=2,
        metavar=("SOURCE", "STORE"),
        help="climb with another revision's bot too, on a store that its own benchmark has filled",
    )
    parser.add_argument("--other-rate", type=int, default=100, help="at which that one starts")
    given = parser.parse_args()
    if given.beside and not (given.climb and (given.beside[0] / "bot").is_dir() and given.beside[1].is_dir()):
        parser.error("--beside takes mnemobot's source and a data folder, and needs --climb")
    # The stand-ins share the bot's cores.
    gc.set_threshold(100_000)
    with TemporaryDirectory() as scratch:
        uvloop.run(main(given, given.store or Path(scratch) / "store"))
