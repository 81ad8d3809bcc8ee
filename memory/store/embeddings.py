"""Exact search of `windows.embedding`, which only PostgreSQL has, by pgvector.

An HNSW index would hold all workspaces in one graph, in which a small one's chunks, or one audience's, are not found.
"""

from collections.abc import Sequence

import numpy as np

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.store import records
from memory.store.chunks import VectorQuery, speaker_bits
from memory.store.database import Db, listed, strings
from memory.store.packing import Floats

_KINDS = strings(Kind)
# Whole numbers are written far more quickly than fractions, and the length of a vector makes no difference.
_SCALE = 2**15
# Each distance is worked out once for all probes. `IS TRUE` has the readable conversations gathered once, too.
_COMPARED = f"""WITH compared AS MATERIALIZED (
    SELECT id, kind, speakers, first, last, embedding <=> (SELECT CAST(:vector AS halfvec)) AS distance
    FROM windows WHERE workspace_id = :workspace AND kind = ANY(:kinds) AND embedding IS NOT NULL
    AND (conversation_id IN (SELECT c.id FROM channels ch JOIN conversations c ON c.channel_id = ch.id
                             WHERE ch.workspace_id = :workspace AND {records.READABLE})) IS TRUE)"""


def kinds(db: Db, workspace: int) -> frozenset[str]:
    """Return the kinds of which a workspace has a chunk."""
    sql = """SELECT json_group_array(j.value) FROM json_each(?) j
             WHERE EXISTS (SELECT FROM windows WHERE workspace_id = ? AND kind = j.value OFFSET 0)"""
    return frozenset(listed(db, sql, (_KINDS, workspace)))


def more_than(db: Db, workspace: int, chunks: int) -> bool:
    """Tell whether a workspace has more than so many chunks."""
    sql = "SELECT 1 FROM windows WHERE workspace_id = ? ORDER BY kind OFFSET ? LIMIT 1"
    return db.execute(sql, (workspace, chunks)).fetchone() is not None


def nearest(db: Db, scope: Scope, probes: Sequence[VectorQuery], vector: Floats) -> list[int]:
    """Return the readable chunks that some probes find for a vector of length 1."""
    if not probes:
        return []
    parameters = records.readable(scope) | {
        "vector": str(np.rint(vector * _SCALE).astype(int).tolist()),
        "kinds": strings({kind for probe in probes for kind in probe.kinds}),
    }
    choices = []
    for at, probe in enumerate(probes):
        fits = f"kind = ANY(:kinds{at})"
        parameters |= {f"kinds{at}": strings(probe.kinds), f"limit{at}": probe.limit}
        if probe.people:
            fits += f" AND speakers & :speakers{at} != 0"
            parameters[f"speakers{at}"] = speaker_bits(probe.people)
        if probe.period:
            fits += f" AND last >= :since{at} AND first < :until{at}"
            parameters[f"since{at}"], parameters[f"until{at}"] = probe.period
        choices.append(f"(SELECT id FROM compared WHERE {fits} ORDER BY distance LIMIT :limit{at})")
    sql = f"{_COMPARED} SELECT json_group_array(DISTINCT id) FROM ({' UNION ALL '.join(choices)}) found"
    return listed(db, sql, parameters)
