"""The buttons under a cited answer: what it used, and saying that it is wrong."""

from dataclasses import replace

from bot.chat import receipts
from bot.commands.base import pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import BUTTON, FORM, action
from bot.protocol.views import Button, Field, Form, Row, View
from memory.api.answers import MAX_CORRECTION_CHARS
from memory.records.answers import Explanation, Source
from memory.records.documents import citation_and_body
from memory.records.entries import Kind
from memory.records.facts import Outcome


async def sources(call: Call) -> View:
    """List what an answer used or, on request, what else it saw."""
    found = await _explained(call)
    if "seen" in call.options:
        shown = [_row(call, source) for source in pages.cut(call, found.seen)]
        back = Button("What I used", call.again(seen=None, page=None))
        return pages.page(call, "What I saw and did not use", shown, "I saw nothing else.", back)
    shown = [_row(call, source) for source in pages.cut(call, found.used)]
    more = [Button("What else I saw", call.again(seen="seen", page=None))] if found.seen else []
    gone = "What that answer used has been erased since, or is somewhere that you cannot read."
    return pages.page(call, "What that answer used", shown, gone, *more)


async def wrong_form(call: Call) -> Form:
    """Ask what is right."""
    await call.memory.answers.reply_to(call.viewer, call.options["asked"])
    label = "What is right? Leave it empty if unsure."
    field = Field("correction", label, multiline=True, required=False, max_chars=MAX_CORRECTION_CHARS)
    return Form("That answer is wrong", action(BUTTON, "wrong", asked=call.options["asked"]), (field,))


async def wrong(call: Call) -> View:
    """Take a correction or send the answer to review, and offer to mend the facts that it used."""
    found, writer = await _explained(call), await call.writer()
    verdict = await call.memory.answers.mark_wrong(writer, found.reply.id, call.options.get("correction", ""))
    if verdict.outcome is Outcome.WAITING:
        sent = "your correction" if "correction" in call.options else "that answer"
        told = f"Thank you. I have sent {sent} to the admins for review."
    elif verdict.kept:
        told = "Thank you. I will go by your correction when I am asked this again."
    else:
        told = receipts.receipt(verdict)
    facts = [row for source in found.used if (row := _row(call, source)).buttons][: pages.PAGE_ROWS]
    return View(told + " If a fact that I used is wrong, you can edit it:" * bool(facts), tuple(facts))


async def _explained(call: Call) -> Explanation:
    reply = await call.memory.answers.reply_to(call.viewer, call.options["asked"])
    return await call.memory.answers.explain(call.viewer, reply.id)


def _row(call: Call, source: Source) -> Row:
    entry, fact, message = source.entry, source.fact, source.message
    link = rows.link_to(call, message.place, message.message_id) if message else None
    if fact:
        may_edit = call.memory.knowledge.may_edit(call.viewer, fact)
        edit = Button(f"Edit {fact.claim.key.replace('_', ' ')}", action(FORM, "edit", fact=fact.id))
        return replace(rows.fact_row(call, fact, named=True, buttons=(edit,) * may_edit), link=link)
    row = replace(rows.entry_row(call, entry), link=link)
    if entry.kind is Kind.DOCUMENT:
        citation, text = citation_and_body(entry.text)
        return replace(row, label=citation.strip("[]"), text=" ".join(text.split()))
    return row if entry.kind is Kind.MESSAGE else replace(row, label=entry.kind.capitalize())
