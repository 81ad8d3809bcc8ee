"""The shape of a slash command, from which each platform builds its own."""

from dataclasses import dataclass
from enum import StrEnum


class OptionType(StrEnum):
    """What an option takes. A user, channel or group reaches the bot as its id; a channel may be a category."""

    TEXT = "text"
    INTEGER = "integer"
    USER = "user"
    CHANNEL = "channel"
    GROUP = "group"


@dataclass(frozen=True)
class Option:
    """One argument of a command."""

    name: str
    description: str
    type: OptionType = OptionType.TEXT
    required: bool = False
    choices: tuple[str, ...] = ()
    autocomplete: bool = False


@dataclass(frozen=True)
class Command:
    """`/group name options`. Options are in the order typed; a platform may need the required ones first."""

    group: str
    name: str
    description: str
    options: tuple[Option, ...] = ()


@dataclass(frozen=True)
class Group:
    """A top-level slash command. One for admins may be hidden from members, but its handlers check for themselves."""

    name: str
    description: str
    commands: tuple[Command, ...]
    for_admins: bool = False


@dataclass(frozen=True)
class MessageAction:
    """An item on a message's menu."""

    name: str
    label: str
    description: str
