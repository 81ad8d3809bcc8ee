"""The tokens that model calls have taken."""

from collections import Counter
from datetime import date

from memory.llm.model import Usage
from memory.records.storage import Spent
from memory.store import places, tombstones
from memory.store.database import Db


def add(db: Db, usage: Usage, day: date) -> None:
    """Count one call. Nothing is kept under the name of someone who has opted out."""
    job, today = usage.job, day.isoformat()
    workspace = places.workspace_id(db, job.workspace) or None
    values = (today, workspace, job.purpose, usage.prompt_tokens, usage.completion_tokens)
    whose = "workspace_id = ?2" if workspace else "workspace_id IS NULL"
    sql = f"""UPDATE usage SET calls = calls + 1, prompt_tokens = prompt_tokens + ?4,
                              completion_tokens = completion_tokens + ?5
             WHERE rowid = (SELECT rowid FROM usage WHERE day = ?1 AND {whose} AND purpose = ?3 LIMIT 1)"""
    if not db.execute(sql, values).rowcount:
        db.execute("INSERT INTO usage VALUES (?, ?, ?, 1, ?, ?)", values)
    if job.user and not tombstones.opted_out(db, job.workspace, job.user):
        sql = """INSERT INTO member_usage VALUES (?1, ?2, ?3)
                 ON CONFLICT (person, day) DO UPDATE SET tokens = member_usage.tokens + ?3"""
        db.execute(sql, (job.user, today, usage.tokens))


def by_purpose(db: Db, workspace: str | None = None, since: date = date.min) -> list[Spent]:
    """Total the calls of a workspace, or of all, from a day in UTC on. The costliest purpose comes first."""
    sql = """SELECT purpose, sum(calls), sum(prompt_tokens), sum(completion_tokens) FROM usage
             WHERE day >= ?1 AND (?2 IS NULL OR workspace_id = ?2)
             GROUP BY purpose ORDER BY sum(prompt_tokens + completion_tokens) DESC, purpose"""
    only = None if workspace is None else places.workspace_id(db, workspace)
    return [Spent(*row) for row in db.execute(sql, (since.isoformat(), only))]


def by_day(db: Db, workspace: str, since: date) -> dict[date, Counter[str]]:
    """Total a workspace's tokens for each day in UTC, by purpose."""
    sql = "SELECT day, purpose, prompt_tokens + completion_tokens FROM usage WHERE day >= ? AND workspace_id = ?"
    found: dict[date, Counter[str]] = {}
    for day, purpose, tokens in db.execute(sql, (since.isoformat(), places.workspace_id(db, workspace))):
        found.setdefault(date.fromisoformat(day), Counter())[purpose] += tokens
    return found


def by_workspace(db: Db, day: date) -> Counter[str]:
    """Total a day's tokens for each workspace. Those of no stored workspace are under ''."""
    sql = """SELECT coalesce(external_id, ''), sum(prompt_tokens + completion_tokens)
             FROM usage LEFT JOIN workspaces ON id = workspace_id WHERE day = ? GROUP BY 1"""
    return Counter({row[0]: row[1] for row in db.execute(sql, (day.isoformat(),))})


def begin_day(db: Db, day: date) -> Counter[str]:
    """Drop the members' counts of earlier days, and return those of this one."""
    db.execute("DELETE FROM member_usage WHERE day < ?", (day.isoformat(),))
    return Counter({row[0]: row[1] for row in db.execute("SELECT person, tokens FROM member_usage")})


def forget_person(db: Db, person: str) -> None:
    """Drop a person's count, and the link between a cost and a workspace that is nothing but their DM."""
    db.execute("DELETE FROM member_usage WHERE person = ?", (person,))
    sql = """UPDATE usage SET workspace_id = NULL WHERE workspace_id IN (
                 SELECT workspace_id FROM channels
                 WHERE workspace_id IN (SELECT workspace_id FROM channels WHERE owner = ?1)
                 GROUP BY workspace_id HAVING count(*) = count(*) FILTER (WHERE owner = ?1))"""
    db.execute(sql, (person,))
