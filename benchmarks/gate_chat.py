"""What is distilled from a stretch of real chat, printed to be read: such chat has no labels.

python -m benchmarks.gate_chat FOLDER START COUNT

FOLDER holds messages.jsonl.gz in the import format, and the stretch lies in one channel.
"""

import argparse
import asyncio
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import recall_sets
from benchmarks.recording import recorded_model
from memory import Memory, Message, Viewer


async def show(chat: list[Message], cache: Path | None) -> None:
    viewer = Viewer(chat[0].place, "")
    with TemporaryDirectory() as folder:
        async with recorded_model(cache) as model, Memory.open(folder, model=model) as memory:
            await memory.messages.add(chat, live=False)
            report = await memory.writer.consolidate()
            for number in reversed(await memory.journal.newest(viewer, None, limit=len(chat))):
                print("Journal:", (await memory.journal.entry(viewer, number)).text)
            facts = await memory.knowledge.shared(viewer)
            for author in dict.fromkeys(message.author for message in chat):
                facts += await memory.facts(viewer, author)
    for fact in facts:
        print(f"Fact: {fact.speaker_name}: {fact.claim.key} = {fact.claim.value}  <- {fact.claim.evidence[0].quote!r}")
    print(f"{len(chat)} messages, {report.episodes} episodes, {len(facts)} facts, {model.calls.total()} model calls.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("start", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--cache", type=Path, help="a file of the model's answers")
    options = parser.parse_args()
    asyncio.run(show(recall_sets.messages(options.folder)[options.start :][: options.count], options.cache))


if __name__ == "__main__":
    main()
