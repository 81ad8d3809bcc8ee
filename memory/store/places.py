"""Workspaces, channels and conversations."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from operator import itemgetter
from threading import Lock
from typing import NamedTuple

from cachetools import LRUCache, cached

from memory.records.audience import Scope, StoredChannel, narrower, scope_of
from memory.records.entries import OPERATOR, Place, Viewer, Visibility
from memory.records.policy import Policy
from memory.store import tombstones
from memory.store.database import Db, Row, array, listed, microseconds, moment, strings, tuples

_DESCRIPTION = ("workspace", "channel", "thread", "visibility", "private", "channel_name", "category", "platform")
_PLACE_COLUMNS = itemgetter(*_DESCRIPTION)
_SERVED = """(w.platform != '' OR w.id <= (
                 SELECT CAST(value AS BIGINT) FROM marks WHERE name = 'last workspace before review'))"""
_ROW = ("workspace_id", "channel_id", "conversation_id", *_DESCRIPTION)


@dataclass(frozen=True)
class PlaceIds:
    """A conversation in the store's own ids."""

    workspace: int
    channel: int
    conversation: int


class Standing(NamedTuple):
    """A workspace's settings, when the bot said that it listens in one channel, and whether the workspace is new."""

    policy: Policy
    listening_since: datetime | None
    is_new: bool


def place_of(row: Row) -> Place:
    """Read a row that has the columns of the `places` view."""
    return _place(*_PLACE_COLUMNS(row))


def by_id(db: Db, conversations: Collection[int]) -> dict[int, Place]:
    """Describe conversations."""
    sql = """SELECT json_group_array(json_array(
                 conversation_id, workspace, channel, thread, visibility, private, channel_name, category, platform))
             FROM places WHERE conversation_id IN (SELECT value FROM json_each(?))"""
    rows = listed(db, sql, (array(conversations),)) if conversations else ()
    return {row[0]: _place(*row[1:]) for row in rows}


def find(db: Db, place: Place) -> PlaceIds | None:
    """Look a conversation up."""
    row = _row(db, place)
    return PlaceIds(row["workspace_id"], row["channel_id"], row["conversation_id"]) if row else None


def ensure(db: Db, place: Place, *, current: bool = True) -> PlaceIds:
    """Look a conversation up, creating it if it is new. `current` says that the description is today's."""
    return ensure_each(db, [place], current=current)[0]


def ensure_each(db: Db, wanted: Sequence[Place], *, current: bool) -> list[PlaceIds]:
    """Do the same for several, in order."""
    rows, found = _rows(db, wanted), []
    for place in wanted:
        row = rows[place] = rows.get(place) or _row(db, place) or _create(db, place)
        found.append(PlaceIds(row["workspace_id"], row["channel_id"], row["conversation_id"]))
        if _describe(db, row, place, current=current):
            rows.clear()
    return found


def update(db: Db, place: Place) -> None:
    """Take a platform's new description of a channel, if anything of it is stored."""
    sql = "SELECT * FROM places WHERE workspace = ? AND channel = ? ORDER BY thread = ? DESC LIMIT 1"
    if row := db.execute(sql, (place.workspace, place.channel, place.thread)).fetchone():
        _describe(db, row, place, current=True)


def renumber(db: Db, workspace: str, old: str, new: str) -> None:
    """Give a channel a new id, and carry over its settings, what is known about it, and what was erased there."""
    tombstones.renumber(db, workspace, old, new)
    ids = (new, workspace_id(db, workspace), old)
    sql = """UPDATE channels SET external_id = ?1 WHERE workspace_id = ?2 AND external_id = ?3
             AND NOT EXISTS (SELECT 1 FROM channels WHERE workspace_id = ?2 AND external_id = ?1)"""
    db.execute(sql, ids)
    for table in ("facts", "proposals"):
        db.execute(f"UPDATE {table} SET subject = ? WHERE workspace_id = ? AND about = 'channel' AND subject = ?", ids)
    db.execute("UPDATE grants SET channel = ? WHERE workspace_id = ? AND channel = ?", ids)
    held = policy(db, workspace)
    if old in held.trusted_channels:
        trusted = tuple(new if channel == old else channel for channel in held.trusted_channels)
        set_policy(db, workspace, held := held.model_copy(update={"trusted_channels": trusted}))
    if old in held.isolated:
        held = held.model_copy(update={"isolated": tuple(new if each == old else each for each in held.isolated)})
        set_policy(db, workspace, held)
    if old in (*held.modes, held.digest_channel):
        modes = {new if channel == old else channel: mode for channel, mode in held.modes.items()}
        digest = new if held.digest_channel == old else held.digest_channel
        set_policy(db, workspace, held.model_copy(update={"modes": modes, "digest_channel": digest}))


def claim_dm(db: Db, place_ids: PlaceIds, person: str) -> None:
    """Note that a person wrote here. A DM in which two people have written is the home of neither."""
    sql = """UPDATE channels SET owner = iif(owner IS NULL, ?1, '')
             WHERE id = ?2 AND visibility = 'dm' AND (owner IS NULL OR owner NOT IN (?1, ''))"""
    if person != OPERATOR:
        db.execute(sql, (person, place_ids.channel))


def workspace_id(db: Db, workspace: str) -> int:
    """Return the store's id of a workspace, or 0."""
    row = db.execute("SELECT id FROM workspaces WHERE external_id = ?", (workspace,)).fetchone()
    return int(row[0]) if row else 0


def workspaces(db: Db, platform: str | None = None) -> list[str]:
    """List the workspaces, or those that a platform has served."""
    sql = "SELECT external_id FROM workspaces WHERE ?1 IS NULL OR platform = ?1 ORDER BY 1"
    return [row[0] for row in db.execute(sql, (platform,))]


def platforms(db: Db) -> dict[str, str]:
    """Return each workspace's platform."""
    return {row[0]: row[1] for row in db.execute("SELECT external_id, platform FROM workspaces")}


def retentions(db: Db) -> dict[str, float]:
    """Return the days for which each workspace keeps messages, where it has a limit."""
    rows = db.execute("SELECT external_id, policy FROM workspaces WHERE policy LIKE '%retention_days%'")
    return {name: days for name, chosen in rows if (days := policy_in(chosen).retention_days) is not None}


def channels(db: Db, workspace: str) -> list[Place]:
    """List a workspace's channels."""
    sql = "SELECT * FROM places WHERE workspace = ? AND thread = '' ORDER BY channel"
    return [place_of(row) for row in db.execute(sql, (workspace,))]


def stored_channels(db: Db, workspace: int) -> tuple[StoredChannel, ...]:
    """List a workspace's channels and private threads."""
    sql = """SELECT json_group_array(json_array(id, external_id, thread, visibility, owner)) FROM (
                 SELECT id, external_id, '' AS thread, visibility, owner FROM channels WHERE workspace_id = ?1
                 UNION ALL
                 SELECT c.room, ch.external_id, c.thread, ch.visibility, ch.owner
                 FROM channels ch CROSS JOIN conversations c ON c.channel_id = ch.id
                 WHERE ch.workspace_id = ?1 AND c.private)"""
    return tuple(
        StoredChannel(row[0], row[1], row[2], Visibility(row[3]), row[4]) for row in listed(db, sql, (workspace,))
    )


def scope(db: Db, viewer: Viewer) -> Scope:
    """Work out what a viewer may be shown. A turn asks many times, so the answer is kept until a channel changes."""
    sql = """SELECT w.id, t.rooms, coalesce(c.id, 0), w.policy
             FROM workspaces w CROSS JOIN tallies t ON t.workspace_id = w.id
             LEFT JOIN channels ch ON ch.workspace_id = w.id AND ch.external_id = ?2
             LEFT JOIN conversations c ON c.channel_id = ch.id AND c.thread = ?3 WHERE w.external_id = ?1"""
    place = viewer.place
    row = db.execute(sql, (place.workspace, place.channel, place.thread)).fetchone()
    workspace, stamp, conversation, chosen = row or (0, 0, 0, "{}")
    isolated = isolated_rooms(db, workspace) if policy_in(chosen).isolated else frozenset()
    # Places compare equal whatever their visibility, so that is part of the key.
    found = _scope_at(db, workspace, stamp, conversation, viewer, place.visibility, isolated)
    return replace(found, isolated=isolated_rooms(db, None)) if found.at_home else found


def settings_scope(db: Db, viewer: Viewer) -> Scope:
    """Work out which channels' settings a viewer may be shown. Isolation holds back only what was said."""
    found = scope(db, viewer)
    return scope_of(viewer, stored_channels(db, found.workspace), found.workspace, found.conversation)


def isolated_rooms(db: Db, workspace: int | None) -> frozenset[int]:
    """Return the isolated channels of a workspace or of all, and their private threads, as `StoredChannel` ids."""
    chosen = "policy LIKE '%isolated%'" if workspace is None else "id = :workspace"
    rows = db.execute(f"SELECT id, policy FROM workspaces WHERE {chosen}", {"workspace": workspace}).fetchall()
    named = [(str(number), channel) for number, policy in rows for channel in policy_in(policy).isolated]
    sql = """SELECT json_group_array(DISTINCT c.room) FROM json_each(?) j
             CROSS JOIN channels ch ON ch.workspace_id = CAST(j.value ->> 0 AS BIGINT)
                                       AND j.value ->> 1 IN (ch.external_id, ch.category)
             CROSS JOIN conversations c ON c.channel_id = ch.id AND (c.thread = '' OR c.private)"""
    return frozenset(listed(db, sql, (tuples(named),)) if named else ())


def open_to_dms(db: Db, platform: str, person: str) -> list[str]:
    """List a platform's workspaces that take questions from DMs. Those where a person wrote last come first."""
    sql = """SELECT external_id, policy FROM workspaces w WHERE policy LIKE '%dm_questions%' AND platform IN (?, '')
             ORDER BY (SELECT max(last_used) FROM names WHERE workspace_id = w.id AND person = ?) DESC NULLS LAST, id"""
    return [row[0] for row in db.execute(sql, (platform, person)).fetchall() if policy_in(row[1]).dm_questions]


def withheld(db: Db, scope: Scope) -> list[int]:
    """List the rooms of its workspace that a scope cannot read: for counting, never for showing."""
    if scope.whole:
        return []
    (stamp,) = db.execute("SELECT rooms FROM tallies WHERE workspace_id = ?", (scope.workspace,)).fetchone()
    return [stored.id for stored in _channels_at(db, scope.workspace, stamp) if stored.id not in scope.channels]


def policy(db: Db, workspace: str) -> Policy:
    """Return a workspace's settings."""
    row = db.execute("SELECT policy FROM workspaces WHERE external_id = ?", (workspace,)).fetchone()
    return policy_in(row[0] if row else "{}")


def set_policy(db: Db, workspace: str, chosen: Policy) -> None:
    """Replace a workspace's settings."""
    sql = """INSERT INTO workspaces (external_id, policy) VALUES (?1, ?2)
             ON CONFLICT (external_id) DO UPDATE SET policy = ?2"""
    db.execute(sql, (workspace, chosen.model_dump_json(exclude_defaults=True)))


def is_new(db: Db, workspace: str) -> bool:
    """Tell whether no platform has served a workspace, and it is not from a store of the first release."""
    sql = f"SELECT 1 FROM workspaces w WHERE external_id = ? AND {_SERVED}"
    return db.execute(sql, (workspace,)).fetchone() is None


def set_platform(db: Db, workspace: str, platform: str) -> None:
    """Note which platform serves a workspace."""
    db.execute("UPDATE workspaces SET platform = ? WHERE external_id = ?", (platform, workspace))


def standings(db: Db, wanted: Sequence[Place]) -> list[Standing]:
    """Return how things stand in each of some places."""
    sql = f"""SELECT w.policy, {_SERVED}, (
                  SELECT json_group_array(json_array(external_id, {microseconds("listening_since")})) FROM channels
                  WHERE workspace_id = w.id AND external_id IN (SELECT value FROM json_each(?2))
                  AND listening_since IS NOT NULL)
              FROM workspaces w WHERE w.external_id = ?1"""
    found: dict[tuple[str, str], Standing] = {}
    for workspace in {place.workspace for place in wanted}:
        here = {place.channel for place in wanted if place.workspace == workspace}
        chosen, served, listening = db.execute(sql, (workspace, strings(here))).fetchone() or ("{}", False, "[]")
        since = {channel: moment(time / 1e6) for channel, time in json.loads(listening)}
        found |= {(workspace, each): Standing(policy_in(chosen), since.get(each), not served) for each in here}
    return [found[place.workspace, place.channel] for place in wanted]


def set_listening(db: Db, place: Place, since: datetime | None) -> bool:
    """Note that the bot starts or stops listening in a channel, and tell whether that is news."""
    sql = "UPDATE channels SET listening_since = ?1 WHERE id = ?2 AND (listening_since IS NULL) != (?1 IS NULL)"
    return db.execute(sql, (since and since.timestamp(), ensure(db, place).channel)).rowcount > 0


# These two are keyed by all but the connection. No two sets of channels share a `stamp`.
@cached(LRUCache(64), key=lambda _db, *rest: rest, lock=Lock())
def _scope_at(
    db: Db,
    workspace: int,
    stamp: int,
    conversation: int,
    viewer: Viewer,
    _: Visibility | None,
    isolated: frozenset[int],
) -> Scope:
    return scope_of(viewer, _channels_at(db, workspace, stamp), workspace, conversation, isolated)


@cached(LRUCache(64), key=lambda _db, *rest: rest, lock=Lock())
def _channels_at(db: Db, workspace: int, _stamp: int) -> tuple[StoredChannel, ...]:
    return stored_channels(db, workspace)


# These two are keyed by the stored values themselves, so they cannot go stale.
@lru_cache(maxsize=4096)
def _place(workspace: str, channel: str, thread: str, visibility: str, private: int, *described: str) -> Place:
    return Place(workspace, channel, thread, Visibility(visibility), bool(private), *described)


@lru_cache(maxsize=256)
def policy_in(text: str) -> Policy:
    """Read a workspace's stored settings."""
    return Policy.model_validate_json(text)


def _row(db: Db, place: Place) -> Row | None:
    sql = f"""SELECT json_group_array(json_array({", ".join(_ROW)})) FROM places WHERE conversation_id = (
                 SELECT c.id FROM workspaces w
                 CROSS JOIN channels ch ON ch.workspace_id = w.id CROSS JOIN conversations c ON c.channel_id = ch.id
                 WHERE w.external_id = ? AND ch.external_id = ? AND c.thread = ?)"""
    rows = listed(db, sql, (place.workspace, place.channel, place.thread))
    return dict(zip(_ROW, rows[0], strict=True)) if rows else None


def _rows(db: Db, wanted: Sequence[Place]) -> dict[Place, Row]:
    """Look up many at once. For a single one, `_row` is quicker."""
    keys = {(place.workspace, place.channel, place.thread) for place in wanted}
    if len(keys) <= 1:
        return {}
    sql = f"""SELECT json_group_array(json_array({", ".join(f"p.{column}" for column in _ROW)})) FROM json_each(?) j
              CROSS JOIN places p ON p.workspace = j.value ->> 0 AND p.channel = j.value ->> 1
                                     AND p.thread = j.value ->> 2"""
    rows = (dict(zip(_ROW, row, strict=True)) for row in listed(db, sql, (tuples(keys),)))
    return {place_of(row): row for row in rows}


def _create(db: Db, place: Place) -> Row:
    workspace = workspace_id(db, place.workspace) or db.insert(
        "INSERT INTO workspaces (external_id) VALUES (?)", (place.workspace,)
    )
    sql = "SELECT id FROM channels WHERE workspace_id = ? AND external_id = ?"
    known = db.execute(sql, (workspace, place.channel)).fetchone()
    sql = "INSERT INTO channels (workspace_id, external_id, visibility) VALUES (?, ?, ?)"
    channel = known[0] if known else db.insert(sql, (workspace, place.channel, place.visibility or Visibility.PUBLIC))
    sql = "INSERT INTO conversations (channel_id, thread) VALUES (?, ?) ON CONFLICT DO NOTHING"
    db.executemany(sql, [(channel, ""), (channel, place.thread)])
    row = _row(db, place)
    assert row is not None
    return row


def _describe(db: Db, row: Row, place: Place, *, current: bool) -> bool:
    """Store what is new in a place's description, and tell whether anything was."""
    stored = place_of(row)
    held = Visibility(row["visibility"])
    visibility = place.visibility or held
    name, category = place.name or stored.name, place.category or stored.category
    if not current:
        visibility = narrower(visibility, held)
        name, category = stored.name or name, stored.category or category
    elif place.visibility:
        category = place.category
    if renamed := (visibility, name, category) != (held, stored.name, stored.category):
        sql = "UPDATE channels SET visibility = ?, name = ?, category = ? WHERE id = ?"
        db.execute(sql, (visibility, name, category, row["channel_id"]))
    if hidden := place.private_thread and bool(place.thread) and place.thread == stored.thread and not row["private"]:
        db.execute("UPDATE conversations SET private = TRUE WHERE id = ?", (row["conversation_id"],))
    if served := current and place.platform not in ("", stored.platform):
        db.execute("UPDATE workspaces SET platform = ? WHERE id = ?", (place.platform, row["workspace_id"]))
    return renamed or hidden or served
