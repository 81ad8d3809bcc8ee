"""Telling a member what the bot stores, and how its commands are typed."""

from collections.abc import Mapping

from bot.commands.base import pages, syntax
from bot.commands.base.call import Call
from bot.commands.base.catalog import ADMIN, BUTTON, FORM, GROUPS, MEMBER, action, find
from bot.commands.base.subjects import SHARED
from bot.commands.channels import MODES
from bot.protocol.views import Button, Row, View
from memory.records.entries import Visibility

_ADMIN_TOPIC = "admin"
_ALL_TOPIC = "all"
_FIRST = {
    "ask QUESTION": "get a private answer",
    "search WORDS": "find what was said, with links",
    "catch-up": "see what you missed",
    "show": "see what I know about you",
    "set NAME VALUE": "have me remember something, such as your timezone",
    "forget NAME": "have me forget it",
}
_OTHERS = {
    "why": "Why that reply?",
    "pages": "Topic pages",
    "journal": "Past conversations",
    "documents": "Documents",
    "timeline": "My timeline",
    "instructions": "My instructions",
    "reports": "Notes about me",
    "new": "Start afresh here",
}
_FOR_ADMINS = {
    "welcome": "Set me up",
    "review": "Review",
    "config": "Settings",
    "channel": "This channel",
    "audit": "Audit",
    "journal": "Journal",
    "digest": "Digests",
    "unanswered": "Unanswered questions",
    "stats": "Figures",
}
_STORED = (
    "From the messages that I store I keep facts that people state about themselves, shared facts such as decisions, "
    "a summary of each conversation, and a page on each recurring topic. "
    "I use a memory only where everyone could read its source. Messages and "
    "memories go to the model that answers. Deleting or editing a message erases what I took from it. "
    "/memory opt-out keeps you out of my memory, and /memory forget-me erases you from it."
)


async def explain(call: Call) -> View:
    """Explain the bot here, or one command."""
    words = call.options.get("topic", "").casefold().replace("/", " ").split()
    group = ADMIN if words[:1] in ([_ADMIN_TOPIC], [ADMIN]) else MEMBER
    names = [word for word in words if word not in (_ADMIN_TOPIC, ADMIN, MEMBER)]
    if names and names != [_ALL_TOPIC]:
        command = find(group, names[0])
        options = tuple(Row(option.description, option.name) for option in command.options)
        return View(f"{syntax.usage(command)}\n{command.description}.", options)
    if group == ADMIN:
        text = f"{_listed(ADMIN)}\n\n/{MEMBER} help {_ADMIN_TOPIC} NAME explains one."
        return View(text, buttons=_buttons(ADMIN, _FOR_ADMINS) if call.viewer.is_admin else ())
    if names:
        return View(f"{_listed(MEMBER)}\n\n/{MEMBER} help NAME explains a command.", buttons=_buttons(MEMBER, _OTHERS))
    first = "\n".join(f"/{MEMBER} {typed}: {does}" for typed, does in _FIRST.items())
    buttons = [
        Button("Ask", action(FORM, "ask"), "primary"),
        Button("Search", action(FORM, "search")),
        Button("My memory", action(BUTTON, "home")),
        Button("Shared facts", action(MEMBER, "show", about=SHARED)),
        Button("Reminders", action(MEMBER, "reminders")),
        Button("All commands", action(MEMBER, "help", topic=_ALL_TOPIC)),
    ]
    if call.viewer.is_admin:
        buttons.append(Button("For admins", action(MEMBER, "help", topic=_ADMIN_TOPIC)))
    return View("\n\n".join([first, await _here(call), _STORED]), buttons=tuple(buttons))


def _buttons(group: str, labels: Mapping[str, str]) -> tuple[Button, ...]:
    """Each leads back to the list of commands."""
    back = action(MEMBER, "help", topic=_ADMIN_TOPIC if group == ADMIN else _ALL_TOPIC)
    return pages.leading_back([Button(label, action(group, name)) for name, label in labels.items()], back)


async def suggest_topics(_call: Call) -> list[str]:
    """List the commands."""
    return [_ALL_TOPIC] + [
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
