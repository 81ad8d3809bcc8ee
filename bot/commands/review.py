"""Deciding the writes that wait."""

from dataclasses import replace

from bot.commands import memos, pages, rows
from bot.commands.call import Call
from bot.commands.catalog import ADMIN, action
from bot.commands.syntax import UsageError
from bot.protocol.views import Button, Row, View
from memory.facts import Change, Outcome, Proposal
from memory.records import Kind


async def review(call: Call) -> View:
    """Accept or reject a write, and list those that still wait."""
    wanted = call.options.get("action", "list")
    if wanted == "list":
        return await _queue(call)
    if "write" not in call.options:
        raise UsageError(call.command, "Give the write's number.")
    proposal = await call.memory.review.waiting(call.viewer, int(call.options["write"]))
    done = await (_accept if wanted == "accept" else _reject)(call, proposal)
    rest = await _queue(replace(call, options={}))
    return replace(rest, text=f"{done}\n{rest.text}")


async def _accept(call: Call, proposal: Proposal) -> str:
    if proposal.verdict.claim.kind is not Kind.FACT:
        return await memos.accept(call, proposal)
    # What it would overrule may stand outside the DM to which the caller is confined.
    viewer = await call.access.viewer(call.place, call.person, alone=True) if call.confined else call.viewer
    fact = await call.memory.review.accept(viewer, proposal.id, may_overrule=not call.confined)
    await call.audit_fact("accepted", fact)
    claim = fact.claim
    held = await call.memory.ledger.current(viewer, claim.subject, claim.key)
    overtaken = claim.change is not Change.RETRACT and all(each.id != fact.id for each in held)
    note = " It goes into the fact's history, since it no longer holds." if overtaken else ""
    return f"Accepted: {claim.key} = {rows.stated(claim)}.{note}"


async def _reject(call: Call, proposal: Proposal) -> str:
    await call.memory.review.reject(call.viewer, proposal.id)
    await call.audit(f"rejected write {proposal.id}", place=proposal.place)
    return f"Rejected write {proposal.id}."


async def _queue(call: Call) -> View:
    waiting = await call.memory.audit.writes(call.viewer, Outcome.WAITING, **pages.span(call))
    heading = f"Writes that wait. Decide one with /{ADMIN} review accept|reject NUMBER"
    return pages.page(call, heading, [await _row(call, proposal) for proposal in waiting], "No writes wait for you.")


async def _row(call: Call, proposal: Proposal) -> Row:
    claim, number = proposal.verdict.claim, proposal.id
    buttons = (
        Button(f"Accept {number}", action(ADMIN, "review", action="accept", write=number), "primary"),
        Button(f"Reject {number}", action(ADMIN, "review", action="reject", write=number)),
    )
    row = rows.fact_row(call, proposal, proposal.verdict.reason, named=True, buttons=buttons)
    held = await call.memory.ledger.current(call.viewer, claim.subject, claim.key)
    now = f" (now: {', '.join(fact.claim.value for fact in held)})" if held else ""
    quote = f' Said: "{claim.evidence[-1].quote}"' if claim.evidence else ""
    return replace(row, label=f"{number}. {row.label}", text=f"{row.text}{now}{quote}")
