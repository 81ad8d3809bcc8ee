"""Turn Discord's messages into the bot's, keeping the JSON that each came with."""

from dataclasses import replace
from datetime import timedelta
from functools import partial
from typing import Any

import discord
from discord.state import ConnectionState

from bot.platforms.discord import text
from bot.platforms.discord.connection import attempt
from bot.platforms.discord.places import Places
from bot.platforms.discord.text import Json
from bot.protocol.events import Attachment, File, Incoming, Person, Thread
from bot.protocol.platform import PlatformError
from bot.protocol.text import quotation
from memory.records.entries import Place, Role

# Without the Message Content intent, Discord does not count a mention of the bot's role as a mention of the bot.
WITHHELD = "[Discord hid this text from the bot, since it mentions the bot's role and not the bot itself.]"
REPLIED_TO = "the message that this replies to"
_OLD_EDIT = timedelta(hours=1)
_SPOKEN = (
    discord.MessageType.default,
    discord.MessageType.reply,
    discord.MessageType.chat_input_command,
    discord.MessageType.context_menu_command,
)


def is_spoken(message: discord.Message) -> bool:
    """Tell a message that someone wrote for the channel from a notice of Discord's or an ephemeral answer."""
    return message.type in _SPOKEN and not message.flags.ephemeral


def has_content(message: discord.Message) -> bool:
    """Tell a message from one that Discord withholds, or from an app's answer that is still to come."""
    return text.has_content(payload_of(message))


def may_have_new_text(message: discord.Message) -> bool:
    """Discord also sends an update for a pin or a link's preview, and withholds its text like any other."""
    if message.edited_at is None:
        # A bot's deferred answer is filled in without being marked as edited.
        return message.author.bot and has_content(message)
    return has_content(message) or discord.utils.utcnow() - message.edited_at < _OLD_EDIT


def person(user: discord.User | discord.Member | discord.ClientUser) -> Person:
    """Describe a user, with their roles if the event carried them."""
    if not isinstance(user, discord.Member):
        return Person(str(user.id), user.display_name)
    return Person(
        str(user.id),
        user.display_name,
        is_admin=(user.resolved_permissions or user.guild_permissions).manage_guild,
        groups=frozenset(str(role.id) for role in user.roles),
    )


class Translator:
    """Turns the messages that one bot sees into `Incoming`."""

    def __init__(self, client: discord.Client, bot_id: int, places: Places) -> None:
        self._client = client
        self._bot_id = bot_id
        self._places = places

    def incoming(self, message: discord.Message, place: Place) -> Incoming:
        """Translate a message, with the one that it replies to and what stands above its thread."""
        incoming = replace(self._alone(message, place), thread=self._thread(place))
        quoted = message.reference.resolved if message.reference else None
        if not incoming.reply_to or isinstance(quoted, discord.DeletedReferencedMessage):
            return incoming
        if quoted is None:
            time = discord.utils.snowflake_time(int(incoming.reply_to))
            unsent = Incoming(place, incoming.reply_to, Person("", "someone"), time, "", unread=(REPLIED_TO,))
            return replace(incoming, quoted=unsent)
        shown = self._alone(quoted, place)
        if not is_spoken(quoted):
            notice = quoted.system_content + ("" if shown.text in quoted.system_content else f"\n{shown.text}")
            shown = replace(shown, text=quotation("notice from Discord", notice))
        elif not (has_content(quoted) or quoted.stickers):
            shown = replace(shown, unread=shown.unread or (REPLIED_TO,))
        # A reply with its ping turned off arrives empty without the Message Content intent.
        answers_bot = quoted.author.id == self._bot_id and is_spoken(quoted) and not incoming.is_empty
        return replace(incoming, quoted=shown, addressed=incoming.addressed or answers_bot)

    def _alone(self, message: discord.Message, place: Place) -> Incoming:
        author, role, integration = self._author(message)
        reference = message.reference if message.type is discord.MessageType.reply else None
        content = self._content(message, place, role)
        return Incoming(
            place=place,
            id=str(message.id),
            author=author,
            time=message.created_at,
            text=content.text,
            role=role,
            addressed=role is not Role.ASSISTANT and self._calls_bot(message),
            reply_to=str(reference.message_id) if reference else None,
            mentions=tuple(str(user.id) for user in message.mentions if user.id != self._bot_id),
            attachments=tuple(map(self._attachment, content.files)),
            integration=integration,
            unread=tuple(content.unread),
            tally=text.tally_of(payload_of(message)),
            edited=message.edited_at,
        )

    def _thread(self, place: Place) -> Thread | None:
        if (thread := self._places.thread(place)) is None:
            return None
        forum = thread.parent if isinstance(thread.parent, discord.ForumChannel) else None
        guidelines = {"content": forum and forum.topic}
        return Thread(
            thread.name,
            str(thread.owner_id),
            thread.created_at or discord.utils.snowflake_time(thread.id),
            text.content_of(guidelines, partial(self._name, place, {}), by_app=False).text,
            tuple(tag.name for tag in thread.applied_tags),
            is_post=forum is not None,
        )

    def _author(self, message: discord.Message) -> tuple[Person, Role, str]:
        user = message.author
        if user.id == self._bot_id:
            return person(user), Role.ASSISTANT, ""
        # A bot's answer to a command also comes through a webhook, but under the bot's own name.
        if message.webhook_id and not message.interaction_metadata:
            return Person(f"{message.webhook_id}:{user.name}", user.name), Role.INTEGRATION, str(message.webhook_id)
        if user.bot or user.system:
            return Person(str(user.id), user.display_name), Role.INTEGRATION, str(user.id)
        return person(user), Role.PERSON, ""

    def _calls_bot(self, message: discord.Message) -> bool:
        return (
            message.guild is None
            or any(user.id == self._bot_id for user in message.mentions)
            or any(map(self._is_own, message.role_mentions))
        )

    def _is_own(self, role: discord.Role) -> bool:
        return role.tags is not None and role.tags.bot_id == self._bot_id

    def _content(self, message: discord.Message, place: Place, role: Role) -> text.Content:
        if not message.content and any(map(self._is_own, message.role_mentions)):
            return text.Content(WITHHELD)
        own_role = message.guild.self_role if message.guild else None
        calls = [f"<@{self._bot_id}>", f"<@!{self._bot_id}>", *([own_role.mention] if own_role else [])]
        payload = {**payload_of(message), "content": text.without_leading(message.content, calls)}
        # Only a forum's post begins inside its own thread, with a message that has the thread's id.
        opens_post = message.id == message.channel.id and (has_content(message) or message.stickers)
        post = self._places.thread(place) if opens_post else None
        names = partial(self._name, place, _named_in(message))
        return text.content_of(payload, names, by_app=role is not Role.PERSON, title=post.name if post else "")

    def _name(self, place: Place, named: dict[str, str], kind: str, key: str) -> str | None:
        guild = self._places.guild(place)
        if key in named:
            return named[key]
        if kind == "channel":
            return self._places.name_seen_from(place, int(key)) or "private-channel"
        if kind == "role":
            return role.name if guild and (role := guild.get_role(int(key))) else None
        return member.display_name if guild and (member := guild.get_member(int(key))) else None

    def _attachment(self, file: File) -> Attachment:
        async def read() -> bytes:
            if not file.url:
                raise PlatformError("Discord has no copy of that picture.")
            with attempt("download an attachment"):
                return await self._client.http.get_from_cdn(file.url)

        return Attachment(file.name, file.media_type, file.size, read, inline=file.inline)


def _named_in(message: discord.Message) -> dict[str, str]:
    """Gather the names that come with a message: of users, and of another server's channels in an announcement."""
    payload = payload_of(message)
    forwarded = (
        user for each in payload.get("message_snapshots") or () for user in each["message"].get("mentions", ())
    )
    return (
        {user["id"]: user.get("global_name") or user["username"] for user in forwarded}
        | {channel["id"]: channel["name"] for channel in payload.get("mention_channels") or ()}
        | {str(user.id): user.display_name for user in (*message.mentions, message.author)}
    )


class Received(discord.Message):
    """A message with its JSON, since discord.py drops the fields and components that it does not know.

    discord.py makes the message that it replies to of the same class.
    """

    __slots__ = ("payload",)

    def __init__(self, *, state: ConnectionState, channel: Any, data: Any) -> None:
        super().__init__(state=state, channel=channel, data=data)
        self.payload: Json = data


class State(ConnectionState[Any]):
    """Makes every message that arrives, or is fetched, a `Received`. It keeps no cache of messages."""

    def create_message(self, *, channel: Any, data: Any) -> Received:
        return Received(state=self, channel=channel, data=data)

    def parse_message_create(self, data: Any) -> None:
        channel, _ = self._get_guild_channel(data)
        message = self.create_message(channel=channel, data=data)
        self.dispatch("message", message)
        if isinstance(channel, discord.TextChannel | discord.VoiceChannel | discord.StageChannel | discord.Thread):
            channel.last_message_id = message.id

    def parse_message_update(self, data: Any) -> None:
        message = self.create_message(channel=self._get_guild_channel(data)[0], data=data)
        self.dispatch("raw_message_edit", discord.RawMessageUpdateEvent(data, message))


def payload_of(message: discord.Message) -> Json:
    """Return a message's JSON."""
    assert isinstance(message, Received)
    return message.payload
