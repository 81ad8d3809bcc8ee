"""Copying several stores, which have no workspace in common, into one, under new ids. Every call blocks."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from memory.store import marks
from memory.store.backend import Column, Db, Table
from memory.store.sqlite import loading
from memory.store.sqlite.connection import Connection

# Made afresh or, like sign-ins, ended by every restore.
LEFT_OUT = {"listed_facts", "listed_counts", "tangled_facts", "unlisted_facts", "unmirrored", "chores", "grants"}
# Whose ids a column holds, where no foreign key says so.
_UNDECLARED = {
    "workspace_id": "workspaces",
    "record_id": "records",
    "follows": "records",
    "episode_id": "episodes",
    "last_episode": "episodes",
    "window_id": "windows",
}
_NUMBERED_BY = {"facts": "records", "learning": "channels"}
_IN_BOTH = {
    "tombstones": "ON CONFLICT DO UPDATE SET time = max(time, excluded.time)",
    "member_usage": "ON CONFLICT DO UPDATE SET tokens = tokens + excluded.tokens",
}
_RECORD_IN_AUDIT = re.compile(r"^(fact:|write:|accepted write |rejected write )(\d+)$")
_WORKSPACE_IN_MARK = re.compile(r"(?:digest at|digest after|renumbered) (.*) \S*|welcome (.*)")
_BEFORE_REVIEW = "last workspace before review"


@dataclass(frozen=True)
class _Ids:
    """One store's ids in the new one."""

    workspaces: Mapping[int, int]
    offsets: Mapping[str, int]

    def of(self, table: str) -> Callable[[int], int]:
        offset = self.offsets.get(table, 0)
        return self.workspaces.__getitem__ if table == "workspaces" else lambda old: old + offset


def numbered_by(table: Table, column: Column) -> str:
    """Name the table whose ids a column holds, if any."""
    target = column.target or (table.name if column.name == "id" else _UNDECLARED.get(column.name, ""))
    return _NUMBERED_BY.get(target, target)


def unite(db: Connection, stores: Sequence[tuple[Connection, Mapping[str, int]]]) -> None:
    """Fill an empty store from some, each given with its last ids. The first keeps the numbers of its records."""
    numbers, before_review = _workspace_numbers([store for store, _ in stores])
    homes = {row[0]: store for store, _ in stores for row in store.execute("SELECT external_id FROM workspaces")}
    used: Counter[str] = Counter()
    with loading.filling(db):
        for at, (store, last) in enumerate(stores):
            # Past its own old numbers too, so that a button that was posted earlier names no other record of its own.
            ids = _Ids(numbers[at], dict(used | Counter(last)) if at else {})
            for table in loading.tables(db):
                if table.name not in LEFT_OUT | {"marks"}:
                    loading.add(db, table, _rows(store, table, ids), _IN_BOTH.get(table.name, ""))
            _add_marks(db, store, ids, homes)
            used |= Counter({name: ids.offsets.get(name, 0) + number for name, number in last.items()})
        loading.raise_last_ids(db, used)
        marks.set_mark(db, _BEFORE_REVIEW, before_review)
        db.execute("INSERT INTO unlisted_facts SELECT record_id, 0 FROM facts")


def _workspace_numbers(stores: Sequence[Db]) -> tuple[list[dict[int, int]], int]:
    """Those of the first release come first, since one mark says up to which number they go."""
    found = sorted(
        (row[0] > last, at, row[0])
        for at, store in enumerate(stores)
        for last in [marks.number(store, _BEFORE_REVIEW) or 0]
        for row in store.execute("SELECT id FROM workspaces")
    )
    numbers: list[dict[int, int]] = [{} for _ in stores]
    for new, (_, at, old) in enumerate(found, 1):
        numbers[at][old] = new
    return numbers, sum(not later for later, _, _ in found)


def _rows(store: Db, table: Table, ids: _Ids) -> Iterator[list[Any]]:
    changes = [(at, change) for at, column in enumerate(table.columns) if (change := _change(table, column, ids))]
    for row in map(list, loading.rows(store, table)):
        for at, change in changes:
            row[at] = row[at] and change(row[at])
        yield row


def _change(table: Table, column: Column, ids: _Ids) -> Callable[[Any], Any] | None:
    if (table.name, column.name) == ("keywords_content", "c0"):
        return lambda terms: _retagged(terms, ids.workspaces)
    if table.name == "actions" and column.name in ("action", "detail"):
        record = ids.of("records")
        return lambda text: _RECORD_IN_AUDIT.sub(lambda found: f"{found[1]}{record(int(found[2]))}", text)
    return ids.of(target) if (target := numbered_by(table, column)) else None


def _retagged(terms: str, workspaces: Mapping[int, int]) -> str:
    old = terms.partition("_")[0]
    return f" {terms}".replace(f" {old}_", f" {workspaces[int(old)]}_")[1:]


def _add_marks(db: Db, store: Db, ids: _Ids, homes: Mapping[str, Db]) -> None:
    for name, stored in store.execute("SELECT name, value FROM marks"):
        about = _WORKSPACE_IN_MARK.fullmatch(name)
        if about and homes.get(about[1] or about[2], store) is not store:
            continue
        value = ids.of("records")(int(stored)) if name.startswith("digest after ") else stored
        earlier = marks.mark(db, renamed := _renamed(name, ids))
        marks.set_mark(db, renamed, value if earlier is None else _joined(name, earlier, value))


def _renamed(mark: str, ids: _Ids) -> str:
    """One about a workspace that is gone is given the number of none."""
    start, _, number = mark.partition(" ")
    if not number.isdecimal():
        return mark
    if start == "dreaming":
        return f"{start} {ids.workspaces.get(int(number), 0)}"
    return f"{start} {ids.of('records')(int(number))}" if start == "preview" else mark


def _joined(name: str, earlier: Any, value: Any) -> Any:
    """Make one of two stores' marks. Catching up begins where the first of them stopped hearing."""
    if name.startswith("heard "):
        return min(earlier, value, key=float)
    if name.startswith(("window serial", "served without welcomes ")):
        return max(earlier, value, key=float)
    if name.startswith("gaps "):
        (outages, gaps), (more_outages, more_gaps) = json.loads(earlier), json.loads(value)
        first = dict(sorted([*outages.items(), *more_outages.items()], reverse=True))
        return json.dumps([first, gaps + [gap for gap in more_gaps if gap not in gaps]])
    return earlier
