"""Replay conversations through the installed `mnemobot`."""

import asyncio
import json
import os
import re
import shutil
import sys
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from dotenv import dotenv_values

from benchmarks.evaluation.records import Export
from benchmarks.evaluation.scripts import Row, Script, read_rows
from benchmarks.evaluation.work import EvaluationError, digest, save

LAUNCHER = Path(__file__).with_name("launcher.py")
DEFAULTS = {"MNEMOBOT_CONTEXT_TOKENS": "32768", "MNEMOBOT_MODEL_TIMEOUT_SECONDS": "3600"}
_SAME_EVERYWHERE = {"TZ": "UTC", "PYTHONUTF8": "1", "PYTHONHASHSEED": "0"}
_SETTING = re.compile(r"(MNEMOBOT|OPENAI|DISCORD|SLACK)_.*")
# Any other setting could point at the operator's real memory, or limit the run.
_MODEL_SETTING = re.compile(r"OPENAI_.*|MNEMOBOT_.*(MODEL|CONTEXT|REASONING|EMBEDDER).*")


def model_settings() -> dict[str, str]:
    """Read the model's settings as the bot does: from the environment, or else from .env."""
    given = [*dotenv_values(".env").items(), *os.environ.items()]
    return DEFAULTS | {name: value for name, value in given if value and _MODEL_SETTING.fullmatch(name)}


@dataclass(frozen=True)
class Store:
    """A finished replay. `calls` are those that distilling its imported `messages` took."""

    data: Path
    export: Export
    messages: int
    calls: int


class Mnemobot:
    """Runs the command, on stores in a work folder."""

    def __init__(self, work: Path, settings: dict[str, str], processes: int) -> None:
        self.work = work.resolve()
        self.settings = settings
        self._env = {name: value for name, value in os.environ.items() if not _SETTING.fullmatch(name)} | settings
        self._slots = asyncio.Semaphore(processes)
        self._replays: dict[Path, asyncio.Task[Store]] = {}

    async def replay(self, scripts: list[Script], *, distil_chat: bool = False) -> Store:
        """Import and distil the scripts in a store of their own, and then say what is addressed to the bot."""
        said = [(line.message, line.addressed) for script in scripts for line in script.lines]
        folder = self.work / "stores" / f"{scripts[0].workspace}-{digest([said, distil_chat])}"
        if folder not in self._replays:
            self._replays[folder] = asyncio.create_task(self._replay(folder, said, distil_chat))
        return await self._replays[folder]

    async def ask(self, store: Store, question: Row) -> str:
        """Say one message to a copy of a store, and give the reply."""
        file = store.data.with_name("replies") / f"{digest(question)}.txt"
        if not file.exists():
            async with self._slots:
                copy = _copy(store.data, file.with_suffix(""))
                save(file, await self._chat(copy, question))
                shutil.rmtree(copy)
        return file.read_text(encoding="utf-8").strip()

    async def _replay(self, folder: Path, said: list[tuple[Row, bool]], distil_chat: bool) -> Store:
        imported = [message for message, addressed in said if not addressed]
        spoken = [message for message, addressed in said if addressed]
        now = max(datetime.fromisoformat(message["time"]) for message, _ in said)
        distilled, stats, export = folder / "data", folder / "stats.txt", folder / "export.jsonl"
        final = folder / "data-after-chat" if spoken else distilled
        async with self._slots:
            if not stats.exists():
                save(folder / "messages.jsonl", "".join(json.dumps(message) + "\n" for message in imported))
                await self._run(distilled, now, "import", str(folder / "messages.jsonl"), "--no-distill")
                await self._run(distilled, now, "consolidate")
                save(stats, await self._run(distilled, now, "stats"))
            if not export.exists():
                if spoken:
                    # A chat cannot be resumed, so an interrupted one starts again from a copy.
                    _copy(distilled, final)
                    replies = [await self._chat(final, message) for message in spoken]
                    save(folder / "replies.txt", "\n".join(replies))
                    if distil_chat:
                        await self._run(final, now, "consolidate")
                save(export, await self._run(final, now, "export"))
                print(f"Replayed {folder.name}.", file=sys.stderr)
        return Store(final, Export(read_rows(export), now), len(imported), calls_in(stats.read_text(encoding="utf-8")))

    async def _chat(self, data: Path, message: Row) -> str:
        place = "--workspace", message["workspace"], "--channel", message["channel"], "--user", message["author"]
        now = datetime.fromisoformat(message["time"])
        return await self._run(data, now, "chat", *place, "--member", stdin=message["text"] + "\n")

    async def _run(self, data: Path, now: datetime, *arguments: str, stdin: str = "") -> str:
        pipe = asyncio.subprocess.PIPE
        env = self._env | _SAME_EVERYWHERE | {"MNEMOBOT_DATA_DIR": str(data)}
        command = sys.executable, "-P", LAUNCHER, now.isoformat(), *arguments
        process = await asyncio.create_subprocess_exec(
            *command, cwd=data.parent, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )
        try:
            out, err = (stream.decode() for stream in await process.communicate(stdin.encode()))
        finally:
            if process.returncode is None:
                process.kill()
                await process.wait()
        with (data.parent / "log.txt").open("a", encoding="utf-8") as log:
            log.write(err)
        if process.returncode:
            cause = err.strip().rpartition("\n")[2]
            raise EvaluationError(f"`mnemobot {arguments[0]}` failed in {data}: {cause}")
        return out


def calls_in(stats: str) -> int:
    """Add up the column of calls in the output of `mnemobot stats`."""
    if "No model has been called" in stats:
        return 0
    for table in stats.split("\n\n"):
        head, *rows = (re.split(r"\s{2,}", line) for line in table.splitlines())
        if "Calls ever" in head:
            return sum(int(row[head.index("Calls ever")].replace(",", "")) for row in rows if len(row) == len(head))
    raise EvaluationError("`mnemobot stats` shows no column of calls.")


def _copy(data: Path, target: Path) -> Path:
    shutil.rmtree(target, ignore_errors=True)
    return shutil.copytree(data, target)
