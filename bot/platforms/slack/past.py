"""The past of Slack's channels: messages with their threads, pins and canvases."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from bot.platforms.slack.api import ignoring
from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.text.messages import is_spoken, time_of
from bot.platforms.slack.workspace import Workspace
from bot.protocol.events import Incoming, Person
from bot.protocol.past import Page
from bot.protocol.platform import PlatformError
from memory.records.entries import Place
from memory.records.learning import Part, Source

# The most that Slack recommends.
PAGE_MESSAGES = 200
PAGE_CANVASES = 20
_FIRST_CHANNELS = datetime(2013, 8, 1, tzinfo=UTC)


class SlackPast:
    """The `Past` for Slack. Its own cursors expire, so a message's id stands in their place."""

    sources: Sequence[Source] = (Source.PINS, Source.CANVASES, Source.MESSAGES)
    # Slack allows about 50 pages a minute.
    pause_seconds = 2.0

    def __init__(self, workspace: Callable[[], Workspace]) -> None:
        self._workspace = workspace

    async def channels(self, workspace: str) -> Sequence[Place]:
        channels = self._workspace().channels
        places = [await channels.place(channel) for channel in list(await channels.joined())]
        return [place for place in places if place.workspace == workspace]

    async def created(self, place: Place) -> datetime:
        described = (await self._workspace().api.get("conversations.info", channel=place.channel))["channel"]
        return max(datetime.fromtimestamp(described.get("created") or 0, UTC), _FIRST_CHANNELS)

    async def read(self, part: Part) -> Page:
        if await self._workspace().channels.find(part.place.channel) is None:
            raise PlatformError("I am not in that channel: invite me to it.")
        if part.source is Source.MESSAGES:
            return await (self._replies(part) if part.place.thread else self._messages(part))
        # An app from an older manifest may lack these scopes, and `doctor` says so.
        with ignoring("missing_scope"):
            return await (self._pins(part) if part.source is Source.PINS else self._canvases(part))
        return Page()

    async def author(self, message: Incoming) -> Person:
        return message.author

    async def announce(self, place: Place, text: str) -> None:
        await self._workspace().poster.post(place, text, None)

    async def _messages(self, part: Part) -> Page:
        within: Json = {"oldest": _ts(part.since), "latest": part.cursor or _ts(part.until), "limit": PAGE_MESSAGES}
        answer = await self._workspace().api.get("conversations.history", channel=part.place.channel, **within)
        found = answer.get("messages") or []
        return replace(
            await self._page(part, found),
            cursor=min((each["ts"] for each in found), key=time_of, default=None) if _has_more(answer) else None,
            threads={each["ts"]: each["reply_count"] for each in found if each.get("reply_count")},
        )

    async def _replies(self, part: Part) -> Page:
        """A thread comes oldest first, and each page begins with its root, which belongs to the channel."""
        channel, root = part.place.channel, part.place.thread
        within: Json = {"oldest": part.cursor or _ts(part.since), "limit": PAGE_MESSAGES}
        with ignoring("thread_not_found"):
            answer = await self._workspace().api.get("conversations.replies", channel=channel, ts=root, **within)
            found = [m for m in answer.get("messages") or () if m["ts"] != root and time_of(m["ts"]) < part.until]
            last = max((each["ts"] for each in found), key=time_of, default=None)
            return replace(await self._page(part, found), cursor=last if _has_more(answer) else None)
        return Page()

    async def _pins(self, part: Part) -> Page:
        items = (await self._workspace().api.get("pins.list", channel=part.place.channel)).get("items") or ()
        pinned = [item["message"] for item in items if item.get("message")]
        return replace(await self._page(part, pinned), pinned=[message["ts"] for message in pinned])

    async def _canvases(self, part: Part) -> Page:
        workspace, channel, number = self._workspace(), part.place.channel, int(part.cursor or 1)
        answer = await workspace.api.get(
            "files.list", channel=channel, types="canvas", count=PAGE_CANVASES, page=number
        )
        said = []
        for file in answer.get("files") or ():
            shared = {"ts": f"{file.get('created') or 0}.000000", "user": file.get("user"), "files": [file]}
            # Each version has an id of its own, so that learning again replaces the document.
            version = f"{file['id']}-{file.get('updated') or 0}"
            said.append(replace(await workspace.translator.incoming(channel, shared), id=version))
        return Page(said, str(number + 1) if number < (answer.get("paging") or {}).get("pages", 0) else None)

    async def _page(self, part: Part, found: Sequence[Json]) -> Page:
        translate, channel = self._workspace().translator.incoming, part.place.channel
        return Page(
            [await translate(channel, message) for message in found if is_spoken(message)],
            pinned=[message["ts"] for message in found if channel in (message.get("pinned_to") or ())],
        )


def _ts(time: datetime) -> str:
    return f"{time.timestamp():.6f}"


def _has_more(answer: Json) -> bool:
    return bool(answer.get("has_more") or (answer.get("response_metadata") or {}).get("next_cursor"))
