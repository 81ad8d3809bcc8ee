"""Documents, their passages, and the platform's files that they were read from."""

from collections.abc import Collection
from datetime import datetime

from memory.records.audience import Scope
from memory.records.documents import Contents, Document, cited, same_title
from memory.records.entries import Entry, Kind
from memory.store import records, tombstones
from memory.store.database import Db, array
from memory.store.places import PlaceIds

_PASSAGES = """SELECT r.id, r.text FROM sources s CROSS JOIN records r ON r.id = s.record_id
               WHERE s.source_id IN (SELECT value FROM json_each(?)) AND r.kind = 'document' ORDER BY r.id"""
# Stands where a message's tombstone has its channel.
_FILES = "(files)"


def add(
    db: Db,
    place_ids: PlaceIds,
    contents: Contents,
    time: datetime,
    message: Entry | None,
    uploader: tuple[str, str] = ("", ""),
) -> Document:
    """Store a document, as shared with a message, by the id and name of an `uploader`, or else by the operator."""
    author = (message.author, message.author_name) if message else uploader
    head = records.add(db, place_ids, Kind.DOCUMENT, time, "", *author)
    values = (head, place_ids.workspace, contents.name, contents.pages, len(contents.passages))
    db.execute("INSERT INTO documents VALUES (?, ?, ?, ?, ?)", values)
    records.link(db, head, [message.id] if message else [])
    for passage in contents.passages:
        records.link(
            db, records.add(db, place_ids, Kind.DOCUMENT, time, cited(contents.name, passage), *author), [head]
        )
    return _load(db, "e.id = :id", {"id": head})[0]


def readable(db: Db, scope: Scope) -> list[Document]:
    """Load the documents that a scope may be shown, newest first."""
    return _load(db, f"d.workspace_id = :workspace AND {records.READABLE}", records.readable(scope))


def everywhere(db: Db) -> list[Document]:
    """Load every document whatever its audience: for the operator, never for chat."""
    return _load(db, "TRUE", {})


def namesakes(db: Db, place_ids: PlaceIds, name: str) -> list[Document]:
    """Load the documents of a title that have the audience of a conversation, newest first."""
    where = "d.workspace_id = :workspace AND room = (SELECT room FROM conversations WHERE id = :conversation)"
    found = _load(db, where, {"workspace": place_ids.workspace, "conversation": place_ids.conversation})
    return [document for document in found if same_title(document.name, name)]


def shared_with(db: Db, messages: Collection[int]) -> list[Document]:
    """Load the documents that came with some messages."""
    where = "d.record_id IN (SELECT record_id FROM sources WHERE source_id IN (SELECT value FROM json_each(:ids)))"
    return _load(db, where, {"ids": array(messages)})


def texts(db: Db, documents: Collection[int]) -> list[str]:
    """Load the passages of some documents, as they are stored."""
    return [row["text"] for row in db.execute(_PASSAGES, (array(documents),))]


def names(message_text: str, name: str) -> bool:
    """Tell whether a stored message has a file, whose name may have been cut short."""
    return f"[file: {name}" in " ".join(message_text.split())


def identify(db: Db, document: Entry, file: str) -> bool:
    """Note which file a document was read from. False if that file has been deleted meanwhile."""
    sql = "INSERT INTO file_ids SELECT id, ? FROM records WHERE id = ? ON CONFLICT DO NOTHING"
    db.execute(sql, (file, document.id))
    return not tombstones.has(db, tombstones.of_message(document.place.workspace, _FILES, file))


def bar(db: Db, workspace: str, file: str) -> list[int]:
    """Keep a deleted file from becoming a document, and list the documents that were read from it."""
    tombstones.add(db, [tombstones.of_message(workspace, _FILES, file)])
    sql = "SELECT e.id FROM file_ids f CROSS JOIN entries e ON e.id = f.record_id WHERE f.file = ? AND e.workspace = ?"
    return [row[0] for row in db.execute(sql, (file, workspace))]


def passages(db: Db, message: int, name: str, limit: int) -> list[Entry]:
    """Load the first passages of the document that a message's file became, if it became one."""
    kept = [document.entry.id for document in shared_with(db, [message]) if document.name == name]
    ids = [row["id"] for row in db.execute(f"{_PASSAGES} LIMIT ?", (array(kept), limit))] if len(kept) == 1 else []
    return records.get(db, ids)


def _load(db: Db, where: str, parameters: dict[str, object]) -> list[Document]:
    sql = f"""SELECT e.id, d.name, d.pages, d.passages,
                     (SELECT external_id FROM sources s CROSS JOIN messages m ON m.record_id = s.source_id
                      WHERE s.record_id = d.record_id ORDER BY s.source_id LIMIT 1) AS shared_in
              FROM documents d CROSS JOIN entries e ON e.id = d.record_id
              WHERE {where} ORDER BY e.time DESC, e.id DESC"""
    return [
        Document(entry, name, pages, passages, shared_in or "")
        for entry, (_, name, pages, passages, shared_in) in records.with_entries(db, db.execute(sql, parameters))
    ]
