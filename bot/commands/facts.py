"""Viewing and editing facts, by commands and by the buttons and forms of a listed one."""

from collections.abc import Sequence
from dataclasses import replace

from bot.chat import receipts
from bot.commands.base import arguments, pages, rows, subjects, syntax
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, BUTTON, FORM, MEMBER, action
from bot.protocol.views import Button, Field, Form, Row, View
from memory.records.entries import Place, Visibility
from memory.records.facts import MAX_VALUE_CHARS, About, Fact, Subject, holding
from memory.records.keys import MAX_KEY_CHARS, normalise


async def show(call: Call) -> View:
    """List the facts that hold."""
    knowledge = call.memory.knowledge
    if subjects.chosen(call) is None and (call.command.group == ADMIN or "about" in call.options):
        shown = _editable_rows(call, pages.cut(call, await knowledge.shared(call.viewer)), named=True)
        return pages.page(call, "Shared facts", shown, "I know no shared facts.")
    subject = subjects.meant(call)
    title = await subjects.title(call, subject)
    shown = _editable_rows(call, pages.cut(call, await knowledge.current_and_coming(call.viewer, subject)), named=False)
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
    versions = await _versions_meant(call)
    held = {fact.id for fact in holding(versions, now=call.memory.clock())}
    shown = [
        rows.fact_row(call, fact, "current" if fact.id in held else "", rows.learned(call, fact), named=False)
        for fact in pages.cut(call, versions[::-1])
    ]
    title = await subjects.title(call, versions[0].claim.subject)
    return pages.page(call, f"The history of {versions[0].claim.key} for {title}, newest first", shown, "")


async def set_fact(call: Call) -> View:
    """Store a fact, with the audience of the place where it was typed."""
    as_admin = call.command.group == ADMIN
    return await _store(call, call.place, subjects.meant(call), call.options["key"], as_admin=as_admin)


async def forget(call: Call) -> View:
    """Erase a fact and all its versions."""
    return await _erase(call, subjects.meant(call), call.options["key"])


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
    meant = (await _versions_meant(call))[0].claim
    claim = (await call.memory.knowledge.unlock(call.viewer, meant.subject, meant.key)).claim
    still = " An admin stated it, so a member's other value still waits for review."
    return View(f"Unlocked: {claim.key}.{still if claim.by_admin and claim.subject.shared else ''}")


async def adopt(call: Call) -> View:
    """Restate a shared fact as the admin's own."""
    return await _adopted(call, await held_meant(call))


async def home(call: Call) -> View:
    """Show what is known of the caller, with all that they can do about it."""
    held = await call.memory.knowledge.current(call.viewer, Subject(About.PERSON, call.person.id))
    out = await call.memory.erasure.opted_out(call.place.workspace, call.person.id)
    view = pages.page(
        call,
        "What I know about you",
        _editable_rows(call, pages.cut(call, held), named=False),
        "I know no facts about you.",
        Button("Opt in", action(MEMBER, "opt-in")) if out else Button("Add a fact", action(FORM, "add"), "primary"),
        Button("Export my data", action(MEMBER, "export")),
        *([] if out else [Button("Opt out", action(MEMBER, "opt-out"))]),
        Button("Forget me", action(MEMBER, "forget-me"), "danger"),
    )
    return replace(view, text=f"{view.text}\nYou have opted out, so I store nothing more of yours.") if out else view


async def add_form(call: Call) -> Form:
    """Ask for a new fact about the caller."""
    key = Field("key", "Name, such as timezone", max_chars=MAX_KEY_CHARS)
    return Form("Add a fact", action(MEMBER, "set"), (key, _value_field(call.place, "")))


async def edit_form(call: Call) -> Form:
    """Ask for a fact's new value."""
    fact = await _editable(call)
    held = await call.memory.knowledge.current(call.viewer, fact.claim.subject, fact.claim.key)
    # A value from a place with another audience must not be offered for this one.
    values = [each.claim.value for each in held if each.place == fact.place] or [fact.claim.value]
    place = await call.memory.knowledge.place_to_edit(call.viewer, fact)
    field = _value_field(place, ", ".join(values)[:MAX_VALUE_CHARS])
    return Form(f"Edit {fact.claim.key}", action(BUTTON, "edit", fact=fact.id), (field,))


async def edit_listed(call: Call) -> View:
    """Give a fact a new value, for the audience that the old one has."""
    fact = await _editable(call)
    subject, place = fact.claim.subject, await call.memory.knowledge.place_to_edit(call.viewer, fact)
    as_admin = fact.locked or subject.person != call.person.id
    return await _store(call, place, subject, fact.claim.key, as_admin=as_admin)


async def forget_listed(call: Call) -> View:
    """Erase a listed fact, after asking, since a button is easily pressed by mistake."""
    fact = await _editable(call)
    if call.confirmed:
        return await _erase(call, fact.claim.subject, fact.claim.key)
    asked = "Erase this fact and all its versions? There is no undo."
    return View(asked, (rows.fact_row(call, fact, named=True),), (call.confirmation("Forget it"),))


async def adopt_listed(call: Call) -> View:
    """Adopt a listed shared fact."""
    return await _adopted(call, [await _editable(call)])


async def _editable(call: Call) -> Fact:
    return await call.memory.knowledge.editable(call.viewer, int(call.options["fact"]))


def _value_field(place: Place, value: str) -> Field:
    audience = "you alone" if place.visibility is Visibility.DM else f"#{place.name or place.channel}"
    return Field(
        "value",
        pages.clipped(f"Value, for {audience}", pages.TITLE_CHARS),
        value,
        "\n" in value,
        max_chars=MAX_VALUE_CHARS,
    )


async def _adopted(call: Call, held: Sequence[Fact]) -> View:
    """Restate some values as the admin's own."""
    held = await call.memory.knowledge.adopt(call.viewer, [fact.id for fact in held])
    key, values = held[0].claim.key, ", ".join(fact.claim.value for fact in held)
    return View(f"Adopted: {key} = {values}\nIt is now your statement, and stays if its source is erased.")


async def _store(call: Call, place: Place, subject: Subject, key: str, *, as_admin: bool) -> View:
    """Store the `value` option as said in a place, and say where it will be used."""
    writer = await call.access.viewer(place, call.person, alone=False)
    value = await arguments.spelt_out(call, call.options["value"])
    verdict = await call.memory.knowledge.set(writer if as_admin else writer.as_member(), subject, key, value)
    if not verdict.kept:
        return View(receipts.receipt(verdict))
    title = await subjects.title(call, subject)
    return View(f"Saved for {title}: {verdict.claim.key} = {verdict.claim.value}\n{rows.reach(place)}")


async def _erase(call: Call, subject: Subject, key: str) -> View:
    """Erase a fact, if the caller may."""
    erased = await call.memory.knowledge.forget(call.viewer, subject, key)
    if not erased:
        raise await _no_such_fact(call, subject, key)
    return View(f"Forgotten for good: {erased[0].claim.key}.")


async def _versions_meant(call: Call) -> list[Fact]:
    """Load the versions of the fact that the options name. There is at least one."""
    subject, key = subjects.meant(call), call.options["key"]
    if versions := await call.memory.knowledge.versions(call.viewer, subject, key):
        return versions
    raise await _no_such_fact(call, subject, key)


async def held_meant(call: Call) -> list[Fact]:
    """Load the values that hold of the fact that the options name. There is at least one."""
    if held := holding(await _versions_meant(call), now=call.memory.clock()):
        return held
    raise CommandError("That fact has ended: history lists its past values.")


def _editable_rows(call: Call, held: Sequence[Fact], *, named: bool) -> list[Row]:
    """Show facts, with buttons on those that the caller may change."""
    shown = []
    for fact in held:
        name = f"{rows.subject_of(call, fact)} {fact.claim.key}" if named else fact.claim.key
        buttons = (
            Button(f"Edit {name}", action(FORM, "edit", fact=fact.id)),
            Button(f"Forget {name}", action(BUTTON, "forget", fact=fact.id), "danger"),
        )
        allowed = call.memory.knowledge.may_edit(call.viewer, fact)
        shown.append(rows.fact_row(call, fact, named=named, buttons=buttons if allowed else ()))
    return shown


async def _no_such_fact(call: Call, subject: Subject, key: str) -> CommandError:
    known = {fact.claim.key for fact in await call.memory.knowledge.history(call.viewer, subject)}
    shared = [fact for fact in await call.memory.knowledge.shared(call.viewer) if fact.claim.key == normalise(key)]
    things = [fact.claim.subject.id for fact in shared if fact.claim.subject.about is About.THING]
    meant = syntax.nearest(normalise(key), known) or (things and f'{normalise(key)} about:"{things[0]}"')
    cure = f"Did you mean {meant}?" if meant else f"/{call.command.group} show lists those that I have."
    return CommandError(f"I have no such fact about {await subjects.title(call, subject)}. {cure}")
