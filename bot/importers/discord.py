"""DiscordChatExporter's JSON: one file for each channel, thread or DM."""

import re
import unicodedata
from collections.abc import Iterator

from bot.importers import fields, parsing
from bot.importers.files import File
from bot.importers.reading import BadRecordError, Found, Json, Options, Skipped, located
from bot.importers.times import in_utc, read_time
from memory.errors import MnemobotError
from memory.records import Message, Place, Role, Visibility

# The exporter writes a type's number where it has no name for it. 20 and 23 are answers to commands.
_REPLY = ("reply", "19")
_SPOKEN = ("", "default", "0", *_REPLY, "chatinputcommand", "20", "contextmenucommand", "23")
_DM_GUILD = "0"
_DIRECT = ("directtextchat", "directgrouptextchat", "1", "3")
_PUBLIC_THREADS = ("guildnewsthread", "guildpublicthread", "10", "11")
_PRIVATE_THREADS = ("guildprivatethread", "12")
# A bot has a real discriminator, and a webhook does not.
_WEBHOOK_DISCRIMINATOR = "0000"
_MENTION = re.compile(r"<@!?(\d{1,20})>")


def place_of(file: File, options: Options) -> Place:
    """Read which conversation a file is of. Only a DM's visibility is known."""
    head: dict[str, Json] = {}
    for where, value, key in parsing.values(file):
        with located(where):
            if key in ("guild", "channel"):
                head[key] = fields.as_object(value, f"`{key}`")
        if len(head) == 2:
            break
    if "channel" not in head:
        raise MnemobotError(f"{file.name} names no channel: export it again with DiscordChatExporter, as JSON.")
    with located(f"{file.name}, `channel`"):
        return _place(fields.identifier(head.get("guild", {}), "id"), head["channel"], options)


def read(file: File, place: Place, options: Options) -> Iterator[Found | Skipped]:
    """Read a file's messages."""
    for where, value, key in parsing.values(file):
        if key == "messages":
            with located(where):
                found = _message(fields.as_object(value), place, options)
            yield Found(where, found, place.visibility is None) if isinstance(found, Message) else found


def _type(record: Json) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", fields.text(record, "type"))).casefold()


def _place(guild: str, channel: Json, options: Options) -> Place:
    own, kind = fields.required(channel, "id"), _type(channel)
    if guild == _DM_GUILD or kind in _DIRECT:
        return Place(f"dm-{own}", own, visibility=Visibility.DM)
    workspace = guild or options.workspace
    if not workspace:
        raise BadRecordError("the export does not say which server it is of: pass --workspace SERVER_ID.")
    if kind in (*_PUBLIC_THREADS, *_PRIVATE_THREADS):
        # A thread's "category" is its channel.
        parent, name = fields.required(channel, "categoryId"), fields.label(channel, "category")
        return Place(workspace, parent, own, private_thread=kind in _PRIVATE_THREADS, name=name)
    return Place(workspace, own, name=fields.label(channel, "name"), category=fields.identifier(channel, "categoryId"))


def _message(record: Json, place: Place, options: Options) -> Message | Skipped:
    kind = _type(record)
    if kind not in _SPOKEN:
        return Skipped.SYSTEM
    message_id = fields.required(record, "id")
    time = in_utc(read_time(record.get("timestamp"), options.date_order), options.timezone)
    author, name, role = _author(fields.part(record, "author"), options.assistants)
    text = fields.with_files(_text(record, role), record, "attachments", "fileName")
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


def _text(record: Json, role: Role) -> str:
    lines = [fields.text(record, "content")]
    # A person's embeds are previews of their links, and not their words.
    if role is Role.INTEGRATION:
        lines += _embed_lines(record)
    lines += [f"[sticker: {fields.text(sticker, 'name')}]" for sticker in fields.parts(record, "stickers")]
    if forwarded := fields.part(record, "forwardedMessage"):
        quoted = "\n".join(["[forwarded]", fields.text(forwarded, "content"), *_embed_lines(forwarded)])
        lines += [f"> {line}" for line in quoted.splitlines() if line]
    # Mentions are names already, unless the export was made with `--markdown false`.
    names = {fields.identifier(user, "id"): _name(user) for user in fields.parts(record, "mentions")}
    return _MENTION.sub(lambda found: f"@{names.get(found[1], 'someone')}", "\n".join(filter(None, lines))).strip()


def _embed_lines(record: Json) -> Iterator[str]:
    for embed in fields.parts(record, "embeds"):
        yield fields.text(fields.part(embed, "author"), "name")
        yield from (fields.text(embed, key) for key in ("title", "url", "description"))
        yield from (f"{fields.text(f, 'name')}: {fields.text(f, 'value')}" for f in fields.parts(embed, "fields"))
        yield fields.text(fields.part(embed, "footer"), "text")
