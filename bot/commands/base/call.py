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
from memory.records.facts import Fact
from memory.records.policy import Mode
from memory.records.results import Action
from memory.records.rights import Rank

log = logging.getLogger(__name__)

_MODEL_FAILED = "My model isn't working right now. Please try again in a while."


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
    # The names of the channels that the viewer can read, by id.
    channels: Mapping[str, str]
    # A member who is the admin of their own DM only. The viewer reads nothing else.
    confined: bool = False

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
    def own_reach(self) -> str | None:
        """The workspace in which the caller's own data is meant. From a DM that belongs to none, None: all of them."""
        return None if self.place.is_own_workspace else self.place.workspace

    @property
    def page(self) -> int:
        return int(self.options.get("page", 1))

    @property
    def confirmed(self) -> bool:
        return "confirm" in self.options

    def rules(self, fact: Fact) -> bool:
        """Tell whether the caller is an admin where a fact was stated. A DM shows their own from other workspaces."""
        return self.rank > Rank.MEMBER and fact.place.workspace == self.place.workspace

    def again(self, **changes: object) -> str:
        """Return a button's action that runs this command again, with some options changed."""
        return syntax.action(self.command, {**self.options, **changes})

    def confirmation(self, label: str) -> Button:
        """Return the button that goes ahead with a previewed erasure."""
        return Button(label, self.again(confirm="confirm"), "danger")

    async def writer(self) -> Viewer:
        """Return the viewer to write through, since what is written has the audience of the whole place."""
        return await self.access.viewer(self.place, self.person, alone=False)

    async def require_on(self, place: Place) -> None:
        """Refuse to store or post in a channel where the bot is off."""
        if await self.access.mode(place) is Mode.OFF:
            raise CommandError("I am switched off in that channel, so I store and post nothing there: use another.")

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

    async def audit(
        self, action: str, person: str = "", detail: str = "", place: Place | None = None, *, wide: bool = False
    ) -> None:
        """Record an edit for the admins who can read the place or, if `wide`, for all. No content may go into it."""
        taken = Action(self.memory.clock(), self.person.id, action, person, detail, wide)
        await self.memory.audit.record(place or self.place, taken, self.person.name)

    async def audit_fact(self, action: str, fact: Fact | None) -> None:
        """Record an edit of a fact, unless it was erased meanwhile, for the admins who can read it."""
        if fact:
            subject = fact.claim.subject
            await self.audit(action, "" if subject.shared else subject.id, f"fact:{fact.id}", fact.place)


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
