"""How many real facts are kept, and how many decoys become junk.

python -m benchmarks.gate command SET    the installed command: import, consolidate, export
python -m benchmarks.gate library SET    the same in this process, where --cache keeps the model's answers

A set is JSON Lines of `text` and `value`, which is null for a decoy. Each item has a speaker and a channel of its own.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
from collections import defaultdict
from datetime import UTC, datetime, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from benchmarks.recording import recorded_model
from memory import Memory, Message, Place, Viewer

START = datetime(2025, 1, 6, 9, tzinfo=UTC)
WORKSPACE = "benchmark"

Item = dict[str, Any]
# Keys and values, by the id of the message that they came from.
Found = dict[str, list[tuple[str, str]]]


def messages_of(items: list[Item]) -> list[Message]:
    return [
        Message(Place(WORKSPACE, f"room{n}"), str(n), f"member{n}", START + timedelta(minutes=n), item["text"])
        for n, item in enumerate(items)
    ]


def by_command(items: list[Item]) -> Found:
    rows = [
        {"workspace": WORKSPACE, "channel": message.place.channel, "time": message.time.isoformat()}
        | {"id": message.id, "author": message.author, "text": message.text}
        for message in messages_of(items)
    ]
    with TemporaryDirectory() as folder:

        def mnemobot(*arguments: str) -> bytes:
            command = [Path(sys.executable).with_name("mnemobot"), *arguments]
            return subprocess.check_output(command, env=os.environ | {"MNEMOBOT_DATA_DIR": f"{folder}/data"})

        file = Path(folder, "messages.jsonl")
        file.write_text("".join(json.dumps(row) + "\n" for row in rows))
        mnemobot("import", str(file), "--no-distill")
        mnemobot("consolidate")
        exported = [json.loads(line) for line in mnemobot("export").splitlines()]
    found: Found = defaultdict(list)
    for fact in (row for row in exported if row["type"] == "fact"):
        found[fact["sources"][0]].append((fact["key"], fact["value"]))
    return found


async def by_library(items: list[Item], cache: Path | None) -> Found:
    messages = messages_of(items)
    found: Found = defaultdict(list)
    with TemporaryDirectory() as folder:
        async with recorded_model(cache) as model, Memory.open(folder, model=model, clock=lambda: START) as memory:
            await memory.messages.add(messages, live=False)
            report = await memory.writer.consolidate()
            if report.failed:
                sys.exit(report.error)
            viewer = Viewer(messages[0].place, "")
            facts = await memory.knowledge.shared(viewer)
            for message in messages:
                facts += await memory.facts(viewer, message.author)
    for fact in facts:
        found[fact.claim.evidence[0].message_id].append((fact.claim.key, fact.claim.value))
    print("Model calls:", ", ".join(f"{count} {purpose}" for purpose, count in model.calls.items()))
    return found


def report(items: list[Item], found: Found, *, verbose: bool) -> None:
    kept = junk = notes = 0
    for number, item in enumerate(items):
        facts = found.get(str(number), [])
        keys = {key for key, value in facts if item["value"] and item["value"].casefold() in value.casefold()}
        kept += bool(keys)
        notes += keys == {"notes"}
        junk += bool(facts and not item["value"])
        label = ("kept" if keys else "MISSED") if item["value"] else "JUNK" if facts else ""
        if label.isupper() or (label and verbose):
            print(f"{label:6} {item['text']!r} -> {facts}")
    real = sum(bool(item["value"]) for item in items)
    print(f"Kept {kept} of {real} facts ({kept / real:.0%}), {notes} of them as a note without a key of its own.")
    print(f"Junk from {junk} of {len(items) - real} decoys ({junk / (len(items) - real):.0%}).")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("way", choices=["command", "library"])
    parser.add_argument("set", type=Path)
    parser.add_argument("--cache", type=Path, help="a file of the model's answers")
    parser.add_argument("--verbose", action="store_true", help="show what was kept, too")
    options = parser.parse_args()
    items = [json.loads(line) for line in options.set.read_text().splitlines()]
    found = asyncio.run(by_library(items, options.cache)) if options.way == "library" else by_command(items)
    report(items, found, verbose=options.verbose)


if __name__ == "__main__":
    main()
