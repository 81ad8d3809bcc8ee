"""Kill two bot processes and their PostgreSQL server with SIGKILL at random moments of chat, and audit the store.

    python -m benchmarks.crash_postgres [--kills 200] [--seed 0] [--results FILE [--minutes N]]

Both processes run `mnemobot run` for both platforms: Slack hands each event to one of them, and Discord to both. In
each round people talk, ask, edit and delete; one, two or all three are killed, moments apart; and the talk goes on
while they start again. The server waits for the disk, and all its processes are killed at once. Kills come in series
that share a database. It needs TEST_POSTGRES_BIN, and is otherwise run as benchmarks.crash is.
"""

import asyncio
import random
import signal
import time
from collections import Counter
from contextlib import closing, suppress
from multiprocessing.process import BaseProcess
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import crash
from benchmarks.crash_audit import CATCH_UP_SECONDS, WORD, Promises, audit_database, is_kept
from benchmarks.crash_chat import WAIT_SECONDS, DiscordChat, SlackChat, act
from memory import Memory
from memory.records.policy import Mode
from memory.store.postgres.connection import Connection
from tests import postgres
from tests.standins.discord import DiscordServer
from tests.standins.model import ModelServer
from tests.standins.parrot import parrot
from tests.standins.slack import SlackServer
from tests.support import until

SERIES_KILLS = 25
BOTS, DATABASE = ("first process", "second process"), "database"
VICTIMS = (*BOTS, DATABASE)
FAULTS = ("lost", "doubled", "returned", "half done", "left undone", "answered twice", "erased text posted")
LOG_FAULTS = ("tracebacks", "passwords logged", "stopped by itself")
TALK_SECONDS = 1.5
APART_SECONDS = 0.3
EVENTS_A_SECOND = 15
# While a process starts, which takes most of the time.
SLOW_EVENTS_A_SECOND = 1
ERASING = 0.25
MENTIONING = 0.2


class Series:
    """One database, one Discord server and one Slack workspace, through a number of kills."""

    def __init__(
        self,
        folder: Path,
        server: postgres.Server,
        discord: DiscordServer,
        slack: SlackServer,
        model: ModelServer,
        seed: int,
    ) -> None:
        self.tally: Counter[str] = Counter()
        self._folder, self._server, self._url = folder, server, server.database()
        self._discord, self._slack, self._random = discord, slack, random.Random(seed)
        # The talk draws as many numbers as its timing has it, so the victims have a source of their own.
        self._victims = random.Random(seed)
        self._promises = Promises()
        self._on_discord = DiscordChat(discord, self._promises, self._random, new_askers=True)
        self._on_slack = SlackChat(slack, self._promises, self._random, new_askers=True)
        self._chats = (self._on_discord, self._on_slack)
        self._settings = crash.settings(folder, discord, slack, model) | {"MNEMOBOT_DATABASE_URL": self._url}
        self._bots: dict[str, BaseProcess] = {}

    async def run(self, kills: int) -> None:
        """Kill so many times, then let the bots finish everything."""
        try:
            await self._begin()
            while left := kills - sum(self.tally[victim] for victim in VICTIMS):
                await self._round(self._victims.sample(VICTIMS, min(left, self._victims.randint(1, len(VICTIMS)))))
            await self._settle()
        except TimeoutError as error:
            raise RuntimeError(f"The bots did not recover:\n{self._log()[-6000:]}") from error
        finally:
            for bot in self._bots.values():
                bot.kill()
        log = self._log()
        self.tally += Counter({"tracebacks": log.count("Traceback"), "passwords logged": log.count(postgres.PASSWORD)})
        if self.tally["tracebacks"]:
            print(*[line for line in log.splitlines() if "Traceback" in line][:3], sep="\n")
        self.tally += self._on_discord.tally + self._on_slack.tally
        self.tally.update(messages=len(self._promises.stored), erasures=len(self._promises.erased))

    async def _begin(self) -> None:
        discord, channels = self._discord, self._on_discord.channels
        modes = {channel.id: Mode.LISTEN for channel in channels}
        async with Memory.open(self._folder, database_url=self._url) as memory:
            await memory.workspaces.change_policy(discord.guild.id, lambda old: old.model_copy(update={"modes": modes}))
        await self._start_bots()
        await until(self._are_connected, WAIT_SECONDS)
        await discord.wait_for(lambda: all(map(discord.posts, channels)), WAIT_SECONDS)
        for chat in self._chats:
            act(chat, self._random, erasing=0, mentioning=1)

    async def _round(self, victims: list[str]) -> None:
        await self._talk(self._random.uniform(0, TALK_SECONDS))
        for victim in victims:
            await self._kill(victim)
            await self._talk(self._random.uniform(0, APART_SECONDS))
        if DATABASE in victims:
            await asyncio.to_thread(self._server.start)
        self._audit()
        await self._start_bots()
        async with asyncio.timeout(WAIT_SECONDS):
            while not self._are_connected():
                await self._talk(0.1, SLOW_EVENTS_A_SECOND)
        for chat in self._chats:
            chat.resume()

    async def _talk(self, seconds: float, rate: float = EVENTS_A_SECOND) -> None:
        end = time.monotonic() + seconds
        while (wait := self._random.expovariate(rate)) < end - time.monotonic():
            await asyncio.sleep(wait)
            # With no connection Slack sends nothing, so nothing is promised.
            if (chat := self._random.choice(self._chats)).is_connected:
                act(chat, self._random, erasing=ERASING, mentioning=MENTIONING)
        await asyncio.sleep(end - time.monotonic())

    async def _kill(self, victim: str) -> None:
        if victim == DATABASE:
            self._server.kill()
        else:
            (bot := self._bots.pop(victim)).kill()
            await asyncio.to_thread(bot.join)
            self.tally["stopped by itself"] += bot.exitcode != -signal.SIGKILL
            await until(lambda: max(self._connections()) <= len(self._bots))
        self.tally[victim] += 1

    async def _start_bots(self) -> None:
        for name in BOTS:
            if name not in self._bots:
                self._bots[name] = await crash.start(self._folder, self._settings, "run")

    def _connections(self) -> tuple[int, int]:
        return len(self._slack.sockets), self._discord.gateway.connected

    def _are_connected(self) -> bool:
        if not all(bot.is_alive() for bot in self._bots.values()):
            raise RuntimeError(f"A bot stopped by itself:\n{self._log()[-3000:]}")
        return min(self._connections()) >= len(BOTS)

    async def _settle(self) -> None:
        await asyncio.gather(*(chat.finish() for chat in self._chats))
        caught_up = False
        with closing(Connection(self._url)) as db, suppress(TimeoutError):
            caught_up = await until(
                lambda: asyncio.sleep(0.2, is_kept(db, self._promises, finished=True)), CATCH_UP_SECONDS
            )
        for bot in self._bots.values():
            bot.terminate()
        for bot in self._bots.values():
            await asyncio.to_thread(bot.join, WAIT_SECONDS)
            self.tally["stopped by itself"] += bot.exitcode != 0
        for chat in self._chats:
            chat.count_answers()
        self._audit(finished=True)
        if caught_up:
            # What waits now has come up since, such as an episode whose quiet period has just ended.
            del self.tally["left undone"]

    def _log(self) -> str:
        return (self._folder / "log").read_text()

    def _audit(self, *, finished: bool = False) -> None:
        """It blocks, so that no promise changes meanwhile."""
        self._on_slack.note_acknowledgements()
        self.tally += audit_database(self._url, self._promises, finished=finished)


def _briefly(body: dict[str, object]) -> object:
    """Repeat only the marked words of what was recalled, which is far cheaper to stream, store and embed."""
    said = parrot(body)
    return f"I recall {' '.join(dict.fromkeys(WORD.findall(said)))}" if isinstance(said, str) else said


async def series(server: postgres.Server, seed: int, kills: int = SERIES_KILLS) -> Counter[str]:
    """Run one series, and count its kills, promises and faults."""
    with TemporaryDirectory() as folder:
        discord = DiscordServer(check_spec=False)
        async with discord, SlackServer() as slack, ModelServer(script=_briefly) as model:
            run = Series(Path(folder), server, discord, slack, model, seed)
            await run.run(kills)
            return run.tally


def main() -> None:
    with postgres.running(durable=True) as server:
        counted = ("answered", "unanswered")
        crash.run_all(
            __doc__,
            lambda seed, kills: series(server, seed, kills),
            SERIES_KILLS,
            VICTIMS,
            counted,
            (*FAULTS, *LOG_FAULTS),
        )


if __name__ == "__main__":
    main()
