"""Every record that passes a filter, counted and in order. Every query here is held to a scope."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from memory.records.audience import Scope
from memory.records.entries import Kind
from memory.records.pages import ListFilter
from memory.store import facts, keywords, places, records, search
from memory.store.database import Db, array, listed, strings
from memory.store.search import Filter

_MOST_ENTRIES = 2**31 - 1
_BY_TIME = """channels ch CROSS JOIN conversations c ON c.channel_id = ch.id AND ch.workspace_id = :workspace
              CROSS JOIN json_each(:kinds) k ON TRUE
              CROSS JOIN records r ON r.conversation_id = c.id AND r.kind = k.value"""
_BY_WORDS = """keywords(:query) k CROSS JOIN records r ON r.id = k.rowid
               AND r.kind IN (SELECT value FROM json_each(:kinds))
               CROSS JOIN conversations c ON c.id = r.conversation_id"""
_PEOPLE = "(SELECT value FROM json_each(:people))"
# A journal entry has no author, and is of those who wrote its messages.
_OF_PEOPLE = f"""(r.author IN {_PEOPLE} OR r.kind = 'journal' AND EXISTS (
                     SELECT 1 FROM sources s CROSS JOIN records m ON m.id = s.source_id
                     WHERE s.record_id = r.id AND s.rests AND m.author IN {_PEOPLE}))"""
_OF_DOCUMENT = "r.id IN (SELECT record_id FROM sources WHERE source_id = :document)"
_UNSUMMARISED = """(r.kind != 'message' OR (SELECT e.journal_id IS NULL FROM messages m
                                             CROSS JOIN episodes e ON e.id = m.episode_id WHERE m.record_id = r.id))"""


@dataclass(frozen=True)
class Selection:
    """A filter, and what narrows it further."""

    wanted: Filter
    # A record must have every term of one of these, if there are any.
    wordings: Sequence[Sequence[str]] = ()
    document: int = 0
    # Leave out the messages that a journal entry covers.
    unsummarised: bool = False
    but: Collection[int] = ()


def in_channel(db: Db, scope: Scope, name: str) -> Scope:
    """Narrow a scope to the channels that have a name or an id. An unknown name and a withheld one leave none."""
    sql = f"""SELECT DISTINCT c.room, ch.name, ch.external_id FROM channels ch
              CROSS JOIN conversations c ON c.channel_id = ch.id
              WHERE ch.workspace_id = :workspace AND {records.READABLE}"""
    wanted = name.strip().strip("<#>").casefold()
    rows = db.execute(sql, records.readable(scope))
    ids = frozenset(
        channel for channel, *known in rows if wanted in (each.lstrip("#").casefold() for each in known if each)
    )
    return replace(scope, channels=ids, whole=False, own="", at_home=False, everywhere=False)


def totals(db: Db, scope: Scope, chosen: Selection) -> dict[Kind, int]:
    """Count the records of each kind."""
    rows = db.execute(f"SELECT r.kind, count(*) FROM {_rows(chosen)} GROUP BY r.kind", _parameters(scope, chosen))
    return {Kind(kind): count for kind, count in rows}


def sizes(db: Db, scope: Scope, chosen: Selection, limit: int, *, newest_first: bool) -> dict[int, int]:
    """Return the first records' ids in order, each with the length of its text."""
    way = "DESC" if newest_first else "ASC"
    sql = f"SELECT r.id, length(r.text) FROM {_rows(chosen)} ORDER BY r.time {way}, r.id {way} LIMIT :limit"
    return {row[0]: row[1] for row in db.execute(sql, _parameters(scope, chosen) | {"limit": limit})}


def among(db: Db, scope: Scope, chosen: Selection, ids: Collection[int]) -> set[int]:
    """Return those of some records that are chosen."""
    given = """json_each(:ids) j CROSS JOIN records r ON r.id = j.value
               AND r.kind IN (SELECT value FROM json_each(:kinds))
               CROSS JOIN conversations c ON c.id = r.conversation_id"""
    worded = " AND (SELECT TRUE FROM keywords(:query) WHERE rowid = r.id)" if chosen.wordings else ""
    sql = f"SELECT json_group_array(r.id) FROM {given} WHERE {_conditions(chosen)}{worded}"
    return set(listed(db, sql, _parameters(scope, chosen) | {"ids": array(ids)}))


def versions(db: Db, scope: Scope, chosen: Selection, keys: Collection[str] = ()) -> list[int]:
    """List the versions of facts about or by the chosen people, of some keys or any.

    With wordings, they are those that have one in their own text or in a message that they rest on.
    """
    conditions = [facts.VISIBLE, "r.time >= :since AND r.time < :until"]
    if chosen.wanted.people:
        conditions.append(f"(r.author IN {_PEOPLE} OR f.about = 'person' AND f.subject IN {_PEOPLE})")
    if keys:
        conditions.append("f.key IN (SELECT value FROM json_each(:keys))")
    if chosen.wordings:
        conditions.append("""f.record_id IN (SELECT rowid FROM keywords(:query) UNION ALL SELECT s.record_id
                             FROM keywords(:query) k CROSS JOIN sources s ON s.source_id = k.rowid)""")
    elsewhere = " OR f.subject = :own" if scope.at_home else ""
    elsewhere += f" OR f.subject IN {_PEOPLE}" if chosen.wanted.people else ""
    sql = f"""SELECT json_group_array(r.id) FROM facts f CROSS JOIN records r ON r.id = f.record_id
              CROSS JOIN conversations c ON c.id = r.conversation_id
              WHERE (f.workspace_id = :workspace{elsewhere}) AND {" AND ".join(conditions)}"""
    return listed(db, sql, _parameters(scope, chosen) | {"keys": strings(keys)})


def journal_page(
    db: Db, scope: Scope, channel: str | None, words: str, *, limit: int, offset: int
) -> tuple[list[int], int]:
    """List a page of the readable journal entries that have some words, of one channel or of all, and count them."""
    if channel:
        ids = {each.id for each in places.stored_channels(db, scope.workspace) if each.channel == channel}
        scope = replace(scope, channels=scope.channels & ids)
    found = search.newest_fitting(db, scope, search.Filter((Kind.JOURNAL,)), _MOST_ENTRIES)
    if wanted := words.casefold().split():
        having = {each.id for each in records.get(db, found) if all(word in each.text.casefold() for word in wanted)}
        found = [entry for entry in found if entry in having]
    return found[offset : offset + limit], len(found)


def journal_between(db: Db, scope: Scope, wanted: ListFilter, *, limit: int, offset: int) -> list[int]:
    """List a page of the readable journal entries of a channel and a period, newest first."""
    since = wanted.since.timestamp() if wanted.since else Filter.since
    until = wanted.until.timestamp() if wanted.until else Filter.until
    within = in_channel(db, scope, wanted.channel) if wanted.channel else scope
    return search.newest_fitting(db, within, Filter((Kind.JOURNAL,), (), since, until), offset + limit)[offset:]


def _rows(chosen: Selection) -> str:
    return f"{_BY_WORDS if chosen.wordings else _BY_TIME} WHERE {_conditions(chosen)}"


def _conditions(chosen: Selection) -> str:
    always = "r.text != '' AND r.time >= :since AND r.time < :until AND r.id NOT IN (SELECT value FROM json_each(:but))"
    optional = {_OF_PEOPLE: chosen.wanted.people, _OF_DOCUMENT: chosen.document, _UNSUMMARISED: chosen.unsummarised}
    return " AND ".join([records.READABLE, always, *(sql for sql, applies in optional.items() if applies)])


def _parameters(scope: Scope, chosen: Selection) -> dict[str, object]:
    wanted = chosen.wanted
    return records.readable(scope) | {
        "kinds": strings(wanted.kinds),
        "people": strings(wanted.people),
        "since": wanted.since,
        "until": wanted.until,
        "query": keywords.query(scope.workspace, *chosen.wordings),
        "document": chosen.document,
        "but": array(chosen.but),
    }
