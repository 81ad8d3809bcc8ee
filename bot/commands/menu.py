"""The items of a message's menu."""

from collections.abc import Awaitable, Callable

from bot.commands import support
from bot.commands.base import rows
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, action
from bot.protocol.events import Incoming
from bot.protocol.views import Button, Row, View
from bot.wording import count, spaced
from memory.errors import NotEntitledError
from memory.records.facts import Verdict
from memory.records.rights import Rank


async def remember(call: Call, message: Incoming) -> View:
    """Store a message, and read it for facts, which stay its author's own statements."""
    said = message.stored(by_admin=await call.access.rank(message.place, message.author) > Rank.MEMBER)
    try:
        with call.using_the_model("I stored the message, and will read it for facts once my model works again."):
            verdicts = await call.memory.writes.remember_message(call.viewer, said, message.integration)
    except NotEntitledError as error:
        allow = Button("Allow it", action(ADMIN, "config", setting="allow-integration", value=message.integration))
        return View(str(error), buttons=(allow,) if call.viewer.is_admin else ())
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
    note = "saved" if verdict.kept else rows.outcome(verdict)
    if verdict.redact:
        return Row("(not kept)", note=note)
    return Row(rows.stated(verdict.claim), spaced(verdict.claim.key), note)


ITEMS: dict[str, Callable[[Call, Incoming], Awaitable[View]]] = {
    "remember": remember,
    "forget": forget,
    "solution": support.mark,
}
