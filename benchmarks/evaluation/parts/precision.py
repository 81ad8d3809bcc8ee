"""Stored facts that are true, rightly attributed and worth keeping, on public chat."""

from datetime import datetime
from pathlib import Path

from benchmarks.evaluation.command import Mnemobot, Store
from benchmarks.evaluation.judge import Judge, Label
from benchmarks.evaluation.parts.stories import chosen_stories
from benchmarks.evaluation.records import describe
from benchmarks.evaluation.report import PRECISION, Figure, Result, share
from benchmarks.evaluation.scripts import Script, read_set
from benchmarks.evaluation.work import together

IRC_STRETCHES = 4
IRC_MESSAGES = 150
REALTALK_MESSAGES = 50
STORY_MESSAGES = 100

SOUND = """Each item is a fact that the bot stored from the chat. Is it true, rightly attributed and worth keeping?
True: the chat states or settles it in earnest, as of the item's own messages; a later change does not count against \
it. `retract` says that a value ended. Rightly attributed: its subject and its speaker are the right ones. Worth \
keeping: it will matter to these people in a few weeks, or until its end date. A passing state, a remark of the \
moment, a guess or a joke is not, nor is a password or a sensitive personal matter. Say yes only if all three hold."""


async def measure(bot: Mnemobot, judge: Judge, data: Path) -> Result:
    # Each is the set's name, what is replayed, and how many of its first messages are judged.
    stretches = [
        *(("irc-rust", script, IRC_MESSAGES) for script in _irc(data)),
        *(("realtalk", script, REALTALK_MESSAGES) for script in _realtalk(data)),
        *(("gatemem", script, STORY_MESSAGES) for script in chosen_stories(data)),
    ]
    done = await together(_stretch(bot, judge, script, length) for _, script, length in stretches)
    sound: dict[str, list[bool]] = {name: [] for name, _, _ in stretches}
    misses = []
    for (name, script, _), (store, labelled) in zip(stretches, done, strict=True):
        sound[name] += [label.yes for _, label in labelled]
        where = f"{script.workspace} ({store.data.parent.name})"
        misses += [f"UNSOUND in {where}: {fact}\n  {label.why}" for fact, label in labelled if not label.yes]
    figure = Figure(PRECISION, sum(map(sum, sound.values())), sum(map(len, sound.values())))
    note = "; ".join(f"{name} {share(sum(labels), len(labels))}" for name, labels in sound.items())
    return Result([figure], [store for store, _ in done], misses, [note])


def _irc(data: Path) -> list[Script]:
    """Take stretches at even distances."""
    (script,) = read_set(data / "irc-rust")
    starts = sorted({len(script.lines) * n // IRC_STRETCHES for n in range(IRC_STRETCHES)})
    return [Script(script.workspace, script.lines[start : start + IRC_MESSAGES]) for start in starts]


def _realtalk(data: Path) -> list[Script]:
    """Take a stretch from the middle of each chat."""
    chats = read_set(data / "realtalk")
    return [Script(chat.workspace, chat.lines[len(chat.lines) // 2 :][:REALTALK_MESSAGES]) for chat in chats]


async def _stretch(bot: Mnemobot, judge: Judge, script: Script, length: int) -> tuple[Store, list[tuple[str, Label]]]:
    store = await bot.replay([script])
    stretch = Script(script.workspace, script.lines[:length])
    end = datetime.fromisoformat(stretch.lines[-1].message["time"])
    rows = [row for row in store.export.of(script, "fact") if datetime.fromisoformat(row["time"]) <= end]
    facts = [describe(row, script) for row in rows]
    labels = await judge.label(SOUND, [(stretch.transcript(), facts)])
    return store, list(zip(facts, labels, strict=True))
