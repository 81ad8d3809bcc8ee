"""Making one store of several, such as those of a bot's shards. It changes them, so it is given copies.

A shard that began as a copy of a wider store has erased the other shards' workspaces. That is the one erasure which
is not passed on. Every call blocks.
"""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import permutations

from memory.store import erasure, places, tombstones, vectors
from memory.store.backup import renumbering, replay
from memory.store.backup.replay import Erasures
from memory.store.database import Db, strings
from memory.store.dump import rows, writing
from memory.store.dump.reading import DumpLoader
from memory.store.sqlite import loading
from memory.store.sqlite.connection import Connection

_WITHIN = "workspace IN (SELECT value FROM json_each(?))"
_RECORDS = f"""SELECT id, stamp, uid, workspace, channel, message_id FROM entries JOIN stamps s ON s.record_id = id
               LEFT JOIN uids u ON u.record_id = id WHERE {_WITHIN}"""
_NAMED_AT_MOST = 3


@dataclass(eq=False)
class Part:
    """A copy of a store, in the present format. One that is `in_use` keeps its records' numbers and its settings."""

    name: str
    db: Connection
    in_use: bool = False

    def __post_init__(self) -> None:
        self.workspaces = frozenset(places.workspaces(self.db))
        self.last_ids = loading.last_ids(self.db)


def merge(
    db: Connection, parts: Sequence[Part], later: Erasures | None, now: datetime, say: Callable[[str], None]
) -> Erasures | None:
    """Fill an empty store, and return those of the `later` erasures that hold for it."""
    # The same backups get the same numbers in any order, so that they can be restored over their own merger.
    parts = sorted(parts, key=lambda part: (not part.in_use, -part.last_ids.get("records", 0), sorted(part.workspaces)))
    for part in parts:
        part.db.execute("BEGIN")
    later = _undo_drops(parts, later, say)
    _share_erasures(parts, now)
    for part in parts:
        # The store may be one of them, as it has become since, under the numbers that it had.
        if later and any(places.workspace_id(later.store, name) for name in part.workspaces):
            replay.repeat(part.db, later, now)
    _keep_one_copy(parts, now, say)
    _keep_one_embedder(parts, say)
    renumbering.unite(db, [(part.db, part.last_ids) for part in parts])
    return later


def _undo_drops(parts: Sequence[Part], later: Erasures | None, say: Callable[[str], None]) -> Erasures | None:
    """Take back each store's erasure of the workspaces that it lacks and another holds."""
    held = frozenset().union(*(part.workspaces for part in parts))
    dropped = {part: _dropped(part.db, held) for part in parts}
    for part, other in permutations(parts, 2):
        for digest, revision in _traces(other.db, other.workspaces & dropped[part].keys()):
            tombstones.remove(part.db, digest)
            part.db.execute("DELETE FROM revisions WHERE record_id = ? AND stamp = ?", revision)
    drops = {drop for each in dropped.values() for drop in each.items()}
    if names := {name for name, _ in drops}:
        say(f"Kept {_some(names)}, which one store had dropped, as a shard does, and another holds.")
    if later is None:
        return None
    # What the store has dropped at another time than any backup did, it has erased since.
    same = {name for name, _ in _dropped(later.store, held).items() & drops}
    bars, revisions = dict(later.tombstones), {row[:2]: row for row in later.revisions}
    for digest, revision in (trace for part in parts for trace in _traces(part.db, part.workspaces & same)):
        bars.pop(digest, None)
        revisions.pop(revision, None)
    return replace(later, tombstones=bars, revisions=list(revisions.values()))


def _dropped(db: Db, workspaces: Collection[str]) -> dict[str, float]:
    """Find which of some workspaces a store has erased and no longer has, and when."""
    sql = "SELECT time FROM tombstones WHERE digest = ?"
    absent = set(workspaces).difference(places.workspaces(db))
    return {name: row[0] for name in absent for row in db.execute(sql, (tombstones.of_place(name),))}


def _traces(db: Db, workspaces: Collection[str]) -> Iterator[tuple[bytes, tuple[int, int]]]:
    """List the tombstones and revisions that dropping some of this store's workspaces has left in a copy of it."""
    if not workspaces:
        return
    nothing = (0, 0)
    yield from ((tombstones.of_place(name), nothing) for name in workspaces)
    for record, stamp, uid, *message in db.execute(_RECORDS, (strings(workspaces),)):
        yield uid or tombstones.of_message(*message), (record, stamp)
    # The copy also kept the opt-outs of those who have since opted in.
    sql = (
        f"SELECT DISTINCT external_id AS workspace, person FROM names, workspaces WHERE id = workspace_id AND {_WITHIN}"
    )
    for workspace, person in db.execute(sql, (strings(workspaces),)):
        if tombstones.has(db, tombstones.of_absence(workspace, person)):
            yield tombstones.of_opt_out(workspace, person), nothing


def _share_erasures(parts: Sequence[Part], now: datetime) -> None:
    own = {part: Erasures.of(part.db) for part in parts}
    united = dict(sorted((bar for each in own.values() for bar in each.tombstones.items()), key=lambda bar: bar[1]))
    for part in parts:
        _spare_those_who_came_back(part.db, united)
        for other in parts:
            if other is not part and other.workspaces & part.workspaces:
                replay.repeat(part.db, own[other], now)
        # Revisions go by a record's number, which means nothing in a store of other workspaces.
        replay.repeat(part.db, Erasures(part.db, united, []), now)
        tombstones.merge(part.db, united.items())


def _spare_those_who_came_back(db: Db, bars: Mapping[bytes, float]) -> None:
    """Each shard notes a `forget-me` at a time of its own, and what the person wrote afterwards is to stay."""
    for person, first in db.execute("SELECT author, min(time) FROM records GROUP BY author").fetchall():
        digest = tombstones.of_person(tombstones.EVERY_WORKSPACE, person)
        if bars.get(digest, first) < first:
            sql = "SELECT 1 FROM records WHERE id = ? AND time <= ?"
            theirs = erasure.of_person(db, None, person)
            if not any(db.execute(sql, (record, bars[digest])).fetchone() for record in theirs):
                tombstones.merge(db, [(digest, bars[digest])])


def _keep_one_copy(parts: Sequence[Part], now: datetime, say: Callable[[str], None]) -> None:
    """Of a workspace that several hold, keep the copy in use or else the fullest, and add what only the others have."""
    sql = "SELECT workspace, count(*) FROM entries GROUP BY workspace"
    sizes = {part: dict(part.db.tuples(sql, ())) for part in parts}
    homes: dict[str, Part] = {}
    for name in frozenset().union(*(part.workspaces for part in parts)):
        holders = {part: (part.in_use, sizes[part].get(name, 0)) for part in parts if name in part.workspaces}
        homes[name] = max(holders, key=holders.__getitem__)
    for part, home in permutations(parts, 2):
        if doubled := {name for name in part.workspaces if homes[name] is home}:
            added = _add_missing(home, part.db, doubled, now)
            also = f", and added the {added:,} records that it lacked, which are embedded again" if added else ""
            say(f"{part.name} and {home.name} both hold {_some(doubled)}: kept the copy in {home.name}{also}.")
            _discard(part.db, doubled)


def _add_missing(home: Part, db: Db, workspaces: Collection[str], now: datetime) -> int:
    names = ((row[2].hex(),) if row[2] else tuple(row[3:]) for row in db.execute(_RECORDS, (strings(workspaces),)))
    if all(rows.find(home.db, name) for name in names):
        return 0
    loader = DumpLoader(home.db, now)
    lines = (
        line
        for line in writing.lines(db)
        if line["type"] == "end" or (line.get("workspace_id") or line).get("workspace") in workspaces
    )
    loader.take(home.db, (("A backup", line) for line in lines))
    home.last_ids = loading.last_ids(home.db)
    return loader.stored.total()


def _discard(db: Db, workspaces: Collection[str]) -> None:
    """Delete workspaces without noting an erasure."""
    for trigger in ("an_erased_record_stays_erased", "an_erasure_is_noted"):
        db.execute(f"DROP TRIGGER IF EXISTS {trigger}")
    with db.keywords.deleting_in_bulk():
        for workspace in workspaces:
            db.execute("DELETE FROM usage WHERE workspace_id = ?", (places.workspace_id(db, workspace),))
            db.execute("DELETE FROM workspaces WHERE external_id = ?", (workspace,))


def _keep_one_embedder(parts: Sequence[Part], say: Callable[[str], None]) -> None:
    embedders = {part: name for part in parts if (name := vectors.embedder(part.db))}
    for part, name in embedders.items():
        if name != (first := next(iter(embedders.values()))):
            say(f"The vectors in {part.name} are of {name}, and not of {first}: its records are embedded again.")
            vectors.adopt(part.db, first)


def _some(workspaces: Collection[str]) -> str:
    more = f" and {len(workspaces) - _NAMED_AT_MOST:,} more" if len(workspaces) > _NAMED_AT_MOST else ""
    return f"the workspace{'s' * (len(workspaces) > 1)} {', '.join(sorted(workspaces)[:_NAMED_AT_MOST])}{more}"
