"""The trails of writes and edits."""

from dataclasses import replace

from bot.commands import pages, picks, rows
from bot.commands.call import Call
from bot.protocol.views import Button, Row, View
from memory.facts import Outcome, Proposal
from memory.store.actions import Action

_TRAILS = {"writes": "Every verdict of the gate", "rejected": "Rejected writes", "edits": "Edits and erasures"}


async def audit(call: Call) -> View:
    """List one trail, newest first."""
    trail, span = call.options.get("what", "writes"), pages.span(call)
    if trail == "edits":
        edits = await call.memory.audit.edits(call.viewer, wide=not call.confined, **span)
        shown = [await _edit_row(call, edit) for edit in edits]
    else:
        writes = await call.memory.audit.writes(call.viewer, Outcome.REJECTED if trail == "rejected" else None, **span)
        shown = [_write_row(call, write) for write in writes]
    others = [Button(other.capitalize(), call.again(what=other, page=None)) for other in _TRAILS if other != trail]
    return pages.page(call, f"{_TRAILS[trail]}, newest first", shown, f"{_TRAILS[trail]}: none yet.", *others)


def _write_row(call: Call, proposal: Proposal) -> Row:
    verdict = proposal.verdict
    outcome = ": ".join(filter(None, [verdict.outcome, verdict.reason]))
    row = rows.fact_row(call, proposal, f"by {proposal.trigger}", outcome, named=True)
    return row if row.text else replace(row, text="(not kept)")


async def _edit_row(call: Call, edit: Action) -> Row:
    # Whoever took a readable action may be named, though they have written nothing readable.
    named = await call.memory.workspaces.names(call.place.workspace, [edit.actor])
    actor = named.get(edit.actor, edit.actor) or "Someone now forgotten"
    person = f"of {await picks.name_of(call, edit.person)}" if edit.person else ""
    text = " ".join(filter(None, [edit.action, await _detail(call, edit.detail), person]))
    return Row(text, actor, f"{rows.day(call, edit.time)}, {edit.time.astimezone(call.person.timezone):%H:%M}")


async def _detail(call: Call, detail: str) -> str:
    """The trail holds only ids, which are named for as long as they are stored and readable."""
    kind, _, key = detail.partition(":")
    if kind == "channel":
        return rows.channel_called(call, key)
    if kind != "fact":
        return detail
    fact = await call.memory.ledger.version(call.viewer, int(key))
    if fact is None:
        return "an erased fact"
    return f"{fact.claim.key} of {rows.subject_of(call, fact)}" if fact.claim.subject.shared else fact.claim.key
