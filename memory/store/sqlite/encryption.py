"""Encryption at rest: finding the key that opens a file, and moving a store to the key in force."""

import logging
from contextlib import closing
from pathlib import Path

import sqlcipher3

from memory.errors import StoreError, WrongKeyError
from memory.records.storage import Keys
from memory.store.sqlite import copies
from memory.store.sqlite.connection import Connection, connect, require_alone

log = logging.getLogger(__name__)


def unlock(path: Path, keys: Keys) -> tuple[Connection, str | None]:
    """Open a file as it is, and tell with which key."""
    for key in dict.fromkeys((keys.current, None, keys.old)):
        try:
            return connect(path, key), key
        except sqlcipher3.DatabaseError as error:
            if "not a database" not in str(error):
                raise
    cause = "MNEMOBOT_DATA_KEY does not open it" if keys.current else "it is encrypted"
    raise WrongKeyError(
        f"Cannot read {path}, as {cause}: set MNEMOBOT_DATA_KEY to the key that it was written with. "
        "If that is not the cause, the file is damaged or is not mnemobot's."
    )


def rekey(path: Path, key: str | None, *, had: str | None) -> None:
    """Write a store afresh under another key. Hold its `open_lock`."""
    with copies.replacing(path) as draft:
        with closing(connect(path, had)) as db:
            require_alone(db, path, "given a new MNEMOBOT_DATA_KEY")
            log.warning("%s %s, which takes a while if it is large.", "Encrypting" if key else "Decrypting", path)
            # The log is about to be removed, so all of it must be in the file in case the swap is cut short.
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchall()
            copies.write(db, draft, key, db_key=had)
        with closing(connect(draft, key)) as copy:
            if fault := copies.damage(copy):
                raise StoreError(f"{path} is damaged ({fault}), so its key stays as it was: restore a backup.")
