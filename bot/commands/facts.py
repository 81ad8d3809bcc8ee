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
from memory.records.rights import Rank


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
    found = [fact for fact in await call.memory.knowledge.reports(call.viewer) if str(fact.id) == call.options["fact"]]
    if not found:
        raise CommandError("That report is gone. /memory reports lists those that I have.")
    if found[0].locked:
        raise CommandError("An admin has locked that fact, so only an admin can remove it.")
    await call.memory.erasure.facts(found)
    return View(f"Erased for good: the report on your {found[0].claim.key}.")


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
    by_admin = call.command.group == ADMIN
    return await store(call, call.place, subjects.meant(call), call.options["key"], by_admin=by_admin)


async def forget(call: Call) -> View:
    """Erase a fact and all its versions."""
    return await erase(call, subjects.meant(call), call.options["key"])


async def undo(call: Call) -> View:
    """Take back the latest version that the caller stated: of any fact, or of the one named."""
    knowledge, key = call.memory.knowledge, call.options.get("key")
    subject = subjects.meant(call) if key else subjects.chosen(call)
    stated = [
        fact
        for fact in await knowledge.stated(call.viewer)
        if subject in (None, fact.claim.subject) and (not key or fact.claim.key == normalise(key))
    ]
    if not stated:
        raise CommandError("I have stored nothing like that from you, so there is nothing to undo.")
    last = stated[-1]
    await knowledge.undo(last, by_admin=call.rules(last))
    await call.audit("undid a fact", subjects.person_of(last.claim.subject), place=last.place)
    held = await knowledge.current(call.viewer, last.claim.subject, last.claim.key)
    now = f"It is now: {', '.join(fact.claim.value for fact in held)}" if held else "It has no value now."
    title = await subjects.title(call, last.claim.subject)
    return View(f"Undone for {title}: {last.claim.key} = {rows.stated(last.claim)}\n{now}")


async def lock(call: Call) -> View:
    """Let only admins change a fact."""
    held = await held_meant(call)
    claim = held[0].claim
    # The admin may see a newer value than the people here do, and theirs must hold too.
    held += await call.memory.knowledge.current(await call.writer(), claim.subject, claim.key)
    held = _ruled(call, held)
    await call.memory.knowledge.lock(held, locked=True)
    await call.audit_fact("locked", held[0])
    return View(f"Locked: {claim.key}. Only an admin can change it, and a member's value waits for review.")


async def unlock(call: Call) -> View:
    """Let members change a fact again."""
    locked = [fact for fact in await versions_meant(call) if fact.locked]
    if not locked:
        raise CommandError("That fact is not locked.")
    locked = _ruled(call, locked)
    await call.memory.knowledge.lock(locked, locked=False)
    await call.audit_fact("unlocked", locked[-1])
    claim = locked[-1].claim
    still = " An admin stated it, so a member's other value still waits for review."
    return View(f"Unlocked: {claim.key}.{still if claim.by_admin and claim.subject.shared else ''}")


async def adopt(call: Call) -> View:
    """Restate a shared fact as the admin's own."""
    return await adopted(call, await held_meant(call))


async def adopted(call: Call, held: Sequence[Fact]) -> View:
    """Restate some values as the admin's own."""
    held = _ruled(call, held)
    for fact in held:
        verdict = await call.memory.knowledge.adopt(call.person.id, call.person.name, fact)
        if not verdict.kept:
            raise CommandError(f"Not adopted: {verdict.reason}.")
    claim = held[0].claim
    await call.audit_fact("adopted", await _latest(call, claim.subject, claim.key))
    values = ", ".join(fact.claim.value for fact in held)
    return View(f"Adopted: {claim.key} = {values}\nIt is now your statement, and stays if its source is erased.")


async def store(call: Call, place: Place, subject: Subject, key: str, *, by_admin: bool) -> View:
    """Store the `value` option as said in a place, and say where it will be used."""
    await call.require_on(place)
    writer = await call.access.viewer(place, call.person, alone=False)
    value = await arguments.spelt_out(call, call.options["value"])
    verdict = await call.memory.knowledge.set(writer, subject, key, value, name=call.person.name, by_admin=by_admin)
    if not verdict.kept:
        return View(receipts.receipt(verdict))
    if by_admin:
        await call.audit_fact("set", await _latest(call, subject, key))
    title = await subjects.title(call, subject)
    return View(f"Saved for {title}: {verdict.claim.key} = {verdict.claim.value}\n{rows.reach(place)}")


async def erase(call: Call, subject: Subject, key: str) -> View:
    """Erase a fact, if the caller may."""
    erased = await call.memory.knowledge.forget(call.viewer, subject, key, by_admin=call.rank > Rank.MEMBER)
    if not erased:
        raise await _no_such_fact(call, subject, key)
    await call.audit("forgot a fact", subjects.person_of(subject), place=erased[-1].place)
    return View(f"Forgotten for good: {erased[0].claim.key}.")


async def versions_meant(call: Call) -> list[Fact]:
    """Load the versions of the fact that the options name. There is at least one."""
    subject, key = subjects.meant(call), call.options["key"]
    if versions := await call.memory.knowledge.history(call.viewer, subject, key):
        return versions
    raise await _no_such_fact(call, subject, key)


async def held_meant(call: Call) -> list[Fact]:
    """Load the values that hold of the fact that the options name. There is at least one."""
    if held := holding(await versions_meant(call), now=call.memory.clock()):
        return held
    raise CommandError("That fact has ended: history lists its past values.")


def may_edit(call: Call, fact: Fact) -> bool:
    """Tell whether a fact is the caller's to change."""
    own = fact.claim.subject == Subject(About.PERSON, call.person.id)
    return call.rules(fact) or (own and not fact.locked)


def editable_rows(call: Call, held: Sequence[Fact], *, named: bool) -> list[Row]:
    """Show facts, with buttons on those that the caller may change."""
    shown = []
    for fact in held:
        name = f"{rows.subject_of(call, fact)} {fact.claim.key}" if named else fact.claim.key
        buttons = (
            Button(f"Edit {name}", action(FORM, "edit", fact=fact.id)),
            Button(f"Forget {name}", action(BUTTON, "forget", fact=fact.id), "danger"),
        )
        shown.append(rows.fact_row(call, fact, named=named, buttons=buttons if may_edit(call, fact) else ()))
    return shown


def _ruled(call: Call, versions: Sequence[Fact]) -> list[Fact]:
    if ruled := [fact for fact in versions if call.rules(fact)]:
        return ruled
    raise CommandError("That fact was stated in another workspace: ask one of its admins.")


async def _latest(call: Call, subject: Subject, key: str) -> Fact | None:
    return max(await call.memory.knowledge.history(call.viewer, subject, key), key=lambda fact: fact.id, default=None)


async def _no_such_fact(call: Call, subject: Subject, key: str) -> CommandError:
    known = {fact.claim.key for fact in await call.memory.knowledge.history(call.viewer, subject)}
    shared = [fact for fact in await call.memory.knowledge.shared(call.viewer) if fact.claim.key == normalise(key)]
    things = [fact.claim.subject.id for fact in shared if fact.claim.subject.about is About.THING]
    meant = syntax.nearest(normalise(key), known) or (things and f'{normalise(key)} about:"{things[0]}"')
    cure = f"Did you mean {meant}?" if meant else f"/{call.command.group} show lists those that I have."
    return CommandError(f"I have no such fact about {await subjects.title(call, subject)}. {cure}")
