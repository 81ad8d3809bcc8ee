"""Making an edit as an admin's command would, through the same gate."""

from bot.files.contents import FileKind
from bot.files.edits import Edit
from memory import Memory, MnemobotError
from memory.records.entries import OPERATOR, Kind, Viewer
from memory.records.facts import About, Change, Fact, Subject, Verdict
from memory.records.memos import MemoRequest
from memory.records.results import Action


async def apply(memory: Memory, edit: Edit) -> None:
    """Make one edit, or raise MnemobotError with the reason why not."""
    item = edit.item
    place = await memory.transfer.stored_place(item.place)
    if place is None:
        raise MnemobotError("memory has no such channel.")
    viewer = Viewer(place, OPERATOR)
    if item.subject:
        await _change_fact(memory, viewer, item.subject, edit)
    elif item.kind is FileKind.JOURNAL:
        entry = await memory.journal.entry(viewer, int(item.key))
        await (memory.journal.rewrite(entry, edit.new[0]) if edit.new else memory.erasure.records([entry.id]))
    else:
        about = About.WORKSPACE if item.kind is FileKind.PERSONA else About.CHANNEL
        wanted = MemoRequest(Kind.BLOCK, about, "".join(edit.new), Change.SET if edit.new else Change.RETRACT)
        _require_kept(await memory.memos.set(viewer, wanted, by_admin=True))
    person = item.subject.id if item.subject and not item.subject.shared else ""
    await memory.audit.record(place, Action(memory.clock(), OPERATOR, f"edited the {item.kind} in a file", person))


async def _change_fact(memory: Memory, viewer: Viewer, subject: Subject, edit: Edit) -> None:
    key = edit.item.key
    steps = _steps(edit, await memory.knowledge.current(viewer, subject, key))
    judged = [
        await memory.knowledge.judge(viewer, subject, key, value, by_admin=True, change=how) for how, value in steps
    ]
    # A value that will be refused goes first, so that the old ones stay and the refusal is on record.
    for verdict in sorted(judged, key=lambda verdict: verdict.kept):
        _require_kept(await memory.knowledge.commit(viewer, verdict))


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
