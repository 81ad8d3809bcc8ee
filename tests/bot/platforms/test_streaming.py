import asyncio
import itertools

import pytest

from bot.platforms.streaming import StreamingDraft
from bot.protocol.platform import PlatformError, Posted


class Channel:
    def __init__(self):
        self.posts, self.calls, self.ids = {}, [], itertools.count()
        self.open = asyncio.Event()
        self.open.set()

    async def send(self, text, index, buttons):
        self.calls.append("send")
        await self.open.wait()
        self.posts[post := str(next(self.ids))] = text
        return post

    async def edit(self, post, text, buttons):
        self.calls.append("edit")
        if post not in self.posts:
            raise PlatformError("Unknown message.")
        self.posts[post] = text

    async def delete(self, post):
        if self.posts.pop(post, None) is None:
            raise PlatformError("Unknown message.")

    def draft(self, interval=0.001):
        return StreamingDraft(
            send=self.send, edit=self.edit, delete=self.delete, split=str.split, interval_seconds=interval
        )


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.001)


async def test_quick_reply_is_a_single_post():
    channel = Channel()
    async with channel.draft(interval=60) as draft:
        draft.update("Hel")
        await asyncio.sleep(0)
        assert await draft.finish("Hello") == (Posted("0", "Hello"),)
    assert channel.calls == ["send"]
    assert channel.posts == {"0": "Hello"}


async def test_only_changed_posts_are_edited_and_surplus_ones_go():
    channel = Channel()
    async with channel.draft() as draft:
        draft.update("one tw three")
        await until(lambda: len(channel.posts) == 3)
        await draft.finish("one two")
    assert channel.posts == {"0": "one", "1": "two"}
    assert channel.calls.count("edit") == 1


async def test_reply_arrives_whole_after_its_preview_was_deleted():
    channel = Channel()
    async with channel.draft() as draft:
        draft.update("Hel")
        await until(lambda: channel.posts)
        channel.posts.clear()
        await draft.finish("Hello")
    assert list(channel.posts.values()) == ["Hello"]


async def test_cancelled_reply_takes_back_even_a_post_under_way():
    channel = Channel()
    channel.open.clear()

    async def write():
        async with channel.draft() as draft:
            draft.update("Hel")
            await asyncio.Event().wait()

    task = asyncio.create_task(write())
    await until(lambda: channel.calls)
    task.cancel()
    await asyncio.sleep(0)
    channel.open.set()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert next(channel.ids) == 1
    assert channel.posts == {}
