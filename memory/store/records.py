"""Records of every kind, and the links to their sources."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from functools import lru_cache

from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Role
from memory.records.facts import Evidence
from memory.store import keywords, places
from memory.store.database import Db, Row, array, listed, microseconds, moment
from memory.store.places import PlaceIds

# A condition on the `entries` or `places` view, whose parameters `readable` gives.
# The column `room` is the id of a conversation's `StoredChannel`.
# A list of hundreds of channels would be indexed afresh for each query, so the newest come as a byte each.
# With `=`, PostgreSQL would expect next to no row to pass, and plan for that.
READABLE_IN = """(substr(:channel_bytes, CAST(max({0} - :before_channels, 0) AS INTEGER), 1) >= :set_byte
                  OR {0} <= :last_listed AND +{0} IN (SELECT value FROM json_each(:channels)))"""
READABLE = READABLE_IN.format("room")
# What a viewer stated about themselves follows them, unless this fails.
NOT_ISOLATED = "room NOT IN (SELECT value FROM json_each(:isolated))"
# A page draws on several channels, and is readable only where all of them are.
_WHOLE = f"""(r.kind != 'page' OR NOT EXISTS (
                 SELECT 1 FROM sources s JOIN records origin ON origin.id = s.source_id
                 JOIN conversations there ON there.id = origin.conversation_id
                 WHERE s.record_id = r.id AND NOT {READABLE_IN.format("there.room")}))"""
# Other workspaces' channels take up the ids between a workspace's own.
_MOST_CHANNEL_BYTES = 8192
_as_array = lru_cache(maxsize=64)(array)
_KINDS = {kind.value: kind for kind in Kind}
_ROLES = {role.value: role for role in Role}


def readable(scope: Scope) -> dict[str, object]:
    """Return a scope as named parameters."""
    return {
        **_as_parameters(scope.channels),
        "workspace": scope.workspace,
        "own": scope.own,
        "at_home": scope.at_home,
        "isolated": _as_array(scope.isolated),
        "everywhere": scope.everywhere,
    }


@lru_cache(maxsize=64)
def _as_parameters(rooms: frozenset[int]) -> dict[str, object]:
    """A private thread's id is below 0."""
    last = max([0, *rooms])
    channels = [room for room in rooms if room > max(last - _MOST_CHANNEL_BYTES, 0)]
    before = min(channels, default=1) - 1
    flags = bytearray(max(last - before, 1))
    for channel in channels:
        flags[channel - before - 1] = 1
    as_bytes = {"channel_bytes": bytes(flags), "before_channels": before, "set_byte": b"\1"}
    return {"channels": array(rooms), "last_listed": max([0, *rooms.difference(channels)]), **as_bytes}


def add(
    db: Db, place_ids: PlaceIds, kind: Kind, time: datetime, text: str, author: str = "", author_name: str = ""
) -> int:
    """Store a record, and make its text searchable."""
    record = add_unindexed(db, place_ids, kind, time, text, author, author_name)
    if text:
        keywords.index(db, [(record, place_ids.workspace, text)])
    return record


def add_unindexed(
    db: Db, place_ids: PlaceIds, kind: Kind, time: datetime, text: str, author: str, author_name: str
) -> int:
    """Store a record whose keywords the caller will index, in the same transaction."""
    sql = "INSERT INTO records (kind, conversation_id, time, author, author_name, text) VALUES (?, ?, ?, ?, ?, ?)"
    return db.insert(sql, (kind, place_ids.conversation, time.timestamp(), author, author_name, text))


def rewrite(db: Db, record: int, text: str) -> None:
    """Replace a record's text."""
    (workspace,) = db.execute("SELECT workspace_id FROM entries WHERE id = ?", (record,)).fetchone()
    db.execute("UPDATE records SET text = ? WHERE id = ?", (text, record))
    db.execute("UPDATE messages SET revised = TRUE WHERE record_id = ?", (record,))
    keywords.index(db, [(record, workspace, text)])


def link(db: Db, record: int, sources: Iterable[int], *, rests: bool = True) -> None:
    """Name a record's sources. Unless it `rests` on them, they were only in the prompt that produced it."""
    sql = """INSERT INTO sources (record_id, source_id, rests)
             SELECT ?1, id, ?2 FROM records WHERE id IN (SELECT value FROM json_each(?3))
             ON CONFLICT (record_id, source_id) DO UPDATE SET rests = sources.rests OR ?2"""
    db.execute(sql, (record, rests, array(sources)))


def quote(db: Db, record: int, evidence: Iterable[Evidence]) -> None:
    """Rest a record on the quoted words of some messages."""
    sql = """INSERT INTO sources (record_id, source_id, rests, quote, carried) VALUES (?, ?, TRUE, ?, ?)
             ON CONFLICT DO NOTHING"""
    db.executemany(sql, [(record, item.record, item.quote, item.carried) for item in evidence])


def get(db: Db, ids: Iterable[int], scope: Scope | None = None) -> list[Entry]:
    """Load records, oldest first. Give the scope whenever someone will see them."""
    allowed = f"{READABLE} AND {_WHOLE}" if scope else "TRUE"
    sql = f"""SELECT json_group_array(json_array(
                  {microseconds("r.time")}, r.id, r.kind, r.conversation_id, r.text, r.author, r.author_name,
                  coalesce(m.external_id, ''), coalesce(m.role, 'person'), m.reply_to, m.addressed, m.by_admin))
              FROM records r CROSS JOIN conversations c ON c.id = r.conversation_id
              LEFT JOIN messages m ON m.record_id = r.id
              WHERE r.id IN (SELECT value FROM json_each(:ids)) AND {allowed}"""
    rows = sorted(listed(db, sql, {"ids": array(ids), **(readable(scope) if scope else {})}))
    where = places.by_id(db, {row[3] for row in rows})
    return [
        Entry(
            id_,
            _KINDS[kind],
            at,
            where[at],
            moment(time / 1e6),
            text,
            author,
            name,
            message,
            _ROLES[role],
            reply_to,
            bool(addressed),
            bool(by_admin),
        )
        for time, id_, kind, at, text, author, name, message, role, reply_to, addressed, by_admin in rows
    ]


def count_kinds(db: Db, ids: Iterable[int]) -> Counter[Kind]:
    """Count some records by kind."""
    sql = "SELECT kind, count(*) FROM records WHERE id IN (SELECT value FROM json_each(?)) GROUP BY kind"
    return Counter({_KINDS[row[0]]: row[1] for row in db.execute(sql, (array(ids),))})


def with_entries(db: Db, rows: Iterable[Row]) -> list[tuple[Entry, Row]]:
    """Pair each row with the record whose id is its first column."""
    by_id = {row[0]: row for row in rows}
    entries = {entry.id: entry for entry in get(db, by_id)} if by_id else {}
    return [(entries[record], row) for record, row in by_id.items()]


def sources_of(db: Db, record: int, scope: Scope | None = None) -> list[Entry]:
    """Load a record's sources, oldest first. Give the scope whenever someone will see them."""
    return get(
        db, [row[0] for row in db.execute("SELECT source_id FROM sources WHERE record_id = ?", (record,))], scope
    )


def around(db: Db, scope: Scope, record: int, kinds: Collection[Kind], *, before: int, after: int) -> list[Entry]:
    """Load a readable record of some kinds with its neighbours of that kind, or a summary with its first messages."""
    found = [entry for entry in get(db, [record], scope) if entry.kind in kinds and entry.text]
    if not found:
        return []
    if found[0].kind in (Kind.JOURNAL, Kind.SUMMARY):
        return found + [entry for entry in sources_of(db, record, scope) if entry.text][: before + after]
    near = """SELECT n.id FROM records r CROSS JOIN records n USING (conversation_id, kind)
              WHERE r.id = ? AND n.text != '' AND (n.time, n.id) {0} (r.time, r.id)
              ORDER BY n.time {1}, n.id {1} LIMIT ?"""
    sides = [(near.format("<", "DESC"), before), (near.format(">", "ASC"), after)]
    return get(db, [record, *(row[0] for sql, limit in sides for row in db.execute(sql, (record, limit)))], scope)


def changed(db: Db, entries: Collection[Entry]) -> list[Entry]:
    """Return those of these records that were erased, edited or masked since they were read, but for a preview."""
    sql = "SELECT json_group_array(json_array(id, text)) FROM records WHERE id IN (SELECT value FROM json_each(?))"
    now = dict(listed(db, sql, (array(entry.id for entry in entries),)))
    return [entry for entry in entries if entry.id not in now or not _same(entry.text, now[entry.id])]


def _same(read: str, stored: str) -> bool:
    """A link's preview arrives moments after its message, as an edit that adds quoted lines."""
    first, *added = stored[len(read) :].split("\n")
    return stored.startswith(read) and not first and all(line.startswith(">") for line in added if line)
