"""Viewing and editing facts."""

from bot.chat.access import Rank
from bot.commands import pages, picks, rows, subjects
from bot.commands.call import Call, CommandError
from bot.commands.catalog import ADMIN
from bot.protocol.views import View
from memory.facts import About, Outcome


async def show(call: Call) -> View:
    """List the facts that hold."""
    ledger = call.memory.ledger
    if subjects.chosen(call) is None and (call.command.group == ADMIN or "about" in call.options):
        shown = [rows.fact_row(call, fact, named=True) for fact in pages.cut(call, await ledger.shared(call.viewer))]
        return pages.page(call, "Shared facts", shown, "I know no shared facts that can be read here.")
    subject = subjects.meant(call)
    title = await subjects.title(call, subject)
    held = pages.cut(call, await ledger.current(call.viewer, subject))
    shown = [rows.fact_row(call, fact, named=False) for fact in held]
    return pages.page(call, f"What I know about {title}", shown, f"I know no facts about {title}.")


async def set_fact(call: Call) -> View:
    """Store a fact, with the audience of the place where it was typed."""
    subject = subjects.meant(call)
    by_admin = call.command.group == ADMIN
    value = await picks.spelt_out(call, call.options["value"])
    verdict = await call.memory.ledger.set(
        await call.writer(), subject, call.options["key"], value, name=call.person.name, by_admin=by_admin
    )
    if verdict.outcome is Outcome.WAITING:
        return View(f"Not saved yet: {verdict.reason}, so it waits for an admin's review.")
    if not verdict.kept:
        return View(f"Not saved: {verdict.reason}.")
    claim = verdict.claim
    title = await subjects.title(call, subject)
    return View(f"Saved for {title}: {claim.key} = {claim.value}\n{rows.reach(call, call.place)}")


async def forget(call: Call) -> View:
    """Erase a fact and all its versions."""
    subject = subjects.meant(call)
    versions = await call.memory.ledger.history(call.viewer, subject, call.options["key"])
    if subject.shared and call.rank is Rank.MEMBER and any(f.claim.speaker != call.person.id for f in versions):
        raise CommandError("Others have stated this fact too, so only an admin can erase it.")
    if not await call.memory.ledger.forget(call.viewer, subject, call.options["key"]):
        raise CommandError("I have no such fact.")
    await call.audit("forgot a fact", subject.id if subject.about is About.PERSON else "")
    return View(f"Forgotten for good: {versions[0].claim.key}.")
