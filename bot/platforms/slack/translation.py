"""Turn Slack's messages into the bot's."""

import asyncio
import re
from functools import partial

from bot import slack_text
from bot.platforms.slack.api import Identity, SlackApi
from bot.platforms.slack.audience import Standing
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.people import MAX_SINGLE_LOOKUPS, People
from bot.protocol.events import Attachment, Incoming, Person
from bot.slack_text import Json, Names
from memory.records import Role, Visibility


class Translator:
    """Every copy of a message, whichever event or call brought it, translates alike."""

    def __init__(self, api: SlackApi, identity: Identity, people: People, channels: Channels) -> None:
        self._api, self._me, self._people, self._channels = api, identity, people, channels
        self._leading_mention = re.compile(rf"\A\s*<@{re.escape(identity.user)}(?:\|[^<>]*)?>[\s,:]*")

    def is_own(self, message: Json) -> bool:
        """Tell whether the bot posted a message."""
        return message.get("user") == self._me.user or (message.get("bot_id") or "-") == self._me.bot

    async def incoming(self, channel: str, message: Json) -> Incoming:
        """Translate a message of a conversation."""
        markup = slack_text.markup_of(message)
        mentioned = slack_text.referenced(markup, "@")
        said = self._leading_mention.sub("", markup)
        place, (author, role, integration), names = await asyncio.gather(
            self._channels.place(channel, slack_text.thread_of(message)), self._author(message), self._names(said)
        )
        return Incoming(
            place=place,
            id=message["ts"],
            author=author,
            time=slack_text.time_of(message["ts"]),
            text=slack_text.plain_text(said, names),
            role=role,
            addressed=role is Role.PERSON and (self._me.user in mentioned or place.visibility is Visibility.DM),
            quoted=await self._forwarded(message),
            mentions=tuple(user for user in mentioned if user != self._me.user),
            attachments=tuple(self._attachment(file) for file in message.get("files") or () if file.get("name")),
            integration=integration,
        )

    async def _forwarded(self, message: Json) -> Incoming | None:
        # Not the preview of a link to a message, which Slack may hide from those who cannot open it.
        for shared in message.get("attachments") or ():
            if all(map(shared.get, ("is_share", "channel_id", "ts"))) and not slack_text.is_integration(message):
                original = {"ts": str(shared["ts"]), "user": shared.get("author_id"), "text": shared.get("text")}
                return await self.incoming(shared["channel_id"], original)
        return None

    async def _author(self, message: Json) -> tuple[Person, Role, str]:
        if self.is_own(message):
            return Person(self._me.user, self._me.name), Role.ASSISTANT, ""
        user = message.get("user")
        account = await self._people.account(user) if user else None
        bot_user = account.person if account and account.standing is Standing.BOT else None
        if user and not bot_user and not slack_text.is_integration(message):
            return await self._people.person(user), Role.PERSON, ""
        # An admin can pick an app's bot user in a command. A webhook has none.
        integration = bot_user.id if bot_user else message.get("bot_id") or "unknown"
        if alias := message.get("username"):
            return Person(f"{integration}:{alias}", alias), Role.INTEGRATION, integration
        name = bot_user.name if bot_user else (message.get("bot_profile") or {}).get("name") or integration
        return Person(integration, name), Role.INTEGRATION, integration

    async def _names(self, markup: str) -> Names:
        users = slack_text.referenced(markup, "@")[:MAX_SINGLE_LOOKUPS]
        accounts = await asyncio.gather(*map(self._people.account, users))
        rooms = await self._channels.rooms() if "<#" in markup else {}
        groups = await self._people.groups() if "<!subteam" in markup else ()
        return Names(
            users={account.person.id: account.person.name for account in accounts},
            # Slack hides a private channel's name from those who are not in it.
            channels={room.id: room.name for room in rooms.values() if room.public},
            groups={group.id: group.handle for group in groups},
        )

    def _attachment(self, file: Json) -> Attachment:
        url = file.get("url_private_download") or file.get("url_private") or ""
        media_type = file.get("mimetype") or "application/octet-stream"
        return Attachment(file["name"], media_type, file.get("size") or 0, partial(self._api.download, url))
