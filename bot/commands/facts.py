"""Viewing and editing facts, by commands and by the buttons and forms of a listed one."""

from collections.abc import Sequence
from functools import partial

from bot.chat import receipts
from bot.commands import everywhere
from bot.commands.base import arguments, pages, rows, subjects, syntax
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, BUTTON, FORM, MEMBER, action
from bot.protocol.views import Button, Field, Form, Row, View
from bot.wording import spaced
from memory.records.entries import Place, Visibility
from memory.records.facts import MAX_VALUE_CHARS, About, Fact, Subject, holding
from memory.records.keys import MAX_KEY_CHARS, normalise
from memory.records.pages import SHARED, ListFilter


async def show(call: Call) -> View:
    """List the facts that hold, with buttons to edit each or, once Details is pressed, to see more of it."""
    knowledge, in_detail = call.memory.knowledge, call.command.group == BUTTON
    shared = subjects.chosen(call) is None and (call.command.group == ADMIN or "about" in call.options)
    if shared:
        wanted, heading, empty = ListFilter(about=SHARED), "Shared facts", "I know no shared facts."
    else:
        subject = subjects.meant(call)
        title, wanted = await subjects.title(call, subject), ListFilter(subject=subject)
        heading, empty = f"What I know about {title}", f"I know no facts about {title}."
    row_of = partial(listed_row, call, named=shared, editing=not in_detail)
    options = {**call.options, "about": subjects.SHARED} if shared else call.options
    # A filter is held against the rows as they are worded, so it needs them all.
    found = await knowledge.page(call.viewer, wanted, **(pages.WHOLE if call.filter else pages.span(call)))
    details = [Button("Details", action(BUTTON, "facts", **options))] if found.total and not in_detail else []
    if not shared and subject.person == call.person.id:
        details += await everywhere.offered(call)
    if call.filter:
        return pages.listing(call, heading, found.items, row_of, empty, *details)
    return pages.page(call, heading, [row_of(fact) for fact in found.items], empty, *details, total=found.total)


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

    def row_of(fact: Fact) -> Row:
        erase = Button("Erase it", action(BUTTON, "unreport", fact=fact.id))
        return rows.fact_row(call, fact, named=False, buttons=(erase,))

    made, none = (await knowledge.reports(call.viewer))[::-1], f"{state}\nThere are no reports about you."
    return pages.listing(call, f"{state}\nReports about you", made, row_of, none, switch)


async def unreport(call: Call) -> View:
    """Erase one report about the caller, and leave their own word."""
    report = await call.memory.knowledge.erase_report(call.viewer, int(call.options["fact"]))
    return View(f"Erased for good: the report on your {spaced(report.claim.key)}.")


async def history(call: Call) -> View:
    """List a fact's versions, newest first."""
    versions = await _versions_meant(call)
    held = {fact.id for fact in holding(versions, now=call.memory.clock())}

    def row_of(fact: Fact) -> Row:
        return rows.fact_row(call, fact, "current" if fact.id in held else "", rows.learned(call, fact), named=False)

    title = await subjects.title(call, versions[0].claim.subject)
    heading = f"The history of {spaced(versions[0].claim.key)} for {title}, newest first"
    return pages.listing(call, heading, versions[::-1], row_of, "")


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
    return View(f"Undone for {title}: {spaced(last.claim.key)} = {rows.stated(last.claim)}\n{now}")


async def lock(call: Call) -> View:
    """Let only admins change a fact."""
    claim = (await held_meant(call))[0].claim
    await call.memory.knowledge.lock(call.viewer, await call.writer(), claim.subject, claim.key)
    return View(f"Locked: {spaced(claim.key)}. Only an admin can change it, and a member's value waits for review.")


async def unlock(call: Call) -> View:
    """Let members change a fact again."""
    meant = (await _versions_meant(call))[0].claim
    claim = (await call.memory.knowledge.unlock(call.viewer, meant.subject, meant.key)).claim
    still = " An admin stated it, so a member's other value still waits for review."
    return View(f"Unlocked: {spaced(claim.key)}.{still if claim.by_admin and claim.subject.shared else ''}")


async def adopt(call: Call) -> View:
    """Restate a shared fact as the admin's own."""
    return await _adopted(call, await held_meant(call))


async def details(call: Call) -> View:
    """Show a listed fact, with a button for each command that applies to it."""
    fact = await call.memory.knowledge.version(call.viewer, int(call.options["fact"]))
    if fact is None:
        raise CommandError("That fact is gone.")
    claim, own = fact.claim, fact.claim.subject.person == call.person.id
    about = subjects.options_for(claim.subject)
    buttons = list(_editing(call, fact, ""))
    if own or claim.subject.shared:
        named = {} if own else about
        buttons += [
            Button("History", action(MEMBER, "history", key=claim.key, **named)),
            Button("Who said so", action(MEMBER, "why", key=claim.key, **named)),
            Button("Timeline", action(MEMBER, "timeline", **named)),
        ]
        if claim.speaker == call.person.id:
            buttons.append(Button("Undo my last change", action(MEMBER, "undo", key=claim.key, **named)))
    elif call.viewer.is_admin:
        buttons.append(Button("History", action(ADMIN, "history", key=claim.key, **about)))
    if call.viewer.is_admin and call.viewer.is_admin_of(fact.place):
        locking = "unlock" if fact.locked else "lock"
        buttons.append(Button(locking.capitalize(), action(ADMIN, locking, key=claim.key, **about)))
        if claim.subject.shared and not claim.by_admin:
            buttons.append(Button("Adopt", action(BUTTON, "adopt", fact=fact.id)))
    return View("", (rows.fact_row(call, fact, named=True),), tuple(buttons))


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
    return Form(f"Edit {spaced(fact.claim.key)}", action(BUTTON, "edit", fact=fact.id), (field,))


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
    key, values = spaced(held[0].claim.key), ", ".join(fact.claim.value for fact in held)
    return View(f"Adopted: {key} = {values}\nIt is now your statement, and stays if its source is erased.")


async def _store(call: Call, place: Place, subject: Subject, key: str, *, as_admin: bool) -> View:
    """Store the `value` option as said in a place, and say where it will be used."""
    writer = await call.access.viewer(place, call.person, alone=False)
    value = await arguments.spelt_out(call, call.options["value"])
    verdict = await call.memory.knowledge.set(writer if as_admin else writer.as_member(), subject, key, value)
    if not verdict.kept:
        return View(receipts.receipt(verdict))
    title = await subjects.title(call, subject)
    isolated = (await call.memory.workspaces.policy(place.workspace)).isolates(place)
    reach = "That channel is isolated, so I use it nowhere else." if isolated else rows.reach(place)
    return View(f"Saved for {title}: {spaced(verdict.claim.key)} = {verdict.claim.value}\n{reach}")


async def _erase(call: Call, subject: Subject, key: str) -> View:
    """Erase a fact, if the caller may."""
    erased = await call.memory.knowledge.forget(call.viewer, subject, key)
    if not erased:
        raise await _no_such_fact(call, subject, key)
    isolates = (await call.memory.workspaces.policy(call.place.workspace)).isolates
    if all(isolates(fact.place) for fact in erased):
        return View("Forgotten for good in this isolated channel. To erase what was said elsewhere too, ask again.")
    return View(f"Forgotten for good: {spaced(erased[0].claim.key)}.")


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


def listed_row(call: Call, fact: Fact, *, named: bool, editing: bool = True) -> Row:
    """Show a fact with buttons to change it, if the caller may, and otherwise with one for its details."""
    name = f"{rows.subject_of(call, fact)} {spaced(fact.claim.key)}" if named else spaced(fact.claim.key)
    buttons = _editing(call, fact, name) if editing else ()
    more = Button(f"More on {name}", action(BUTTON, "fact", fact=fact.id))
    return rows.fact_row(call, fact, named=named, buttons=buttons or (more,))


def _editing(call: Call, fact: Fact, name: str) -> tuple[Button, ...]:
    if not call.memory.knowledge.may_edit(call.viewer, fact):
        return ()
    return (
        Button(f"Edit {name}".strip(), action(FORM, "edit", fact=fact.id)),
        Button(f"Forget {name}".strip(), action(BUTTON, "forget", fact=fact.id), "danger"),
    )


async def _no_such_fact(call: Call, subject: Subject, key: str) -> CommandError:
    known = {fact.claim.key for fact in await call.memory.knowledge.history(call.viewer, subject)}
    shared = [fact for fact in await call.memory.knowledge.shared(call.viewer) if fact.claim.key == normalise(key)]
    things = [fact.claim.subject.id for fact in shared if fact.claim.subject.about is About.THING]
    elsewhere = f'{spaced(normalise(key))} about:"{things[0]}"' if things else ""
    meant = spaced(syntax.nearest(normalise(key), known) or "") or elsewhere
    cure = f"Did you mean {meant}?" if meant else f"/{call.command.group} show lists those that I have."
    return CommandError(f"I have no such fact about {await subjects.title(call, subject)}. {cure}")
