"""What a platform does for the bot, and what it may ask of the bot."""

import re
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from datetime import datetime
from typing import Protocol, runtime_checkable

from bot.protocol.events import Caller, Incoming, Person
from bot.protocol.past import Past
from bot.protocol.views import Button, Form, View
from memory.api.listeners import Listener
from memory.errors import MnemobotError
from memory.records.entries import Audience, Place
from memory.records.policy import Mode


class PlatformError(MnemobotError):
    """The platform refused a call, or could not be reached."""


@dataclass(frozen=True)
class Posted:
    """One post of the bot's. A long reply has several."""

    id: str
    text: str


class Draft(Protocol):
    """A reply being written, in Markdown. It never pings anyone."""

    def update(self, text: str) -> None:
        """Take the whole text so far, and show it when the rate limits allow."""

    async def finish(self, text: str, buttons: Sequence[Button] = ()) -> Sequence[Posted]:
        """Show the final text whole, in place of what was shown. Buttons are as in `Platform.post`."""


@runtime_checkable
class Previewing(Protocol):
    """A draft whose previews are posts, which stay if its process dies."""

    async def replace(self, earlier: Sequence[str], shown: Callable[[Sequence[str]], Awaitable[None]]) -> None:
        """Delete the posts of an `earlier` draft, and tell `shown` the ids of this one's previews as they come."""


class Platform(Protocol):
    """An adapter. It translates and renders, and decides nothing. Its failures are PlatformError."""

    name: str
    default_mode: Mode
    # Strangers can join its workspaces, so a new one starts with `review-changes` on.
    reviews_changes: bool
    # Completes "the bot's operator must ...", while `can_overhear` is false.
    overhearing_cure: str
    # Matches the start of any address that leads to one of its messages.
    message_link: re.Pattern[str]

    @property
    def me(self) -> Person:
        """The bot's own account, once connected."""

    @property
    def past(self) -> Past | None:
        """Reads whole histories, where the platform keeps any."""

    @property
    def can_overhear(self) -> bool:
        """Whether the text of messages that do not address the bot arrives."""

    @property
    def is_online(self) -> bool:
        """Whether events can arrive now."""

    @property
    def waiting_since(self) -> datetime | None:
        """The time of the oldest event that is not committed yet. Channels overtake one another."""

    def serves(self, workspace: str) -> bool:
        """Tell whether one of the platform's workspaces is this process's to hear and answer. Others' may be too."""

    async def serve(self, core: "Core") -> None:
        """Connect, and pass events on until cancelled. A wrong token or setting raises MnemobotError."""

    async def audience(self, place: Place, asker: Person | None) -> Audience | None:
        """Prove what everyone in `place` can read now, or, given `asker`, what they can. When in doubt, withhold."""

    async def can_read(self, place: Place, person: str) -> bool | None:
        """Prove that a member can read a conversation now. None where the platform has no permissions."""

    def reply(self, message: Incoming) -> AbstractAsyncContextManager[Draft]:
        """Start answering a message, and show that the bot is typing."""

    async def post(
        self, place: Place, text: str, *, ping: str | None = None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        """Post Markdown. Only the user `ping`, if given, is mentioned and notified.

        Anyone who sees the buttons may press them. The answer is for the presser alone, and the post stays as it is.
        """

    async def acknowledge(self, message: Incoming) -> None:
        """Mark a message, quietly, as remembered."""

    async def history(
        self,
        place: Place,
        *,
        after: str | None,
        limit: int,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Sequence[Incoming]:
        """Return the newest `limit` messages after an id, oldest first. A thread's include the one that began it.

        Those from before `since` are not wanted, and a platform may save itself fetching them. Those from `until` on
        are left out, and do not count.
        """

    async def locate(self, place: Place) -> Place:
        """Describe, as it is now, a conversation of which only the ids are known."""

    async def groups(self, workspace: str) -> Mapping[str, str]:
        """Return the names of a workspace's roles or user groups, by id."""

    async def join(self, place: Place) -> None:
        """Enter a channel that the bot is not in, or raise with what an admin must do for that."""

    def link(self, place: Place, message_id: str) -> str | None:
        """Return the address of a message."""


class CommandHandler(Protocol):
    """Answers commands, buttons, forms and menu items."""

    async def command(self, caller: Caller, group: str, name: str, options: Mapping[str, str]) -> View:
        """Run a command whose options the platform has parsed. It may be slow, so acknowledge first."""

    async def command_line(self, caller: Caller, line: str) -> View:
        """Run a typed command. A picked user, channel or group is written `<@id>`, `<#id>` or `<&id>`."""

    async def press(self, caller: Caller, action: str, values: Mapping[str, str] | None = None) -> View | Form:
        """Take a button's press or a form's values. The answer replaces a private view that held the button."""

    async def message_action(self, caller: Caller, name: str, message: Incoming) -> View:
        """Run an item of a message's menu."""

    async def suggest(self, caller: Caller, group: str, name: str, option: str, typed: Mapping[str, str]) -> list[str]:
        """Complete an option, given all that has been typed: at most 25 values of at most 100 characters."""

    async def home(self, caller: Caller) -> View:
        """Show a person's own page, with a search. `caller.place` is their DM."""


class Core(Protocol):
    """The bot, as a platform sees it. Event methods return once the change is committed, and never wait for a model."""

    @property
    def commands(self) -> CommandHandler: ...

    @property
    def is_shared(self) -> bool:
        """Whether other processes may serve the same memory, and it holds their workspaces too."""

    def listener(self, workspace: str) -> Listener | None:
        """Return the way to exchange changes with other processes that hear a workspace, if there can be any."""

    async def connected(
        self, workspaces: Collection[str], places: Collection[Place], down: Collection[str] = ()
    ) -> None:
        """Catch up on `places`, the conversations now in sight. Stored workspaces that are not listed were left.

        Those that are `down` are in an outage, and are listed too.
        """

    async def joined_others(self, workspaces: Collection[str], places: Collection[Place]) -> None:
        """Do as `connected` does, but read no history: another process has heard these workspaces all along."""

    @property
    def is_catching_up(self) -> bool:
        """Whether something that was missed is still to be stored, apart from the gaps."""

    async def workspace_down(self, workspace: str) -> None:
        """Note that a workspace is in an outage, in which nothing of it is heard."""

    async def workspace_back(self, workspace: str, places: Collection[Place]) -> None:
        """Catch up on the conversations in sight of a workspace whose outage has ended."""

    async def missed(self, place: Place, time: datetime) -> None:
        """Have a message that could not be translated read from history later. `place` need only suit `locate`."""

    async def stored_channels(self, workspace: str) -> Collection[str]:
        """List the channels of which anything is stored, so that one deleted during downtime can be noticed."""

    async def latest_stored(self, place: Place) -> str | None:
        """Return the id of a conversation's newest stored message, whichever process heard it."""

    async def recently_stored(self, workspace: str | None = None) -> tuple[datetime, Mapping[Place, Collection[str]]]:
        """Return when events were last heard, and the messages that are worth checking for later deletes and edits."""

    async def receive(self, message: Incoming) -> None:
        """Take a new message, but never the bot's own. A second delivery changes nothing."""

    async def idle(self, *, writes: bool) -> None:
        """Wait until every message so far is answered and, with `writes`, read for facts."""

    async def edit(self, message: Incoming) -> None:
        """Take a message as it is now. The same text changes nothing. A place with no visibility is only its ids.

        The document of a file that it no longer has is erased. If it has come to address the bot, it is answered.
        """

    async def refresh(self, message: Incoming) -> None:
        """Take an update in which the author's words are as they were: a link's preview, a pin, a file taken away."""

    async def pinned(self, workspace: str, channel: str, message_id: str, on: bool) -> None:
        """Note whether a message is pinned. `channel` may be a thread's id."""

    async def file_deleted(self, workspace: str, file: str) -> None:
        """Erase the documents read from a deleted file, which is named by its `Attachment.id`."""

    async def delete(self, workspace: str, channel: str, ids: Collection[str]) -> None:
        """Erase deleted messages, the bot's own too. `channel` may be a thread's id."""

    async def workspace_joined(self, place: Place, time: datetime) -> None:
        """Note that the bot was added to a place's workspace not long ago, and can post there. It may be told again."""

    async def joined(self, place: Place) -> None:
        """Note that the bot was invited to a channel."""

    async def place_changed(self, place: Place) -> None:
        """Note a channel's new name, category or visibility."""

    async def place_renumbered(self, workspace: str, old: str, new: str) -> None:
        """Note that a channel's id has changed."""

    async def place_deleted(self, workspace: str, channel: str) -> None:
        """Erase a deleted channel with its threads, or, given a thread's id, that thread."""

    async def workspace_left(self, workspace: str) -> None:
        """Erase a workspace that removed the bot."""
