"""Exact search over chunk vectors, which are held in memory for the workspaces in use."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np
from cachetools import LRUCache

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store import chunks
from memory.store.chunks import Chunk, VectorQuery
from memory.store.database import Db
from memory.store.packing import Floats, Ints

# About 140 MB at 384 dimensions. Past this, a workspace's oldest chunks are left out.
MOST_OF_A_WORKSPACE = 250_000
# Past this, the least recently used workspaces are dropped.
MOST_IN_ALL = 2 * MOST_OF_A_WORKSPACE
# So many vectors are turned into floats at a time, and stay in the processor's cache.
_BLOCK = 384
_KIND_NUMBERS = {kind.value: number for number, kind in enumerate(Kind)}
_COLUMNS = np.dtype(
    [(name, "i8") for name in ("id", "channel", "kind", "speakers")]
    + [(name, "f8") for name in ("first", "last", "size")]
)

# Gives the ids of the readable chunks that some probes find for a vector.
Nearest = Callable[[Floats], list[int]]


class ExactSearch:
    """Follows the store by serial, whichever process writes. Use it only on the thread of `Database.search`."""

    def __init__(self) -> None:
        self._workspaces: LRUCache[int, _Matrix] = LRUCache(MOST_IN_ALL, getsizeof=len)

    def search(self, db: Db, scope: Scope, probes: Sequence[VectorQuery]) -> Nearest:
        """Do all of a search that needs no vector. The rest must be done within the same read."""
        matrix = self._matrix(db, scope.workspace)
        fitting = matrix.fitting(scope, probes)

        def nearest(vector: Floats) -> list[int]:
            found = matrix.nearest(vector, fitting)
            if len(chunks.existing(db, found)) == len(found):
                return found
            matrix.drop(set(matrix.ids()) - chunks.existing(db, matrix.ids()))
            return matrix.nearest(vector, matrix.fitting(scope, probes))

        return nearest

    def kinds(self, db: Db, scope: Scope) -> frozenset[str]:
        """Return the kinds of which the workspace has, or lately had, a chunk."""
        return frozenset(self._matrix(db, scope.workspace).kinds)

    def size(self, workspace: int) -> int:
        """Count the chunks of a workspace that are in memory."""
        return len(self._workspaces.get(workspace, ()))

    def _matrix(self, db: Db, workspace: int) -> "_Matrix":
        # Taken out and put back, since the cache measures a value only as it comes in.
        matrix = self._workspaces.pop(workspace) if workspace in self._workspaces else _Matrix()
        for page in chunks.newer(db, workspace, matrix.serial):
            matrix.put(page)
            matrix.serial = page[-1].serial
        self._workspaces[workspace] = matrix
        return matrix


class _Matrix:
    """One workspace's chunks, with their vectors packed as they are stored."""

    def __init__(self) -> None:
        self.serial = 0
        self.kinds: set[str] = set()
        self._row_of: dict[int, int] = {}
        self._columns = np.zeros(0, _COLUMNS)
        self._vectors = np.zeros((0, 0), np.int8)

    def __len__(self) -> int:
        return len(self._row_of)

    def ids(self) -> list[int]:
        return list(self._row_of)

    def put(self, batch: list[Chunk]) -> None:
        vectors = np.frombuffer(b"".join(chunk.vector for chunk in batch), np.int8).reshape(len(batch), -1)
        sizes = np.maximum(np.linalg.norm(vectors.astype(np.float32), axis=1), 1).tolist()
        rows = [self._row_of.setdefault(chunk.id, len(self._row_of)) for chunk in batch]
        if len(self) > len(self._columns):
            # In place, so that a large matrix is never held twice.
            self._columns.resize(len(self) + len(self) // 16, refcheck=False)
            self._vectors.resize((len(self._columns), vectors.shape[1]), refcheck=False)
        self._vectors[rows] = vectors
        self._columns[rows] = [
            (one.id, one.channel, _KIND_NUMBERS[one.kind], one.speakers, one.first, one.last, size)
            for one, size in zip(batch, sizes, strict=True)
        ]
        self.kinds.update(chunk.kind for chunk in batch)
        if len(self) > MOST_OF_A_WORKSPACE:
            self.drop(self._oldest(len(self) - MOST_OF_A_WORKSPACE * 63 // 64))

    def drop(self, ids: Iterable[int]) -> None:
        for chunk in ids:
            row, last = self._row_of.pop(chunk), len(self)
            if row != last:
                self._columns[row], self._vectors[row] = self._columns[last], self._vectors[last]
                self._row_of[int(self._columns["id"][row])] = row

    def fitting(self, scope: Scope, probes: Sequence[VectorQuery]) -> list[tuple[Ints, int]]:
        """Return the rows from which each probe chooses, and how many."""
        columns = self._columns[: len(self)]
        readable = True if scope.whole else np.isin(columns["channel"], list(scope.channels))
        kinds = (1 << columns["kind"]) * readable
        choices = []
        for probe in (probe for probe in probes if not self.kinds.isdisjoint(probe.kinds)):
            fits = kinds & sum(1 << _KIND_NUMBERS[kind] for kind in probe.kinds) != 0
            if probe.people:
                fits &= columns["speakers"] & chunks.speaker_bits(probe.people) != 0
            if probe.period:
                fits &= (columns["last"] >= probe.period[0]) & (columns["first"] < probe.period[1])
            choices.append((np.flatnonzero(fits), probe.limit))
        return choices

    def nearest(self, vector: Floats, fitting: list[tuple[Ints, int]]) -> list[int]:
        if not (self._row_of and fitting):
            return []
        packed, vector = self._vectors[: len(self)], vector.astype(np.float32)
        products = [packed[at : at + _BLOCK].astype(np.float32) @ vector for at in range(0, len(self), _BLOCK)]
        similarity = np.concatenate(products) / self._columns["size"][: len(self)]
        chosen = np.concatenate([rows[_best(similarity[rows], limit)] for rows, limit in fitting])
        return list(dict.fromkeys(self._columns["id"][chosen].tolist()))

    def _oldest(self, count: int) -> list[int]:
        """Facts go last, since an old one may still hold."""
        columns = self._columns[: len(self)]
        age = np.where(columns["kind"] == _KIND_NUMBERS[Kind.FACT], -np.inf, -columns["last"])
        ids: list[int] = columns["id"][_best(age, count)].tolist()
        return ids


def _best(scores: Floats, limit: int) -> Ints:
    return np.argpartition(-scores, limit)[:limit] if len(scores) > limit else np.arange(len(scores))
