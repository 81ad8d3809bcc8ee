"""Evidence recall, through the installed command.

python -m benchmarks.recall DATA [SET ...] [--stores DIR]
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import mean, median

from benchmarks import recall_sets
from benchmarks.recall_sets import BUDGETS, Case
from memory import Message
from memory.records.entries import Role

MNEMOBOT = Path(sys.executable).with_name("mnemobot")


def message_line(message: Message) -> str:
    place = message.place
    where = {"workspace": place.workspace, "channel": place.channel, "visibility": place.visibility}
    who = {"author": message.author, "author_name": message.author_name, "bot": message.role is Role.ASSISTANT}
    what = {"id": message.id, "time": message.time.isoformat(), "text": message.text}
    return json.dumps(where | who | what | {"thread": place.thread, "reply_to": message.reply_to}) + "\n"


def question_line(case: Case) -> str:
    where = {"workspace": case.viewer.place.workspace, "channel": case.viewer.place.channel, "user": case.viewer.user}
    return json.dumps(where | {"time": case.question.time.isoformat(), "text": case.question.text}) + "\n"


def score(folder: Path, store: Path, scratch: Path) -> None:
    def mnemobot(*args: object, stdin: str = "") -> str:
        env, command = os.environ | {"MNEMOBOT_DATA_DIR": str(store)}, [MNEMOBOT, *map(str, args)]
        return subprocess.run(command, input=stdin, stdout=subprocess.PIPE, env=env, text=True, check=True).stdout

    file, cases, budget = scratch / "messages.jsonl", recall_sets.cases(folder), BUDGETS[folder.name]
    file.write_text("".join(map(message_line, recall_sets.messages(folder))))
    mnemobot("import", "--no-distill", file)
    answers = mnemobot("recall", "--batch", "--max-chars", budget, stdin="".join(map(question_line, cases)))
    replies, by_kind = list(map(json.loads, answers.splitlines())), defaultdict(list)
    for case, reply in zip(cases, replies, strict=True):
        if len(reply["context"]) > budget:
            sys.exit(f"Over budget: {case.question.text}")
        by_kind[case.kind].append(case.recall_in(reply["context"]))
    recall = 100 * mean(share for shares in by_kind.values() for share in shares)
    print(f"{folder.name}: {recall:.1f} in {budget} characters, median {median(one['ms'] for one in replies):.1f} ms")
    print("  " + ", ".join(f"{kind} {100 * mean(shares):.1f}" for kind, shares in sorted(by_kind.items())), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=list(BUDGETS))
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run embeds nothing")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            score(args.data / name, Path(args.stores or scratch, name), Path(scratch))


if __name__ == "__main__":
    main()
