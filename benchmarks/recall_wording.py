"""Recall for questions as people type them, and how much is recalled for what memory cannot answer.

python -m benchmarks.recall_wording DATA [SET ...] [--stores DIR] [--most N]
"""

import argparse
import asyncio
import random
import re
import tempfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from statistics import mean, median

from benchmarks import recall_sets
from benchmarks.recall_sets import Case
from memory import Memory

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
SMALL_TALK = ("hi!", "thanks, see you later", "good morning everyone", "lol", "how are you?", "ok cool, sounds good")
GENERAL_QUESTIONS = (
    "What is the capital of Mongolia?",
    "How do I reverse a linked list in Haskell?",
    "Explain Byzantine iconoclasm",
    "Who won the 1954 World Cup?",
    "What is the boiling point of ethanol?",
    "Write a limerick about a walrus",
    "How far away is Neptune?",
    "What does the pancreas do?",
    "Translate 'good harvest' into Finnish",
    "How do tides work?",
    "What is a good way to sharpen a chisel?",
    "Why did the Roman republic fall?",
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


async def measure(folder: Path, store: Path, wordings: list[str], most: int) -> None:
    cases = sample(recall_sets.cases(folder), most)
    other = folder.with_name("realtalk" if folder.name == "molweni" else "molweni")
    unanswerable = {
        f"{other.name}'s questions": [case.question.text for case in sample(recall_sets.cases(other), 60)],
        "general questions": GENERAL_QUESTIONS,
        "small talk": SMALL_TALK,
    }
    async with Memory.open(store) as memory:
        if not await memory.workspaces.all():
            await memory.add(recall_sets.messages(folder))
        figures = []
        for wording in wordings:
            asked = reworded(cases, wording)
            shares = [case.recall_in((await memory.recall(case.viewer, case.question)).context) for case in asked]
            figures.append(f"{wording} {100 * mean(shares):.1f}")
        print(f"{folder.name}, {len(cases)} questions: {', '.join(figures)}", flush=True)
        for name, texts in unanswerable.items():
            pairs = zip(cases, texts, strict=False)
            blocks = [await memory.recall(case.viewer, replace(case.question, text=text)) for case, text in pairs]
            sizes = [len(block.context) for block in blocks]
            print(f"  {name}: median block {median(sizes):.0f} characters, mean {mean(sizes):.0f}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("sets", nargs="*", default=["locomo-server", "molweni", "gatemem", "committee", "realtalk"])
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run embeds nothing")
    parser.add_argument("--most", type=int, default=400, help="sample so many of a set's questions")
    parser.add_argument("--wordings", nargs="*", default=list(WORDINGS), choices=list(WORDINGS))
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.sets:
            asyncio.run(measure(args.data / name, Path(args.stores or scratch, name), args.wordings, args.most))


if __name__ == "__main__":
    main()
