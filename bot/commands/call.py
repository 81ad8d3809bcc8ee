"""What a command's handler is given."""

from collections.abc import Awaitable, Callable, Mapping
from dataclasses import dataclass, field

from bot.chat.access import Access, Rank
from bot.chat.responder import Responder
from bot.commands import syntax
from bot.protocol.commands import Command
from bot.protocol.events import Caller, Person
from bot.protocol.platform import Platform
from bot.protocol.views import Button, Form, View
from memory import Memory
from memory.errors import MnemobotError
from memory.records import Place, Viewer
from memory.store.actions import Action


class CommandError(MnemobotError):
    """A command cannot be carried out as given. Its caller is shown the text."""


@dataclass(frozen=True)
class Call:
    """One use of a command, by someone who has the rank for it. Required options are there, and all are valid."""

    memory: Memory
    platform: Platform
    access: Access
    responder: Responder
    caller: Caller
    command: Command
    options: Mapping[str, str]
    rank: Rank
    # Read everything through this. It is the caller alone, unless they are sharing the answer.
    viewer: Viewer
    # A member who is the admin of their own DM only. The viewer reads nothing else.
    confined: bool = False

    @property
    def place(self) -> Place:
        return self.caller.place

    @property
    def person(self) -> Person:
        return self.caller.person

    @property
    def page(self) -> int:
        return int(self.options.get("page", 1))

    @property
    def confirmed(self) -> bool:
        return "confirm" in self.options

    def again(self, **changes: object) -> str:
        """Return a button's action that runs this command again, with some options changed."""
        return syntax.action(self.command, {**self.options, **changes})

    def confirmation(self, label: str) -> Button:
        """Return the button that goes ahead with a previewed erasure."""
        return Button(label, self.again(confirm="confirm"), "danger")

    async def writer(self) -> Viewer:
        """Return the viewer to write through, since what is written has the audience of the whole place."""
        return await self.access.viewer(self.place, self.person, alone=False)

    async def audit(self, action: str, person: str = "", detail: str = "", place: Place | None = None) -> None:
        """Record an edit, for the admins who can read the place. No content may go into it."""
        taken = Action(self.memory.clock(), self.person.id, action, person, detail)
        await self.memory.audit.record(place or self.place, taken)


@dataclass(frozen=True)
class Handler:
    """The code behind a command."""

    run: Callable[[Call], Awaitable[View | Form]]
    # The commands of the admins' group need at least APPOINTED, whatever is said here.
    rank: Rank = Rank.MEMBER
    # Any member may use it in their own DM, `confined` to that.
    in_own_dm: bool = False
    # By option: all the values that might be meant. They are narrowed to what has been typed.
    suggest: Mapping[str, Callable[[Call], Awaitable[list[str]]]] = field(default_factory=dict)
