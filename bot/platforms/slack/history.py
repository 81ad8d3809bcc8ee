"""Read a conversation's past."""

from contextlib import aclosing

from bot import slack_text
from bot.platforms.slack.api import SlackApi
from bot.slack_text import Json, time_of
from memory.records import Place

# Each takes a call, and Slack allows about 50 a minute.
MAX_THREADS = 10


async def read_history(api: SlackApi, place: Place, after: str | None, limit: int) -> list[Json]:
    """Return the newest `limit` messages after an id, oldest first.

    A thread's begin with its root. A channel's, given `after`, include the new replies in its recent threads.
    """
    if place.thread:
        found = await _thread(api, place.channel, place.thread, after)
    else:
        found = await _channel(api, place.channel, after, limit)
    spoken = {m["ts"]: m for m in found if slack_text.is_spoken(m) and _is_after(m["ts"], after)}
    root = [spoken.pop(place.thread)] if place.thread in spoken else []
    rest = sorted(spoken.values(), key=lambda message: time_of(message["ts"]))
    return (root + rest[max(len(root) + len(rest) - limit, 0) :])[:limit]


async def _channel(api: SlackApi, channel: str, after: str | None, limit: int) -> list[Json]:
    # Not cut at `after`, since a thread that began before it may have gone on.
    found: list[Json] = []
    async with aclosing(api.pages("conversations.history", "messages", channel=channel, limit=limit)) as newest_first:
        async for message in newest_first:
            found.append(message)
            if len(found) >= limit:
                break
    active = [m["ts"] for m in found if after and m.get("latest_reply") and _is_after(m["latest_reply"], after)]
    for thread in active[:MAX_THREADS]:
        found += await _thread(api, channel, thread, after)
    return found


async def _thread(api: SlackApi, channel: str, thread: str, after: str | None) -> list[Json]:
    return [m async for m in api.pages("conversations.replies", "messages", channel=channel, ts=thread, oldest=after)]


def _is_after(ts: str, after: str | None) -> bool:
    return after is None or time_of(ts) > time_of(after)
