"""The conversations that the bot is in, right now."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import suppress

from bot.platforms.slack import PLATFORM
from bot.platforms.slack.api import RATE_LIMITED, SlackApi, SlackError, ignoring
from bot.platforms.slack.audience import Channel
from bot.platforms.slack.cache import Cache
from bot.platforms.slack.text.markup import Json
from memory.records.entries import Place, Visibility

# No event reports a pending invitation to share, so a channel in which the bot answers is described again this often.
DESCRIPTION_SECONDS = 60
CHANNEL_TYPES = "public_channel,private_channel,mpim"
_SHARED = ("is_ext_shared", "is_pending_ext_shared", "is_org_shared", "is_shared")

log = logging.getLogger(__name__)


def _channel_of(conversation: Json) -> Channel:
    return Channel(
        conversation["id"],
        public=not any(map(conversation.get, ("is_private", "is_group", "is_mpim", "is_im"))),
        direct=bool(conversation.get("is_im")),
        # Every DM of an Enterprise organisation is marked as shared among its workspaces.
        shared=any(map(conversation.get, _SHARED[:2] if conversation.get("is_im") else _SHARED)),
        name=conversation.get("name") or "",
    )


class Channels:
    """Whatever cannot be looked up is out of sight.

    `counted` is told each channel's size as Slack gives it, and `opened` the person and the id of each new DM.
    """

    def __init__(
        self,
        api: SlackApi,
        team: str,
        clock: Callable[[], float],
        counted: Callable[[str, int], None],
        opened: Callable[[str, str], None],
    ) -> None:
        self._api, self._team, self._counted, self._opened = api, team, counted, opened
        self._joined = Cache(self._fetch_joined, clock)
        self._described = Cache(self._describe, clock, DESCRIPTION_SECONDS)
        # Channels that were taken off the list until they are described again.
        self._doubted: set[str] = set()
        # How often each has changed, which tells a description that an event has overtaken.
        self._changes: Counter[str] = Counter()
        # A person's DM with the bot never changes its id.
        self._dm_ids: dict[str, str] = {}
        self._dms: dict[str, Channel] = {}

    async def joined(self) -> Mapping[str, Channel]:
        """Return the channels and group DMs that the bot is in."""
        for channel in list(self._doubted):
            await self.confirm(channel)
        try:
            return await self._joined.get()
        except SlackError as error:
            log.warning("The bot's channels could not be listed, so their memory is withheld: %s", error)
            return {}

    async def find(self, channel: str) -> Channel | None:
        """Return a conversation, if the bot is in it."""
        if channel in self._dms:
            return self._dms[channel]
        listed = self._joined.peek()
        if listed is None and not self._api.is_limited("users.conversations"):
            listed = dict(await self.joined())
        try:
            return (listed or {}).get(channel) or await self._described.get(channel)
        except SlackError as error:
            if error.code == RATE_LIMITED:
                with suppress(SlackError):
                    return await self._describe(channel, patient=True)
            log.warning("A conversation could not be looked up, so its memory is withheld: %s", error)
            return None

    async def confirm(self, channel: str) -> None:
        """Describe a channel again, unless that was done just now. If Slack cannot at once, what is known stands."""
        if channel not in self._dms:
            with suppress(SlackError):
                await self._described.get(channel)

    def may_be_in(self, channel: str) -> bool:
        """Tell whether a channel could be one of the bot's, without asking."""
        listed = self._joined.peek()
        return listed is None or channel in listed or channel in self._doubted

    async def place(self, channel: str, thread: str = "") -> Place:
        """Describe a conversation. One that is out of sight is isolated."""
        return self._place(channel, thread, await self.find(channel))

    async def in_sight(self) -> list[Place]:
        """Return every conversation that the bot is in, DMs too, or raise SlackError."""
        joined = await self._joined.get()
        async for dm in self._api.pages("users.conversations", "channels", types="im"):
            if dm.get("user") and not _channel_of(dm).shared:
                self.note_dm(dm["user"], dm["id"])
        return [self._place(channel.id, "", channel) for channel in (*joined.values(), *self._dms.values())]

    async def dm_with(self, user: str) -> Channel:
        """Return a person's DM with the bot, or raise SlackError."""
        if user not in self._dm_ids:
            self.note_new_dm(user, (await self._api.post("conversations.open", users=user))["channel"]["id"])
        return self._dms[self._dm_ids[user]]

    def known_dm_with(self, user: str) -> Channel | None:
        """Return a person's DM with the bot, if there is one already."""
        return self._dms.get(self._dm_ids.get(user, ""))

    def note_dm(self, user: str, channel: str) -> None:
        """Learn of a person's DM with the bot."""
        self._dm_ids[user] = channel
        self._dms[channel] = Channel(channel, direct=True)

    def note_new_dm(self, user: str, channel: str) -> None:
        """Learn of one that no list may have had."""
        if self._dm_ids.get(user) != channel:
            self.note_dm(user, channel)
            self._opened(user, channel)

    def channel_changed(self, channel: str) -> None:
        """Stop trusting what is known of a channel."""
        self._changes[channel] += 1
        self._doubted.add(channel)
        self._described.drop(channel)
        self._list(channel, None)

    async def renew(self) -> None:
        """List the channels again, or raise SlackError."""
        await self._joined.renew()

    def clear(self) -> None:
        """Stop trusting anything, since events were missed."""
        self._changes[""] += 1
        self._doubted.clear()
        self._joined.clear()
        self._described.clear()

    def _place(self, channel: str, thread: str, known: Channel | None) -> Place:
        visibility, name = (known.visibility, known.name) if known else (Visibility.ISOLATED, "")
        return Place(self._team, channel, thread, visibility=visibility, name=name, platform=PLATFORM)

    def _list(self, channel: str, found: Channel | None) -> None:
        def change(joined: dict[str, Channel]) -> None:
            if found and not found.direct:
                joined[channel] = found
            else:
                joined.pop(channel, None)

        self._joined.change("", change)

    async def _fetch_joined(self, _: str) -> dict[str, Channel]:
        listed = self._api.pages("users.conversations", "channels", types=CHANNEL_TYPES)
        return {found["id"]: _channel_of(found) async for found in listed}

    async def _describe(self, channel: str, *, patient: bool = False) -> Channel | None:
        before = self._changes[""], self._changes[channel]
        conversation: Json = {"id": channel, "is_member": False}
        with ignoring("channel_not_found"):
            asked = self._api.get("conversations.info", channel=channel, include_num_members="true", patient=patient)
            conversation = (await asked)["channel"]
        if before != (self._changes[""], self._changes[channel]):
            return await self._describe(channel, patient=patient)
        # Slack describes any public channel, but shows a private conversation only to those in it.
        described = _channel_of(conversation)
        found = described if conversation.get("is_member", not described.public) else None
        self._doubted.discard(channel)
        self._list(channel, found)
        if "num_members" in conversation:
            self._counted(channel, conversation["num_members"])
        return found
