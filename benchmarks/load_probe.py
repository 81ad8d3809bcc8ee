"""`mnemobot run` with instruments, as the load benchmark starts it. Its arguments: a file for the readings, and on|off.

Linux only, since it reads /proc. It must run with the code of every release.
"""

import asyncio
import json
import os
import sys
import time
from pathlib import Path
from typing import get_type_hints

from bot.cli.main import main
from memory import Memory, ModelSettings

TICK_SECONDS = 0.01
recall, serving = Memory.recall, Memory.serving


def note(name: str, value: float) -> None:
    """Write a reading at once, since keeping it would add to the size that is measured."""
    print(json.dumps([name, time.time(), value]), file=readings)


async def watch() -> None:
    """Note the longest stall of the event loop in each second, and the size and CPU time of all its processes."""
    while True:
        worst, end = 0.0, time.monotonic() + 1
        while (before := time.monotonic()) < end:
            await asyncio.sleep(TICK_SECONDS)
            worst = max(worst, time.monotonic() - before - TICK_SECONDS)
        size, cpu = map(sum, zip(*map(use_of, ["self", *children()]), strict=True))
        # On a virtual machine, the time for which its cores were given to others.
        stolen = int(Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")
        for name, value in (("lag", worst), ("rss", size), ("cpu", cpu), ("stolen", stolen)):
            note(name, value)


def children() -> list[str]:
    return Path(f"/proc/self/task/{os.getpid()}/children").read_text().split()


def use_of(process: str) -> tuple[int, float]:
    """Return a process's size, and its CPU time with that of its children which have ended."""
    fields = Path("/proc", process, "stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE"), sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")


def watched(memory: Memory, **options: object) -> object:
    memory.watcher = asyncio.create_task(watch())
    return serving(memory, **options)


async def timed_recall(*arguments: object) -> object:
    start = time.monotonic()
    recalled = await recall(*arguments)
    note("recall", time.monotonic() - start)
    return recalled


async def no_recall(*_: object) -> object:
    """Return an empty `Recalled`, whose module differs between releases."""
    return get_type_hints(recall)["return"]()


if __name__ == "__main__":
    _, file, recalls = sys.argv
    Memory.serving, Memory.recall = watched, timed_recall if recalls == "on" else no_recall
    # The stand-in is on loopback, but plays a hosted model, to which background calls go at once.
    ModelSettings.local = False
    sys.argv[1:] = ["run"]
    with Path(file).open("w", buffering=1) as readings:
        main()
