"""Tell DiscordChatExporter's files from their attachments, and from Discord's own data package."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PurePosixPath
from urllib.parse import unquote

from bot.importers import parsing
from bot.importers.exports import ATTACHMENT, ExportFormat
from bot.importers.records import Item, Options
from bot.importers.sources import Files, SourceFile
from bot.platforms.discord import export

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
        return export.read(file, export.place_of(file, options), options)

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
