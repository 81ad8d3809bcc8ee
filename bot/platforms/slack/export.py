"""Slack's export: lists of people and conversations, and a folder of day files for each conversation."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from pathlib import PurePosixPath

from bot.importers import fields
from bot.importers.exports import ATTACHMENT, DATABASE, ExportFormat
from bot.importers.records import BadRecordError, FoundMessage, ImportNote, Item, Json, Options, Skipped, located
from bot.importers.sources import Files, SourceFile
from bot.platforms.slack import export_lists
from bot.platforms.slack.export_lists import ExportedAccount, FolderLists
from bot.platforms.slack.text.content import logged_text
from bot.platforms.slack.text.markup import Names
from bot.platforms.slack.text.messages import is_integration, spoken, thread_of, time_of, user_name
from memory.records.entries import Message, Place, Role, Visibility

_TS = re.compile(r"(\d{1,10})(?:\.(\d{1,6}))?", re.ASCII)
_SLACKDUMP = "this is a slackdump archive: run `slackdump convert -f export` on it, and import the result."


class SlackExport(ExportFormat):
    """A folder, as Slack or slackdump writes it."""

    name = "a Slack export"
    is_folder = True
    refused = ((("t", "ts"), _SLACKDUMP), (("channel_id", "messages"), _SLACKDUMP))

    def left_out(self, files: Files) -> Mapping[PurePosixPath, str]:
        lists = {path.parent for path in files if path.name in export_lists.LISTS}
        return {
            path: ATTACHMENT
            for path in files
            for folder in path.parents
            if folder.name == "__uploads" or (folder.name == "attachments" and folder.parent.parent in lists)
            # A channel may be called "attachments".
            if not export_lists.DAY.fullmatch(path.name)
        }

    def refusal_of_database(self, file: SourceFile) -> str:
        if "slackdump" in file.name.casefold():
            return _SLACKDUMP
        return f"{DATABASE}, and a slackdump archive needs `slackdump convert -f export` first."

    def folder_files(self, files: Files) -> Files:
        return export_lists.exported(files)

    def read_folders(self, files: Files, options: Options) -> Iterator[Item]:
        """Read every conversation, day by day."""
        for listing in export_lists.listings(files, options):
            if isinstance(listing, ImportNote):
                yield listing
            else:
                yield from _messages(listing, options)

    def empty_folder(self, lists: Collection[str]) -> str | None:
        return "Slack's lists of channels and people" if "channels.json" in lists and "users.json" in lists else None


def _messages(listing: FolderLists, options: Options) -> Iterator[FoundMessage | Skipped]:
    places = [conversation.place for conversation in listing.conversations]
    names = Names(
        users={user: account.name for user, account in listing.accounts.items()},
        # Slack hides a private channel's name from those who are not in it.
        channels={place.channel: place.name for place in places if place.visibility is Visibility.PUBLIC},
    )
    for conversation in listing.conversations:
        for where, record in (each for file in conversation.days for each in export_lists.records(file)):
            with located(where):
                found = _message(record, conversation.place, listing.accounts, names, options.assistants)
            yield FoundMessage(where, found) if isinstance(found, Message) else found


def _message(
    record: Json, place: Place, accounts: Mapping[str, ExportedAccount], names: Names, assistants: frozenset[str]
) -> Message | Skipped:
    try:
        said = spoken({**record, **{key: fields.text(record, key) for key in ("subtype", "text")}})
        if said is None:
            return Skipped.SYSTEM
        record = {**said, "ts": _ts(said, "ts"), "thread_ts": said.get("thread_ts") and _ts(said, "thread_ts")}
        logged = logged_text(record, names, place.channel)
    except (AttributeError, TypeError):
        raise BadRecordError("the message's blocks or attachments are malformed: export it again.") from None
    if not logged:
        return Skipped.EMPTY
    author, name, role = _author(record, accounts, assistants)
    here = replace(place, thread=thread_of(record))
    return Message(here, record["ts"], author, time_of(record["ts"]), logged, name, role)


def _ts(record: Json, key: str) -> str:
    """Read a message's id, with the zeros that it lost if it was saved as a number."""
    if not (match := _TS.fullmatch(fields.required(record, key))):
        raise BadRecordError(f"`{key}` is {fields.shown(record[key])}: Slack writes it like 1700000000.000100.")
    return f"{match[1]}.{(match[2] or '').ljust(6, '0')}"


def _author(record: Json, accounts: Mapping[str, ExportedAccount], assistants: frozenset[str]) -> tuple[str, str, Role]:
    """Return the id, name and role that the live adapter gives a message's author."""
    user = fields.identifier(record, "user")
    account = accounts.get(user)
    name = account.name if account else user_name({"profile": fields.part(record, "user_profile")})
    if user in assistants:
        return user, name, Role.ASSISTANT
    is_bot = account is not None and account.is_bot
    if not is_bot and not is_integration(record):
        return fields.required(record, "user"), name, Role.PERSON
    integration = user if is_bot else fields.identifier(record, "bot_id") or "unknown"
    if alias := fields.identifier(record, "username"):
        return f"{integration}:{alias}", alias, Role.INTEGRATION
    app = fields.text(fields.part(record, "bot_profile"), "name")
    return integration, name if is_bot else app or integration, Role.INTEGRATION
