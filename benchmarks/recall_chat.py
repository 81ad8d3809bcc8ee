"""Evidence recall in live turns of `mnemobot chat`, on a distilled store that holds earlier questions and replies.

    python -m benchmarks.recall_chat DATA [SET ...] [--stores DIR] [--most N]

The model is a script. It summarises by quoting, notes "my K is V" as a fact, and replies with a line that it recalled.
A sample of a set's questions is asked by `recall --batch` before distilling. Then one member asks other questions, in
chatter, and another asks the sample, one question after the other in a channel.
"""

import argparse
import asyncio
import json
import re
import shutil
import tempfile
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import recall_sets
from benchmarks.recall import question_line
from benchmarks.recall_wording import reworded, sample
from tests.standins.model import ModelServer, schema_name
from tests.standins.parrot import parrot, reply_prompts
from tests.support import Cli

SUMMARY_CHARS = 450
_RECALLED = re.compile(r"<memory>\n(.*?)\n</memory>", re.DOTALL)


def script(body: dict[str, Any]) -> object:
    answer = parrot(body)
    if schema_name(body) == "Digest":
        return answer | {"summary": answer["summary"][:SUMMARY_CHARS].rpartition(" ")[0] or "Nothing."}
    # A reply that held a whole message would be counted as that message.
    return answer if schema_name(body) else f"From what I recall, {' '.join(answer.split()[-25:-1])}."


async def measure(folder: Path, kept: Path, scratch: Path, most: int) -> None:
    every = recall_sets.cases(folder)
    workspace = every[0].viewer.place.workspace
    mixed = sample([case for case in every if case.viewer.place.workspace == workspace], 2 * most)
    cases, earlier = mixed[::2], reworded(mixed[1::2], "chatter")

    async with ModelServer(script) as server:
        model = {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none", "MNEMOBOT_MODEL": "stand-in"}
        cli = Cli(scratch, model | {"MNEMOBOT_DATA_DIR": str(kept), "TZ": "UTC"})

        async def mnemobot(*args: object, stdin: str = "") -> str:
            done = await cli(*args, stdin=stdin)
            if done.code:
                raise SystemExit(done.err)
            return done.out

        async def chat(user: str, texts: list[str]) -> list[str]:
            server.requests.clear()
            where = "--workspace", workspace, "--channel", f"{user}-questions", "--user", user
            await mnemobot("chat", *where, stdin="".join(f"{' '.join(text.split())}\n" for text in texts))
            return [" ".join(_RECALLED.findall(prompt)[-1:]) for prompt in reply_prompts(server)]

        def show(label: str, blocks: list[str]) -> None:
            shares = [case.recall_in(block) for case, block in zip(cases, blocks, strict=True)]
            print(f"{folder.name}, {len(cases)} questions, {label}: {100 * mean(shares):.1f}", flush=True)

        await mnemobot("import", "--no-distill", folder.resolve() / "messages.jsonl.gz")
        answers = await mnemobot("recall", "--batch", stdin="".join(map(question_line, cases)))
        show("in a batch", [json.loads(line)["context"] for line in answers.splitlines()])
        distilled = kept.with_name(f"{kept.name}-distilled")
        cli.env["MNEMOBOT_DATA_DIR"] = str(distilled if distilled.exists() else shutil.copytree(kept, distilled))
        await mnemobot("consolidate")
        cli.env["MNEMOBOT_DATA_DIR"] = str(shutil.copytree(distilled, scratch / f"{kept.name}-live"))
        await chat("earlier", [case.question.text for case in earlier])
        show("in live turns", await chat("asker", [case.question.text for case in cases]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=["locomo-server", "molweni", "committee"])
    parser.add_argument("--stores", type=Path, help="keep the imported stores here, so that a second run is quicker")
    parser.add_argument("--most", type=int, default=100, help="ask at most so many questions, and as many before them")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            asyncio.run(
                measure(args.data / name, Path(args.stores or scratch, name).resolve(), Path(scratch), args.most)
            )


if __name__ == "__main__":
    main()
