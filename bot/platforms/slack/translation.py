"""Turn Slack's messages into the bot's."""

import asyncio
import logging
import re
from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bot.platforms.slack.agent_view import viewed_channel
from bot.platforms.slack.api import Identity, SlackApi, SlackError
from bot.platforms.slack.audience import Standing
from bot.platforms.slack.cache import Cache
from bot.platforms.slack.channels import Channels
from bot.platforms.slack.people import People
from bot.platforms.slack.text.content import content_of, files_in
from bot.platforms.slack.text.files import is_stub
from bot.platforms.slack.text.markup import Json, Names, referenced
from bot.platforms.slack.text.messages import is_integration, spoken, thread_of, time_of, user_name
from bot.protocol.events import Attachment, File, Incoming, Person
from memory.records.entries import Role, Visibility

log = logging.getLogger(__name__)


class Translator:
    """Every copy of a message, whichever event or call brought it, translates alike."""

    def __init__(
        self, api: SlackApi, identity: Identity, people: People, channels: Channels, clock: Callable[[], float]
    ) -> None:
        self._api, self._me, self._people, self._channels = api, identity, people, channels
        self._files = Cache(self._fetch_file, clock)
        self._leading_mention = re.compile(rf"\A\s*<@{re.escape(identity.user)}(?:\|[^<>]*)?>[\s,:]*")

    def is_own(self, message: Json) -> bool:
        """Tell whether the bot posted a message."""
        return message.get("user") == self._me.user or (message.get("bot_id") or "-") == self._me.bot

    async def incoming(self, channel: str, message: Json, *, is_edit: bool = False) -> Incoming:
        """Translate a message of a conversation. An edit fails rather than lose a file that cannot be looked up."""
        message = await self._with_files(spoken(message) or message, is_edit=is_edit)
        has_links = any(each.get("is_msg_unfurl") for each in message.get("attachments") or ())
        content = content_of(message, channel, await self._public_channels() if has_links else ())
        mentioned = referenced(content.own, "@")
        content.own = self._leading_mention.sub("", content.own)
        place, (author, role, integration), names = await asyncio.gather(
            self._channels.place(channel, thread_of(message)),
            self._author(message),
            self._names(content.markup),
        )
        edited = (message.get("edited") or {}).get("ts")
        return Incoming(
            place=place,
            id=message["ts"],
            author=author,
            time=time_of(message["ts"]),
            text=content.text(names),
            role=role,
            addressed=role is Role.PERSON and (self._me.user in mentioned or place.visibility is Visibility.DM),
            mentions=tuple(user for user in mentioned if user != self._me.user),
            attachments=tuple(map(self._attachment, content.files)),
            integration=integration,
            unread=tuple(content.unread),
            tally=", ".join(f":{each['name']}: {each['count']}" for each in message.get("reactions") or ()),
            edited=time_of(edited) if edited else None,
            viewing=await self._name_of(viewed_channel(message)) if place.visibility is Visibility.DM else "",
        )

    async def _with_files(self, message: Json, *, is_edit: bool) -> Json:
        """Put the files themselves in place of their stubs."""
        stubs = [file["id"] for file in files_in(message) if is_stub(file)]
        if not stubs:
            return message
        found: dict[str, Json] = {}
        for file in dict.fromkeys(stubs):
            try:
                found[file] = await self._files.get(file)
            except SlackError as error:
                if is_edit and error.may_pass:
                    raise
                log.warning("A shared file could not be looked up: %s", error)
                found[file] = {"mode": "tombstone"} if error.code == "file_deleted" else {}

        def filled(part: Json) -> Json:
            return {**part, "files": [found.get(file.get("id"), file) for file in part.get("files") or ()]}

        return {**filled(message), "attachments": list(map(filled, message.get("attachments") or ()))}

    async def _fetch_file(self, file: str) -> Json:
        described: Json = (await self._api.get("files.info", file=file, patient=False))["file"]
        return described

    async def _author(self, message: Json) -> tuple[Person, Role, str]:
        if self.is_own(message):
            return Person(self._me.user, self._me.name), Role.ASSISTANT, ""
        user = message.get("user")
        account = await self._people.account(user) if user else None
        bot_user = account.person if account and account.standing is Standing.BOT else None
        if user and not bot_user and not is_integration(message):
            person = await self._people.person(user)
            # A message from another organisation brings its author's name along.
            name = user_name({"profile": message.get("user_profile")}) if person.name == user else ""
            return replace(person, name=name or person.name), Role.PERSON, ""
        # An admin can pick an app's bot user in a command. A webhook has none.
        integration = bot_user.id if bot_user else message.get("bot_id") or "unknown"
        if alias := message.get("username"):
            return Person(f"{integration}:{alias}", alias), Role.INTEGRATION, integration
        name = bot_user.name if bot_user else (message.get("bot_profile") or {}).get("name") or integration
        return Person(integration, name), Role.INTEGRATION, integration

    async def _names(self, markup: str) -> Names:
        groups = await self._people.groups() if "<!subteam" in markup else ()
        return Names(
            users=await self._people.names(referenced(markup, "@")),
            channels=await self._public_channels() if "<#" in markup else {},
            groups={group.id: group.handle for group in groups},
        )

    async def _name_of(self, channel: str) -> str:
        found = (await self._channels.joined()).get(channel) if channel else None
        return found.name if found else ""

    async def _public_channels(self) -> dict[str, str]:
        # Slack hides a private channel's name from those who are not in it.
        return {each.id: each.name for each in (await self._channels.joined()).values() if each.public}

    def _attachment(self, file: File) -> Attachment:
        read = partial(self._api.download, file.url)
        return Attachment(file.name, file.media_type, file.size, read, file.id, file.inline)
