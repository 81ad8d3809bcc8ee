"""Evidence recall for one group chat in nine languages, beside BM25, through the installed command.

python -m benchmarks.recall_languages [--embedder multilingual] [--half development|held-out] [--store DIR]

The chat in language_sets/ is model-written and model-translated. Tune on the development half only.
"""

import argparse
import json
import os
import re
import sqlite3
import subprocess
import tempfile
from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from statistics import mean

from benchmarks.recall import MNEMOBOT
from memory.text.terms import unspaced, words

SETS = Path(__file__).with_name("language_sets")
LANGUAGES = ("en", "es", "pt", "fr", "de", "ru", "zh", "ja", "ko")
# A budget holds so many of a language's average lines, each under its own date, so that it is as tight in all.
BUDGET_LINES = 3
PEOPLE = "ABCDEF"


def load(name: str) -> dict:
    return json.loads((SETS / f"{name}.json").read_text(encoding="utf-8"))


def messages(language: str) -> list[dict]:
    texts = load(language)
    names = dict(zip(PEOPLE, texts["names"], strict=True))
    return [
        row | {"workspace": language, "channel": "general", "author_name": names[row["author"]], "text": text}
        for row, text in zip(load("plan")["messages"], texts["messages"], strict=True)
    ]


def line(message: dict) -> str:
    return f"[{message['time'][:10]} Mon]\n{message['author_name']}: {message['text']}\n"


def tokens(text: str) -> list[str]:
    """Split a text into words, and into pairs of characters where a script has no spaces."""
    return [
        token
        for word in words(text)
        for token in ([word[at : at + 2] for at in range(max(len(word) - 1, 1))] if unspaced(word) else [word])
    ]


def bm25(said: list[dict], question: str, budget: int) -> str:
    """Fill a budget with FTS5's best matches. A message is indexed with its author's name."""
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE said USING fts5(text, tokenize=porter)")
        texts = (" ".join(tokens(f"{row['author_name']} {row['text']}")) for row in said)
        db.executemany("INSERT INTO said (rowid, text) VALUES (?, ?)", enumerate(texts))
        query = " OR ".join(f'"{token}"' for token in tokens(question))
        block = "#general\n"
        for (row,) in db.execute("SELECT rowid FROM said(?) ORDER BY rank", (query,)):
            if len(block + line(said[row])) <= budget:
                block += line(said[row])
    return block


def json_lines(rows: Iterable[dict]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def recalled(asked: list[dict], budget: int, env: dict[str, str]) -> list[str]:
    command = [MNEMOBOT, "recall", "--batch", "--max-chars", str(budget)]
    done = subprocess.run(command, input=json_lines(asked), stdout=subprocess.PIPE, env=env, text=True, check=True)
    return [json.loads(reply)["context"] for reply in done.stdout.splitlines()]


def score(language: str, half: str | None, env: dict[str, str], *, misses: bool) -> None:
    plan, texts, said = load("plan"), load(language), messages(language)
    by_id = {row["id"]: row["text"] for row in said}
    budget = round(BUDGET_LINES * mean(len(line(row)) for row in said))
    cases = [
        row | {"text": text}
        for row, text in zip(plan["questions"], texts["questions"], strict=True)
        if half in (None, "held-out" if row["held_out"] else "development")
    ]
    small_talk = [{"user": "A", "text": text} for text in texts["small_talk"]]
    asked = [
        {"workspace": language, "time": plan["now"], "user": row["user"], "text": row["text"]}
        for row in cases + small_talk
    ]
    blocks = recalled(asked, budget, env)

    def found(case: dict, block: str) -> float:
        return 100 * mean(bool(re.search(rf"(?m): {re.escape(by_id[id_])}$", block)) for id_ in case["evidence"])

    ours = [found(case, block) for case, block in zip(cases, blocks, strict=False)]
    held_out = [share for case, share in zip(cases, ours, strict=True) if case["held_out"]]
    baseline = mean(found(case, bm25(said, case["text"], budget)) for case in cases)
    recalling = [text for text, block in zip(texts["small_talk"], blocks[len(cases) :], strict=True) if block]
    print(
        f"{language}: {mean(ours):5.1f}, held out {f'{mean(held_out):5.1f}' if held_out else '-'}, "
        f"BM25 {baseline:5.1f}, in {budget} characters; {len(recalling)} of {len(small_talk)} small talk recalls",
        flush=True,
    )
    if misses:
        print("   ", *(case["text"] for case, share in zip(cases, ours, strict=True) if share < 100), "|", *recalling)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("languages", nargs="*", default=LANGUAGES)
    parser.add_argument("--embedder", default="")
    parser.add_argument("--half", choices=["development", "held-out"])
    parser.add_argument("--store", type=Path, help="keep the store here, so that a second run embeds only questions")
    parser.add_argument("--misses", action="store_true", help="list the questions that missed")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        env = os.environ | {"MNEMOBOT_DATA_DIR": str(args.store or scratch), "MNEMOBOT_EMBEDDER": args.embedder}
        file = Path(scratch, "messages.jsonl")
        file.write_text(json_lines(row for language in args.languages for row in messages(language)))
        subprocess.run([MNEMOBOT, "import", "--no-distill", file], env=env, check=True)
        for language in args.languages:
            score(language, args.half, env, misses=args.misses)


if __name__ == "__main__":
    main()
