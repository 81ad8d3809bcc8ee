"""Kill mnemobot with SIGKILL at random moments of chat, consolidation, import and erasure, and audit its store.

    python -m benchmarks.crash [--kills 200] [--seed 0] [--results FILE [--minutes N]]

Kills come in series of 20 that share a data folder, so that each process starts from what the last kill left. Every
third series is encrypted. Each process runs the command's own entry point, against the Discord, Slack and model
stand-ins; it is forked from a server that has all that it needs loaded, which saves seconds a kill. The seed fixes the
texts and the delays, but not what a process has reached by then. With --results, finished series are kept and not run
again.
"""

import argparse
import asyncio
import json
import multiprocessing
import os
import random
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.crash_audit import FAULTS, TRACES, Promises, audit, wait_until_kept
from benchmarks.crash_chat import WAIT_SECONDS, DiscordChat, SlackChat, act, new_word, text_with
from bot import app
from bot.cli.main import main as mnemobot
from bot.platforms.discord import client
from memory import Memory
from memory.records.policy import Mode
from tests.standins.discord import DiscordServer
from tests.standins.model import ModelServer
from tests.standins.parrot import parrot
from tests.standins.slack import SlackServer
from tests.support import SETTING_PREFIXES, until

SERIES_KILLS = 20
PHASES = ("import", "consolidation", "chat", "erasure")
IMPORTED_MESSAGES = 120
TALK_SECONDS = 2.5
EVENTS_A_SECOND = 50
_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["benchmarks.crash_warm"])


def _command(folder: Path, settings: dict[str, str], arguments: list[str]) -> None:
    os.chdir(folder)
    for name in [name for name in os.environ if name.startswith(SETTING_PREFIXES)]:
        del os.environ[name]
    os.environ.update(settings)
    with Path("log").open("a") as log:
        os.dup2(log.fileno(), 1)
        os.dup2(log.fileno(), 2)
    # Or most kills would come while discord.py still waits for more servers.
    client.GUILD_WAIT_SECONDS = 0.05
    # Or no process would live long enough to note how far it has heard.
    app.NOTE_HEARD_SECONDS = 0.1
    sys.argv = ["mnemobot", *arguments]
    mnemobot()


def settings(folder: Path, discord: DiscordServer, slack: SlackServer, model: ModelServer) -> dict[str, str]:
    """Return the settings of a bot on the stand-ins."""
    own = {
        "OPENAI_BASE_URL": model.url,
        "MNEMOBOT_DATA_DIR": str(folder / "data"),
        "MNEMOBOT_QUIET_SECONDS": "0.3",
        "MNEMOBOT_MEMBER_REPLIES_PER_MINUTE": "0",
    }
    return discord.env | slack.environment | own


async def start(folder: Path, settings: dict[str, str], *arguments: str) -> multiprocessing.process.BaseProcess:
    """Start a command in a folder, whose file `log` takes all its output."""
    process = _FORKS.Process(target=_command, args=(folder, settings, list(arguments)))
    await asyncio.to_thread(process.start)
    return process


class Series:
    """One data folder, one Discord server and one Slack workspace, through a number of kills."""

    def __init__(self, folder: Path, discord: DiscordServer, slack: SlackServer, model: ModelServer, seed: int) -> None:
        self.tally: Counter[str] = Counter()
        self._folder, self._discord, self._random = folder, discord, random.Random(seed)
        self._promises = Promises()
        self._on_discord = DiscordChat(discord, self._promises, self._random)
        self._on_slack = SlackChat(slack, self._promises, self._random)
        self._chats = (self._on_discord, self._on_slack)
        self._key = "a key for the crash benchmark" if seed % 3 == 2 else None
        self._settings = settings(folder, discord, slack, model) | {"MNEMOBOT_DATA_KEY": self._key or ""}
        self._processes: list[multiprocessing.process.BaseProcess] = []
        # How long each command took when it last ran to its end.
        self._seconds: dict[str, float] = {}
        self._imported: dict[str, set[str]] = {}
        self._archive: list[str] = []

    async def run(self, kills: int) -> None:
        """Kill so many times, then let the bot finish everything."""
        steps = (self._import, self._consolidate, self._chat, self._erase)
        try:
            await self._finish("import", self._history(), "--no-distill")
            await self._finish("consolidate")
            await self._listen_on_discord()
            for kill in range(kills):
                await steps[kill % len(steps)](kill // len(steps))
                self.tally[PHASES[kill % len(steps)]] += 1
            await self._settle()
        finally:
            for process in self._processes:
                process.kill()
        self.tally += self._on_discord.tally + self._on_slack.tally
        self.tally.update(messages=len(self._promises.stored), erasures=len(self._promises.erased))

    async def _import(self, _: int) -> None:
        while not await self._interrupt("import", file := self._history(), "--no-distill"):
            self._promise_imported()
        await self._finish("import", file, "--no-distill")

    async def _consolidate(self, _: int) -> None:
        while not await self._interrupt("consolidate"):
            await self._finish("import", self._history(), "--no-distill")

    async def _chat(self, _: int) -> None:
        await self._talk(erasing=0)

    async def _erase(self, turn: int) -> None:
        if turn % 2 == 0:
            await self._talk(erasing=0.5)
            return
        killed = False
        while not killed:
            if not self._imported:
                await self._finish("import", self._history(), "--no-distill")
            person = self._random.choice(sorted(self._imported))
            words = self._promises.together = self._imported.pop(person)
            self._promises.stored -= words
            command = ("forget", "--workspace", "archive", "--user", person, "--yes")
            killed = "forget" in self._seconds and await self._interrupt(*command)
            if killed or "forget" not in self._seconds:
                await self._finish(*command, timed=not killed)
            self._promises.erased |= words

    async def _listen_on_discord(self) -> None:
        """Have the bot say in each channel that it listens, since it catches up on nothing from before that."""
        discord, channels = self._discord, self._on_discord.channels
        modes = {channel.id: Mode.LISTEN for channel in channels}
        async with Memory.open(self._folder / "data", key=self._key) as memory:
            await memory.workspaces.change_policy(discord.guild.id, lambda old: old.model_copy(update={"modes": modes}))
        bot = await self._connect()
        await discord.wait_for(lambda: all(map(discord.posts, channels)), WAIT_SECONDS)
        await self._stop(bot)

    async def _talk(self, erasing: float) -> None:
        bot = await self._connect()
        end = time.monotonic() + self._random.uniform(0, TALK_SECONDS)
        while (left := end - time.monotonic()) > 0:
            act(self._random.choice(self._chats), self._random, erasing=erasing, mentioning=0.1)
            await asyncio.sleep(min(left, self._random.expovariate(EVENTS_A_SECOND)))
        if not await self._kill(bot):
            raise RuntimeError(f"The bot stopped by itself:\n{self._log()}")

    async def _connect(self) -> multiprocessing.process.BaseProcess:
        bot = await self._start("run")
        await until(lambda: all(chat.is_connected for chat in self._chats) or not bot.is_alive(), WAIT_SECONDS)
        if not bot.is_alive():
            raise RuntimeError(f"The bot did not start:\n{self._log()}")
        for chat in self._chats:
            chat.resume()
        return bot

    async def _stop(self, bot: multiprocessing.process.BaseProcess) -> None:
        bot.terminate()
        await self._ended(bot)
        await self._disconnected()

    async def _settle(self) -> None:
        bot = await self._connect()
        await asyncio.gather(*(chat.finish() for chat in self._chats))
        await wait_until_kept(self._folder / "data", self._key, self._promises)
        await self._stop(bot)
        for chat in self._chats:
            chat.count_answers()
        # An old export must not bring back the people who were forgotten since.
        (self._folder / "all.jsonl").write_text("".join(self._archive))
        await self._finish("import", "all.jsonl")
        await self._audit()

    def _history(self) -> str:
        """Write a file of new messages by new people."""
        first = len(self._archive)
        for number in range(first, first + IMPORTED_MESSAGES):
            author, word = f"person-{first}-{number % 4}", new_word(self._random)
            when = datetime(2024, 1, 1, tzinfo=UTC) + timedelta(hours=number // 5, seconds=number % 5)
            line = {"workspace": "archive", "channel": "general", "id": str(number), "author": author}
            self._archive.append(
                json.dumps(line | {"time": when.isoformat(), "text": text_with(word, self._random)}) + "\n"
            )
            self._imported.setdefault(author, set()).add(word)
        (self._folder / "history.jsonl").write_text("".join(self._archive[first:]))
        return "history.jsonl"

    def _promise_imported(self) -> None:
        self._promises.stored.update(*self._imported.values())

    async def _start(self, *arguments: str) -> multiprocessing.process.BaseProcess:
        self._processes.append(process := await start(self._folder, self._settings, *arguments))
        return process

    async def _finish(self, *arguments: str, timed: bool = False) -> None:
        process, started = await self._start(*arguments), time.monotonic()
        await self._ended(process)
        if timed or arguments[0] not in self._seconds:
            self._seconds[arguments[0]] = time.monotonic() - started
        if arguments[0] == "import":
            self._promise_imported()

    async def _ended(self, process: multiprocessing.process.BaseProcess) -> None:
        await asyncio.to_thread(process.join, WAIT_SECONDS)
        if process.exitcode != 0:
            raise RuntimeError(f"A command ended with {process.exitcode}:\n{self._log()}")

    async def _interrupt(self, *arguments: str) -> bool:
        """Kill a command at any moment of the time that it takes. False if it was quicker this time."""
        process, started = await self._start(*arguments), time.monotonic()
        await asyncio.to_thread(process.join, self._random.uniform(0, self._seconds[arguments[0]]))
        took = time.monotonic() - started
        if await self._kill(process):
            return True
        await self._ended(process)
        self._seconds[arguments[0]] = took
        return False

    async def _kill(self, process: multiprocessing.process.BaseProcess) -> bool:
        process.kill()
        await asyncio.to_thread(process.join)
        if process.exitcode != -signal.SIGKILL:
            return False
        await self._disconnected()
        await self._audit()
        return True

    async def _disconnected(self) -> None:
        await until(lambda: not any(chat.is_connected for chat in self._chats))
        self._on_slack.note_acknowledgements()

    async def _audit(self) -> None:
        self.tally += await audit(self._folder / "data", self._key, self._promises)

    def _log(self) -> str:
        return (self._folder / "log").read_text()[-3000:]


async def series(seed: int, kills: int = SERIES_KILLS) -> Counter[str]:
    """Run one series, and count its kills, promises and faults."""
    with TemporaryDirectory() as folder:
        discord = DiscordServer(check_spec=False)
        async with discord, SlackServer() as slack, ModelServer(script=parrot) as model:
            run = Series(Path(folder), discord, slack, model, seed)
            await run.run(kills)
            return run.tally


def run_all(
    about: str | None,
    series: Callable[[int, int], Coroutine[None, None, Counter[str]]],
    series_kills: int,
    kinds: Sequence[str],
    counted: Sequence[str],
    faults: Sequence[str],
) -> None:
    """Run the series that the command line asks for, print their counts, and exit with whether any has a fault."""
    parser = argparse.ArgumentParser(description=about, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--results", type=Path, help="keep each series' counts in this file, and resume from it")
    parser.add_argument("--minutes", type=float, default=float("inf"), help="start no further series after this long")
    options = parser.parse_args()
    kept = json.loads(options.results.read_text()) if options.results and options.results.exists() else {}
    deadline, total = time.monotonic() + options.minutes * 60, Counter[str]()
    for seed, done in enumerate(range(0, options.kills, series_kills), options.seed):
        kills = min(series_kills, options.kills - done)
        if (name := f"seed {seed}, {kills} kills") not in kept and time.monotonic() < deadline:
            kept[name] = asyncio.run(series(seed, kills))
            print(f"{name}: {dict(kept[name])}", file=sys.stderr)
            if options.results:
                options.results.write_text(json.dumps(kept))
        total.update(kept.get(name, {}))
    print(f"{sum(total[kind] for kind in kinds)} of {options.kills} kills")
    talk = ("Discord messages", "Slack messages", "events sent again", "mentions")
    for name in (*kinds, "messages", "erasures", *talk, *counted, *faults):
        print(f"{name:<20}{total[name]:>8,}")
    sys.exit(any(total[fault] for fault in faults))


if __name__ == "__main__":
    run_all(__doc__, series, SERIES_KILLS, PHASES, ("answered twice", TRACES), FAULTS)
