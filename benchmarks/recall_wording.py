"""Recall for questions as people type them, and how much is recalled for what memory cannot answer.

    python -m benchmarks.recall_wording DATA [SET ...] [--stores DIR] [--most N] [--beside SOURCE]

SOURCE is a folder with another release's source, as `git archive` gives it. Its blocks are measured too.
"""

import argparse
import json
import os
import random
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import mean, median

from benchmarks import recall_sets
from benchmarks.recall import MNEMOBOT, question_line
from benchmarks.recall_no_answer import ABOUT_A_MEMBER, GENERAL_QUESTIONS, SMALL_TALK
from benchmarks.recall_sets import BUDGETS, Case
from memory.records.entries import Role

# Model-written, and in view when the reading of questions was designed.
CHATTER = (
    "hey all, hope the weekend was good! {} thanks so much",
    "Sorry to bother you again, but {}",
    "Just got back from lunch and my brain is fried. {}",
    "quick one before I head out - {} no rush though",
    "Can you help me with something? {} I keep forgetting.",
    "ok so my sister and I were arguing about this yesterday lol. {}",
    "{} Asking because I'm writing up some notes for the team today.",
    "morning! dumb question maybe, {} cheers",
    "How's it going? Been a long week here. Anyway, {} Any idea?",
    "hmm I should really know this by now but {}",
    "Hi there, I was scrolling through the old messages and got totally lost. {} Appreciate it!",
    "yo bot, random thought while I wait for my train: {}",
    "{} My memory is terrible these days, honestly.",
    "Apologies if this has been covered already, {} Thanks in advance.",
    "Are you around? I have a meeting in ten minutes and need to check one thing. {}",
    "right, last question for tonight I promise... {} then I'm off to bed",
    "Someone asked me this over coffee this morning and I had no clue. {} Do you know?",
    "btw while we're at it, {} just curious",
)


def chatty(text: str, chance: random.Random) -> str:
    frame = chance.choice(CHATTER)
    starts_sentence = re.search(r"(^|[.!?] )\{", frame)
    return frame.format(text if starts_sentence else text[0].lower() + text[1:])


def mistyped(text: str, chance: random.Random) -> str:
    """Put a text in lower case, and swap, drop or double a letter in one word of five or more."""
    text = text.lower()
    if not (words := list(re.finditer(r"[a-z]{5,}", text))):
        return text
    word = chance.choice(words)
    at = chance.randrange(word.start() + 1, word.end() - 1)
    one, two = text[at : at + 2]
    return text[:at] + chance.choice((two + one, two, one + one + two)) + text[at + 2 :]


WORDINGS: dict[str, Callable[[str, random.Random], str]] = {
    "plain": lambda text, _: text,
    "chatter": chatty,
    "typo": mistyped,
}


def reworded(cases: list[Case], wording: str) -> list[Case]:
    chance = random.Random(0)
    return [
        replace(case, question=replace(case.question, text=WORDINGS[wording](case.question.text, chance)))
        for case in cases
    ]


def sample(cases: list[Case], most: int) -> list[Case]:
    return random.Random(0).sample(cases, most) if len(cases) > most else cases


@dataclass(frozen=True)
class Store:
    """A set's store, and the source of the release that uses it if that is not the installed one."""

    folder: Path
    path: Path
    source: Path | None = None

    def run(self, *args: object, stdin: str = "") -> str:
        env = os.environ | {"MNEMOBOT_DATA_DIR": str(self.path.resolve())}
        # Python looks in the working folder first.
        program = (sys.executable, "-c", "from bot.cli.main import main; main()") if self.source else (MNEMOBOT,)
        command = [*program, *map(str, args)]
        done = subprocess.run(
            command, input=stdin, capture_output=True, cwd=self.source, env=env, text=True, check=False
        )
        if done.returncode:
            sys.exit(done.stderr)
        return done.stdout

    def blocks(self, groups: dict[str, list[Case]]) -> dict[str, list[str]]:
        self.run("import", "--no-distill", self.folder.resolve() / "messages.jsonl.gz")
        asked = "".join(question_line(case) for cases in groups.values() for case in cases)
        answers = self.run("recall", "--batch", "--max-chars", BUDGETS[self.folder.name], stdin=asked).splitlines()
        blocks = (json.loads(line)["context"] for line in answers)
        return {name: [next(blocks) for _ in cases] for name, cases in groups.items()}


def unanswerable(folder: Path, cases: list[Case]) -> dict[str, list[Case]]:
    """Put questions that a set cannot answer in the place of its own."""

    def asking(texts: Iterable[str]) -> list[Case]:
        pairs = zip(cases, texts, strict=False)
        return [replace(case, question=replace(case.question, text=text)) for case, text in pairs]

    other = folder.with_name("realtalk" if folder.name == "molweni" else "molweni")
    chance, names = random.Random(0), defaultdict(list)
    for message in recall_sets.messages(folder):
        if message.role is Role.PERSON:
            names[message.place.workspace].append(message.author_name or message.author)
    members = (chance.choice(names[case.viewer.place.workspace]) for case in cases)
    return {
        f"{other.name}'s questions": asking(case.question.text for case in sample(recall_sets.cases(other), 60)),
        "general questions": asking(GENERAL_QUESTIONS),
        "questions about a member": asking(map(str.format, ABOUT_A_MEMBER * 2, members)),
        "small talk": asking(SMALL_TALK),
    }


def measure(folder: Path, stores: Path, args: argparse.Namespace) -> None:
    cases = sample(recall_sets.cases(folder), args.most)
    worded = {name: reworded(cases * (1 if name == "plain" else args.draws), name) for name in args.wordings}
    empty = unanswerable(folder, cases)
    blocks = Store(folder, stores / folder.name).blocks(worded | empty)
    shares = {name: mean(map(Case.recall_in, asked, blocks[name])) for name, asked in worded.items()}
    print(f"{folder.name}, {len(cases)} questions: {', '.join(f'{n} {100 * s:.1f}' for n, s in shares.items())}")
    sizes = [{name: [*map(len, blocks[name])] for name in empty}]
    if args.beside:
        before = Store(folder, stores / f"{folder.name}-{args.beside.name}", args.beside).blocks(empty)
        sizes.append({name: [*map(len, before[name])] for name in empty})
    for each in sizes:
        each["all but small talk"] = [size for name in empty if name != "small talk" for size in each[name]]
    for name in sizes[0]:
        figures = (f"median {median(each[name]):.0f}, mean {mean(each[name]):.0f}" for each in sizes)
        print(f"  characters for {name}: {'; beside '.join(figures)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=["locomo-server", "molweni", "gatemem", "committee", "realtalk"])
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run embeds nothing")
    parser.add_argument("--most", type=int, default=400, help="sample so many of a set's questions")
    parser.add_argument("--wordings", nargs="*", default=list(WORDINGS), choices=list(WORDINGS))
    parser.add_argument("--draws", type=int, default=2, help="reword each question so many times")
    parser.add_argument("--beside", type=Path, help="the source of another release, to compare the blocks' sizes")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            measure(args.data / name, Path(args.stores or scratch), args)


if __name__ == "__main__":
    main()
