"""A dump's lines into a store. What the store holds stands, and what it has erased stays out."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime

from memory.errors import MnemobotError
from memory.records.entries import Kind, Message, Place, Role
from memory.records.facts import About, Claim, Subject
from memory.records.policy import Policy
from memory.store import edits, erasure, forgotten_values, places, records, tombstones
from memory.store.backend import Table
from memory.store.database import Db
from memory.store.dump import rows, tables
from memory.store.dump.tables import Line
from memory.store.repeats import Repeats, Terms, terms_of
from memory.text.passages import cut, has_words
from memory.text.revision import Revision

_UNSOUND = (KeyError, TypeError, ValueError, ArithmeticError, AttributeError)
_KINDS = frozenset(Kind)
_EPISODE_STATES = ("open", "closed", "done")
Name = tuple[str, ...]


@dataclass
class _Episode:
    values: Line
    # The store's number for it, once one of its messages is stored.
    id: int | None = None


class DumpLoader:
    """One pass over a dump, a batch to a transaction. A pass that was cut short is finished by another."""

    def __init__(self, db: Db, now: datetime) -> None:
        self.stored: Counter[Kind] = Counter()
        self.known = 0
        self.barred = 0
        self._now = now
        self._sides = tables.sides(db)
        self._loose = tables.loose(db)
        self._last_before = db.execute("SELECT coalesce(max(id), 0) FROM records").fetchone()[0]
        self._episodes: dict[Name, _Episode] = {}
        # For each record that is erased here or has lost words, the erased texts that the dump's version holds.
        self._withdrawn: dict[Name, set[Terms]] = {}
        # Records that name something which comes later in the dump.
        self._unlinked: list[tuple[int, Line]] = []

    def take(self, db: Db, batch: Iterable[tuple[str, Line]]) -> None:
        """Store lines, each given with its file and line number."""
        unsound: tuple[type[Exception], ...] = (*_UNSOUND, *db.value_errors)
        for where, line in batch:
            try:
                self._take(db, line)
            except unsound as error:
                fault = f"{error} is missing" if isinstance(error, KeyError) else str(error).partition("\n")[0][:120]
                raise MnemobotError(f"{where}: `export` writes no such line ({fault}): export it again.") from None

    def _take(self, db: Db, line: Line) -> None:
        kind = line["type"]
        if kind in _KINDS:
            self._record(db, line)
        elif kind in self._loose:
            self._loose_row(db, line)
        elif kind == "workspace":
            _workspace(db, line)
        elif kind == "conversation":
            _conversation(db, line)
        elif kind == "episode":
            self._episodes[_episode_name(line)] = _Episode(_episode_values(line))
        elif kind == "tombstone":
            tombstones.merge(db, [(bytes.fromhex(line["digest"]), float(line["until"]))])
        elif kind == "end":
            self._finish(db)
        elif kind != "export":
            raise ValueError(f"the type {kind!r} is unknown")

    def _record(self, db: Db, line: Line) -> None:
        name, text = rows.name_of(line), rows.text_of(line, "text")
        if record := rows.find(db, name):
            self.known += 1
            if (left := self._meet(db, record, line)) is not None:
                self._withdrawn[name] = {terms_of(text) - terms_of(left)}
                return
        elif self._is_barred(db, line) or not self._stands(db, line):
            self.barred += 1
            self._withdrawn.setdefault(name, self._brought(line))
            return
        elif self._has_twin(db, line):
            self.known += 1
            return
        else:
            self._mask_forgotten(db, line)
            record = self._add(db, line)
            self.stored[Kind(line["type"])] += 1
        if not self._link(db, record, line):
            self._unlinked.append((record, line))

    def _meet(self, db: Db, record: int, line: Line) -> str | None:
        """Return a stored record's text if it has lost words that the dump has, other than by expiring."""
        row = db.execute("SELECT text, episode_id FROM entries WHERE id = ?", (record,)).fetchone()
        text = rows.text_of(line, "text")
        if row["text"] not in ("", text) and Revision(text, row["text"]).removes:
            return str(row["text"])
        if line["type"] == Kind.MESSAGE:
            episode = self._episodes[_episode_name(line)]
            same = {"id": row["episode_id"], **{key: episode.values[key] for key in ("first", "last")}}
            if episode.id is None and rows.holds(db, "episodes", same):
                episode.id = row["episode_id"]
        return None

    def _mask_forgotten(self, db: Db, line: Line) -> None:
        """Take from what a person wrote the values that this store has forgotten. What rests on it then stays out."""
        if line["type"] not in (Kind.MESSAGE, Kind.DOCUMENT):
            return
        text, author, time = rows.text_of(line, "text"), rows.text_of(line, "author"), rows.time_of(line["time"])
        if (left := forgotten_values.masked(db, str(line["workspace"]), text, author, time)) != text:
            self._withdrawn[rows.name_of(line)] = {terms_of(text) - terms_of(left)}
            line |= {"text": left, "revised": True}

    def _is_barred(self, db: Db, line: Line) -> bool:
        place, time, author = rows.place_of(line), rows.time_of(line["time"]), rows.text_of(line, "author")
        if line["type"] == Kind.MESSAGE:
            erased = tombstones.bars_message(db, Message(place, str(line["id"]), author, time, ""))
        else:
            erased = tombstones.has(db, bytes.fromhex(line["uid"])) or any(
                rows.barred(db, place, row, time) for row in (line, *(row for _, row in self._side_rows(line)))
            )
        if line["type"] in tables.FLAT and not erased:
            claim = Claim(Subject(About(line["about"]), line["subject"]), line["key"], "", author, time)
            erased = tombstones.bars_claim(db, place.workspace, claim)
        return erased

    def _stands(self, db: Db, line: Line, record: int = 0) -> bool:
        """Tell whether a record can do without what is withdrawn. A reply's line loses the passages that repeat it."""
        links = [link for link in line.get("links", ()) if rows.name_of(link) in self._withdrawn]
        if not links or any(link["rests"] for link in links):
            return not links
        text, told = rows.text_of(line, "text"), set().union(*(self._withdrawn[rows.name_of(one)] for one in links))

        def standing() -> list[Terms]:
            stored = records.get(db, filter(None, (rows.find(db, rows.name_of(link)) for link in line["links"])))
            return [terms_of(entry.text, entry.author_name) for entry in stored]

        found = Repeats(db, {record}).find(str(line["workspace"]), text or rows.text_of(line, "value"), told, standing)
        if not found.passages:
            return True
        self._withdrawn[rows.name_of(line)] = found.told
        line["text"] = cut(text, found.passages)
        return line["type"] == Kind.MESSAGE and has_words(line["text"])

    def _brought(self, line: Line) -> set[Terms]:
        """Return the erased texts in a record that stays out. A reply's own words are not among them."""
        own = terms_of(rows.text_of(line, "text"), rows.text_of(line, "author_name"))
        if line.get("role") != Role.ASSISTANT:
            return {own}
        told = {each & own for link in line.get("links", ()) for each in self._withdrawn.get(rows.name_of(link), ())}
        return told or {own}

    def _has_twin(self, db: Db, line: Line) -> bool:
        """Tell whether this store came to the same record on its own."""
        place_ids = None if line["type"] == Kind.MESSAGE else places.find(db, rows.place_of(line))
        if place_ids is None:
            return False
        sql = """SELECT 1 FROM records WHERE conversation_id = ? AND kind = ? AND time = ? AND author = ?
                 AND (text = ? OR kind = 'journal') AND text != '' AND id <= ? AND id NOT IN (
                     SELECT journal_id FROM episodes WHERE journal_id = records.id AND id IS DISTINCT FROM ?)"""
        episode = self._episodes[_episode_name(line)].id if line.get("episode") else None
        values = (place_ids.conversation, line["type"], rows.time_of(line["time"]).timestamp())
        wording = (rows.text_of(line, "author"), rows.text_of(line, "text"))
        return db.execute(sql, (*values, *wording, self._last_before, episode)).fetchone() is not None

    def _add(self, db: Db, line: Line) -> int:
        place_ids = places.ensure(db, rows.place_of(line), current=False)
        wording = (rows.text_of(line, key) for key in ("text", "author", "author_name"))
        record = records.add(db, place_ids, Kind(line["type"]), rows.time_of(line["time"]), *wording)
        if line["type"] == Kind.MESSAGE:
            self._add_message(db, place_ids, record, line)
        else:
            db.execute("UPDATE uids SET uid = ? WHERE record_id = ?", (bytes.fromhex(line["uid"]), record))
            if line.get("episode"):
                _give_journal(db, self._episodes[_episode_name(line)], record)
        for table, row in self._side_rows(line):
            values = rows.translated(db, table, row)
            if all(values[column] is not None for column in table.key if column in values):
                rows.insert(db, table.name, {"record_id": record, **values})
        return record

    def _add_message(self, db: Db, place_ids: places.PlaceIds, record: int, line: Line) -> None:
        episode = self._episodes[_episode_name(line)]
        if episode.id is None or not rows.holds(db, "episodes", {"id": episode.id, "state": episode.values["state"]}):
            empty = episode.values | {"conversation_id": place_ids.conversation, "messages": 0, "chars": 0}
            episode.id = db.insert(rows.inserting("episodes", empty), tuple(empty.values()))
        sql = "UPDATE episodes SET messages = messages + 1, chars = chars + ? WHERE id = ?"
        db.execute(sql, (len(rows.text_of(line, "text")), episode.id))
        values = {"record_id": record, "channel_id": place_ids.channel, "episode_id": episode.id}
        values |= {key: bool(line[key]) for key in ("addressed", "by_admin", "mined", "revised")}
        said = {"external_id": str(line["id"]), "role": Role(line["role"]), "reply_to": line.get("reply_to")}
        rows.insert(db, "messages", {**values, **said})

    def _side_rows(self, line: Line) -> Iterable[tuple[Table, Line]]:
        for table in self._sides:
            if tables.FLAT.get(line["type"]) == table.name:
                yield table, {**line, "workspace_id": line}
            elif table.name in line:
                yield from (
                    (table, row) for row in ([line[table.name]] if tables.is_single(table) else line[table.name])
                )

    def _link(self, db: Db, record: int, line: Line) -> bool:
        """Link a record to all that it names, and tell whether all of that is stored yet."""
        whole = True
        for link in line.get("links", ()):
            name = rows.name_of(link)
            if not (link["rests"] and name in self._withdrawn) and (source := rows.find(db, name)):
                pair = {"record_id": record, "source_id": source}
                words = {name: rows.text_of(link, name) for name in ("quote", "carried")}
                rows.insert(db, "sources", pair | {"rests": bool(link["rests"])} | words)
            else:
                whole = False
        for table, row in self._side_rows(line):
            for column in (each.name for each in table.columns if each.target == "records" and row.get(each.name)):
                values = rows.translated(db, table, row)
                if values[column] is None:
                    whole = False
                else:
                    rows.complete(db, table, {"record_id": record, **values}, column)
        return whole

    def _finish(self, db: Db) -> None:
        for record, line in self._unlinked:
            if not rows.holds(db, "records", {"id": record}) or self._link(db, record, line):
                continue
            # A fact that only lost a later repeat still stands on its first statement.
            if record > self._last_before and line["type"] != Kind.FACT:
                text = rows.text_of(line, "text")
                if not self._stands(db, line, record):
                    erasure.erase(db, [record], self._now)
                elif rows.text_of(line, "text") != text:
                    edits.rewrite(db, records.get(db, [record])[0], line["text"], self._now)
        self._unlinked.clear()

    def _loose_row(self, db: Db, line: Line) -> None:
        table = self._loose[line["type"]]
        values = rows.translated(db, table, line)
        references = [column.name for column in table.columns if column.target and line.get(column.name)]
        if any(values[column] is None for column in references):
            return
        place = rows.place_of({"channel": "", **line[references[0]]})
        time = line.get("time") or line.get("last_used")
        if not rows.barred(db, place, line, time and rows.time_of(time)) and not rows.holds(db, table.name, values):
            rows.insert(db, table.name, values)


def _workspace(db: Db, line: Line) -> None:
    name = str(line["workspace"])
    Policy.model_validate_json(line["policy"])
    if rows.barred(db, Place(name, ""), {}):
        return
    rows.insert(db, "workspaces", {"external_id": name})
    db.execute("UPDATE workspaces SET platform = ? WHERE external_id = ? AND platform = ''", (line["platform"], name))
    # Settings are taken only where no admin has been at work.
    sql = """UPDATE workspaces SET policy = coalesce(nullif(?, '{}'), policy) WHERE external_id = ?
             AND policy IN ('{}', '{"review_changes":true}') AND NOT EXISTS (
                 SELECT 1 FROM actions JOIN places USING (conversation_id) WHERE workspace_id = workspaces.id)"""
    db.execute(sql, (line["policy"], name))


def _conversation(db: Db, line: Line) -> None:
    place = replace(rows.place_of(line), name=rows.text_of(line, "name"), category=rows.text_of(line, "category"))
    if rows.barred(db, place, line):
        return
    known = places.find(db, place)
    place_ids = places.ensure(db, place, current=False)
    if known:
        return
    sql = "UPDATE conversations SET window_start = ?, fresh_at = ?, partner = ? WHERE id = ?"
    db.execute(sql, (float(line["window_start"]), float(line["fresh_at"]), line["partner"], place_ids.conversation))
    if not place.thread:
        since = line["listening_since"] and rows.time_of(line["listening_since"]).timestamp()
        sql = "UPDATE channels SET owner = ?, listening_since = ? WHERE id = ?"
        db.execute(sql, (line["owner"], since, place_ids.channel))


def _episode_name(line: Line) -> Name:
    return str(line["workspace"]), str(line["channel"]), str(line["episode"])


def _episode_values(line: Line) -> Line:
    if line["state"] not in _EPISODE_STATES:
        raise ValueError(f"the state {line['state']!r} is unknown")
    times = {key: rows.time_of(line[key]).timestamp() for key in ("first", "last")}
    flags = {key: bool(line[key]) for key in ("addressed", "held")}
    return {**times, **flags, "state": line["state"], "due": float(line["due"])}


def _give_journal(db: Db, episode: _Episode, journal: int) -> None:
    """An episode that waited here, and was distilled there, need not be distilled again."""
    db.execute("UPDATE episodes SET journal_id = ? WHERE id = ? AND journal_id IS NULL", (journal, episode.id))
    sql = "UPDATE episodes SET state = 'done', held = FALSE WHERE id = ? AND state != 'done'"
    if episode.values["state"] == "done" and db.execute(sql, (episode.id,)).rowcount:
        db.execute("UPDATE messages SET mined = TRUE WHERE episode_id = ?", (episode.id,))
