"""Viewing and editing blocks, standing instructions and lessons."""

import re
from dataclasses import replace
from datetime import tzinfo

from bot.chat import receipts
from bot.commands.base import arguments, pages, rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Row, View
from memory.records.entries import Kind
from memory.records.facts import About, Change, Proposal
from memory.records.memos import BLOCK_NAMES, Memo, MemoRequest

# The forms that the commands' texts may take.
_CONDITION = re.compile(r"(?:when(?:ever)?|if|next time) \w+ (?:asks?|mentions?|says?) ", re.IGNORECASE)
_CHANGES = {"set": Change.SET, "add": Change.ADD, "remove": Change.RETRACT, "clear": Change.RETRACT}


async def instructions(call: Call) -> View:
    """List, add or drop instructions and lessons: the caller's own or, as an admin, the channel's and workspace's."""
    as_admin, text = call.command.group == ADMIN, call.options.get("text", "")
    action = call.options.get("action", "add" if text else "list")
    if action == "add":
        about = About(call.options.get("for", About.CHANNEL)) if as_admin else About.PERSON
        kind = Kind.LESSON if _CONDITION.search(text) else Kind.INSTRUCTION
        return await keep(call, MemoRequest(kind, about, await _text(call)))
    held = await call.memory.memos.standing(call.viewer, [Kind.INSTRUCTION, Kind.LESSON])
    if action == "drop":
        return await end(call, held, text)

    def row_of(memo: Memo) -> Row:
        drop = call.again(action="drop", text=memo.entry.id, page=None, filter=None)
        return row(call, memo, receipts.WHOSE[memo.about], drop if as_admin or memo.about is About.PERSON else "")

    listed = [memo for memo in held if not as_admin or memo.about is not About.PERSON]
    heading = "Standing instructions and lessons"
    return pages.listing(call, heading, listed, row_of, "No instructions or lessons apply here.")


async def block(call: Call) -> View:
    """Show, edit or undo the persona or this channel's charter."""
    name, memos = call.options["name"], call.memory.memos
    about = next(about for about, named in BLOCK_NAMES.items() if named == name)
    action = call.options.get("action", "set" if "text" in call.options else "show")
    if action in _CHANGES:
        return await keep(
            call, MemoRequest(Kind.BLOCK, about, "" if action == "clear" else await _text(call), _CHANGES[action])
        )
    versions = await memos.versions(await call.writer(), about)
    live = [memo for memo in versions if not memo.ended]
    if action == "undo":
        if not live:
            raise CommandError(f"The {name} has no change to undo.")
        return await end(call, live, str(live[-1].entry.id))
    undo = [Button("Undo the last change", call.again(action="undo", page=None))] if live else []
    if action == "history":
        shown = [_version(call, memo, current=[memo] == live[-1:]) for memo in pages.cut(call, versions[::-1])]
        return pages.page(
            call, f"The {name}, newest first", shown, f"The {name} has never been set.", *undo, total=len(versions)
        )
    if not (live and live[-1].entry.text):
        return View(f"No {name} is set. Set one with /{ADMIN} block {name} set TEXT", buttons=tuple(undo))
    return View(f"The {name}", (_version(call, live[-1], current=False),), tuple(undo))


async def accept(call: Call, proposal: Proposal) -> str:
    """Accept a block's edit or a lesson that waits for review, and say what came of it."""
    there = await call.access.viewer(proposal.place, call.person, alone=False)
    verdict = await call.memory.review.accept_memo(call.viewer, proposal.id, there)
    return _plain(receipts.memo_receipt(verdict, proposal.place, call.person.timezone))


async def keep(call: Call, wanted: MemoRequest, note: str = "") -> View:
    """Store a typed memo, and say what came of it, with a `note` if it was kept."""
    memos, writer = call.memory.memos, await call.writer()
    verdict = await memos.set(writer, wanted)
    published = verdict.kept and wanted.about is About.WORKSPACE and await memos.holds_everywhere(writer, wanted.kind)
    told = _plain(receipts.memo_receipt(verdict, call.place, await zone(call), published=published))
    return View(told + (note + " It holds in every channel." * published) * verdict.kept)


async def end(call: Call, held: list[Memo], number: str) -> View:
    """End the one of some memos that has a number."""
    memo = next((memo for memo in held if str(memo.entry.id) == number.lstrip("#")), None)
    if memo is None:
        raise UsageError(call.command, "There is nothing with that number: run the command alone to see the list.")
    verdict = await call.memory.memos.end(call.viewer, memo)
    return View(receipts.ending_receipt(verdict, memo))


async def _text(call: Call) -> str:
    return await arguments.spelt_out(call, call.needed("text"))


async def zone(call: Call) -> tzinfo:
    """Return the caller's time zone. A reminder's time is seen in the place, so it must be one known there."""
    return await call.memory.memos.zone(await call.writer()) or call.person.timezone


def _plain(receipt: str) -> str:
    """A view's text is not Markdown."""
    return re.sub(r"`(/memory [^`]*)`", r"\1", receipt)


def row(call: Call, memo: Memo, note: str, ending: str) -> Row:
    """Show a memo, with a button for the action that ends it, if any."""
    verb = {Kind.REMINDER: "Cancel", Kind.PROMISE: "Done with"}.get(memo.entry.kind, "Drop")
    buttons = (Button(f"{verb} {memo.entry.id}", ending),) if ending else ()
    shown = rows.numbered(rows.entry_row(call, memo.entry, buttons=buttons), memo.entry.id)
    # The place where a published memo was typed may be one that the caller cannot read.
    return replace(shown, note=note if memo.published else f"{note}; {shown.note}")


def _version(call: Call, memo: Memo, *, current: bool) -> Row:
    entry = memo.entry
    state = "undone" if memo.ended else "current" * current
    note = "; ".join(
        filter(None, [f"{rows.called(call, entry.author, entry.author_name)}, {rows.day(call, entry.time)}", state])
    )
    return Row(entry.text or "(cleared)", note=note)
