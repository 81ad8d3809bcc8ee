"""Post in conversations."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager

from bot.platforms.slack import mrkdwn
from bot.platforms.slack.api import SlackApi, SlackError
from bot.platforms.streaming import StreamingDraft
from bot.protocol.events import Incoming
from bot.protocol.platform import Draft, Posted
from bot.slack_text import escape
from memory.records import Place, Visibility

# chat.update allows about 50 calls a minute in a whole workspace.
EDIT_INTERVAL_SECONDS = 1.5
WORKING_REACTION = "eyes"
RECEIPT_REACTION = "brain"
# Posts and edits have different defaults, so both say how text is to be read.
LITERAL = {"parse": "none", "link_names": False}
NO_PREVIEWS = {"unfurl_links": False, "unfurl_media": False}

log = logging.getLogger(__name__)


def reply_thread(message: Incoming) -> str:
    """Return the thread in which to answer: the message's own or, outside a DM, a new one under it."""
    return message.place.thread or ("" if message.place.visibility is Visibility.DM else message.id)


class Poster:
    """The bot's posts and reactions."""

    def __init__(self, api: SlackApi) -> None:
        self._api = api
        self._drafts = 0

    @asynccontextmanager
    async def reply(self, message: Incoming) -> AsyncIterator[Draft]:
        """Start a reply. Socket Mode has no typing indicator, so the message wears a reaction meanwhile."""
        channel, thread = message.place.channel, reply_thread(message)

        async def send(markdown: str, _index: int) -> str:
            return await self._send(channel, thread, mrkdwn.render(markdown))

        async def edit(ts: str, markdown: str) -> None:
            await self._api.post("chat.update", channel=channel, ts=ts, text=mrkdwn.render(markdown), **LITERAL)

        async def delete(ts: str) -> None:
            await self._api.post("chat.delete", channel=channel, ts=ts)

        self._drafts += 1
        working = asyncio.create_task(self._react("reactions.add", message, WORKING_REACTION))
        try:
            interval = EDIT_INTERVAL_SECONDS * self._drafts
            async with StreamingDraft(
                send=send, edit=edit, delete=delete, split=mrkdwn.split_to_fit, interval_seconds=interval
            ) as draft:
                yield draft
        finally:
            self._drafts -= 1
            if await working:
                await self._react("reactions.remove", message, WORKING_REACTION)

    async def post(self, place: Place, markdown: str, ping: str | None) -> Sequence[Posted]:
        """Post Markdown, mentioning only `ping`."""
        posts: list[Posted] = []
        for part in mrkdwn.split_to_fit(markdown):
            mention = f"<@{escape(ping)}> " if ping and not posts else ""
            posts.append(Posted(await self._send(place.channel, place.thread, mention + mrkdwn.render(part)), part))
        return posts

    async def acknowledge(self, message: Incoming) -> None:
        """Mark a message as remembered."""
        await self._react("reactions.add", message, RECEIPT_REACTION)

    async def _send(self, channel: str, thread: str, text: str) -> str:
        posted = await self._api.post(
            "chat.postMessage", channel=channel, thread_ts=thread or None, text=text, **LITERAL, **NO_PREVIEWS
        )
        return str(posted["ts"])

    async def _react(self, method: str, message: Incoming, name: str) -> bool:
        try:
            await self._api.post(method, channel=message.place.channel, timestamp=message.id, name=name)
        except SlackError as error:
            log.debug("A reaction was skipped: %s", error)
            return error.code == "already_reacted"
        return True
