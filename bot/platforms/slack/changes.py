"""Keep what was looked up in step with events, whichever process they came to."""

import json
from dataclasses import astuple, dataclass
from typing import Self

from cachetools import FIFOCache

from bot.platforms.slack.api import Identity
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.members import Members
from bot.platforms.slack.people import People, nameless
from bot.platforms.slack.text.markup import Json

CHANGES = frozenset({"channel_rename", "group_rename", "channel_shared", "channel_unshared"})
DEPARTURES = frozenset({"channel_left", "group_left"})
DELETIONS = frozenset({"channel_deleted", "group_deleted"})
# Slack has no event for these, only a notice in the channel.
CONVERSIONS = frozenset({"channel_convert_to_private", "channel_convert_to_public"})
_MEMBERSHIPS = frozenset({"member_joined_channel", "member_left_channel"})
# What the bot finds out for itself: a channel is not as it was described, a person has a DM, Slack drops events.
DIFFERS, DM, DROPPED = "differs", "dm", "dropped"
# Events overtake one another by moments, so only the latest need to be compared.
MOST_REMEMBERED = 10_000


@dataclass(frozen=True)
class Change:
    """What an event means for look-ups. It passes through the database, so it holds no name or text."""

    kind: str
    channel: str = ""
    user: str = ""
    new_id: str = ""
    # A user as they are now, unless that is in doubt.
    account: Json | None = None
    time: float = 0
    is_retry: bool = False

    def encoded(self) -> str:
        """Write it as text."""
        return json.dumps(astuple(self))

    @classmethod
    def decoded(cls, text: str) -> Self:
        """Read it back."""
        return cls(*json.loads(text))


class Changes:
    """An event that comes late may have been undone since, so it only casts doubt."""

    def __init__(self, me: Identity, people: People, channels: Channels, members: Members) -> None:
        self._me, self._people, self._channels, self._members = me.user, people, channels, members
        self._times: FIFOCache[tuple[str, str], float] = FIFOCache(MOST_REMEMBERED)
        # A token that is revoked stays so.
        self.is_revoked = False

    def note(self, kind: str, channel: str, event: Json, *, is_retry: bool) -> Change | None:
        """Take any event of this process's, and return the change that the others must `apply`, if any."""
        time = float(event.get("event_ts") or 0)
        if kind == "user_change":
            user = event["user"]
            now = None if self._is_late("", user["id"], time) or is_retry or "profile" not in user else user
            self._people.user_changed(user["id"], now)
            return Change(kind, user=user["id"], account=now and nameless(now), time=time)
        if kind in _MEMBERSHIPS:
            change = Change(kind, channel, event["user"], time=time, is_retry=is_retry)
        elif kind == "channel_id_changed":
            change = Change(kind, channel, new_id=event["new_channel_id"])
        elif kind in DEPARTURES | DELETIONS | CHANGES | CONVERSIONS or kind.startswith("subteam_"):
            change = Change(kind, channel)
        elif kind == "app_uninstalled" or (kind == "tokens_revoked" and self._me in event["tokens"].get("bot", ())):
            change = Change(kind)
        else:
            return None
        self.apply(change)
        return change

    def apply(self, change: Change) -> None:
        """Take a change, of any process's."""
        kind, channel, user = change.kind, change.channel, change.user
        if kind in _MEMBERSHIPS and user != self._me:
            if self._is_late(channel, user, change.time) or change.is_retry:
                self._members.doubt(channel, user)
            else:
                self._members.moved(channel, user, joined=kind == "member_joined_channel")
        elif kind == "user_change":
            self._people.standing_changed(user, None if self._is_late("", user, change.time) else change.account)
        elif kind.startswith("subteam_"):
            self._people.groups_changed()
        elif kind == DROPPED:
            self._members.clear()
        elif kind in ("app_uninstalled", "tokens_revoked"):
            self.is_revoked = True
        else:
            self._apply_to_channel(kind, channel, change)

    def _apply_to_channel(self, kind: str, channel: str, change: Change) -> None:
        # Slack reports the renaming and the deletion of every public channel.
        if kind in _MEMBERSHIPS or (kind in DEPARTURES | DELETIONS and self._channels.may_be_in(channel)):
            self._bot_moved(channel)
        elif kind == "channel_id_changed":
            self._bot_moved(channel)
            self._bot_moved(change.new_id)
        elif kind == DIFFERS or (kind in CHANGES | CONVERSIONS and self._channels.may_be_in(channel)):
            self._channels.channel_changed(channel)
        elif kind == DM:
            self._channels.note_dm(change.user, channel)

    def _bot_moved(self, channel: str) -> None:
        self._channels.channel_changed(channel)
        self._members.bot_moved(channel)

    def _is_late(self, channel: str, user: str, time: float) -> bool:
        latest = self._times.get((channel, user), 0)
        self._times[channel, user] = max(time, latest)
        return time < latest
