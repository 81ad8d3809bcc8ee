"""A person's own page, and the buttons and forms that edit a listed fact."""

from dataclasses import replace

from bot.commands import facts
from bot.commands.base import pages, rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import BUTTON, FORM, MEMBER, action
from bot.protocol.views import Button, Field, Form, View
from memory.records.entries import Place, Visibility
from memory.records.facts import MAX_VALUE_CHARS, About, Fact, Subject
from memory.records.keys import MAX_KEY_CHARS


async def home(call: Call) -> View:
    """Show what is known of the caller, with all that they can do about it."""
    held = await call.memory.knowledge.current(call.viewer, Subject(About.PERSON, call.person.id))
    out = await call.memory.erasure.opted_out(call.place.workspace, call.person.id)
    view = pages.page(
        call,
        "What I know about you",
        facts.editable_rows(call, pages.cut(call, held), named=False),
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


async def edit(call: Call) -> View:
    """Give a fact a new value, for the audience that the old one has."""
    fact = await _editable(call)
    subject, place = fact.claim.subject, await call.memory.knowledge.place_to_edit(call.viewer, fact)
    as_admin = fact.locked or subject.person != call.person.id
    return await facts.store(call, place, subject, fact.claim.key, as_admin=as_admin)


async def forget(call: Call) -> View:
    """Erase a listed fact, after asking, since a button is easily pressed by mistake."""
    fact = await _editable(call)
    if call.confirmed:
        return await facts.erase(call, fact.claim.subject, fact.claim.key)
    asked = "Erase this fact and all its versions? There is no undo."
    return View(asked, (rows.fact_row(call, fact, named=True),), (call.confirmation("Forget it"),))


async def adopt(call: Call) -> View:
    """Adopt a listed shared fact."""
    return await facts.adopted(call, [await _editable(call)])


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
