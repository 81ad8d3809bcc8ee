"""Documents, by the platform's files that they were read from."""

from memory.records import Entry
from memory.store import documents, records, tombstones
from memory.store.database import Db

# Stands where a message's tombstone has its channel.
_FILES = "(files)"


def identify(db: Db, document: Entry, file: str) -> bool:
    """Note which file a document was read from. False if that file has been deleted meanwhile."""
    db.execute("INSERT OR IGNORE INTO file_ids SELECT id, ? FROM records WHERE id = ?", (file, document.id))
    digest = tombstones.of_message(document.place.workspace, _FILES, file)
    return not db.execute("SELECT 1 FROM tombstones WHERE digest = ?", (digest,)).fetchone()


def bar(db: Db, workspace: str, file: str) -> list[int]:
    """Keep a deleted file from becoming a document, and list the documents that were read from it."""
    tombstones.add(db, [tombstones.of_message(workspace, _FILES, file)])
    sql = "SELECT e.id FROM file_ids f CROSS JOIN entries e ON e.id = f.record_id WHERE f.file = ? AND e.workspace = ?"
    return [row[0] for row in db.execute(sql, (file, workspace))]


def passages(db: Db, message: int, name: str, limit: int) -> list[Entry]:
    """Load the first passages of the document that a message's file became, if it became one."""
    kept = [document.entry.id for document in documents.shared_with(db, [message]) if document.name == name]
    sql = """SELECT r.id FROM sources s CROSS JOIN records r ON r.id = s.record_id
             WHERE s.source_id = ? AND r.kind = 'document' ORDER BY r.id LIMIT ?"""
    return records.get(db, [row[0] for row in db.execute(sql, (kept[0], limit))]) if len(kept) == 1 else []
