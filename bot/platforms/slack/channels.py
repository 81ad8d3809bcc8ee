"""The conversations that the bot is in, and who is in them, right now."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping
from typing import TypeVar

from bot.platforms.slack.api import SlackApi, SlackError
from bot.platforms.slack.audience import Channel
from bot.platforms.slack.cache import Cache
from bot.slack_text import Json
from memory.records import Place, Visibility

PLATFORM = "slack"
# Events report most changes at once. This bounds the harm of the rest, such as a pending invitation to share.
CHANNEL_SECONDS = 60
_ROOMS = "public_channel,private_channel,mpim"
_SHARED = ("is_ext_shared", "is_pending_ext_shared", "is_org_shared", "is_shared")

T = TypeVar("T")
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
    """Whatever cannot be looked up is out of sight, and has no known members."""

    def __init__(self, api: SlackApi, team: str, clock: Callable[[], float]) -> None:
        self._api, self._team = api, team
        self._rooms = Cache(self._fetch_rooms, CHANNEL_SECONDS, clock)
        self._unlisted = Cache(self._fetch_unlisted, CHANNEL_SECONDS, clock)
        self._members = Cache(self._fetch_members, CHANNEL_SECONDS, clock)
        self._memberships = Cache(self._fetch_memberships, CHANNEL_SECONDS, clock)
        # A person's DM with the bot never changes its id.
        self._dm_ids: dict[str, str] = {}
        self._dms: dict[str, Channel] = {}

    async def rooms(self) -> Mapping[str, Channel]:
        """Return the channels and group DMs that the bot is in."""
        return await _known(self._rooms, "") or {}

    async def find(self, channel: str) -> Channel | None:
        """Return a conversation, if the bot is in it."""
        return self._dms.get(channel) or (await self.rooms()).get(channel) or await _known(self._unlisted, channel)

    async def place(self, channel: str, thread: str = "") -> Place:
        """Describe a conversation. One that is out of sight is isolated."""
        return self._place(channel, thread, await self.find(channel))

    async def in_sight(self) -> list[Place]:
        """Return every conversation that the bot is in, DMs too, or raise SlackError."""
        rooms = await self._rooms.get()
        async for dm in self._api.pages("users.conversations", "channels", types="im"):
            if dm.get("user") and not _channel_of(dm).shared:
                self.note_dm(dm["user"], dm["id"])
        return [self._place(channel.id, "", channel) for channel in (*rooms.values(), *self._dms.values())]

    async def dm_with(self, user: str) -> Channel:
        """Return a person's DM with the bot, or raise SlackError."""
        if user not in self._dm_ids:
            self.note_dm(user, (await self._api.post("conversations.open", users=user))["channel"]["id"])
        return self._dms[self._dm_ids[user]]

    def known_dm_with(self, user: str) -> Channel | None:
        """Return a person's DM with the bot, if there is one already."""
        return self._dms.get(self._dm_ids.get(user, ""))

    def note_dm(self, user: str, channel: str) -> None:
        """Learn of a person's DM with the bot."""
        self._dm_ids[user] = channel
        self._dms[channel] = Channel(channel, direct=True)

    async def members(self, channel: str) -> frozenset[str] | None:
        """Return everyone in a conversation, or None if that is unknown."""
        return await _known(self._members, channel)

    async def who_is_in(self, channels: Collection[str], users: Collection[str]) -> dict[str, frozenset[str]]:
        """Return, for each room, at least those of `users` who are in it. Ask by room or by user, whichever is less."""
        if sum(user not in self._memberships for user in users) < sum(room not in self._members for room in channels):
            joined = await asyncio.gather(*(_known(self._memberships, user) for user in users))
            if None not in joined:
                by_user = dict(zip(users, joined, strict=True))
                return {room: frozenset(u for u in users if room in (by_user[u] or ())) for room in channels}
        lists = await asyncio.gather(*map(self.members, channels))
        return {room: members or frozenset() for room, members in zip(channels, lists, strict=True)}

    def membership_changed(self, channel: str, user: str) -> None:
        """Stop trusting who is in a channel."""
        self._members.drop(channel)
        self._memberships.drop(user)

    def channel_changed(self, channel: str) -> None:
        """Stop trusting what is known of a channel."""
        self._rooms.drop()
        self._unlisted.drop(channel)
        self._members.drop(channel)
        self._memberships.clear()

    def clear(self) -> None:
        """Stop trusting anything, since events were missed."""
        for cache in (self._rooms, self._unlisted, self._members, self._memberships):
            cache.clear()

    def _place(self, channel: str, thread: str, known: Channel | None) -> Place:
        visibility, name = (known.visibility, known.name) if known else (Visibility.ISOLATED, "")
        return Place(self._team, channel, thread, visibility=visibility, name=name, platform=PLATFORM)

    async def _fetch_rooms(self, _: str) -> Mapping[str, Channel]:
        listed = self._api.pages("users.conversations", "channels", types=_ROOMS)
        return {room["id"]: _channel_of(room) async for room in listed}

    async def _fetch_unlisted(self, channel: str) -> Channel | None:
        try:
            conversation = (await self._api.get("conversations.info", channel=channel))["channel"]
        except SlackError as error:
            if error.code != "channel_not_found":
                raise
            return None
        # Slack describes any public channel, but shows a private conversation only to those in it.
        found = _channel_of(conversation)
        return found if conversation.get("is_member", not found.public) else None

    async def _fetch_members(self, channel: str) -> frozenset[str]:
        return frozenset([user async for user in self._api.pages("conversations.members", "members", channel=channel)])

    async def _fetch_memberships(self, user: str) -> frozenset[str]:
        listed = self._api.pages("users.conversations", "channels", types=_ROOMS, user=user)
        return frozenset([room["id"] async for room in listed])


async def _known(cache: Cache[T], key: str) -> T | None:
    try:
        return await cache.get(key)
    except SlackError as error:
        log.warning("A conversation could not be looked up, so its memory is withheld: %s", error)
        return None
