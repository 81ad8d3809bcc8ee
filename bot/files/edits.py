"""What was edited since the export, whether memory has moved on meanwhile, and making the edits."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime

from bot.files import contents, reading, writing
from bot.files.contents import Editable, FileKind, FileValues
from bot.files.reading import UnclearError
from bot.files.repository import Repository
from memory import Memory, MnemobotError
from memory.records.entries import Kind, Viewer
from memory.records.facts import About, Change, Fact
from memory.records.memos import MemoRequest


@dataclass(frozen=True)
class Edit:
    """An item's values as exported, and as edited. A removal has the line on which it stood."""

    file: str
    line: int
    item: Editable
    old: tuple[str, ...]
    new: tuple[str, ...]

    @property
    def where(self) -> str:
        return f"{self.file}, line {self.line}"


@dataclass
class EditPlan:
    """The edits that can be made, and those that meet a newer value, each with that value."""

    edits: list[Edit] = field(default_factory=list)
    conflicts: list[tuple[Edit, list[str]]] = field(default_factory=list)


def found_in(repository: Repository) -> list[Edit]:
    """Compare the files with their last export. A file that was deleted changes nothing."""
    if strays := repository.strays():
        fault = "no export wrote this file: move what it says into one that was exported, and remove it."
        raise UnclearError(str(repository.folder / strays[0]), 1, fault)
    edits = []
    for path, data in repository.edited().items():
        name, exported = str(repository.folder / path), repository.exported[path]
        if data is None or not (label := contents.labelled(exported)):
            continue
        old, new = _exported(name, exported), reading.read(name, reading.decoded(name, data), *label)
        for item, line in (old.lines | new.lines).items():
            before, after = old.values.get(item, []), new.values.get(item, [])
            if item.kind is FileKind.JOURNAL and not before:
                raise UnclearError(name, line, f"entry {item.key} was not exported here: only the bot adds entries.")
            if set(before) != set(after):
                edits.append(Edit(name, line, item, tuple(before), tuple(after)))
    return edits


async def plan(memory: Memory, edits: list[Edit], exported: datetime) -> EditPlan:
    """Leave out the edits that memory has already, and set apart those whose item has changed since the export."""
    files = await writing.render(memory, memory.clock())
    stored = _values(files, {(edit.item.kind, edit.item.place) for edit in edits})
    planned = EditPlan()
    for edit in edits:
        item, now = edit.item, stored.get(edit.item, [])
        if set(now) == set(edit.new):
            continue
        moved_on = set(now) != set(edit.old)
        if item.subject and not moved_on:
            moved_on = await memory.transfer.changed_since(item.place.workspace, item.subject, item.key, exported)
        if moved_on:
            planned.conflicts.append((edit, now))
        else:
            await _require_known(memory, edit)
            planned.edits.append(edit)
    return planned


async def _require_known(memory: Memory, edit: Edit) -> None:
    """A mistyped id would make a fact about nobody."""
    subject, workspace = edit.item.subject, edit.item.place.workspace
    if edit.old or subject is None or subject.about is About.THING:
        return
    if subject.about is About.PERSON:
        known = await memory.transfer.knows(workspace, subject.id)
    elif subject.about is About.CHANNEL:
        known = subject.id in {place.channel for place in await memory.workspaces.channels(workspace)}
    else:
        known = subject.id == workspace
    if not known:
        meant = await memory.workspaces.called(workspace, subject.id)
        cure = f"write the id {' or '.join(meant)}" if meant else "correct the id in its heading"
        raise UnclearError(edit.file, edit.line, f"memory knows no {subject.about} {subject.id}: {cure}.")


def _exported(name: str, text: str) -> FileValues:
    label = contents.labelled(text)
    return reading.read(name, reading.decoded(name, text.encode()), *label) if label else FileValues()


def _values(files: Mapping[str, str], wanted: set[object]) -> dict[Editable, list[str]]:
    read = (_exported(path, text) for path, text in files.items() if contents.labelled(text) in wanted)
    return {item: values for file in read for item, values in file.values.items()}


async def apply(memory: Memory, edit: Edit) -> None:
    """Make one edit as an admin's command would, or raise MnemobotError with the reason why not."""
    item = edit.item
    place = await memory.transfer.stored_place(item.place)
    if place is None:
        raise MnemobotError("memory has no such channel.")
    viewer = Viewer.operator(place)
    if item.subject:
        held = await memory.knowledge.current(viewer, item.subject, item.key)
        await memory.knowledge.set_from_file(viewer, item.subject, item.key, _steps(edit, held))
    elif item.kind is FileKind.JOURNAL:
        journal, number = memory.journal, int(item.key)
        await (journal.rewrite(viewer, number, edit.new[0]) if edit.new else journal.delete(viewer, number))
    else:
        about = About.WORKSPACE if item.kind is FileKind.PERSONA else About.CHANNEL
        wanted = MemoRequest(Kind.BLOCK, about, "".join(edit.new), Change.SET if edit.new else Change.RETRACT)
        verdict = await memory.memos.set(viewer, wanted)
        if not verdict.kept:
            raise MnemobotError(f"{verdict.reason}.")
        await memory.review.note_file_edit(viewer, item.kind)


def _steps(edit: Edit, held: list[Fact]) -> list[tuple[Change, str]]:
    """Of a list, only what was edited is stated again, so that the other values keep their sources."""
    is_list = len(held) > 1 or len(edit.new) > 1 or any(fact.claim.change is Change.ADD for fact in held)
    if not is_list:
        return [(Change.SET, edit.new[0])] if edit.new else [(Change.RETRACT, "")]
    removed = [value for value in edit.old if value not in edit.new]
    added = [value for value in edit.new if value not in edit.old]
    return [*((Change.RETRACT, value) for value in removed), *((Change.ADD, value) for value in added)]
