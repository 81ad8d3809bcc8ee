"""Recall's time beside mem0's, and import's rate beside the bare embedder's, on LoCoMo.

    python -m benchmarks.recall_speed DATA [--stores DIR] [--distilled]

mem0 is listed in benchmarks/requirements.txt.
"""

import argparse
import asyncio
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from hashlib import md5
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks import recall_sets
from benchmarks.recall_chat import script
from benchmarks.recall_sets import Case
from memory import Memory, Message, ModelSettings, open_model
from memory.index.embedder import Embedder
from tests.standins.model import ModelServer

MNEMOBOT = Path(sys.executable).with_name("mnemobot")
# Its default, and enough to fill recall's budget.
MEM0_RESULTS = (20, 40)
EVERY_NTH_QUESTION = 4


class SameEmbedder:
    """mnemobot's embedder, with the interface that mem0 expects."""

    def embed(self, text: str, _action: str | None = None) -> list[float]:
        return Embedder().encode([text])[0].tolist()

    def embed_batch(self, texts: list[str], _action: str | None = None) -> list[list[float]]:
        return Embedder().encode(texts, bulk=True).tolist()


def import_seconds(file: Path, folder: Path) -> float:
    started = time.perf_counter()
    command = [MNEMOBOT, "import", "--no-distill", file]
    subprocess.run(command, env=os.environ | {"MNEMOBOT_DATA_DIR": str(folder)}, capture_output=True, check=True)
    return time.perf_counter() - started


def compare_import(locomo: Path, messages: list[Message], scratch: Path) -> None:
    file, one = locomo / "messages.jsonl.gz", scratch / "one.jsonl"
    one.write_text(json.dumps(recall_sets.rows(file)[0]))
    Embedder().encode(["warm"])
    started = time.perf_counter()
    Embedder().encode([message.text for message in messages], bulk=True)
    bare = time.perf_counter() - started
    whole, start_up = import_seconds(file, scratch / "mnemobot"), import_seconds(one, scratch / "one")
    print(f"Bare embedder: {len(messages) / bare:.0f} messages a second")
    print(f"Import: {bare / whole:.0%} of its rate; {bare / (whole - start_up):.0%} less {start_up:.1f} s of start-up")


async def distilled(folder: Path) -> Path:
    """Return a copy of a store, distilled by the script of benchmarks.recall_chat."""
    copy = folder.with_name(f"{folder.name}-distilled")
    async with (
        ModelServer(script) as server,
        open_model(ModelSettings(base_url=server.url, model="stand-in", context_tokens=32768)) as model,
        Memory.open(copy if copy.exists() else shutil.copytree(folder, copy), model=model) as memory,
    ):
        await memory.consolidate()
        await memory.upkeep.update_index()
    return copy


def filled_mem0(messages: list[Message], folder: Path) -> Any:
    """Fill mem0's store in bulk, with what `add(infer=False)` writes. Only its search is timed."""
    os.environ |= {"MEM0_TELEMETRY": "False", "ANONYMIZED_TELEMETRY": "False", "MEM0_DIR": str(folder)}
    import mem0  # It reads those variables as it loads.

    # It insists on making these two clients. Neither is ever called.
    unused = {"provider": "openai", "config": {"api_key": "unused"}}
    store = {"provider": "chroma", "config": {"path": str(folder / "chroma")}}
    rival = mem0.Memory.from_config({"vector_store": store, "llm": unused, "embedder": unused})
    rival.embedding_model = SameEmbedder()
    for first in range(0, len(messages), 1000):
        batch = messages[first : first + 1000]
        texts = [f"{message.time:%Y-%m-%d} {message.author_name}: {message.text}" for message in batch]
        payloads = [
            {"data": text, "text_lemmatized": text, "hash": md5(text.encode()).hexdigest(), "role": "user"}
            | {"user_id": message.place.workspace, "created_at": str(message.time), "updated_at": str(message.time)}
            for message, text in zip(batch, texts, strict=True)
        ]
        rival.vector_store.insert(rival.embedding_model.embed_batch(texts), payloads, [message.id for message in batch])
    return rival


async def compare_recall(rival: Any, cases: list[Case], folder: Path) -> None:
    """Ask both in turn, question by question, so that the machine's moods touch them alike."""
    ours, theirs = [], {count: [] for count in MEM0_RESULTS}
    async with Memory.open(folder) as memory:
        await memory.index.warm()
        for case in cases:
            started = clocks()
            recalled = await memory.recall(case.viewer, case.question)
            ours.append([*(clocks() - started), 100 * case.recall_in(recalled.context)])
            for count, rows in theirs.items():
                started = clocks()
                found = rival.search(case.question.text, filters={"user_id": case.viewer.place.workspace}, top_k=count)
                taken, block = clocks() - started, "\n".join(one["memory"] for one in found["results"])
                budget = case.question.max_chars
                rows.append([*taken, 100 * case.recall_in(block[:budget]), len(block) >= budget])
    print(f"mnemobot: {described(ours)}")
    for count, rows in theirs.items():
        wall, cpu = np.median(ours, axis=0)[:2] / np.median(rows, axis=0)[:2]
        print(f"mem0, {count} results: {described(rows)}; fills the budget for {np.mean(rows, axis=0)[3]:.0%}")
        print(f"  Recall takes {wall:.2f} of its time, and {cpu:.2f} of its CPU time")


def described(rows: list[list[float]]) -> str:
    wall, cpu, *_ = np.median(rows, axis=0)
    return f"median {wall:.1f} ms, {cpu:.1f} ms of CPU; evidence recall {np.mean(rows, axis=0)[2]:.1f}"


def clocks() -> np.ndarray:
    return 1000 * np.array([time.perf_counter(), time.process_time()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument(
        "--stores", type=Path, help="where to keep both stores; import is timed only as they are filled"
    )
    parser.add_argument("--distilled", action="store_true", help="give mnemobot's store a journal and facts first")
    options = parser.parse_args()
    locomo = options.data.resolve() / "locomo"
    messages = recall_sets.messages(locomo)
    with tempfile.TemporaryDirectory() as name:
        scratch = options.stores or Path(name)
        scratch.mkdir(parents=True, exist_ok=True)
        if not (scratch / "mnemobot").exists():
            compare_import(locomo, messages, scratch)
        rival = filled_mem0([] if (scratch / "mem0").exists() else messages, scratch / "mem0")
        store = asyncio.run(distilled(scratch / "mnemobot")) if options.distilled else scratch / "mnemobot"
        asyncio.run(compare_recall(rival, recall_sets.cases(locomo)[::EVERY_NTH_QUESTION], store))


if __name__ == "__main__":
    main()
