"""Reckoning the size of a history from a few pages, since no platform tells it."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from bot.protocol.past import Page, Past
from memory.records.entries import Place, Role
from memory.records.episodes import MAX_MESSAGES
from memory.records.learning import Part, Size, Source, size_of

# Pages of messages read for one preview. Talk comes in bursts, so a few long samples beat many short ones.
MOST_PAGES = 20
MOST_SPANS = 4
USUAL_MESSAGE_CHARS = 80


async def estimate(past: Past, channels: Sequence[Place], since: datetime, now: datetime, quiet_seconds: float) -> Size:
    """Sample some channels, storing nothing. Those past the first few are taken to be like them."""
    sampled, size = channels[:MOST_PAGES], Size()
    pages = MOST_PAGES // len(sampled)
    for place in sampled:
        size += await _messages(past, Part(place, Source.MESSAGES, since, now), pages, quiet_seconds)
        if Source.THREADS in past.sources:
            threads = await past.read(Part(place, Source.THREADS, since, now))
            size += replace(_size(threads, quiet_seconds), exact=threads.cursor is None)
    return size if len(sampled) == len(channels) else size.times(len(channels) / len(sampled))


async def _messages(past: Past, part: Part, pages: int, quiet_seconds: float) -> Size:
    """If one sample is not all, cut the channel's life into spans, and take the end of each as its usual pace."""
    spans = min(pages, MOST_SPANS)
    sample = await _sample(past, part, pages // spans)
    if sample.cursor is None:
        return _size(sample, quiet_seconds)
    start = max(part.since, await past.created(part.place))
    span, size = (part.until - start) / spans, Size(exact=False)
    for number in range(spans):
        end = part.until - number * span
        if number:
            sample = await _sample(past, replace(part, since=end - span, until=end), pages // spans)
        covered = end - min((message.time for message in sample.messages), default=end)
        factor = span / covered if sample.cursor is not None and covered else 1
        size += _size(sample, quiet_seconds).times(factor)
    return size


async def _sample(past: Past, part: Part, pages: int) -> Page:
    """Read some pages in a row, as one."""
    sample = Page(cursor="")
    for _ in range(pages):
        if sample.cursor is not None:
            page = await past.read(replace(part, cursor=sample.cursor))
            sample = Page([*sample.messages, *page.messages], page.cursor, threads={**sample.threads, **page.threads})
    return sample


def _size(page: Page, quiet_seconds: float) -> Size:
    size = size_of(((each.time, each.text) for each in page.messages if each.role is Role.PERSON), quiet_seconds)
    chars = size.chars / size.messages if size.messages else USUAL_MESSAGE_CHARS
    threads = (Size(count, count * chars, 1 + count // MAX_MESSAGES) for count in page.threads.values() if count)
    return sum(threads, size)
