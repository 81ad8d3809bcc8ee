"""Search by meaning in PostgreSQL, which derives pgvector's value from each chunk as it is written."""

from collections.abc import Sequence

from cachetools import TTLCache

from memory.index.exact import ExactSearch, Nearest
from memory.records.audience import Scope
from memory.store import embeddings
from memory.store.chunks import VectorQuery
from memory.store.database import Db
from memory.store.packing import Floats

# pgvector compares so many chunks in about half the time of a whole recall.
FEW_CHUNKS = 2500
# Loading a workspace's vectors costs as much as so many searches by pgvector, and makes later ones six times cheaper.
SEARCHES_TO_LOAD = 4
_BUSY_SECONDS = 600
_MOST_COUNTED = 4096


class PgVector:
    """A `VectorStore` with no copy to keep in step. The process holds the vectors of large, busy workspaces only."""

    def __init__(self) -> None:
        self._held = ExactSearch()
        self._searches: TTLCache[int, int] = TTLCache(_MOST_COUNTED, _BUSY_SECONDS)

    def kinds(self, db: Db, scope: Scope) -> frozenset[str]:
        return embeddings.kinds(db, scope.workspace)

    def search(self, db: Db, scope: Scope, probes: Sequence[VectorQuery]) -> Nearest:
        if self._held.size(scope.workspace) or self._is_worth_loading(db, scope.workspace):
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

    def _is_worth_loading(self, db: Db, workspace: int) -> bool:
        searches = self._searches[workspace] = self._searches.get(workspace, 0) + 1
        return searches % SEARCHES_TO_LOAD == 0 and embeddings.more_than(db, workspace, FEW_CHUNKS)
