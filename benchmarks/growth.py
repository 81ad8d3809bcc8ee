"""How the CPU time of a reply, and of each list's first page, grows from a small distilled store to a large one.

    python -m benchmarks.growth MESSAGES [--stores DIR] [--only NAME] [--facts]

MESSAGES is a file in the import format, of which only the texts are used. The two stores are asked in turn.
"""

import argparse
import asyncio
import shutil
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from benchmarks import recall_sets
from benchmarks.growth_store import DAYS, END, Size, channel, fill, name
from bot.app import Bot
from bot.cli.run import prepare_to_serve
from bot.protocol.events import Caller, Person
from memory import Memory, ModelSettings, Rank, Viewer, open_model
from memory.records.pages import ListFilter
from tests.standins.model import ModelServer
from tests.standins.platform import Chat, MemoryPlatform
from tests.support import serving

SMALL, LARGE, MANY_FACTS = Size(1000, 1000, 50, 100), Size(10_000, 10_000, 500, 5000), Size(100_000, 10_000, 500, 5000)
MOST_TEXTS = 2000
WARM_UP, ROUNDS = 2, 15
MEMBER = Person("u0", name(0).title(), is_admin=True)
HERE, THING = channel(0), name(1)
ADMIN = Viewer(HERE, "u50", alone=True, rank=Rank.ADMIN)


@dataclass
class Served:
    """One store, and the bot on it."""

    memory: Memory
    chat: Chat
    # The last twenty episodes took this long.
    hours: int


Step = Callable[[Served, int], Awaitable[object]]


def steps(questions: Sequence[str]) -> dict[str, Step]:
    def command(line: str) -> Step:
        return lambda it, _: it.chat.command(MEMBER, line, HERE)

    def completing(option: str, typed: str) -> Step:
        return lambda it, _: it.chat.bot.commands.suggest(
            Caller(HERE, MEMBER), "memory", "history", option, {option: typed}
        )

    def reply(opening: str) -> Step:
        return lambda it, turn: it.chat.say(MEMBER, opening + questions[turn + len(opening)], HERE)

    return {
        "reply": reply(""),
        "reply that names a thing and a member": reply(f"What did {name(2).title()} say of {THING}: "),
        "show": command("/memory show"),
        "show shared": command("/memory show about:shared"),
        "timeline of a member": command("/memory timeline"),
        "timeline of a thing": command(f"/memory timeline about:{THING}"),
        "catch-up on as many messages": lambda it, turn: command(f"/memory catch-up since:{it.hours}h")(it, turn),
        "catch-up on a week": command("/memory catch-up since:7d"),
        "audit": command("/memory-admin audit"),
        "audit of edits": command("/memory-admin audit what:edits"),
        "completing a thing": completing("about", THING[:2]),
        "completing a key": completing("key", "th"),
        "page of all facts": lambda it, _: it.memory.knowledge.page(ADMIN, limit=50, newest_first=True),
        "page of all facts, for the most active": lambda it, _: it.memory.knowledge.page(
            replace(ADMIN, user=MEMBER.id), limit=50, newest_first=True
        ),
        "page of facts with a word": lambda it, _: it.memory.knowledge.page(ADMIN, ListFilter("compiler"), limit=50),
    }


@asynccontextmanager
async def opened(store: Path, url: str, size: Size = LARGE) -> AsyncIterator[Served]:
    """Run a bot on a copy of a store, at the time at which its history ends."""
    behind, platform = datetime.now(UTC) - END, MemoryPlatform()

    def clock() -> datetime:
        return datetime.now(UTC) - behind

    with TemporaryDirectory() as folder:
        shutil.copytree(store, folder, dirs_exist_ok=True)
        async with (
            open_model(ModelSettings(base_url=url, model="stand-in", context_tokens=32768)) as model,
            Memory.open(folder, model=model, clock=clock) as memory,
            serving(Bot(memory, platform, burst_seconds=0)) as bot,
        ):
            await memory.upkeep.update_index()
            yield Served(memory, Chat(bot, platform, clock), round(20 * DAYS * 24 / size.entries))


async def compare(step: Step, both: Sequence[Served]) -> list[float]:
    """Return each store's median CPU time, in milliseconds."""
    taken: list[list[float]] = [[] for _ in both]
    for turn in range(WARM_UP + ROUNDS):
        for times, served in zip(taken, both, strict=True):
            started = time.process_time()
            await step(served, turn)
            times.append(1000 * (time.process_time() - started))
    return [median(times[WARM_UP:]) for times in taken]


async def main(options: argparse.Namespace, kept: Path) -> None:
    texts = list(dict.fromkeys(row["text"].strip() for row in recall_sets.rows(options.messages)))[:MOST_TEXTS]
    async with ModelServer() as server, AsyncExitStack() as stack:
        both = []
        for size in (SMALL, MANY_FACTS if options.facts else LARGE):
            if not (store := kept / str(size.facts)).exists():
                with TemporaryDirectory() as filling:
                    await fill(Path(filling), size, texts)
                    shutil.copytree(filling, store)
            both.append(await stack.enter_async_context(opened(store, server.url, size)))
        await prepare_to_serve(both[0].memory)
        for label, step in steps([text for text in texts if text.endswith("?") and len(text) > 40]).items():
            if options.only in label:
                small, large = await compare(step, both)
                print(f"{label:40}{small:7.1f} ms{large:7.1f} ms{large / small:6.2f} times", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("messages", type=Path)
    parser.add_argument("--stores", type=Path, help="where to keep the filled stores for the next time")
    parser.add_argument("--only", default="", help="measure only what has these words in its name")
    parser.add_argument("--facts", action="store_true", help="give the large store 100,000 facts")
    given = parser.parse_args()
    with TemporaryDirectory() as scratch:
        asyncio.run(main(given, given.stores or Path(scratch)))
