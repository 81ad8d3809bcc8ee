"""DiscordChatExporter's JSON: one file for each channel, thread or DM."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache, partial
from pathlib import PurePosixPath
from urllib.parse import unquote

from bot.importers import fields, parsing
from bot.importers.exports import ATTACHMENT, ExportFormat
from bot.importers.records import BadRecordError, FoundMessage, Item, Json, Options, Skipped, located
from bot.importers.sources import Files, SourceFile
from bot.importers.times import time_of
from bot.platforms.discord import text
from bot.platforms.discord.text import Names
from bot.protocol.text import stored_text
from memory.errors import MnemobotError
from memory.records.entries import OWN_WORKSPACE_PREFIX, Message, Place, Role, Visibility

# The exporter writes a type's number where it has no name for it. 20 and 23 are answers to commands.
_REPLY = ("reply", "19")
_SPOKEN = ("", "default", "0", *_REPLY, "chatinputcommand", "20", "contextmenucommand", "23")
_DM_GUILD = "0"
_DIRECT = ("directtextchat", "directgrouptextchat", "1", "3")
_PUBLIC_THREADS = ("guildnewsthread", "guildpublicthread", "10", "11")
_PRIVATE_THREADS = ("guildprivatethread", "12")
# A bot has a real discriminator, and a webhook does not.
_WEBHOOK_DISCRIMINATOR = "0000"
# An import fetches nothing, so all that counts of a picture or a video is that it is there.
_MEDIA = {"proxy_url": ""}
_DATA_PACKAGE = (
    "this is Discord's data package, which has only one person's side of each conversation: "
    "export the channels with DiscordChatExporter, as JSON."
)
# DiscordChatExporter ends the name of a file that it downloads with a digest of its address.
_DOWNLOADED = re.compile(r"-[0-9a-f]{5,16}\.", re.IGNORECASE)


class DiscordExport(ExportFormat):
    """One file for each conversation."""

    name = "DiscordChatExporter's JSON"
    refused = ((("ID", "Timestamp", "Contents"), _DATA_PACKAGE),)

    def left_out(self, files: Files) -> Mapping[PurePosixPath, str]:
        attached = [path for path in files if any(folder.name.endswith(".json_Files") for folder in path.parents)]
        return dict.fromkeys(attached, ATTACHMENT) | dict.fromkeys(_data_packages(files), _DATA_PACKAGE)

    def marks_file(self, key: str | None, value: Mapping[str, object]) -> bool:
        return (key in ("guild", "channel") and bool(value)) or (key == "messages" and "timestamp" in value)

    def read_file(self, file: SourceFile, options: Options) -> Iterator[Item]:
        guild, channel = _head(file)
        with located(f"{file.name}, `channel`"):
            place, own_name = _place(fields.identifier(guild, "id"), channel, options), fields.label(channel, "name")
        channels = {place.channel: place.name, place.thread or place.channel: own_name}
        roles = cache(partial(_roles, file))

        def names(kind: str, key: str) -> str | None:
            return (roles() if kind == "role" else channels).get(key)

        for where, value, key in parsing.values(file):
            if key == "messages":
                with located(where):
                    found = _message(fields.as_object(value), place, own_name, names, options)
                yield FoundMessage(where, found, place.visibility is None) if isinstance(found, Message) else found

    def attachments(self, file: SourceFile) -> Iterator[str]:
        for _, record, _ in parsing.values(file):
            for message in (record, record.get("forwardedMessage")) if isinstance(record, dict) else ():
                listed = message.get("attachments") if isinstance(message, dict) else None
                for attachment in listed if isinstance(listed, list) else ():
                    url = attachment.get("url") if isinstance(attachment, dict) else None
                    if isinstance(url, str) and not url.startswith(("http://", "https://")):
                        name = url.replace("\\", "/").rpartition("/")[2]
                        yield from (name, unquote(name))

    def may_be_download(self, name: str) -> bool:
        return bool(_DOWNLOADED.search(name))


def _data_packages(files: Files) -> list[PurePosixPath]:
    channels = {path.parent for path in files if path.name in ("messages.json", "messages.csv")}
    channels = {folder for folder in channels if folder / "channel.json" in files}
    packages = channels | {folder.parent for folder in channels if folder.parent / "index.json" in files}
    # The whole package has the account and its activity too, in folders that are named in its owner's language.
    tops = {path.parent.parent for path in files if path.name == "user.json"} & {
        each.parent.parent for each in channels
    }
    return [path for path in files if path.parent in packages or not tops.isdisjoint(path.parents)]


def _head(file: SourceFile) -> tuple[Json, Json]:
    head: dict[str, Json] = {}
    for where, value, key in parsing.values(file):
        with located(where):
            if key in ("guild", "channel"):
                head[key] = fields.as_object(value, f"`{key}`")
        if len(head) == 2:
            break
    if "channel" not in head:
        raise MnemobotError(f"{file.name} names no channel: export it again with DiscordChatExporter, as JSON.")
    return head.get("guild", {}), head["channel"]


def _type(record: Json) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", fields.text(record, "type"))).casefold()


def _place(guild: str, channel: Json, options: Options) -> Place:
    """Only a DM's visibility is known."""
    own, kind = fields.required(channel, "id"), _type(channel)
    if guild == _DM_GUILD or kind in _DIRECT:
        return Place(f"{OWN_WORKSPACE_PREFIX}{own}", own, visibility=Visibility.DM)
    workspace = guild or options.workspace
    if not workspace:
        raise BadRecordError("the export does not say which server it is of: pass --workspace SERVER_ID.")
    if kind in (*_PUBLIC_THREADS, *_PRIVATE_THREADS):
        # A thread's "category" is its channel.
        parent, name = fields.required(channel, "categoryId"), fields.label(channel, "category")
        return Place(workspace, parent, own, private_thread=kind in _PRIVATE_THREADS, name=name)
    return Place(workspace, own, name=fields.label(channel, "name"), category=fields.identifier(channel, "categoryId"))


def _message(record: Json, place: Place, title: str, names: Names, options: Options) -> Message | Skipped:
    kind = _type(record)
    if kind not in _SPOKEN:
        return Skipped.SYSTEM
    message_id = fields.required(record, "id")
    time = time_of(record.get("timestamp"), options)
    author, name, role = _author(fields.part(record, "author"), options.assistants)
    # A forum's post begins with a message that has the thread's id.
    text = _text(record, role, title if message_id == place.thread else "", names, options.assistants)
    reply_to = fields.identifier(fields.part(record, "reference"), "messageId") if kind in (*_REPLY, "") else ""
    return Message(place, message_id, author, time, text, name, role, reply_to or None) if text else Skipped.EMPTY


def _author(user: Json, assistants: frozenset[str]) -> tuple[str, str, Role]:
    """Return the id, name and role that the live adapter gives a message's author."""
    author = fields.identifier(user, "id")
    if not author:
        raise BadRecordError("the message has no `author` with an `id`: export it again.")
    if author in assistants:
        return author, _name(user), Role.ASSISTANT
    if not fields.flag(user, "isBot"):
        return author, _name(user), Role.PERSON
    if user.get("discriminator") == _WEBHOOK_DISCRIMINATOR:
        alias = fields.identifier(user, "name")
        return f"{author}:{alias}", alias, Role.INTEGRATION
    return author, _name(user), Role.INTEGRATION


def _name(user: Json) -> str:
    return fields.text(user, "nickname") or fields.text(user, "name")


def _text(record: Json, role: Role, title: str, names: Names, assistants: frozenset[str]) -> str:
    """Give the text that the live adapter would have stored."""
    users = {fields.identifier(user, "id"): _name(user) for user in _people(record)}
    message = _as_sent(record)
    # Mentions are names already, unless the export was made with `--markdown false`.
    calls = [call for bot in assistants & users.keys() for call in (f"<@{bot}>", f"<@!{bot}>", f"@{users[bot]}")]
    said = text.without_leading(message["content"], calls) or message["content"]
    content = text.content_of(
        {**message, "content": said},
        lambda kind, key: users.get(key) if kind == "user" else names(kind, key),
        by_app=role is not Role.PERSON,
        title=title,
    )
    return stored_text(content.text, (file.name for file in content.files if not file.inline), content.unread)


def _people(record: Json) -> list[Json]:
    return [*fields.parts(record, "mentions"), fields.part(record, "author")]


def _roles(file: SourceFile) -> dict[str, str]:
    """An export names a role only beside those who hold it."""
    roles: dict[str, str] = {}
    for where, value, key in parsing.values(file):
        with located(where):
            for user in _people(fields.as_object(value)) if key == "messages" else ():
                roles |= {
                    fields.identifier(each, "id"): fields.text(each, "name") for each in fields.parts(user, "roles")
                }
    return roles


def _as_sent(record: Json) -> Json:
    """Put a message back into the shape that Discord's API gave it. The exporter leaves out polls and components."""
    forwarded = fields.part(record, "forwardedMessage")
    return {
        "content": fields.text(record, "content"),
        "attachments": [{"filename": fields.text(file, "fileName")} for file in fields.parts(record, "attachments")],
        "embeds": [each for embed in fields.parts(record, "embeds") for each in _embeds(embed)],
        "sticker_items": [_texts(sticker, "name") for sticker in fields.parts(record, "stickers")],
        "interaction": _texts(fields.part(record, "interaction"), "name"),
        "message_snapshots": [{"message": _as_sent(forwarded)}] if forwarded else [],
    }


def _embeds(embed: Json) -> Iterator[Json]:
    """Discord sends each further picture of a preview as an embed of its own, and the exporter joins them."""
    yield {
        **_texts(embed, "title", "url", "description", "timestamp"),
        **{key: fields.part(embed, key) and _MEDIA for key in ("image", "thumbnail", "video")},
        "author": _texts(fields.part(embed, "author"), "name"),
        "fields": [_texts(each, "name", "value") for each in fields.parts(embed, "fields")],
        "footer": _texts(fields.part(embed, "footer"), "text"),
    }
    yield from ({"url": fields.text(embed, "url"), "image": _MEDIA} for _ in fields.parts(embed, "images")[1:])


def _texts(record: Json, *keys: str) -> Json:
    return {key: text for key in keys if (text := fields.text(record, key))}
