"""Find the deletes and edits that happened while the bot was away, which Slack does not replay."""

import asyncio
import logging
from collections.abc import Collection
from datetime import UTC, datetime, timedelta
from typing import Any

from bot.platforms.inbox import report, without_waiting
from bot.platforms.slack.api import SlackError, ignoring
from bot.platforms.slack.events import Events
from bot.platforms.slack.history import MESSAGE_ID, id_at, position_of
from bot.platforms.slack.text.content import files_in
from bot.platforms.slack.text.files import is_deleted
from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.text.messages import time_of
from bot.platforms.slack.workspace import Workspace
from bot.protocol.platform import Core
from memory.records.entries import Place

log = logging.getLogger(__name__)

# Of the 50 calls a minute that each history method allows, the rest are left for catching up and for replies.
CALLS_AT_ONCE = 20
PAUSE_SECONDS = 60.0
MOST_CALLS = 200
PAGE_MESSAGES = 200
# A free workspace hides messages after 90 days, but still has them.
_SHOWN_FOR = timedelta(days=85)
# The time of an edit may be rounded down to the second.
_ROUNDING = timedelta(seconds=1)


class _OutOfCallsError(Exception):
    pass


class Recheck:
    """A page of history only raises suspicions. A message is erased once Slack, asked for it alone, denies it."""

    def __init__(self, workspace: Workspace, core: Core, events: Events) -> None:
        self._api, self._team, self._translator = workspace.api, workspace.identity.team, workspace.translator
        self._core, self._events = core, events
        self._calls = 0

    async def run(self) -> None:
        """Look through the conversations that were active shortly before, the latest first."""
        since, recent = await self._core.recently_stored()
        # Slack may deny the replies to a root that it hides.
        places = [p for p in recent if p.workspace == self._team and (not p.thread or _shown([p.thread]))]
        shown = {place: ids for place in places if (ids := _shown(recent[place]))}
        for done, place in enumerate(sorted(shown, key=lambda place: position_of(shown[place][-1]), reverse=True)):
            try:
                for ts in await self._suspects(place, shown[place], since):
                    await self._settle(place.channel, ts, since)
            except SlackError as error:
                report(f"Could not look for what was deleted in channel {place.channel}", error)
            except _OutOfCallsError:
                log.warning("%d Slack conversations were not searched for missed deletes.", len(shown) - done)
                return

    async def _suspects(self, place: Place, stored: list[str], since: datetime) -> list[str]:
        await self._pace()
        if place.thread:
            page = await self._replies(place.channel, place.thread, oldest=id_at(position_of(stored[0]) - 1)) or {}
        else:
            page = await self._api.get("conversations.history", channel=place.channel, limit=PAGE_MESSAGES)
        listed = {message["ts"]: message for message in page.get("messages") or ()}
        if (page.get("response_metadata") or {}).get("next_cursor"):
            # A thread's page has its oldest messages, and a channel's its newest.
            first, last = min(listed, default="~"), max(listed, default="")
            stored = [ts for ts in stored if (ts <= last if place.thread else ts >= first)]
        # The bot's answer to a mention is stored with the channel, though it stands in a thread.
        in_threads = {message.get("latest_reply") for message in listed.values()}
        return [ts for ts in stored if (self._has_changed(listed[ts], since) if ts in listed else ts not in in_threads)]

    def _has_changed(self, message: Json, since: datetime) -> bool:
        if message.get("subtype") == "tombstone" or any(map(is_deleted, files_in(message))):
            return True
        edited = (message.get("edited") or {}).get("ts") or "0"
        return time_of(edited) >= since - _ROUNDING and not self._translator.is_own(message)

    async def _settle(self, channel: str, ts: str, since: datetime) -> None:
        await self._pace()
        # In the channel's turn, or this text could replace that of a later edit.
        async with self._events.turn(channel):
            position = position_of(ts)
            page = await self._replies(channel, ts, oldest=id_at(position - 1), latest=id_at(position + 1))
            if page is None:
                await without_waiting(self._core.delete(self._team, channel, [ts]))
                return
            for message in page.get("messages") or ():
                if message["ts"] == ts and self._has_changed(message, since):
                    await without_waiting(self._events.changed(channel, message))

    async def _replies(self, channel: str, ts: str, **within: Any) -> Json | None:
        """Find any message, in a thread or not, with its replies. None means that there is no such message."""
        with ignoring("thread_not_found"):
            return await self._api.get("conversations.replies", channel=channel, ts=ts, limit=PAGE_MESSAGES, **within)
        return None

    async def _pace(self) -> None:
        if self._calls >= MOST_CALLS:
            raise _OutOfCallsError
        if self._calls and self._calls % CALLS_AT_ONCE == 0:
            await asyncio.sleep(PAUSE_SECONDS)
        self._calls += 1


def _shown(ids: Collection[str]) -> list[str]:
    """Pick the ids that Slack would show, oldest first."""
    horizon = datetime.now(UTC) - _SHOWN_FOR
    return sorted(ts for ts in ids if MESSAGE_ID.fullmatch(ts) and time_of(ts) > horizon)
