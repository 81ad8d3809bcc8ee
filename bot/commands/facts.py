"""Viewing and editing facts."""

from collections.abc import Sequence

from bot.chat import receipts
from bot.commands.base import arguments, pages, rows, subjects, syntax
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, BUTTON, FORM, action
from bot.protocol.views import Button, Row, View
from memory.records.entries import Place
from memory.records.facts import About, Fact, Subject, holding
from memory.records.keys import normalise


async def show(call: Call) -> View:
    """List the facts that hold."""
    knowledge = call.memory.knowledge
    if subjects.chosen(call) is None and (call.command.group == ADMIN or "about" in call.options):
        shown = editable_rows(call, pages.cut(call, await knowledge.shared(call.viewer)), named=True)
        return pages.page(call, "Shared facts", shown, "I know no shared facts.")
    subject = subjects.meant(call)
    title = await subjects.title(call, subject)
    shown = editable_rows(call, pages.cut(call, await knowledge.current_and_coming(call.viewer, subject)), named=False)
    return pages.page(call, f"What I know about {title}", shown, f"I know no facts about {title}.")


async def reports(call: Call) -> View:
    """List what other members have had noted about the caller, or refuse or allow that."""
    knowledge = call.memory.knowledge
    if choice := call.options.get("allow"):
        await knowledge.allow_reports(call.viewer, allowed=choice == "on")
    allowed = await knowledge.takes_reports(call.viewer)
    state = (
        "Other members can have me note things about you, in channels that you can read."
        if allowed
        else "I note nothing more that other members say about you."
    )
    switch = Button("Refuse reports" if allowed else "Allow reports", call.again(allow="off" if allowed else "on"))
    shown = [
        rows.fact_row(call, fact, named=False, buttons=(Button("Erase it", action(BUTTON, "unreport", fact=fact.id)),))
        for fact in pages.cut(call, (await knowledge.reports(call.viewer))[::-1])
    ]
    return pages.page(call, f"{state}\nReports about you", shown, f"{state}\nThere are no reports about you.", switch)


async def unreport(call: Call) -> View:
    """Erase one report about the caller, and leave their own word."""
    report = await call.memory.knowledge.erase_report(call.viewer, int(call.options["fact"]))
    return View(f"Erased for good: the report on your {report.claim.key}.")


async def history(call: Call) -> View:
    """List a fact's versions, newest first."""
    versions = await versions_meant(call)
    held = {fact.id for fact in holding(versions, now=call.memory.clock())}
    shown = [
        rows.fact_row(call, fact, "current" if fact.id in held else "", rows.learned(call, fact), named=False)
        for fact in pages.cut(call, versions[::-1])
    ]
    title = await subjects.title(call, versions[0].claim.subject)
    return pages.page(call, f"The history of {versions[0].claim.key} for {title}, newest first", shown, "")


async def set_fact(call: Call) -> View:
    """Store a fact, with the audience of the place where it was typed."""
    return await store(
        call, call.place, subjects.meant(call), call.options["key"], as_admin=call.command.group == ADMIN
    )


async def forget(call: Call) -> View:
    """Erase a fact and all its versions."""
    return await erase(call, subjects.meant(call), call.options["key"])


async def undo(call: Call) -> View:
    """Take back the latest version that the caller stated: of any fact, or of the one named."""
    knowledge, key = call.memory.knowledge, call.options.get("key")
    last = await knowledge.undo(call.viewer, subjects.meant(call) if key else subjects.chosen(call), key)
    held = await knowledge.current(call.viewer, last.claim.subject, last.claim.key)
    now = f"It is now: {', '.join(fact.claim.value for fact in held)}" if held else "It has no value now."
    title = await subjects.title(call, last.claim.subject)
    return View(f"Undone for {title}: {last.claim.key} = {rows.stated(last.claim)}\n{now}")


async def lock(call: Call) -> View:
    """Let only admins change a fact."""
    claim = (await held_meant(call))[0].claim
    await call.memory.knowledge.lock(call.viewer, await call.writer(), claim.subject, claim.key)
    return View(f"Locked: {claim.key}. Only an admin can change it, and a member's value waits for review.")


async def unlock(call: Call) -> View:
    """Let members change a fact again."""
    meant = (await versions_meant(call))[0].claim
    claim = (await call.memory.knowledge.unlock(call.viewer, meant.subject, meant.key)).claim
    still = " An admin stated it, so a member's other value still waits for review."
    return View(f"Unlocked: {claim.key}.{still if claim.by_admin and claim.subject.shared else ''}")


async def adopt(call: Call) -> View:
    """Restate a shared fact as the admin's own."""
    return await adopted(call, await held_meant(call))


async def adopted(call: Call, held: Sequence[Fact]) -> View:
    """Restate some values as the admin's own."""
    held = await call.memory.knowledge.adopt(call.viewer, [fact.id for fact in held])
    key, values = held[0].claim.key, ", ".join(fact.claim.value for fact in held)
    return View(f"Adopted: {key} = {values}\nIt is now your statement, and stays if its source is erased.")


async def store(call: Call, place: Place, subject: Subject, key: str, *, as_admin: bool) -> View:
    """Store the `value` option as said in a place, and say where it will be used."""
    writer = await call.access.viewer(place, call.person, alone=False)
    value = await arguments.spelt_out(call, call.options["value"])
    verdict = await call.memory.knowledge.set(writer if as_admin else writer.as_member(), subject, key, value)
    if not verdict.kept:
        return View(receipts.receipt(verdict))
    title = await subjects.title(call, subject)
    return View(f"Saved for {title}: {verdict.claim.key} = {verdict.claim.value}\n{rows.reach(place)}")


async def erase(call: Call, subject: Subject, key: str) -> View:
    """Erase a fact, if the caller may."""
    erased = await call.memory.knowledge.forget(call.viewer, subject, key)
    if not erased:
        raise await _no_such_fact(call, subject, key)
    return View(f"Forgotten for good: {erased[0].claim.key}.")


async def versions_meant(call: Call) -> list[Fact]:
    """Load the versions of the fact that the options name. There is at least one."""
    subject, key = subjects.meant(call), call.options["key"]
    if versions := await call.memory.knowledge.versions(call.viewer, subject, key):
        return versions
    raise await _no_such_fact(call, subject, key)


async def held_meant(call: Call) -> list[Fact]:
    """Load the values that hold of the fact that the options name. There is at least one."""
    if held := holding(await versions_meant(call), now=call.memory.clock()):
        return held
    raise CommandError("That fact has ended: history lists its past values.")


def editable_rows(call: Call, held: Sequence[Fact], *, named: bool) -> list[Row]:
    """Show facts, with buttons on those that the caller may change."""
    shown = []
    for fact in held:
        name = f"{rows.subject_of(call, fact)} {fact.claim.key}" if named else fact.claim.key
        buttons = (
            Button(f"Edit {name}", action(FORM, "edit", fact=fact.id)),
            Button(f"Forget {name}", action(BUTTON, "forget", fact=fact.id), "danger"),
        )
        shown.append(
            rows.fact_row(
                call, fact, named=named, buttons=buttons if call.memory.knowledge.may_edit(call.viewer, fact) else ()
            )
        )
    return shown


async def _no_such_fact(call: Call, subject: Subject, key: str) -> CommandError:
    known = {fact.claim.key for fact in await call.memory.knowledge.history(call.viewer, subject)}
    shared = [fact for fact in await call.memory.knowledge.shared(call.viewer) if fact.claim.key == normalise(key)]
    things = [fact.claim.subject.id for fact in shared if fact.claim.subject.about is About.THING]
    meant = syntax.nearest(normalise(key), known) or (things and f'{normalise(key)} about:"{things[0]}"')
    cure = f"Did you mean {meant}?" if meant else f"/{call.command.group} show lists those that I have."
    return CommandError(f"I have no such fact about {await subjects.title(call, subject)}. {cure}")
