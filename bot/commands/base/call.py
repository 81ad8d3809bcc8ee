"""What a command's handler is given."""

import logging
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime

from bot.chat.access import Access
from bot.chat.responder import Responder
from bot.commands.base import syntax
from bot.protocol.commands import Command
from bot.protocol.events import Caller, Person
from bot.protocol.platform import Platform
from bot.protocol.views import Button, Form, View
from memory import Memory
from memory.budgets import LimitError
from memory.errors import MnemobotError
from memory.llm.model import ModelError
from memory.records.entries import Place, Viewer
from memory.records.rights import Rank

log = logging.getLogger(__name__)

MAX_SUGGESTIONS = 25
_MODEL_FAILED = "My model isn't working right now. Please try again in a while."


class CommandError(MnemobotError):
    """A command cannot be carried out as given. Its caller is shown the text."""


@dataclass(frozen=True)
class Call:
    """One use of a command. Required options are there, and all are valid."""

    memory: Memory
    platform: Platform
    access: Access
    responder: Responder
    caller: Caller
    command: Command
    options: Mapping[str, str]
    # Read everything through this. It is the caller alone, unless they are sharing the answer.
    viewer: Viewer
    # The names of the channels that the viewer can read, by id.
    channels: Mapping[str, str]
    # For an admin's command: the names of the roles or user groups, by id.
    groups: Mapping[str, str] = field(default_factory=dict)
    # The action of the list whose button was pressed, if any.
    back: str = ""
    # While an option is being completed: what it holds so far, in lower case and with spaces for underscores.
    begun: str = ""
    # Where the web console is served, if it is.
    web_url: str | None = None

    @property
    def place(self) -> Place:
        return self.caller.place

    @property
    def person(self) -> Person:
        return self.caller.person

    @property
    def now(self) -> datetime:
        """The time in the caller's zone."""
        return self.memory.clock().astimezone(self.person.timezone)

    @property
    def page(self) -> int:
        return int(self.options.get("page", 1))

    @property
    def filter(self) -> str:
        """The words to which a list is narrowed."""
        return " ".join(self.options.get(syntax.FILTER, "").replace("_", " ").split())

    @property
    def confirmed(self) -> bool:
        return "confirm" in self.options

    def needed(self, option: str, problem: str = "") -> str:
        """Return an option that only some uses of the command require."""
        if option not in self.options:
            raise syntax.UsageError(self.command, problem or f"{option.upper()} is missing.")
        return self.options[option]

    def again(self, **changes: object) -> str:
        """Return a button's action that runs this command again, with some options changed."""
        return syntax.action(self.command, {**self.options, **changes})

    def confirmation(self, label: str) -> Button:
        """Return the button that goes ahead with a previewed erasure."""
        return Button(label, self.again(confirm="confirm"), "danger")

    async def writer(self) -> Viewer:
        """Return the viewer to write through, since what is written has the audience of the whole place."""
        return await self.access.viewer(self.place, self.person, alone=False)

    @contextmanager
    def using_the_model(self, apology: str = _MODEL_FAILED) -> Iterator[None]:
        """Keep the cause of a model's failure, which names the operator's server, for the log."""
        try:
            yield
        except LimitError:
            raise
        except ModelError as error:
            log.warning("The model failed /%s %s: %s", self.command.group, self.command.name, error)
            raise CommandError(apology) from error


@dataclass(frozen=True)
class Handler:
    """The code behind a command."""

    run: Callable[[Call], Awaitable[View | Form]]
    # So that nobody is asked for options, a form or a confirmation in vain: each operation refuses by itself too.
    # The commands of the admins' group need at least APPOINTED, whatever is said here.
    rank: Rank = Rank.MEMBER
    # Any member may use it in their own DM, where it reads nothing else.
    in_own_dm: bool = False
    # By option: all the values that might be meant. They are narrowed to what has been typed.
    suggest: Mapping[str, Callable[[Call], Awaitable[list[str]]]] = field(default_factory=dict)
