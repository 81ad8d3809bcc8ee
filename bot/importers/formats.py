"""Which format each file at a path holds, told by its content. A file that is not read is named."""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, suppress
from enum import Enum, auto
from pathlib import PurePosixPath
from urllib.parse import unquote

from bot.importers import dump, foreign, jsonl, parsing
from bot.importers.records import ImportNote, Item, Options
from bot.importers.sources import Files, SourceFile
from bot.platforms.discord import export as discord_export
from bot.platforms.slack import export, export_lists
from memory.errors import MnemobotError

_HEAD_CHARS = 4096
_SUFFIXES = (".json", ".jsonl", ".ndjson")
# With more files than this in one folder, left out for one reason, the folder is named.
_NAMED_FILES = 10
_ATTACHMENT = "it was attached to a message, and of such a file only the name is imported."
_OTHER_SUFFIX = "in a folder only .json, .jsonl and .ndjson files are read: if it holds history, import it on its own."
_LIST = (
    "this is one JSON list: write one message on each line (`jq -c '.[]'` does), "
    "or, if it is part of a Slack export, import the whole export."
)
_NO_MESSAGES = f"this JSON has no `author`, `time` or `text`: {foreign.WANTED}"
# DiscordChatExporter ends the name of a file that it downloads with a digest of its address.
_DOWNLOADED = re.compile(r"-[0-9a-f]{5,16}\.", re.IGNORECASE)


class _Format(Enum):
    EMPTY = auto()
    LINES = auto()
    DUMP = auto()
    DISCORD = auto()


def read(name: str, files: Files, options: Options) -> Iterator[Item]:
    """Read all that lies at a path."""
    left_out = {path: file.left_out for path, file in files.items() if file.left_out}
    left_out |= dict.fromkeys(_in_attachment_folders(files), _ATTACHMENT)
    left_out |= dict.fromkeys(_data_packages(files), foreign.DATA_PACKAGE)
    of_slack = export_lists.exported({path: file for path, file in files.items() if path not in left_out})
    chosen, refused = _sorted(
        {path: file for path, file in files.items() if not (path in left_out or path in of_slack)}
    )
    left_out |= refused
    if not (chosen or of_slack):
        if not _is_empty_export(left_out):
            raise _refusal(name, files, left_out)
        yield ImportNote(f"{name} has Slack's lists of channels and people, and no messages.")
        return
    yield from _notes(files, left_out)
    yield from export.read(of_slack, options)
    for file, kind in chosen:
        match kind:
            case _Format.EMPTY:
                yield ImportNote(f"{file.name} is empty.")
            case _Format.LINES:
                yield from jsonl.read(file, options)
            case _Format.DUMP:
                yield from dump.read(file)
            case _Format.DISCORD:
                yield from discord_export.read(file, discord_export.place_of(file, options), options)


def _in_attachment_folders(files: Files) -> Iterator[PurePosixPath]:
    """Anyone may have written an attachment, so none is read, whatever it looks like."""
    lists = {path.parent for path in files if path.name in export_lists.LISTS}
    for path in files:
        for folder in path.parents:
            of_slackdump = folder.name == "__uploads" or (
                folder.name == "attachments" and folder.parent.parent in lists
            )
            # A Slack channel may be called "attachments".
            if folder.name.endswith(".json_Files") or (of_slackdump and not export_lists.DAY.fullmatch(path.name)):
                yield path


def _data_packages(files: Files) -> list[PurePosixPath]:
    channels = {path.parent for path in files if path.name in ("messages.json", "messages.csv")}
    channels = {folder for folder in channels if folder / "channel.json" in files}
    packages = channels | {folder.parent for folder in channels if folder.parent / "index.json" in files}
    # The whole package has the account and its activity too, in folders that are named in its owner's language.
    tops = {path.parent.parent for path in files if path.name == "user.json"} & {
        each.parent.parent for each in channels
    }
    return [path for path in files if path.parent in packages or not tops.isdisjoint(path.parents)]


def _sorted(files: Files) -> tuple[list[tuple[SourceFile, _Format]], dict[PurePosixPath, str]]:
    """Give the files to read with their formats, and the reason for leaving out each of the others."""
    chosen, left_out = {}, {}
    attached: set[str] = set()
    downloaded = [path for path in files if _is_data(path.name) and _DOWNLOADED.search(path.name)]
    has_media = bool(downloaded) or not all(_is_data(path.name) for path in files)
    has_media = has_media or len({path.parent for path in files}) > 1
    # An export comes before the files that it may name as its attachments.
    for path in sorted(files, key=lambda path: (bool(_DOWNLOADED.search(path.name)), len(path.parts))):
        file = files[path]
        if path.name in attached:
            found: _Format | str = _ATTACHMENT
        else:
            found = _format_of(file) if _is_data(path.name) else foreign.by_bytes(file) or _OTHER_SUFFIX
        if isinstance(found, str):
            left_out[path] = found
            continue
        chosen[path] = found
        if found is _Format.DISCORD and has_media:
            attached.update(_attachments(file))
    left_out |= {path: _ATTACHMENT for path in left_out if path.name in attached}
    return [(file, chosen[path]) for path, file in files.items() if path in chosen], left_out


def _attachments(file: SourceFile) -> Iterator[str]:
    """Name the files that were downloaded with a Discord export."""
    for _, record, _ in parsing.values(file):
        for message in (record, record.get("forwardedMessage")) if isinstance(record, dict) else ():
            listed = message.get("attachments") if isinstance(message, dict) else None
            for attachment in listed if isinstance(listed, list) else ():
                url = attachment.get("url") if isinstance(attachment, dict) else None
                if isinstance(url, str) and not url.startswith(("http://", "https://")):
                    name = url.replace("\\", "/").rpartition("/")[2]
                    yield from (name, unquote(name))


def _is_data(name: str) -> bool:
    """The one file that was asked for has no name here, and is read whatever it is called."""
    return not name or name.casefold().removesuffix(".gz").endswith(_SUFFIXES)


def _format_of(file: SourceFile) -> _Format | str:
    """Tell a file's format, or else what it is. One that should be JSON and is not may be damaged, so it is a fault."""
    if binary := foreign.by_bytes(file):
        return binary
    head = ""
    with file.text() as stream:
        while len(head) < _HEAD_CHARS and (chunk := stream.read(_HEAD_CHARS)):
            head = (head + chunk).lstrip(parsing.BLANKS)
    if not head:
        return _Format.EMPTY
    if not head.startswith(("{", "[")):
        raise MnemobotError(f"{file.name}, line 1: this is not JSON: {foreign.WANTED}")
    return _of_object(file) if head.startswith("{") else _of_list(file)


def _of_list(file: SourceFile) -> str:
    first = None
    with closing(parsing.values(file)) as items, suppress(MnemobotError):
        first = next((item.value for item in items), None)
    return (isinstance(first, dict) and foreign.by_keys(first)) or _LIST


def _of_object(file: SourceFile) -> _Format | str:
    keys = set()
    with closing(parsing.values(file)) as members, suppress(MnemobotError):
        for _, value, key in members:
            inner = value if isinstance(value, dict) else {}
            if key == "type" and value == "export":
                return _Format.DUMP
            if (key in ("guild", "channel") and inner) or (key == "messages" and "timestamp" in inner):
                return _Format.DISCORD
            keys.add(key)
            if key == "messages" and inner:
                break
        return _Format.LINES if jsonl.may_be_message(keys) else foreign.by_keys(keys) or _NO_MESSAGES
    # The parser stops at a second line, and at a fault, which the reader of lines will name.
    return foreign.by_keys(keys) or _Format.LINES


def _is_empty_export(left_out: dict[PurePosixPath, str]) -> bool:
    return {"channels.json", "users.json"} <= {path.name for path in left_out} and set(left_out.values()) == {_LIST}


def _refusal(name: str, files: Files, left_out: dict[PurePosixPath, str]) -> MnemobotError:
    if named := next((reason for reason in foreign.NAMED if reason in left_out.values()), None):
        return MnemobotError(f"{name}: {named}")
    for path, reason in left_out.items():
        if reason not in (_OTHER_SUFFIX, _ATTACHMENT):
            return MnemobotError(f"{files[path].name}{', line 1' * (reason in (_LIST, _NO_MESSAGES))}: {reason}")
    return MnemobotError(f"{name} holds no JSON file: {foreign.WANTED}")


def _notes(files: Files, left_out: dict[PurePosixPath, str]) -> Iterator[ImportNote]:
    by_reason: dict[str, list[PurePosixPath]] = defaultdict(list)
    for path, reason in left_out.items():
        by_reason[reason].append(path)
    for reason, paths in by_reason.items():
        groups: dict[PurePosixPath | None, list[str]] = defaultdict(list)
        for path in paths:
            groups[None if reason in (_ATTACHMENT, *foreign.NAMED) else path.parent].append(files[path].name)
        for names in groups.values():
            if len(names) > _NAMED_FILES:
                yield ImportNote(f"Left out {names[0]} and {len(names) - 1:,} more like it: {reason}")
            else:
                yield from (ImportNote(f"Left out {each}: {reason}") for each in names)
