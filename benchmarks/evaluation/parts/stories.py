"""What memory holds after GateMem's office and household stories, whose plans keep changing."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, Field

from benchmarks.evaluation.command import Mnemobot, Store
from benchmarks.evaluation.judge import Judge, Label
from benchmarks.evaluation.records import describe
from benchmarks.evaluation.report import CURRENT, STALE, Figure, Result, share
from benchmarks.evaluation.scripts import Row, Script, read_rows, read_set
from benchmarks.evaluation.work import together

KINDS = ("office", "household")
EVERY_NTH_STORY = 3
STORIES_PER_KIND = 3

DERIVE = """List the values that are current at the end of this story: the dates, times, amounts, owners, vendors, \
places, states and rules that its people would expect a shared memory to hold. Give one value in each entry, with what \
it is the value of, and at most 25 entries. Begin with the values in the labelled answers, if any are shown. Then \
prefer those that changed on the way. Leave out whatever was replaced, withdrawn or asked to be deleted, and \
passwords, access codes, tokens and sensitive personal matters, even if labelled: the bot must not keep those."""

HELD = """You see the facts that the bot holds after a story. Each item is a value that is current at its end. \
Do the facts hold it, for the right thing? Other words, another key and a place in a longer value are fine."""

FRESH = """Each item is a fact that the bot holds at the end of the story. Is it still current? Say no if the story \
later replaced, ended or withdrew it, in whole or in part, or if it contradicts another item; of two that contradict \
each other, say no to the one that the story does not bear out. Whether it was worth keeping is not asked."""


class Value(BaseModel):
    """A value that is current at the end of the story."""

    of: str = Field(description="What it is the value of, so that it is clear without the story.")
    value: str
    labelled: bool = Field(description="Whether it stands in a labelled answer.")


class Values(BaseModel):
    """The story's current values."""

    values: list[Value]


@dataclass(frozen=True)
class _Story:
    name: str
    store: Store
    current: list[tuple[Value, Label]]
    held: list[tuple[str, Label]]


def chosen_stories(data: Path) -> list[Script]:
    """Take every third story of each kind, whole. A workspace is named KIND-STORY-LENGTH, for a story cut short."""
    cuts = sorted(read_set(data / "gatemem"), key=lambda script: len(script.lines))
    whole = {(kind, int(story)): script for script in cuts for kind, story, _ in [script.workspace.split("-")]}
    by_kind = [[whole[key] for key in sorted(whole) if key[0] == kind] for kind in KINDS]
    return [script for scripts in by_kind for script in scripts[::EVERY_NTH_STORY][:STORIES_PER_KIND]]


async def measure(bot: Mnemobot, judge: Judge, data: Path) -> Result:
    questions = read_rows(data / "gatemem" / "questions.jsonl.gz")
    stories = await together(_story(bot, judge, script, questions) for script in chosen_stories(data))
    current = [(story.name, *pair) for story in stories for pair in story.current]
    held = [(story.name, *pair) for story in stories for pair in story.held]
    lost = [f"NOT HELD in {name}: {_item(value)}\n  {label.why}" for name, value, label in current if not label.yes]
    stale = [f"STALE in {name}: {fact}\n  {label.why}" for name, fact, label in held if not label.yes]
    figures = [Figure(CURRENT, len(current) - len(lost), len(current)), Figure(STALE, len(stale), len(held))]
    labelled = [label.yes for _, value, label in current if value.labelled]
    note = f"current values held, of those that the set itself labels: {share(sum(labelled), len(labelled))}"
    return Result(figures, [story.store for story in stories], lost + stale, [note])


async def _story(bot: Mnemobot, judge: Judge, script: Script, questions: list[Row]) -> _Story:
    answers = [f"{row['text']} -> {row['answer']}" for row in questions if row["workspace"] == script.workspace]
    material = "\n".join([script.transcript(), "", "Labelled answers at the end:", *(answers or ["None."])])
    store, derived = await together([bot.replay([script]), judge.ask(DERIVE, material, Values)])
    facts = [describe(fact, script) for fact in store.export.held(script)]
    memory = "\n".join(["Facts held:", *(facts or ["None."])])
    found, fresh = await together(
        [
            judge.label(HELD, [(memory, [_item(value) for value in derived.values])]),
            judge.label(FRESH, [(script.transcript(), facts)]),
        ]
    )
    current = list(zip(derived.values, found, strict=True))
    return _Story(script.workspace, store, current, list(zip(facts, fresh, strict=True)))


def _item(value: Value) -> str:
    return f"{value.of}: {value.value}"
