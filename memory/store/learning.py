"""The work queue of learning channels' histories: the parts to read, and then the episodes to distil."""

import json
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import chain, zip_longest

from memory.records.audience import Scope
from memory.records.entries import Place
from memory.records.episodes import retry_seconds
from memory.records.learning import Part, Progress, Size, Source, Stage
from memory.store import places, records
from memory.store.database import Db, array, moment, strings

# With waits that double, the tries take about an hour.
MOST_TRIES = 8
# Conversations are distilled side by side only within so many seconds of chat.
_SIDE_BY_SIDE_SECONDS = 24 * 3600
_LOOK_AHEAD = 100
_CHANNELS = "learning l CROSS JOIN places p ON p.channel_id = l.channel_id AND p.thread = ''"
_HELD = "e.state != 'done' AND e.held = TRUE"
# The episodes that the row `l` of learning has still to distil.
_LEFT = f"""conversations c CROSS JOIN episodes e ON e.conversation_id = c.id
            WHERE c.channel_id = l.channel_id AND NOT c.private AND {_HELD} AND e.last >= l.since
            AND e.id <= l.last_episode"""


def start(db: Db, place: Place, sources: Iterable[Source], since: datetime, now: datetime) -> bool:
    """Begin a channel, unless it is under way for at least that period. What is stored already is not stored twice."""
    channel = places.ensure(db, place).channel
    _settle(db, channel)
    sql = "SELECT 1 FROM learning WHERE channel_id = ? AND stage IN ('reading', 'learning') AND since <= ?"
    if db.execute(sql, (channel, since.timestamp())).fetchone():
        return False
    db.execute("DELETE FROM learning WHERE channel_id = ?", (channel,))
    sql = "INSERT INTO learning (channel_id, stage, since, started) VALUES (?, 'reading', ?, ?)"
    db.execute(sql, (channel, since.timestamp(), now.timestamp()))
    _add_parts(db, channel, [(source, "") for source in sources], now)
    _end_reading(db, channel)
    return True


def stop(db: Db, place: Place) -> None:
    """Read and distil no more of a channel. What is stored stays."""
    if place_ids := places.find(db, replace(place, thread="")):
        db.execute("DELETE FROM learning_parts WHERE channel_id = ?", (place_ids.channel,))
        db.execute(
            "UPDATE learning SET stage = 'stopped' WHERE channel_id = ? AND stage != 'done'", (place_ids.channel,)
        )


def next_parts(db: Db, platform: str, serves: Callable[[str], bool], limit: int, now: datetime) -> list[Part]:
    """List the part of each workspace that has waited longest, so that channels and workspaces take turns."""
    parts: list[Part] = []
    seen: list[str] = []
    while len(parts) < limit and (part := _next_part(db, platform, seen, now)):
        seen.append(part.place.workspace)
        parts += [part] if serves(part.place.workspace) else []
    return parts


def _next_part(db: Db, platform: str, but: Collection[str], now: datetime) -> Part | None:
    sql = """SELECT p.*, t.id, t.source, t.thread AS own_thread, t.cursor, l.since, l.started, l.told
             FROM learning_parts t CROSS JOIN learning l ON l.channel_id = t.channel_id
             CROSS JOIN places p ON p.channel_id = l.channel_id AND p.thread = ''
             WHERE t.not_before <= ? AND p.platform = ? AND p.workspace NOT IN (SELECT value FROM json_each(?))
             ORDER BY t.not_before, t.id LIMIT 1"""
    row = db.execute(sql, (now.timestamp(), platform, strings(but))).fetchone()
    if row is None:
        return None
    place = replace(places.place_of(row), thread=row["own_thread"])
    since = max(moment(row["since"]), kept_since(db, place.workspace, now))
    return Part(
        place, Source(row["source"]), since, moment(row["started"]), row["cursor"], row["id"], row["told"] is None
    )


def kept_since(db: Db, workspace: str, now: datetime) -> datetime:
    """Return the time of the oldest message that a workspace's retention lets it keep."""
    days = places.policy(db, workspace).retention_days
    return max(now - timedelta(days=days), moment(0)) if days else moment(0)


def channel_of(db: Db, part: Part) -> int | None:
    """Return the store's id of a part's channel, or None if the part has been stopped or erased."""
    row = db.execute("SELECT channel_id FROM learning_parts WHERE id = ?", (part.id,)).fetchone()
    return int(row[0]) if row else None


def note_told(db: Db, part: Part, *, told: bool) -> None:
    """Note whether a part's channel got its notice."""
    db.execute("UPDATE learning SET told = ? WHERE channel_id = ?", (told, channel_of(db, part)))


def note_page(db: Db, channel: int, stored: int, oldest: datetime | None) -> None:
    """Count a page that was read."""
    sql = """UPDATE learning SET stored = stored + :stored, error = CASE WHEN skipped > 0 THEN error ELSE '' END,
                 reached = CASE WHEN reached IS NULL OR :oldest < reached THEN :oldest ELSE reached END
             WHERE channel_id = :channel"""
    db.execute(sql, {"stored": stored, "oldest": oldest and oldest.timestamp(), "channel": channel})


def owe_files(db: Db, part: Part, new: Collection[str], with_files: Collection[str]) -> set[str]:
    """Note the messages of a part's page whose files are to be read: the `new` ones, and those noted before."""
    (before,) = db.execute("SELECT files FROM learning_parts WHERE id = ?", (part.id,)).fetchone()
    if owed := {*new, *json.loads(before)}.intersection(with_files):
        db.execute("UPDATE learning_parts SET files = ? WHERE id = ?", (json.dumps([*owed]), part.id))
    return owed


def advance(db: Db, part: Part, cursor: str | None, threads: Iterable[str], now: datetime) -> None:
    """Move a part to its next page or, given None, end it. The `threads` that the page named become parts."""
    if (channel := channel_of(db, part)) is None:
        return
    _add_parts(db, channel, [(Source.MESSAGES, thread) for thread in threads], now)
    if cursor is None:
        db.execute("DELETE FROM learning_parts WHERE id = ?", (part.id,))
        _end_reading(db, channel)
    else:
        sql = "UPDATE learning_parts SET cursor = ?, files = '[]', attempts = 0, not_before = ? WHERE id = ?"
        db.execute(sql, (cursor, now.timestamp(), part.id))


def fail(db: Db, part: Part, error: str, now: datetime) -> None:
    """Try a part again after a wait that grows, or give it up."""
    sql = "UPDATE learning_parts SET attempts = attempts + 1 WHERE id = ? RETURNING attempts, channel_id"
    for attempts, channel in db.execute(sql, (part.id,)).fetchall():
        again = now.timestamp() + retry_seconds(attempts)
        db.execute("UPDATE learning_parts SET not_before = ? WHERE id = ?", (again, part.id))
        sql = "UPDATE learning SET error = ?, skipped = skipped + ? WHERE channel_id = ?"
        db.execute(sql, (error, int(attempts >= MOST_TRIES), channel))
        if attempts >= MOST_TRIES:
            advance(db, part, None, (), now)


def due(db: Db, now: datetime, limit: int, deferred: Collection[str]) -> list[int]:
    """List the oldest episodes to distil, one for each conversation. A workspace waits until all of it is read."""
    sql = f"""SELECT p.*, l.stage FROM {_CHANNELS} WHERE l.stage IN ('reading', 'learning') ORDER BY random()"""
    rows = db.execute(sql).fetchall()
    waiting = {row["workspace"] for row in rows if row["stage"] == Stage.READING}.union(deferred)
    channels: dict[str, list[int]] = {}
    for row in rows:
        if row["workspace"] not in waiting and not places.policy(db, row["workspace"]).is_off(places.place_of(row)):
            channels.setdefault(row["workspace"], []).append(row["channel_id"])
    turns = zip_longest(*(_oldest(db, each, now) for each in list(channels.values())[:limit]))
    return list(filter(None, chain.from_iterable(turns)))[:limit]


def covers(db: Db, episode: int) -> bool:
    """Tell whether an episode that waits is of a history that an admin has asked to be learned."""
    sql = f"""SELECT 1 FROM episodes e CROSS JOIN conversations c ON c.id = e.conversation_id
              CROSS JOIN learning l ON l.channel_id = c.channel_id WHERE e.id = ? AND {_HELD}"""
    return db.execute(sql, (episode,)).fetchone() is not None


def settle(db: Db, place: Place) -> None:
    """Mark a channel done if nothing of it is left to distil."""
    if place_ids := places.find(db, place):
        _settle(db, place_ids.channel)


def waiting(db: Db, scope: Scope, channels: Collection[str], since: datetime) -> Size:
    """Measure the history of some channels that is stored already, and has not been distilled."""
    sql = f"""SELECT coalesce(sum(e.messages), 0), coalesce(sum(e.chars), 0), count(*)
              FROM places p CROSS JOIN episodes e ON e.conversation_id = p.conversation_id
              WHERE p.workspace_id = :workspace AND p.channel IN (SELECT value FROM json_each(:chosen))
              AND NOT p.private AND {records.READABLE} AND {_HELD} AND e.last >= :since"""
    wanted = {"chosen": strings(channels), "since": since.timestamp()}
    return Size(*db.execute(sql, records.readable(scope) | wanted).fetchone())


def progress(db: Db, scope: Scope) -> list[Progress]:
    """Say how each readable channel stands, the latest first."""
    sql = f"""SELECT p.*, l.*, (SELECT count(*) FROM {_LEFT}) AS episodes_left,
                     (SELECT count(*) FROM {_LEFT} AND e.attempts > 0) AS failing,
                     (SELECT count(*) FROM learning_parts t
                      WHERE t.channel_id = l.channel_id AND t.thread != '') AS threads
              FROM {_CHANNELS} WHERE p.workspace_id = :workspace AND {records.READABLE}
              ORDER BY l.started DESC, p.channel_name, p.channel"""
    return [
        Progress(
            places.place_of(row),
            Stage.DONE if row["stage"] == Stage.LEARNING and not row["episodes_left"] else Stage(row["stage"]),
            moment(row["started"]),
            row["stored"],
            None if row["reached"] is None else moment(row["reached"]),
            row["threads"],
            row["episodes"],
            row["episodes_left"],
            row["told"] != 0,
            row["skipped"],
            # The model's own error names the operator's server.
            row["error"] or ("My model failed on some of it, and I will try again." if row["failing"] else ""),
        )
        for row in db.execute(sql, records.readable(scope)).fetchall()
    ]


def _add_parts(db: Db, channel: int, parts: Iterable[tuple[Source, str]], now: datetime) -> None:
    sql = """INSERT INTO learning_parts (channel_id, source, thread, not_before) VALUES (?, ?, ?, ?)
             ON CONFLICT DO NOTHING"""
    db.executemany(sql, [(channel, source, thread, now.timestamp()) for source, thread in parts])


def _end_reading(db: Db, channel: int) -> None:
    if db.execute("SELECT 1 FROM learning_parts WHERE channel_id = ?", (channel,)).fetchone():
        return
    sql = """UPDATE learning SET stage = 'learning', last_episode = (SELECT coalesce(max(id), 0) FROM episodes)
             WHERE channel_id = ?"""
    db.execute(sql, (channel,))
    sql = f"""UPDATE episodes SET state = 'closed', due = last
              WHERE id IN (SELECT e.id FROM learning l, {_LEFT} AND l.channel_id = ?)"""
    count = db.execute(sql, (channel,)).rowcount
    db.execute("UPDATE learning SET episodes = ? WHERE channel_id = ?", (count, channel))
    _settle(db, channel)


def _settle(db: Db, channel: int) -> None:
    sql = f"""UPDATE learning AS l SET stage = 'done'
              WHERE channel_id = ? AND stage = 'learning' AND NOT EXISTS (SELECT 1 FROM {_LEFT})"""
    db.execute(sql, (channel,))


def _oldest(db: Db, channels: Collection[int], now: datetime) -> list[int]:
    sql = f"""SELECT e.id, e.conversation_id, e.due
              FROM episodes e CROSS JOIN conversations c ON c.id = e.conversation_id
              CROSS JOIN learning l ON l.channel_id = c.channel_id
              WHERE {_HELD} AND e.due <= ? AND c.channel_id IN (SELECT value FROM json_each(?)) AND NOT c.private
              AND e.last >= l.since AND e.id <= l.last_episode ORDER BY e.due, e.id LIMIT ?"""
    rows = db.execute(sql, (now.timestamp(), array(channels), _LOOK_AHEAD)).fetchall()
    first: dict[int, int] = {}
    for episode, conversation, time in rows:
        if time <= rows[0]["due"] + _SIDE_BY_SIDE_SECONDS:
            first.setdefault(conversation, episode)
    return list(first.values())
