"""The second process. It answers each pickled request on its input, and ends when that does."""

import asyncio
import gc
import pickle
import sys
from pathlib import Path
from typing import Any

from memory.index.embedder import Embedder
from memory.index.index import Index
from memory.recall.recaller import Recaller
from memory.records.storage import Keys
from memory.store.database import Database


async def serve(store: Path, keys: Keys, embedder: str) -> None:
    """It only reads. Chroma stays with the first process, so every search here is exact."""
    async with Database.open(store, keys) as db:
        index = Index(db, store.parent, Embedder(embedder))
        await index.embedder.embed(["warm"])
        recaller = Recaller(db, index)
        gc.freeze()
        _send("ready")
        while True:
            viewer, question = _receive()
            try:
                _send(await recaller.recall(viewer, question))
            except Exception as error:  # noqa: BLE001 - the first process tries it again, and reports what fails.
                _send(type(error).__name__)


def _receive() -> Any:
    try:
        return pickle.load(sys.stdin.buffer)
    except EOFError:
        sys.exit()


def _send(answer: object) -> None:
    sys.stdout.buffer.write(pickle.dumps(answer))
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    asyncio.run(serve(*_receive()))
