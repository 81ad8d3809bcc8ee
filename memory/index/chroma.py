"""One Chroma directory: chunk ids and vectors, and never any text. Every call blocks."""

import importlib
import os
import struct
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store.chunks import Chunk
from memory.store.packing import Floats, unpack

_NAME = "windows"
# Of hnswlib's header: how many slots are used, and the size of each.
_HEADER = struct.Struct("<20xQQ")
_LENGTH_BYTES = 4


class ChromaError(Exception):
    """Chroma failed, so its directory is not to be trusted."""


class Chroma:
    """An open directory. One that was `filled` must still have its collection, or it would pass for empty."""

    def __init__(self, path: Path, *, filled: bool = False) -> None:
        chromadb = library()
        self._unblanked: Path | None = path
        with _failures():
            settings = chromadb.Settings(
                _env_file=None, anonymized_telemetry=False, chroma_api_impl="chromadb.api.rust.RustBindingsAPI"
            )
            self._client = chromadb.PersistentClient(path, settings)
            if not filled:
                self._client.get_or_create_collection(
                    _NAME, configuration={"hnsw": {"space": "cosine"}}, embedding_function=None
                )
            try:
                self._collection = self._client.get_collection(_NAME, embedding_function=None)
            except Exception:
                self._client.close()
                raise

    def apply(self, current: Sequence[Chunk], gone: Sequence[int] = ()) -> None:
        """Write some chunks and delete others. This holds the GIL, so keep the batches small."""
        with _failures():
            if gone:
                self._collection.delete(ids=[str(chunk) for chunk in gone])
            if current:
                self._collection.upsert(**columns(current))
            if self._unblanked:
                _blank_unused(self._unblanked)
                self._unblanked = None

    def nearest(self, scope: Scope, vector: Floats, kinds: Sequence[Kind], limit: int) -> list[int]:
        """Return the ids of the nearest readable chunks of these kinds."""
        where = among(scope, kinds)
        with _failures():
            found = self._collection.query(query_embeddings=[vector], n_results=limit, where=where, include=[])
        return [int(chunk) for chunk in found["ids"][0]]

    def check(self, sample: Chunk) -> None:
        """Make Chroma load its index files, which is when damage shows."""
        with _failures():
            self._collection.query(query_embeddings=unpack([sample.vector]), n_results=1, include=[])

    def close(self) -> None:
        with _failures():
            self._client.close()


def columns(chunks: Sequence[Chunk]) -> dict[str, Any]:
    """Return chunks as Chroma takes them. The key "shelf" is in its stored metadata."""
    return {
        "ids": [str(chunk.id) for chunk in chunks],
        "embeddings": unpack([chunk.vector for chunk in chunks]),
        "metadatas": [{"shelf": _label(chunk.channel, chunk.kind)} for chunk in chunks],
    }


def among(scope: Scope, kinds: Sequence[Kind]) -> dict[str, Any]:
    """Return the filter for the readable chunks of some kinds."""
    return {"shelf": {"$in": [_label(channel, kind) for channel in scope.channels for kind in kinds]}}


def _blank_unused(path: Path) -> None:
    """A new index's empty slots are written from uninitialised memory, which may hold messages, even decrypted ones.

    Chroma has no option against that, so this writes to its files. A test fails if their layout changes.
    """
    for header in path.glob("*/header.bin"):
        used, slot_bytes = _HEADER.unpack_from(header.read_bytes())
        for name, size in (("data_level0.bin", slot_bytes), ("length.bin", _LENGTH_BYTES)):
            with header.with_name(name).open("r+b") as file:
                unused = file.seek(0, os.SEEK_END) - file.seek(used * size)
                file.write(bytes(max(unused, 0)))


def _label(channel: int, kind: str) -> str:
    return f"{kind} {channel}"


def library() -> Any:
    """Import Chroma, which takes a second."""
    if "chromadb" in sys.modules:
        return importlib.import_module("chromadb")
    from unittest.mock import patch  # It is slow to import.

    # As it loads, Chroma reads the working directory's .env, and fails on one that is not UTF-8. No option stops that,
    # so this reaches into pydantic-settings. A test fails if either library changes.
    with patch("pydantic_settings.DotEnvSettingsSource._read_env_files", return_value={}):
        return importlib.import_module("chromadb")


@contextmanager
def _failures() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # A panic in its Rust core is not an Exception.
        raise ChromaError(type(error).__name__) from error
