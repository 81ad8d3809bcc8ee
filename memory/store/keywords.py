"""Search by keyword.

In SQL, `keywords(:query)` gives the `rowid` of each record that a `query` finds, and `keywords_content` has each
record's `id` and its tagged terms, `c0`.
"""

from collections.abc import Collection, Iterable, Sequence

from memory.store.database import LAST_CHARACTER, Db, array, listed
from memory.store.packing import Ints
from memory.text.terms import terms


def index(db: Db, texts: Iterable[tuple[int, int, str]]) -> None:
    """Make records findable by their present texts. Each is given as its id, its workspace's and its text."""
    db.keywords.put([(id_, " ".join([tagged(at, term) for term in terms(text)])) for id_, at, text in texts])


def index_again(db: Db, after: int, limit: int = 2000) -> int | None:
    """Index the records after an id afresh, and return the last one's id. Their old terms stay until `rebuild`."""
    sql = "SELECT id, workspace_id, text FROM entries WHERE id > ? AND text != '' ORDER BY id LIMIT ?"
    rows = db.execute(sql, (after, limit)).fetchall()
    with db.keywords.deleting_in_bulk():
        index(db, rows)
    return rows[-1][0] if rows else None


def rebuild(db: Db) -> None:
    """Drop what the index keeps of deleted terms."""
    db.keywords.rebuild()


def query(workspace: int, *wordings: Iterable[str]) -> str:
    """Ask for all the terms of any of some wordings. `terms` has left them without quotes or operators."""
    spelt = (" ".join(f'"{tagged(workspace, term)}"' for term in _longest_first(each)) for each in wordings)
    return " OR ".join(f"({each})" for each in spelt if each)


def holding_all(db: Db, workspace: int, text: str) -> list[int]:
    """Return the records that have every term of a text, oldest first."""
    wanted = query(workspace, terms(text))
    return [row[0] for row in db.execute("SELECT rowid FROM keywords(?) ORDER BY rowid", (wanted,))] if wanted else []


def size(db: Db, workspace: int) -> float:
    """Estimate how many terms a workspace has indexed, from the length of the store's latest records."""
    sql = """SELECT records * (SELECT avg(length(c0) - length(replace(c0, ' ', '')) + 1)
                               FROM (SELECT c0 FROM keywords_content ORDER BY id DESC LIMIT 200))
             FROM tallies WHERE workspace_id = ?"""
    row = db.execute(sql, (workspace,)).fetchone()
    return float((row and row[0]) or 0)


def latest(db: Db) -> list[str]:
    """Return the terms of the store's latest records, whatever their audience: for counting, never for showing."""
    rows = db.execute("SELECT c0 FROM keywords_content ORDER BY id DESC LIMIT 500")
    return [term.partition("_")[2] for row in rows for term in row[0].split()]


def postings(db: Db, workspace: int, wanted: Sequence[str], limit: int) -> Ints:
    """Return the newest records that have some terms, whatever their audience: for ranking, never for showing."""
    return db.keywords.newest([tagged(workspace, term) for term in wanted], limit)


def postings_of_each(db: Db, workspace: int, wanted: Collection[str], limit: int) -> dict[str, Ints]:
    """Do the same for each term by itself."""
    found = db.keywords.newest_of_each([tagged(workspace, term) for term in wanted], limit) if wanted else []
    return dict(zip(wanted, found, strict=True))


def lacking(db: Db, workspace: int, wanted: Sequence[str], but: Collection[int]) -> set[str]:
    """Return those of some terms that no record has `but` these, whatever their audience."""
    return {wanted[at] for at in db.keywords.lacking([tagged(workspace, term) for term in wanted], but)}


def put_to_the_bot(db: Db, workspace: int, text: str) -> list[int]:
    """Return the latest messages in which the bot was told just this, whatever their audience: never for showing."""
    wanted = _longest_first(terms(text[:1000]))[:4]
    if not (alike := postings(db, workspace, wanted, 30).tolist() if wanted else []):
        return []
    sql = """SELECT json_group_array(r.id) FROM json_each(?) j
             CROSS JOIN messages m ON m.record_id = j.value AND m.addressed
             CROSS JOIN records r ON r.id = j.value AND r.text = ?"""
    return listed(db, sql, (array(alike), text))


def starting_with(db: Db, workspace: int, prefix: str) -> list[str]:
    """List a workspace's terms that start with a prefix, whatever their audience."""
    first = tagged(workspace, prefix)
    return [term.partition("_")[2] for term in db.keywords.between(first, first + LAST_CHARACTER)]


def tagged(workspace: int, term: str) -> str:
    """Return a term as the index holds it."""
    return f"{workspace}_{term}"


def _longest_first(wording: Iterable[str]) -> list[str]:
    """A longer term tends to be rarer, so a search begins with it."""
    return sorted(dict.fromkeys(wording), key=len, reverse=True)
