"""The advisory locks by which processes take turns."""

import zlib
from collections.abc import Collection

# Each lock is a pair of numbers. The first keeps ours apart from those of other programs in the database.
_OURS = zlib.crc32(b"mnemobot") >> 1
_NAMED = _OURS + 1
_COUNTING = _OURS + 2
# Every connection shares this one, so whoever gets it alone may change the tables or replace their rows.
OPEN = f"{_OURS}, 1"
# Held while a process finds out whether the store needs migrating, and does so.
OPENING = f"{_OURS}, 2"
_WRITING = f"{_OURS}, 3"


def for_write(beside_all_but: Collection[str] | None) -> str:
    """Return the statements that wait for a write's turn. Taken in one order, the locks cannot deadlock."""
    if beside_all_but is None:
        return f"SELECT pg_advisory_xact_lock({_WRITING});"
    numbers = sorted({zlib.crc32(name.encode(errors="replace")) >> 1 for name in beside_all_but})
    named = "".join(f"SELECT pg_advisory_xact_lock({_NAMED}, {number});" for number in numbers)
    return f"SELECT pg_advisory_xact_lock_shared({_WRITING});{named}"


def for_count(name: int) -> str:
    """Return the statement that waits until no other process adds to a count."""
    return f"SELECT pg_advisory_xact_lock({_COUNTING}, {name % 2**31})"
