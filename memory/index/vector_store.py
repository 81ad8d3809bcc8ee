"""What holds the chunks' vectors and searches them: embedded Chroma, a Chroma server, or pgvector."""

from collections.abc import Sequence
from typing import Protocol

from memory.index.exact import ExactSearch, Nearest
from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store.chunks import VectorQuery
from memory.store.database import Db
from memory.store.packing import Floats

# The kinds that `windows.mirrored` selects.
IN_CHROMA = tuple(kind for kind in Kind if kind not in (Kind.MESSAGE, Kind.FACT, Kind.PROPOSAL))
# Chroma's filter takes 3 ms for each thousand pairs of a channel and a kind, and the exact search's next to nothing.
MOST_FILTER_LABELS = 1000
# Up to so many chunks in a workspace, a whole exact search is quicker than a trip to Chroma.
FEW_CHUNKS = 20_000


class VectorStore(Protocol):
    """Follows the table `windows`. Any probe can be answered within a read, and some are better asked outside it."""

    def kinds(self, db: Db, scope: Scope) -> frozenset[str]:
        """Return the kinds of which the workspace has, or lately had, a chunk."""

    def search(self, db: Db, scope: Scope, probes: Sequence[VectorQuery]) -> Nearest:
        """Do all of an exact search that needs no vector. The rest must be done within the same read."""

    def is_for_outside(self, scope: Scope, probe: VectorQuery) -> bool:
        """Tell whether to try `search_outside` first."""

    async def search_outside(self, scope: Scope, vector: Floats, probe: VectorQuery) -> list[int] | None:
        """Search a copy outside the database, or return None if `search` must stand in for it."""

    async def sync(self) -> None:
        """Apply the changes that are queued."""

    async def rebuild(self) -> bool:
        """Write any copy afresh, so that it holds no erased vector. False if it must be tried again."""

    async def close(self) -> None: ...


class WithChroma(ExactSearch):
    """The part of a `VectorStore` that both kinds of Chroma share."""

    def is_for_outside(self, scope: Scope, probe: VectorQuery) -> bool:
        """Tell whether the workspace is large, Chroma holds all that a probe asks for, and its filter costs little."""
        if self.size(scope.workspace) <= FEW_CHUNKS:
            return False
        plain = not (probe.people or probe.period) and set(probe.kinds) <= set(IN_CHROMA)
        return plain and 0 < len(scope.channels) * len(probe.kinds) <= MOST_FILTER_LABELS
