"""Read a conversation's past."""

import heapq
import logging
import re
from contextlib import aclosing
from datetime import datetime

from bot.platforms.slack.api import SlackApi, SlackError, ignoring
from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.text.messages import is_spoken, time_of
from memory.records.entries import Place

MESSAGE_ID = re.compile(r"\d{1,11}\.\d+")
# Each takes a call, and Slack allows about 50 a minute.
MAX_THREADS = 10
# This many are read however old they are, since an old thread may have new replies.
LOOK_BACK_MESSAGES = 200
PAGE_REPLIES = 1000

log = logging.getLogger(__name__)


async def read_history(
    api: SlackApi, place: Place, after: str | None, limit: int, until: datetime | None, *, patient: bool
) -> list[Json]:
    """Return the newest `limit` messages after an id and before a time, oldest first.

    A thread's begin with its root. A channel's include the replies in its latest threads.
    """
    latest = f"{until.timestamp():.6f}" if until else None
    if place.thread:
        found = await _thread(api, place.channel, place.thread, after, latest, patient=patient)
        found = [_as_head(message) if message["ts"] == place.thread else message for message in found]
    else:
        found = await _channel(api, place.channel, after, latest, limit)
    spoken = {m["ts"]: m for m in found if is_spoken(m) and _is_after(m["ts"], after)}
    root = [spoken.pop(place.thread)] if place.thread in spoken else []
    rest = sorted(spoken.values(), key=lambda message: time_of(message["ts"]))
    return (root + rest[max(len(root) + len(rest) - limit, 0) :])[:limit]


def position_of(ts: str) -> int:
    """Give a message's id as a number."""
    return int(ts.replace(".", ""))


def id_at(position: int) -> str:
    """Give a number as a message's id."""
    return "{}.{:06}".format(*divmod(position, 10**6))


async def messages_in(api: SlackApi, channel: str, thread: str, positions: range) -> list[Json]:
    """Read a conversation's messages at some positions, oldest first. There are none if Slack refuses for good."""
    method, which = ("conversations.replies", {"ts": thread}) if thread else ("conversations.history", {})
    oldest, latest = id_at(positions.start - 1), id_at(positions.stop)
    try:
        found = [m async for m in api.pages(method, "messages", channel=channel, oldest=oldest, latest=latest, **which)]
    except SlackError as error:
        if error.may_pass:
            raise
        log.warning("Slack withheld the history of channel %s: %s", channel, error)
        return []
    return sorted((m for m in found if position_of(m["ts"]) in positions), key=lambda m: position_of(m["ts"]))


async def _channel(api: SlackApi, channel: str, after: str | None, latest: str | None, limit: int) -> list[Json]:
    found: list[Json] = []
    pages = api.pages("conversations.history", "messages", channel=channel, latest=latest, limit=LOOK_BACK_MESSAGES)
    async with aclosing(pages) as newest_first:
        async for message in newest_first:
            found.append(message)
            if len(found) >= LOOK_BACK_MESSAGES and (len(found) >= limit or not _is_after(message["ts"], after)):
                break
    active = [m for m in found if m.get("latest_reply") and _is_after(m["latest_reply"], after)]
    for root in heapq.nlargest(MAX_THREADS, active, key=lambda m: time_of(m["latest_reply"])):
        found += await _thread(api, channel, root["ts"], after, latest)
    return found


async def _thread(
    api: SlackApi, channel: str, thread: str, after: str | None, latest: str | None, *, patient: bool = True
) -> list[Json]:
    pages = api.pages(
        "conversations.replies",
        "messages",
        channel=channel,
        ts=thread,
        oldest=after,
        latest=latest,
        patient=patient,
        limit=PAGE_REPLIES,
    )
    with ignoring("thread_not_found"):
        return [message async for message in pages]
    return []


def _as_head(message: Json) -> Json:
    """People also reply to notices, such as a new topic or a huddle. There a notice counts as a post of Slack's."""
    if is_spoken(message) or message.get("subtype") == "tombstone":
        return message
    return {**message, "subtype": "bot_message", "user": None, "bot_id": "USLACK", "username": "Slack"}


def _is_after(ts: str, after: str | None) -> bool:
    return after is None or time_of(ts) > time_of(after)
