"""How the CPU time of each console list's first page grows from a store of 1,000 facts to one of 100,000.

    python -m benchmarks.console STORES

STORES is the folder that `python -m benchmarks.growth MESSAGES --facts --stores STORES` has filled.
"""

import argparse
import asyncio
import time
from contextlib import AsyncExitStack
from pathlib import Path
from statistics import median

import httpx

from benchmarks.growth import MANY_FACTS, SMALL, THING, opened
from benchmarks.growth_store import name
from tests.bot.web.visitors import served
from tests.standins.model import ModelServer

WARM_UP, ROUNDS = 2, 7
# The first has stated over a tenth of all the facts.
ADMINS = {"the most active member": "u0", "a usual member": "u50"}
PAGES = (
    *(
        "/admin/facts",
        "/admin/facts?words=compiler",
        "/admin/facts?channel=c3",
        "/admin/facts?channel=c48",
        f"/admin/facts?author={name(2 * 60)}",
        "/admin/audit",
        "/admin/review",
    ),
    *("/", "/me", "/decisions", "/journal", f"/timeline?about={THING}"),
)


async def compare(path: str, browsers: list[httpx.AsyncClient]) -> list[float]:
    """Return each store's median CPU time, in milliseconds."""
    taken: list[list[float]] = [[] for _ in browsers]
    for _ in range(WARM_UP + ROUNDS):
        for times, browser in zip(taken, browsers, strict=True):
            started = time.process_time()
            (await browser.get(path)).raise_for_status()
            times.append(1000 * (time.process_time() - started))
    return [median(times[WARM_UP:]) for times in taken]


async def main(stores: Path) -> None:
    async with ModelServer() as server, AsyncExitStack() as stack:
        sites = []
        for size in (SMALL, MANY_FACTS):
            store = await stack.enter_async_context(opened(stores / str(size.facts), server.url))
            sites.append(await stack.enter_async_context(served(store.memory)))
        for who, user in ADMINS.items():
            browsers = [await site.browser(user, "w", admin=True) for site in sites]
            for path in PAGES:
                small, large = await compare(path, browsers)
                print(f"{who:24}{path:32}{small:7.1f} ms{large:7.1f} ms{large / small:6.2f} times", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("stores", type=Path)
    asyncio.run(main(parser.parse_args().stores))
