"""Have `mnemobot run` learn a Discord channel's history, while a member keeps asking it things in another.

    python -m benchmarks.learn [--messages 100000]

Linux only, since it reads /proc. The platform and the model are stand-ins, and the history is made up.
"""

import argparse
import asyncio
import json
import os
import random
import statistics
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.bot.platforms.discord.live import running
from tests.standins.discord import DiscordServer, world
from tests.standins.model import CHARS_PER_TOKEN, ModelServer, default_script, prompt_text, schema_name
from tests.support import Cli

PEOPLE = 200
PERIOD = timedelta(days=730)
# Talk comes in runs of about this many messages, a minute apart.
RUN_MESSAGES = 100
ASK_EVERY_SECONDS = 15
REPLY_WITHIN_SECONDS = 120
WORDS = "build deploy server patch raid guild launch review lunch ticket map boss update crash backup event".split()  # noqa: SIM905


def fill(discord: DiscordServer, count: int) -> world.Channel:
    """Make a channel with two years of two-word messages."""
    rng, start = random.Random(0), datetime.now(UTC) - PERIOD
    channel = discord.channel("archive", id=world.snowflake(start))
    people = [discord.user(f"Member{number}") for number in range(PEOPLE)]
    runs = [start + rng.random() * (PERIOD - timedelta(days=1)) for _ in range(count // RUN_MESSAGES + 1)]
    for at in sorted(
        runs[number // RUN_MESSAGES] + timedelta(minutes=number % RUN_MESSAGES) for number in range(count)
    ):
        text = " ".join(rng.sample(WORDS, 2))
        channel.messages.append(world.Message(channel, rng.choice(people), text, id=world.snowflake(at)))
    return channel


async def measure(count: int, folder: Path) -> dict[str, object]:
    """Learn so many messages to the end, and return the figures."""
    calls: list[int] = []

    def think(body: dict) -> object:
        model.requests.clear()
        if schema_name(body) != "Digest":
            return default_script(body)
        if " Member" in (prompt := prompt_text(body)):
            calls.append(len(prompt) + len(json.dumps(body["response_format"])))
        return {"summary": "They talked: " + " ".join(prompt.split()[-12:]), "facts": []}

    async with DiscordServer(check_spec=False) as discord, ModelServer(think) as model:
        archive, admin = fill(discord, count), discord.user("Ana", admin=True)
        settings = {"MNEMOBOT_DATA_DIR": str(folder / "data"), "OPENAI_BASE_URL": model.url}
        async with running(Cli(folder, settings | discord.env), discord) as process:

            async def reply_seconds() -> float:
                asked, start = discord.mention(admin, discord.general, "When was the backup crash?"), time.monotonic()
                await discord.wait_for_post(discord.general, "OK", after=asked, seconds=REPLY_WITHIN_SECONDS)
                return time.monotonic() - start

            await reply_seconds()
            preview = await discord.slash(admin, archive, "memory-admin learn")
            print(preview.text, flush=True)
            shown, start = await discord.press(preview, "Learn it"), time.monotonic()
            replies, read_seconds = [], 0.0
            while "Done" not in shown.text:
                await asyncio.sleep(ASK_EVERY_SECONDS)
                replies.append(await reply_seconds())
                shown = await discord.slash(admin, archive, "memory-admin learn", action="status")
                if "Reading" not in shown.text:
                    read_seconds = read_seconds or time.monotonic() - start
                print(
                    f"{time.monotonic() - start:.0f} s: {shown.text.splitlines()[-1]}",
                    usage(process.pid),
                    flush=True,
                )
            return {
                "result": shown.text,
                "seconds until all is searchable": round(read_seconds),
                "seconds in all": round(time.monotonic() - start),
                **usage(process.pid),
                "calls": len(calls),
                "prompt tokens": sum(calls) // CHARS_PER_TOKEN,
                "replies": len(replies),
                "median reply seconds": round(statistics.median(replies), 1),
                "slowest reply seconds": round(max(replies), 1),
            }


def usage(pid: int) -> dict[str, int]:
    """Return a process's greatest resident size so far, and its CPU time."""
    status = dict(line.split(":", 1) for line in Path(f"/proc/{pid}/status").read_text().splitlines())
    ticks = sum(map(int, Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]))
    return {
        "peak MB": int(status["VmHWM"].split()[0]) * 1024 // 10**6,
        "CPU seconds": ticks // os.sysconf("SC_CLK_TCK"),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--messages", type=int, default=100_000)
    with TemporaryDirectory() as name:
        print(json.dumps(asyncio.run(measure(parser.parse_args().messages, Path(name))), indent=2))
