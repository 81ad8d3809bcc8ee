"""The likes and dislikes that the people of LAPS confirmed, and that end up in memory."""

from pathlib import Path

from benchmarks.evaluation.command import Mnemobot, Store
from benchmarks.evaluation.judge import Judge, Label
from benchmarks.evaluation.records import describe
from benchmarks.evaluation.report import LIKES, Figure, Result
from benchmarks.evaluation.scripts import Row, Script, groups, read_rows, read_set
from benchmarks.evaluation.work import together

PEOPLE_PER_STORE = 4

HELD = """You see the facts that the bot holds about a person. Each item is a like or a dislike that the person \
confirmed. Do the facts hold it? Other words, another key and a place in a longer list are fine, and the item's \
category may be loose. The thing itself must be there, and a like must not have become a dislike, or the reverse."""


async def measure(bot: Mnemobot, judge: Judge, data: Path) -> Result:
    confirmed = read_rows(data / "laps" / "preferences.jsonl.gz")
    batches = groups(read_set(data / "laps"), PEOPLE_PER_STORE)
    done = await together(_batch(bot, judge, scripts, confirmed) for scripts in batches)
    labelled = [pair for _, pairs in done for pair in pairs]
    misses = [
        f"NOT HELD in {row['workspace']}: {_item(row)}\n  {label.why}" for row, label in labelled if not label.yes
    ]
    return Result([Figure(LIKES, len(labelled) - len(misses), len(labelled))], [store for store, _ in done], misses)


async def _batch(
    bot: Mnemobot, judge: Judge, scripts: list[Script], confirmed: list[Row]
) -> tuple[Store, list[tuple[Row, Label]]]:
    store = await bot.replay(scripts)
    sections, asked = [], []
    for script in scripts:
        rows = [row for row in confirmed if row["workspace"] == script.workspace]
        facts = "\n".join(describe(fact, script) for fact in store.export.held(script))
        sections.append((f"Facts held:\n{facts or 'None.'}", [_item(row) for row in rows]))
        asked += rows
    return store, list(zip(asked, await judge.label(HELD, sections), strict=True))


def _item(preference: Row) -> str:
    return f"{preference['kind']}: {preference['value']}"
