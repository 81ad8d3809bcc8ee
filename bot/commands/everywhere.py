"""Choosing which facts from one's DM are used everywhere."""

from dataclasses import replace
from functools import partial

from bot.commands.base import pages
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import BUTTON, COMMANDS, MEMBER, action
from bot.protocol.views import Button, Row, View
from memory.records.facts import Fact

# What follows /memory share, and whether it widens.
WORDS = {"everywhere": True, "nowhere": False}
_NONE = f"I have no facts from your DM with me. Tell me one there, or use /{MEMBER} set there."


async def offered(call: Call) -> list[Button]:
    """Return the button that leads to the choice, if the caller has one to make."""
    has_a_choice = call.viewer.alone and await call.memory.reach.choices(call.viewer)
    return [Button("Choose what is used everywhere", action(BUTTON, "reach"))] if has_a_choice else []


async def choose(call: Call) -> View:
    """List the facts from the caller's DM, each with a button that changes where it is used."""
    told = ""
    if number := call.options.get("fact"):
        told = await _change(call, int(number), wide=call.options.get("use") == "everywhere")
    choices = await call.memory.reach.choices(call.viewer)
    listing = replace(call, command=COMMANDS[BUTTON, "reach"], options={"page": str(call.page)})
    return pages.listing(
        listing, f"{told}\nFacts from your DM with me".strip(), choices, partial(_row, call), told or _NONE
    )


async def typed(call: Call, key: str, *, wide: bool) -> View:
    """Change where the values of one fact are used. Without a key, list the choices."""
    if not key:
        return await choose(call)
    found = await call.memory.reach.choices(call.viewer, key)
    if not found:
        raise CommandError(f"I have no such fact from your DM with me. /{MEMBER} share everywhere lists those I have.")
    chosen = [fact for fact in found if fact.everywhere != wide] or found
    return View("\n".join([await _change(call, fact.id, wide=wide) for fact in chosen]))


async def _change(call: Call, number: int, *, wide: bool) -> str:
    reach = call.memory.reach
    fact = await (reach.use_everywhere if wide else reach.keep_to_dm)(call.viewer, number)
    name = _name(fact)
    if not wide:
        return f"Your {name} from your DM is now used only where you alone see the answer."
    where = "in every server where you have talked to me" if fact.place.is_own_workspace else "across this workspace"
    if call.memory.privacy.reaches_other_shards(call.viewer):
        where = f"in some of the servers where you have talked to me (in the others, use /{MEMBER} set)"
    return (
        f"Your {name} ({fact.claim.value}) is now used {where}, and anyone there may hear it. Your message stays "
        f"private. To take it back: /{MEMBER} share nowhere {name}"
    )


def _row(call: Call, fact: Fact) -> Row:
    use = "nowhere" if fact.everywhere else "everywhere"
    label = f"Keep {_name(fact)} to my DM" if fact.everywhere else f"Use {_name(fact)} everywhere"
    button = Button(label, action(BUTTON, "reach", fact=fact.id, use=use, page=call.options.get("page")))
    return Row(
        fact.claim.value, _name(fact), "used everywhere" if fact.everywhere else "for you alone", None, (button,)
    )


def _name(fact: Fact) -> str:
    return fact.claim.key.replace("_", " ")
