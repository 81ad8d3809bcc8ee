"""A query's vector, which is worked out on another thread while the search by keyword runs."""

import asyncio
import logging
from concurrent.futures import Future
from contextlib import suppress

import numpy as np

from memory.errors import MnemobotError
from memory.index.embedder import Embedder
from memory.recall.question import Query
from memory.store.packing import Floats, normalised

log = logging.getLogger(__name__)

_EARLIER_SHARE = 0.7
_SOON_SECONDS = 0.01


class NotEmbeddedError(Exception):
    """The vector is not ready, or the embedder has failed."""


class QueryVector:
    """Blends the question, the turn that it leans on, and what stands beside it."""

    def __init__(self, embedder: Embedder, query: Query, first: "QueryVector | None" = None) -> None:
        """Start the work. That on the `first` reading of the question is used again, unless the words have changed."""
        others = (query.earlier_text, _EARLIER_SHARE), (query.aside_text, query.aside_weight)
        parts = [(query.text, 1), *(part for part in others if part[0])]
        self._texts: list[str] = [text for text, _ in parts]
        self._shares = [share for _, share in parts]
        slips = {word: slip.words for word, slip in query.slips.items() if slip.words}
        as_written = first._work if first and first._texts == self._texts else None
        self._work: Future[Floats] = embedder.start(self._texts, slips, as_written)

    def soon(self) -> Floats:
        """Wait for it a moment only, since a model that is still loading must not hold up other reads."""
        with suppress(TimeoutError):
            if not self._work.exception(_SOON_SECONDS):
                return self._blended(self._work.result())
        raise NotEmbeddedError

    async def result(self) -> Floats | None:
        """Wait for it, or return None if the embedder fails."""
        try:
            return self._blended(self._work.result() if self._work.done() else await asyncio.wrap_future(self._work))
        except MnemobotError as error:
            log.warning("Recalling by keyword alone. %s", error)
            return None

    def _blended(self, vectors: Floats) -> Floats:
        own: Floats = vectors[0]
        return normalised(np.array(self._shares, np.float32) @ vectors) if len(vectors) > 1 else own
