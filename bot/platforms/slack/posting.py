"""Post in conversations."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from bot.platforms.slack import agent_view, blocks, mrkdwn
from bot.platforms.slack.api import RATE_LIMITED, Identity, SlackApi, SlackError
from bot.platforms.slack.text.markup import Json, escape
from bot.platforms.streaming import StreamingDraft
from bot.protocol.events import Incoming
from bot.protocol.platform import Draft, Posted
from bot.protocol.views import Button
from memory.records.entries import Place, Visibility
from memory.worker import cancel_all

# chat.update allows about 50 calls a minute in a whole workspace.
EDIT_INTERVAL_SECONDS = 1.5
LIMITED_SECONDS = 60
MOST_OWED = 500
WORKING_REACTION = "eyes"
RECEIPT_REACTION = "brain"
# Posts and edits have different defaults, so both say how text is to be read.
LITERAL: dict[str, Any] = {"parse": "none", "link_names": False}
NO_PREVIEWS: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False}

log = logging.getLogger(__name__)


def reply_thread(message: Incoming) -> str:
    """Return the thread in which to answer: the message's own or, outside a DM, a new one under it."""
    return message.place.thread or ("" if message.place.visibility is Visibility.DM else message.id)


def _reaction(message: Incoming, name: str) -> dict[str, Any]:
    return {"channel": message.place.channel, "timestamp": message.id, "name": name}


class Poster:
    """The bot's posts and reactions."""

    def __init__(self, api: SlackApi, identity: Identity) -> None:
        self._api, self._identity = api, identity
        self._drafts = 0
        # Calls that wait for their rate limit.
        self._owed: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def reply(self, message: Incoming) -> AsyncIterator[Draft]:
        """Start a reply. Socket Mode has no typing indicator, so the message wears a reaction meanwhile."""
        in_session = await agent_view.begin(self._api, self._identity, message)
        channel, thread = message.place.channel, reply_thread(message) or (message.id if in_session else "")

        async def send(markdown: str, _index: int, buttons: Sequence[Button]) -> str:
            return await self._send(channel, thread, blocks.post(markdown, buttons))

        async def edit(ts: str, markdown: str, buttons: Sequence[Button]) -> None:
            # Edits share one limit, and posts do not. A draft that cannot be edited is posted afresh.
            content = blocks.post(markdown, buttons)
            await self._api.post("chat.update", channel=channel, ts=ts, patient=False, **content, **LITERAL)

        async def delete(ts: str) -> None:
            await self._call_soon("chat.delete", channel=channel, ts=ts)

        self._drafts += 1
        # A session shows its own status.
        working = None if in_session else asyncio.create_task(self._show_work(message))
        try:
            interval = EDIT_INTERVAL_SECONDS * self._drafts
            if self._api.is_limited("chat.update"):
                interval = LIMITED_SECONDS
            async with StreamingDraft(
                send=send, edit=edit, delete=delete, split=mrkdwn.split_to_fit, interval_seconds=interval
            ) as draft:
                yield draft
        finally:
            self._drafts -= 1
            # Slack leaves the status as it is when a reply is posted.
            if in_session:
                await self._call_soon(agent_view.SET_STATUS, **agent_view.status(message, agent_view.DONE))
            if working and await working:
                await self._call_soon("reactions.remove", **_reaction(message, WORKING_REACTION))

    async def post(
        self, place: Place, markdown: str, ping: str | None, buttons: Sequence[Button] = ()
    ) -> Sequence[Posted]:
        """Post Markdown, mentioning only `ping`."""
        posts: list[Posted] = []
        parts = await asyncio.to_thread(mrkdwn.split_to_fit, markdown)
        for number, part in enumerate(parts, 1):
            mention = f"<@{escape(ping)}> " if ping and not posts else ""
            content = blocks.post(part, buttons if number == len(parts) else (), mention)
            posts.append(Posted(await self._send(place.channel, place.thread, content), part))
        return posts

    async def acknowledge(self, message: Incoming) -> None:
        """Mark a message as remembered."""
        await self._call_soon("reactions.add", **_reaction(message, RECEIPT_REACTION))

    async def close(self) -> None:
        """Give up the calls that still wait."""
        await cancel_all(self._owed)

    async def _send(self, channel: str, thread: str, content: Json) -> str:
        posted = await self._api.post(
            "chat.postMessage", channel=channel, thread_ts=thread or None, **content, **LITERAL, **NO_PREVIEWS
        )
        return str(posted["ts"])

    async def _show_work(self, message: Incoming) -> bool:
        """Tell whether the message now wears the reaction. Slack lets only about 20 a minute be taken off again."""
        if self._owed or self._api.is_limited("reactions.remove"):
            return False
        try:
            await self._api.post("reactions.add", patient=False, **_reaction(message, WORKING_REACTION))
        except SlackError as error:
            log.debug("A reaction was skipped: %s", error)
            return error.code == "already_reacted"
        return True

    async def _call_soon(self, method: str, *, patient: bool = False, **arguments: Any) -> None:
        """Make a call that no reply should wait for: now or, under a rate limit, later."""
        try:
            await self._api.post(method, patient=patient, **arguments)
        except SlackError as error:
            if error.code != RATE_LIMITED or len(self._owed) > MOST_OWED:
                log.log(logging.WARNING if method == "chat.delete" else logging.DEBUG, "A call was skipped: %s", error)
                return
            self._owed.add(task := asyncio.create_task(self._call_soon(method, patient=True, **arguments)))
            task.add_done_callback(self._owed.discard)
