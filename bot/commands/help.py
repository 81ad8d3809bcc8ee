"""Telling a member what the bot stores, and how its commands are typed."""

from bot.commands.base import syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, GROUPS, MEMBER, find
from bot.commands.channels import MODES
from bot.protocol.views import Row, View
from memory.records.entries import Visibility

_ADMIN_TOPIC = "admin"
_STORED = (
    "From the messages that I store I keep facts that people state about themselves, shared facts such as decisions, "
    "and a summary of each conversation. I use a memory only where everyone could read its source. Messages and "
    "memories go to the model that answers. Deleting or editing a message erases what I took from it."
)


async def explain(call: Call) -> View:
    """Explain the bot here, or one command."""
    words = call.options.get("topic", "").casefold().replace("/", " ").split()
    group = ADMIN if words[:1] in ([_ADMIN_TOPIC], [ADMIN]) else MEMBER
    names = [word for word in words if word not in (_ADMIN_TOPIC, ADMIN, MEMBER)]
    if names:
        command = find(group, names[0])
        options = tuple(Row(option.description, option.name) for option in command.options)
        return View(f"{syntax.usage(command)}\n{command.description}.", options)
    if group == ADMIN:
        return View(f"{_listed(ADMIN)}\n\n/{MEMBER} help {_ADMIN_TOPIC} NAME explains one.")
    admins = f" /{MEMBER} help {_ADMIN_TOPIC} lists an admin's." if call.viewer.is_admin else ""
    more = f"/{MEMBER} help NAME explains a command.{admins}"
    return View("\n\n".join([await _here(call), _STORED, _listed(MEMBER), more]))


async def suggest_topics(_call: Call) -> list[str]:
    """List the commands."""
    return [
        f"{_ADMIN_TOPIC} {command.name}" if group.for_admins else command.name
        for group in GROUPS
        for command in group.commands
    ]


async def _here(call: Call) -> str:
    mode = await call.access.mode(call.place)
    policy = await call.memory.workspaces.policy(call.place.workspace)
    in_dm = call.place.visibility is Visibility.DM
    told = [f"In this DM {MODES[mode]}." if in_dm else f"This channel's mode is {mode}: {MODES[mode]}."]
    days = policy.retention_days
    told.append(f"I keep messages for {days:g} days." if days else "I keep messages until they are erased.")
    if not policy.learn_unasked:
        told.append("I learn facts only when I am asked to remember them.")
    if await call.memory.erasure.opted_out(call.place.workspace, call.person.id):
        told.append("You have opted out, so I store nothing of yours.")
    return " ".join(told)


def _listed(name: str) -> str:
    group = next(group for group in GROUPS if group.name == name)
    return "\n".join(f"/{name} {command.name}: {command.description}" for command in group.commands)
