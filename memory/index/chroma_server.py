"""One collection on a Chroma server: chunk ids and vectors, and never any text.

This speaks Chroma's HTTP API itself. Its own async client has no timeout, does not check certificates by default, and
keeps some memory for every failed attempt to connect.
"""

from collections.abc import Sequence
from typing import Any

import aiohttp

from memory.index.chroma import ChromaError, among, columns
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store.chunks import Chunk
from memory.store.packing import Floats

WRITE_SECONDS = 10.0
# A reply waits for a search, and SQLite can stand in.
SEARCH_SECONDS = 1.0
_COLLECTIONS = "api/v2/tenants/default_tenant/databases/default_database/collections"


class _AbsentError(ChromaError):
    """The server has no such collection."""


class ServerCollection:
    """Call `stamp` or `replace` first, since the other calls need the id that those learn."""

    def __init__(self, url: str, name: str) -> None:
        self._address = f"{url.rstrip('/')}/{_COLLECTIONS}"
        self.name = name
        self._id = ""
        self._session = aiohttp.ClientSession()

    async def stamp(self) -> str | None:
        """Return the stamp that was last set, or None if there is no such collection."""
        try:
            found = await self._call("GET", f"/{self.name}")
        except _AbsentError:
            return None
        self._id = found["id"]
        return str((found["metadata"] or {}).get("stamp", ""))

    async def set_stamp(self, stamp: str) -> None:
        await self._call("PUT", f"/{self._id}", {"new_metadata": {"stamp": stamp}})

    async def replace(self) -> None:
        """Drop the collection, and create it empty."""
        if await self.stamp() is not None:
            await self._call("DELETE", f"/{self.name}")
        created = await self._call("POST", "", {"name": self.name, "configuration": {"hnsw": {"space": "cosine"}}})
        self._id = created["id"]

    async def apply(self, current: Sequence[Chunk], gone: Sequence[int] = ()) -> None:
        """Write some chunks and delete others. Doing so twice does no harm."""
        if gone:
            await self._call("POST", f"/{self._id}/delete", {"ids": [str(chunk) for chunk in gone]})
        if current:
            rows = columns(current)
            await self._call("POST", f"/{self._id}/upsert", rows | {"embeddings": rows["embeddings"].tolist()})

    async def nearest(self, scope: Scope, vector: Floats, kinds: Sequence[Kind], limit: int) -> list[int]:
        """Return the ids of the nearest readable chunks of these kinds."""
        query = {"query_embeddings": [vector.tolist()], "n_results": limit, "where": among(scope, kinds), "include": []}
        found = await self._call("POST", f"/{self._id}/query", query, SEARCH_SECONDS)
        return [int(chunk) for chunk in found["ids"][0]]

    async def close(self) -> None:
        await self._session.close()

    async def _call(self, method: str, path: str, body: object = None, seconds: float = WRITE_SECONDS) -> Any:
        timeout = aiohttp.ClientTimeout(seconds)
        try:
            async with self._session.request(method, self._address + path, json=body, timeout=timeout) as response:
                if not response.ok:
                    raise (_AbsentError if response.status == 404 else ChromaError)(f"HTTP {response.status}")
                return await response.json()
        except (aiohttp.ClientError, TimeoutError, ValueError) as error:
            # The error's own text holds the address, which may hold a password.
            raise ChromaError(type(error).__name__) from error
