"""Which records are pinned, are solutions, or are the word of someone trusted, and which are in doubt."""

from collections.abc import Collection, Iterable, Set

from memory.records.entries import Place
from memory.records.facts import Reason
from memory.records.policy import Policy
from memory.records.reconcile import DECLINED
from memory.records.trust import ADMINS, OVERTAKEN, Doubt, Endorsement, TrustMarks
from memory.store import places
from memory.store.database import Db, array, listed, strings

# A fact or a document counts as much as its author's message that it came from. Anyone may write in a thread of a
# trusted channel, or use a command there, so of a thread only the first message counts, and no typed fact does.
_ENDORSED = """
    WITH RECURSIVE basis (id, source, author, kind) AS (
        SELECT r.id, r.id, r.author, r.kind FROM json_each(:ids) j CROSS JOIN records r ON r.id = j.value
        UNION SELECT b.id, o.id, o.author, o.kind FROM basis b CROSS JOIN sources s ON s.record_id = b.source
              CROSS JOIN records o ON o.id = s.source_id
              WHERE b.kind IN ('fact', 'document') AND s.rests AND o.author = b.author
              AND o.kind IN ('message', 'document'))
    SELECT json_group_array(json_array(id, reason)) FROM (
        SELECT b.id, n.reason FROM basis b CROSS JOIN endorsements n ON n.record_id = b.source
        WHERE n.author_group = '' OR n.author_group IN (SELECT value FROM json_each(:groups))
        UNION SELECT b.id, 'trusted' FROM basis b CROSS JOIN facts f ON f.record_id = b.id
              WHERE :in_use AND f.by_admin
        UNION SELECT b.id, 'trusted' FROM basis b CROSS JOIN entries e ON e.id = b.source
              WHERE :in_use AND b.kind IN ('message', 'document') AND coalesce(e.role, '') != 'assistant'
              AND (e.by_admin OR (e.thread IN ('', e.message_id) AND EXISTS (
                  SELECT 1 FROM json_each(:channels) WHERE value IN (e.channel, e.category)))))"""
# A summary or a reply is disputed if it repeats the value of a disputed message that it rests on.
_DISPUTED = """
    WITH basis (id, source) AS (
        SELECT value, value FROM json_each(:ids)
        UNION ALL SELECT s.record_id, s.source_id FROM json_each(:ids) j
                  CROSS JOIN sources s ON s.record_id = j.value WHERE s.rests)
    SELECT json_group_array(DISTINCT b.id) FROM basis b CROSS JOIN sources s ON s.source_id = b.source
    CROSS JOIN proposals p ON p.record_id = s.record_id CROSS JOIN records claim ON claim.id = p.record_id
    CROSS JOIN records said ON said.id = b.source CROSS JOIN records r ON r.id = b.id
    WHERE p.kind = 'fact' AND p.about != 'person' AND said.kind = 'message' AND said.author = claim.author
    AND ((p.outcome = 'waiting' AND p.reason != :doubtful) OR p.reason IN (:declined, :overtaken))
    AND (b.id = b.source OR (r.kind IN ('message', 'journal') AND p.change != 'retract'
                             AND instr(lower(r.text), lower(p.value)) > 0))"""
_REVERTED = "SELECT json_group_array(record_id) FROM json_each(?) j CROSS JOIN reverted ON record_id = j.value"


def put(db: Db, record: int, reason: Endorsement, *, on: bool = True) -> None:
    """Endorse a stored record, or end that."""
    if on:
        sql = """INSERT INTO endorsements (record_id, reason) SELECT id, ?2 FROM records WHERE id = ?1
                 AND NOT EXISTS (SELECT 1 FROM endorsements WHERE record_id = ?1 AND reason = ?2)"""
    else:
        sql = "DELETE FROM endorsements WHERE record_id = ?1 AND reason = ?2"
    db.execute(sql, (record, reason))


def put_on_message(db: Db, place: Place, message_id: str, reason: Endorsement, *, on: bool = True) -> bool:
    """Do the same for a message by its platform's id, and tell whether it is stored."""
    place_ids = places.find(db, Place(place.workspace, place.channel))
    sql = "SELECT record_id FROM messages WHERE channel_id = ? AND external_id = ?"
    if row := db.execute(sql, (place_ids and place_ids.channel, message_id)).fetchone():
        put(db, row[0], reason, on=on)
    return row is not None


def note_groups(db: Db, record: int, groups: Iterable[str]) -> None:
    """Note the trusted roles that a record's author has."""
    sql = "INSERT INTO endorsements VALUES (?, 'trusted', ?) ON CONFLICT DO NOTHING"
    db.executemany(sql, [(record, group) for group in groups])


def note_author(db: Db, workspace: int, message: int, author: str, groups: Set[str]) -> None:
    """Do the same for a new message and, where a role is newly theirs or newly trusted, for all their earlier ones."""
    theirs = """SELECT r.id FROM records r CROSS JOIN places p ON p.conversation_id = r.conversation_id
                WHERE r.author = :author AND r.kind = 'message' AND +p.workspace_id = :workspace"""
    for group in groups:
        given = {"author": author, "workspace": workspace, "message": message, "group": group}
        known = f"""SELECT 1 FROM endorsements WHERE reason = 'trusted' AND author_group = :group
                    AND record_id = ({theirs} AND r.id != :message ORDER BY r.time DESC LIMIT 1)"""
        if not db.execute(known, given).fetchone():
            sql = f"""INSERT INTO endorsements SELECT id, 'trusted', :group FROM ({theirs}) WHERE true
                      ON CONFLICT DO NOTHING"""
            db.execute(sql, given)
    note_groups(db, message, groups)


def note_edit(db: Db, policy: Policy, message: int, groups: Set[str]) -> None:
    """Give new words the trust that their author has now. Under review, a pin or a solution vouched for the old."""
    put(db, message, Endorsement.TRUSTED, on=False)
    note_groups(db, message, policy.trusted_among(groups))
    if policy.review_changes and not trusted(db, policy, [message]):
        put(db, message, Endorsement.SOLUTION, on=False)
        db.execute("UPDATE questions SET solution_id = NULL WHERE solution_id = ?", (message,))
        # A platform reports the pin again with each edit, so the row stays, for nobody's group, until it is unpinned.
        sql = "UPDATE endorsements SET author_group = '(edited)' WHERE record_id = ? AND reason = 'pinned'"
        db.execute(sql, (message,))


def note_reverted(db: Db, messages: Collection[int]) -> None:
    """Have nothing drawn from some messages again."""
    ids = "(SELECT value FROM json_each(?))"
    sql = f"INSERT INTO reverted SELECT id FROM records WHERE id IN {ids} ON CONFLICT DO NOTHING"
    db.execute(sql, (array(messages),))
    db.execute(f"UPDATE messages SET mined = TRUE, signal_due = FALSE WHERE record_id IN {ids}", (array(messages),))


def stored(db: Db, ids: Collection[int]) -> list[tuple[int, str, str]]:
    """List the marks that are kept on some records, whether or not they count today: record, reason and role."""
    sql = """SELECT record_id, reason, iif(reason = 'trusted', author_group, '') FROM endorsements
             WHERE record_id IN (SELECT value FROM json_each(?)) ORDER BY 1, 2, 3"""
    marks = [(row[0], row[1], row[2]) for row in db.execute(sql, (array(ids),))]
    return marks + [(record, Doubt.REVERTED, "") for record in reverted(db, ids)]


def trusted(db: Db, policy: Policy, ids: Collection[int]) -> set[int]:
    """Return those of some records that are the word of an admin, a trusted role or a trusted channel."""
    return {record for record, reason in _endorsed(db, policy, ids) if reason == Endorsement.TRUSTED}


def reverted(db: Db, ids: Iterable[int]) -> set[int]:
    """Return those of some records that are reverted messages."""
    return set(listed(db, _REVERTED, (array(ids),)))


def undoubted(db: Db, workspace: int, ids: Collection[int]) -> list[int]:
    """Leave out those of some records that were reverted, or are disputed."""
    marked = marks_of(db, workspace, ids).items()
    doubted = {record for record, marks in marked if any(isinstance(mark, Doubt) for mark in marks)}
    return [record for record in ids if record not in doubted]


def marks_of(db: Db, workspace: int, ids: Collection[int]) -> TrustMarks:
    """Mark records that were read within a scope. One that is in doubt has no other mark."""
    sql = """SELECT policy, EXISTS (SELECT 1 FROM endorsements) OR EXISTS (SELECT 1 FROM reverted)
             FROM workspaces WHERE id = ?"""
    chosen, any_marked = db.execute(sql, (workspace,)).fetchone() or ("{}", False)
    policy = places.policy_in(chosen)
    if not (ids and (any_marked or policy.weighs_trust)):
        return {}
    marks: dict[int, frozenset[Endorsement | Doubt]] = {}
    for record, reason in _endorsed(db, policy, ids):
        marks[record] = marks.get(record, frozenset()) | {Endorsement(reason)}
    given = {"ids": array(ids), "doubtful": Reason.DOUBTFUL, "declined": DECLINED, "overtaken": OVERTAKEN}
    for record in listed(db, _DISPUTED, given) if policy.review_changes else ():
        if Endorsement.TRUSTED not in marks.get(record, ()):
            marks[record] = frozenset([Doubt.DISPUTED])
    return marks | dict.fromkeys(reverted(db, ids), frozenset([Doubt.REVERTED]))


def _endorsed(db: Db, policy: Policy, ids: Collection[int]) -> list[tuple[int, str]]:
    groups = (*policy.trusted_groups, ADMINS) if policy.weighs_trust else ()
    chosen = {"groups": strings(groups), "channels": strings(policy.trusted_channels), "in_use": policy.weighs_trust}
    return listed(db, _ENDORSED, {"ids": array(ids), **chosen})
