"""Keep what was looked up in step with the events that report a change."""

from cachetools import FIFOCache

from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.workspace import Workspace

CHANGES = frozenset({"channel_rename", "group_rename", "channel_shared", "channel_unshared"})
DEPARTURES = frozenset({"channel_left", "group_left"})
DELETIONS = frozenset({"channel_deleted", "group_deleted"})
# Slack has no event for these, only a notice in the channel.
CONVERSIONS = frozenset({"channel_convert_to_private", "channel_convert_to_public"})
_MEMBERSHIPS = frozenset({"member_joined_channel", "member_left_channel"})
# Events overtake one another by moments, so only the latest need to be compared.
MOST_REMEMBERED = 10_000


class Changes:
    """An event that comes late may have been undone since, so it only casts doubt."""

    def __init__(self, workspace: Workspace) -> None:
        self._me, self._people = workspace.identity.user, workspace.people
        self._channels, self._members = workspace.channels, workspace.members
        self._times: FIFOCache[tuple[str, str], float] = FIFOCache(MOST_REMEMBERED)

    def note(self, kind: str, channel: str, event: Json, *, is_retry: bool) -> None:
        """Take any event."""
        if kind in _MEMBERSHIPS and event["user"] != self._me:
            if self._is_late(channel, event["user"], event) or is_retry:
                self._members.doubt(channel, event["user"])
            else:
                self._members.moved(channel, event["user"], joined=kind == "member_joined_channel")
        elif kind in _MEMBERSHIPS:
            self._bot_moved(channel)
        elif kind == "channel_id_changed":
            self._bot_moved(channel)
            self._bot_moved(event["new_channel_id"])
        # Slack reports the renaming and the deletion of every public channel.
        elif kind in DEPARTURES | DELETIONS and self._channels.may_be_in(channel):
            self._bot_moved(channel)
        elif kind in CHANGES | CONVERSIONS and self._channels.may_be_in(channel):
            self._channels.channel_changed(channel)
        elif kind == "user_change":
            user = event["user"]
            in_doubt = self._is_late("", user["id"], event) or is_retry or "profile" not in user
            self._people.user_changed(user["id"], None if in_doubt else user)
        elif kind.startswith("subteam_"):
            self._people.groups_changed()

    def _bot_moved(self, channel: str) -> None:
        self._channels.channel_changed(channel)
        self._members.bot_moved(channel)

    def _is_late(self, channel: str, user: str, event: Json) -> bool:
        time, latest = float(event.get("event_ts") or 0), self._times.get((channel, user), 0)
        self._times[channel, user] = max(time, latest)
        return time < latest
