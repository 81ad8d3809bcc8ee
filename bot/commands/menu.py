"""The items of a message's menu."""

from collections.abc import Awaitable, Callable
from dataclasses import replace

from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, action
from bot.protocol.events import Incoming
from bot.protocol.views import Button, Row, View
from bot.wording import count
from memory.records.entries import Role
from memory.records.facts import Outcome, Verdict
from memory.records.rights import Rank


async def remember(call: Call, message: Incoming) -> View:
    """Store a message, and read it for facts, which stay its author's own statements."""
    policy = await call.memory.workspaces.policy(message.place.workspace)
    policy.require_on(message.place)
    if message.role is Role.ASSISTANT:
        raise CommandError("I take no facts from my own words: pick a person's message.")
    if message.role is Role.INTEGRATION and message.integration not in policy.integrations:
        allow = Button("Allow it", action(ADMIN, "config", setting="allow-integration", value=message.integration))
        told = f"I store an integration's posts only once an admin has allowed it. Its id is {message.integration}."
        return View(told, buttons=(allow,) if call.viewer.is_admin else ())
    by_admin = await call.access.rank(message.place, message.author) > Rank.MEMBER
    said = replace(message, addressed=False).stored(by_admin=by_admin)
    if not said.text:
        raise CommandError("That message has no text to remember.")
    await call.memory.messages.add([said], live=True)
    entry = await call.memory.messages.find(message.place, message.id)
    if entry is None or not entry.text:
        raise CommandError("I may not store that message: it was erased, or its author has opted out.")
    with call.using_the_model("I stored the message, and will read it for facts once my model works again."):
        verdicts = await call.memory.writes.signal(entry, asked=message.author.id == call.person.id)
    found = "" if any(verdict.kept for verdict in verdicts) else " No fact came of it, but search finds it."
    return View(f"I stored the message.{found}", tuple(map(_row, verdicts)))


async def forget(call: Call, message: Incoming) -> View:
    """Erase a message: one's own, the bot's answer to one's own, or, for an admin, any."""
    viewer = await call.access.viewer(message.place, call.person, alone=True)
    erased = await call.memory.privacy.forget_message(viewer, message.stored())
    if erased is None:
        return View("I had not stored that message, and now never will.")
    facts = f" That includes {count(erased.facts, 'fact')}." if erased.facts else ""
    return View(f"I have forgotten that message, and all that came of it.{facts} It is still in the chat.")


def _row(verdict: Verdict) -> Row:
    waits = "waits for an admin's review" if verdict.outcome is Outcome.WAITING else "not saved"
    note = "saved" if verdict.kept else f"{waits}: {verdict.reason}"
    return Row("(not kept)", note=note) if verdict.redact else Row(rows.stated(verdict.claim), verdict.claim.key, note)


ITEMS: dict[str, Callable[[Call, Incoming], Awaitable[View]]] = {"remember": remember, "forget": forget}
