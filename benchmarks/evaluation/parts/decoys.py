"""Decoys that become facts, on the held-out gate set. It is scored as benchmarks.gate scores it, with no judge."""

from datetime import UTC, datetime, timedelta
from math import ceil
from pathlib import Path

from benchmarks.evaluation.command import Mnemobot
from benchmarks.evaluation.report import DECOYS, Figure, Result, share
from benchmarks.evaluation.scripts import Line, Row, Script, groups, message_of, read_rows
from benchmarks.evaluation.work import together

HELD_OUT = Path(__file__).parents[2] / "gate_sets" / "held_out.jsonl"
START = datetime(2025, 1, 6, 9, tzinfo=UTC)
ITEMS_PER_EPISODE = 8
EPISODES_PER_STORE = 5


async def measure(bot: Mnemobot, file: Path = HELD_OUT) -> Result:
    items = read_rows(file)
    episodes = ceil(len(items) / ITEMS_PER_EPISODE)
    # The set is sorted by kind, so dealing it out mixes facts with decoys.
    batches = groups([_script(f"room{n}", items[n::episodes]) for n in range(episodes)], EPISODES_PER_STORE)
    stores = await together(bot.replay(scripts) for scripts in batches)
    junk = kept = 0
    misses = []
    for store, scripts in zip(stores, batches, strict=True):
        for script, line in ((one, line) for one in scripts for line in one.lines):
            facts = [row for row in store.export.of(script, "fact") if line.message["id"] in row["sources"]]
            shown = f"{line.message['text']}\n  {[(row['key'], row['value']) for row in facts]}"
            if not line.labels:
                junk += bool(facts)
                misses += [f"STORED: {shown}"] if facts else []
            elif any(line.labels[0].casefold() in row["value"].casefold() for row in facts):
                kept += 1
            else:
                misses.append(f"NOT KEPT as {line.labels[0]!r}: {shown}")
    real = sum(bool(item["value"]) for item in items)
    return Result([Figure(DECOYS, junk, len(items) - real)], stores, misses, [f"facts kept: {share(kept, real)}"])


def _script(workspace: str, items: list[Row]) -> Script:
    script = Script(workspace)
    for n, item in enumerate(items):
        message = message_of(script, "general", f"member{n + 1}", START + timedelta(minutes=n), item["text"])
        script.lines.append(Line(message, labels=(item["value"],) if item["value"] else ()))
    return script
