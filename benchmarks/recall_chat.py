"""Evidence recall in live turns of `mnemobot chat`, on a distilled store that holds earlier questions and replies.

    python -m benchmarks.recall_chat DATA [SET ...] [--stores DIR] [--most N] [--skip N] [--blocks DIR]

The model is a script. It summarises by quoting, notes "my K is V" as a fact, and replies by restating the question
with words from the recalled line that is most like it. A sample of a set's questions is asked by `recall --batch`,
before distilling and after. Then one member asks half of it, in chatter, which is distilled too, and the other half is
asked by its own askers, one question after the other, at the time that the set gives. A fresh copy swaps the halves.
"""

import argparse
import asyncio
import json
import random
import re
import shutil
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import recall_sets
from benchmarks.recall import MNEMOBOT, question_line
from benchmarks.recall_sets import Case
from benchmarks.recall_wording import reworded
from bot.chat.marks import MARK
from memory import Viewer
from memory.llm.settings import HOSTED_CONTEXT_TOKENS
from memory.text.terms import STOP_WORDS, terms, words
from tests.standins.model import ModelServer, schema_name
from tests.standins.parrot import parrot
from tests.support import Cli

SUMMARY_CHARS = 450
QUOTED_WORDS = 25
# The block for the question is in the last turn. An earlier one may have the summary of what scrolled out.
_RECALLED = re.compile(r"<memory>\n(.*?)\n</memory>", re.DOTALL)
_ASKED = re.compile(r"^\[[\d :-]+\] [^:\n]+: (.*)", re.MULTILINE)
_AT_A_TIME = (
    "import sys, time_machine; time_machine.travel(float(sys.argv.pop(1))).start();"
    "from bot.cli.main import main; main()"
)


def block_in(body: dict[str, Any]) -> str:
    return MARK.sub("", "".join(_RECALLED.findall(body["messages"][-1]["content"])[-1:]))


def question_in(body: dict[str, Any]) -> str:
    """Return what a request for a reply asks, or '' for any other request."""
    return "" if schema_name(body) else "".join(_ASKED.findall(body["messages"][-1]["content"])[-1:])


def script(body: dict[str, Any]) -> object:
    if question := question_in(body):
        return reply(question, block_in(body))
    answer = parrot(body)
    if schema_name(body) == "Digest":
        return answer | {"summary": answer["summary"][:SUMMARY_CHARS].rpartition(" ")[0] or "Nothing."}
    return answer


def reply(question: str, block: str) -> str:
    """Like a real reply, it has the question's words and its answer's, so it competes with the evidence."""
    sought, subject = set(terms(question)), [word for word in words(question) if word not in STOP_WORDS]
    line = max(block.split("\n"), key=lambda line: len(sought.intersection(terms(line))))
    # A reply that held a whole message would be counted as that message, so every fourth word is left out.
    quoted = [word for at, word in enumerate(line.partition(": ")[2].split()) if at % 4]
    return f"As for {' '.join(subject)}, I recall this: {' '.join(quoted[:QUOTED_WORDS])}."


@dataclass
class Install:
    """The command, with a stand-in for its model."""

    server: ModelServer
    folder: Path
    # Untold, a server on this machine is taken to be a small one, whose block is under half the size of a batch's.
    context_tokens: int = HOSTED_CONTEXT_TOKENS

    async def run(self, store: Path, *args: object, stdin: str = "", at: datetime | None = None) -> str:
        program = (sys.executable, "-c", _AT_A_TIME, str(at.timestamp())) if at else (MNEMOBOT,)
        model = {"OPENAI_BASE_URL": self.server.url, "OPENAI_API_KEY": "none", "MNEMOBOT_MODEL": "stand-in"}
        settings = {"MNEMOBOT_CONTEXT_TOKENS": str(self.context_tokens), "MNEMOBOT_DATA_DIR": str(store), "TZ": "UTC"}
        pipe, env = asyncio.subprocess.PIPE, Cli(self.folder, model | settings).env
        process = await asyncio.create_subprocess_exec(
            *program, *map(str, args), cwd=self.folder, env=env, stdin=pipe, stdout=pipe, stderr=pipe
        )
        out, err = await process.communicate(stdin.encode())
        if process.returncode:
            raise SystemExit(err.decode())
        return out.decode()

    async def batch(self, store: Path, cases: list[Case]) -> list[str]:
        answers = await self.run(store, "recall", "--batch", stdin="".join(map(question_line, cases)))
        return [json.loads(line)["context"] for line in answers.splitlines()]

    async def chat(self, store: Path, cases: list[Case], instead: str = "") -> list[str]:
        """Return each question's block. If someone asks `instead`, they do so a day before, in their own channel."""
        blocks: dict[Case, str] = {}
        for (viewer, time), asked in sittings(cases).items():
            channel = f"{instead}-questions" if instead else viewer.place.channel
            where = "--workspace", viewer.place.workspace, "--channel", channel, "--user", instead or viewer.user
            lines = "".join(f"{recall_sets.squeezed(case.question.text)}\n" for case in asked)
            self.server.requests.clear()
            await self.run(store, "chat", "--member", *where, stdin=lines, at=time - timedelta(days=bool(instead)))
            blocks |= zip(asked, map(block_in, filter(question_in, self.server.requests)), strict=True)
        return [blocks[case] for case in cases]


def sittings(cases: Iterable[Case]) -> dict[tuple[Viewer, datetime], list[Case]]:
    grouped = defaultdict(list)
    for case in cases:
        grouped[case.viewer, case.question.time].append(case)
    return grouped


async def measure(folder: Path, kept: Path, scratch: Path, args: argparse.Namespace) -> None:
    every = recall_sets.cases(folder)
    random.Random(0).shuffle(every)
    chosen = every[args.skip : args.skip + args.most]
    halves = chosen[::2], chosen[1::2]
    cases = [case for half in halves for case in half]

    def show(label: str, blocks: list[str]) -> None:
        shares = [case.recall_in(block) for case, block in zip(cases, blocks, strict=True)]
        print(f"{folder.name}, {len(cases)} questions, {label}: {100 * mean(shares):.1f}", flush=True)
        if args.blocks:
            rows = zip((case.question.text for case in cases), shares, blocks, strict=True)
            lines = (json.dumps({"text": text, "recall": share, "block": block}) + "\n" for text, share, block in rows)
            (args.blocks / f"{folder.name} {label}.jsonl").write_text("".join(lines))

    async with ModelServer(script) as server:
        install = Install(server, scratch, args.context)
        await install.run(kept, "import", "--no-distill", folder.resolve() / "messages.jsonl.gz")
        show("in a batch", await install.batch(kept, cases))
        distilled = kept.with_name(f"{kept.name}-distilled")
        await install.run(distilled if distilled.exists() else shutil.copytree(kept, distilled), "consolidate")
        show("distilled", await install.batch(distilled, cases))
        blocks = []
        for asked, earlier in (halves, halves[::-1]):
            live = shutil.copytree(distilled, scratch / f"{kept.name}-live")
            await install.chat(live, reworded(earlier, "chatter"), instead="earlier")
            await install.run(live, "consolidate")
            blocks += await install.chat(live, asked)
            shutil.rmtree(live)
        show("in live turns", blocks)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=["locomo-server", "realtalk", "molweni", "committee"])
    parser.add_argument("--stores", type=Path, help="keep the imported stores here, so that a second run is quicker")
    parser.add_argument("--most", type=int, default=400, help="ask at most so many questions")
    parser.add_argument("--skip", type=int, default=0, help="pass over so many questions, for another sample")
    parser.add_argument("--context", type=int, default=HOSTED_CONTEXT_TOKENS, help="the model's context, in tokens")
    parser.add_argument("--blocks", type=Path, help="write each question's blocks to this folder, to compare them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            asyncio.run(measure(args.data / name, Path(args.stores or scratch, name).resolve(), Path(scratch), args))


if __name__ == "__main__":
    main()
