"""Small tools that tests of every part share."""

import asyncio
import inspect
import os
import socket
import subprocess
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
MNEMOBOT = Path(sys.executable).with_name("mnemobot")
SETTING_PREFIXES = ("MNEMOBOT_", "OPENAI_", "DISCORD_", "SLACK_")


def opened_with(**options):
    """Mark a test whose `memory` fixture is opened with these arguments."""
    return pytest.mark.parametrize("memory", [options], indirect=True, ids=[""])


class Clock:
    """The real time, plus however far a test has skipped ahead."""

    def __init__(self):
        self._ahead = timedelta()

    def __call__(self):
        return datetime.now(UTC) + self._ahead

    def skip(self, **delta):
        self._ahead += timedelta(**delta)


async def until(condition, seconds=30):
    """Wait for a function, plain or async, to give something true, and return that."""
    async with asyncio.timeout(seconds):
        while True:
            result = condition()
            if result := (await result if inspect.isawaitable(result) else result):
                return result
            await asyncio.sleep(0.02)


@asynccontextmanager
async def serving(bot):
    """Run a bot for the length of a block. If it fails meanwhile, so does the block."""
    task = asyncio.create_task(bot.run())
    await asyncio.sleep(0)
    try:
        yield bot
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


def free_port():
    """A loopback port that nothing listens on."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def database_of(folder):
    """The URL of a data folder's database. It has one only with `--postgres`, which replaces this and the next."""


def tables_holding(folder, needle):
    return []


def files_holding(folder, needle):
    """The names of the files below a folder whose bytes hold a text, in any case, and of such tables."""
    wanted = needle.lower().encode() if isinstance(needle, str) else needle
    found = tables_holding(folder, needle)
    for path in Path(folder).rglob("*"):
        # Closing a file drops this process's locks on it, so a child does the reading.
        if path.is_file():
            data = subprocess.run(["cat", path], capture_output=True, check=False).stdout
            if wanted in (data.lower() if isinstance(needle, str) else data):
                found.append(path.name)
    return found


@dataclass
class Done:
    code: int
    out: str
    err: str


class Cli:
    """Runs the installed command in a folder of its own. Change `env` to change its settings."""

    def __init__(self, folder, env):
        self.folder = folder
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(SETTING_PREFIXES)}
        self.env = inherited | env

    async def start(self, *args):
        pipe = asyncio.subprocess.PIPE
        url = "MNEMOBOT_DATA_DIR" in self.env and database_of(self.folder / self.env["MNEMOBOT_DATA_DIR"])
        env = {"MNEMOBOT_DATABASE_URL": url, **self.env} if url else self.env
        return await asyncio.create_subprocess_exec(
            MNEMOBOT, *map(str, args), cwd=self.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )

    async def __call__(self, *args, stdin=""):
        process = await self.start(*args)
        try:
            out, err = await process.communicate(stdin.encode() if isinstance(stdin, str) else stdin)
        finally:
            if process.returncode is None:
                process.kill()
        return Done(process.returncode, out.decode(), err.decode())
