"""A list's filter as SQL."""

from memory.records.audience import Scope
from memory.records.facts import About
from memory.records.pages import ListFilter
from memory.store import keywords, listing, records
from memory.store.database import Db, array, strings
from memory.text.terms import terms

_INDEXED_WORDS = "record_id IN (SELECT rowid FROM keywords(:query))"


def conditions(
    db: Db, scope: Scope, wanted: ListFilter, *, worded: str = _INDEXED_WORDS
) -> tuple[str, dict[str, object]]:
    """Give a condition on rows with `author`, `room`, `time`, `about` and `subject`, and its and the scope's values.

    `worded` is how a row is found by `:query`, for the full-text index, or by `:words`, a JSON array in lower case.
    """
    query = keywords.query(scope.workspace, terms(wanted.words))
    parts = {
        # Words such as "the" are not indexed, and so are found in nothing.
        worded if query or ":query" not in worded else "FALSE": wanted.words.strip(),
        "author = :author": wanted.author,
        "room IN (SELECT value FROM json_each(:in_channel))": wanted.channel,
        "time >= :since": wanted.since,
        "time < :until": wanted.until,
        "about = :subject_kind AND subject = :subject": wanted.subject,
        "about IN (SELECT value FROM json_each(:about))": set(wanted.about) != set(About),
    }
    parameters = records.readable(scope) | {
        "query": query,
        "words": strings(wanted.words.lower().split()),
        "author": wanted.author,
        "in_channel": array(listing.in_channel(db, scope, wanted.channel).channels if wanted.channel else ()),
        "since": wanted.since and wanted.since.timestamp(),
        "until": wanted.until and wanted.until.timestamp(),
        "subject_kind": wanted.subject and wanted.subject.about,
        "subject": wanted.subject and wanted.subject.id,
        "about": strings(wanted.about),
    }
    return " AND ".join(sql for sql, given in parts.items() if given) or "TRUE", parameters
