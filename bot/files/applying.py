"""Making an edit as an admin's command would, through the same gate."""

from bot.files.contents import FileKind
from bot.files.edits import Edit
from memory import Memory, MnemobotError
from memory.records.entries import Kind, Viewer
from memory.records.facts import About, Change, Fact, Verdict
from memory.records.memos import MemoRequest


async def apply(memory: Memory, edit: Edit) -> None:
    """Make one edit, or raise MnemobotError with the reason why not."""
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
        _require_kept(await memory.memos.set(viewer, wanted))
        await memory.review.note_file_edit(viewer, item.kind)


def _steps(edit: Edit, held: list[Fact]) -> list[tuple[Change, str]]:
    """Of a list, only what was edited is stated again, so that the other values keep their sources."""
    is_list = len(held) > 1 or len(edit.new) > 1 or any(fact.claim.change is Change.ADD for fact in held)
    if not is_list:
        return [(Change.SET, edit.new[0])] if edit.new else [(Change.RETRACT, "")]
    removed = [value for value in edit.old if value not in edit.new]
    added = [value for value in edit.new if value not in edit.old]
    return [*((Change.RETRACT, value) for value in removed), *((Change.ADD, value) for value in added)]


def _require_kept(verdict: Verdict) -> None:
    if not verdict.kept:
        raise MnemobotError(f"{verdict.reason}.")
