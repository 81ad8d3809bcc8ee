"""Search by meaning in PostgreSQL, which derives pgvector's value from each chunk as it is written."""

from collections.abc import Sequence

from memory.index.exact import ExactSearch, Nearest
from memory.records.audience import Scope
from memory.store import embeddings, search
from memory.store.chunks import VectorQuery
from memory.store.database import Db
from memory.store.packing import Floats

# Past this, comparing a workspace's vectors in the database takes longer than all the rest of a recall.
MOST_RECORDS = 50_000


class PgVector:
    """A `VectorStore` with no copy to keep in step. Only the largest workspaces' vectors are held in the process."""

    def __init__(self) -> None:
        self._held = ExactSearch()

    def kinds(self, db: Db, scope: Scope) -> frozenset[str]:
        return embeddings.kinds(db, scope.workspace)

    def search(self, db: Db, scope: Scope, probes: Sequence[VectorQuery]) -> Nearest:
        if search.size(db, scope.workspace) > MOST_RECORDS:
            return self._held.search(db, scope, probes)
        return lambda vector: embeddings.nearest(db, scope, probes, vector)

    def is_for_outside(self, scope: Scope, probe: VectorQuery) -> bool:
        return False

    async def search_outside(self, scope: Scope, vector: Floats, probe: VectorQuery) -> None:
        """There is no copy."""

    async def sync(self) -> None:
        """Nothing is queued."""

    async def rebuild(self) -> bool:
        """The vacuum clears erased vectors."""
        return True

    async def close(self) -> None:
        """Nothing is open."""
