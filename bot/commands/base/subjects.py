"""Whom or what a command is about."""

from bot.commands.base import arguments, rows
from bot.commands.base.call import MAX_SUGGESTIONS, Call, CommandError
from bot.commands.base.catalog import ADMIN
from bot.commands.base.syntax import UsageError
from bot.wording import spaced
from memory.records.facts import MAX_NAME_CHARS, About, Subject
from memory.text.secrets import storable

SHARED = "shared"
HERE = "here"
WORKSPACE = "workspace"


def chosen(call: Call) -> Subject | None:
    """Return the subject that the options name, if they name one."""
    user, channel, about = (call.options.get(name, "") for name in ("user", "channel", "about"))
    if sum(map(bool, (user, channel, about))) > 1:
        raise UsageError(call.command, "Name only one thing that it is about.")
    if user:
        return Subject(About.PERSON, user)
    name = " ".join(storable(about).casefold().split()).removeprefix("the ")
    if channel or name == HERE:
        return Subject(About.CHANNEL, channel or call.place.channel)
    if name in (WORKSPACE, "server"):
        return Subject(About.WORKSPACE, call.place.workspace)
    if len(name) > MAX_NAME_CHARS:
        raise CommandError(f"That name is too long: use at most {MAX_NAME_CHARS} characters.")
    return Subject(About.THING, name) if name and name != SHARED else None


def meant(call: Call) -> Subject:
    """Return the subject that the options name. A member who names none means themselves."""
    if subject := chosen(call):
        return subject
    if call.command.group == ADMIN or "about" in call.options:
        raise UsageError(call.command, "Say whom or what it is about: a member, a channel, a thing or the workspace.")
    return Subject(About.PERSON, call.person.id)


def options_for(subject: Subject) -> dict[str, str]:
    """Return the options that name a subject."""
    name = {About.PERSON: "user", About.CHANNEL: "channel"}.get(subject.about, "about")
    return {name: WORKSPACE if subject.about is About.WORKSPACE else subject.id}


async def title(call: Call, subject: Subject) -> str:
    """Name a subject, as the caller would."""
    if subject.about is About.PERSON:
        return (
            "you" if subject.id == call.person.id and call.viewer.alone else await arguments.name_of(call, subject.id)
        )
    if subject.about is About.CHANNEL:
        return rows.channel_called(call, subject.id)
    return "the workspace" if subject.about is About.WORKSPACE else subject.id


async def suggest_about(call: Call) -> list[str]:
    """List the things that have readable facts."""
    things = await call.memory.knowledge.things(call.viewer, call.begun, MAX_SUGGESTIONS)
    return [*([SHARED] if call.command.name == "show" else []), HERE, WORKSPACE, *things]


async def suggest_erasable(call: Call) -> list[str]:
    """List the keys that `forget` takes."""
    keys = await call.memory.knowledge.keys(call.viewer, meant(call), call.begun, MAX_SUGGESTIONS, erasable=True)
    return [spaced(key) for key in keys]


async def suggest_keys(call: Call) -> list[str]:
    """List the readable keys of the subject named so far."""
    keys = await call.memory.knowledge.keys(call.viewer, meant(call), call.begun, MAX_SUGGESTIONS)
    return [spaced(key) for key in keys]
