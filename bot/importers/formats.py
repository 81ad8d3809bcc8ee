"""Which format a path holds, told by its content and never by its name."""

from collections.abc import Iterator
from contextlib import closing, suppress
from enum import Enum, auto

from bot.importers import discord, dump, jsonl, parsing, slack
from bot.importers.files import File, Files
from bot.importers.reading import Item, Note, Options
from memory.errors import MnemobotError

_HEAD_CHARS = 4096
_SUFFIXES = (".json", ".jsonl", ".ndjson")
_DISCORD_KEYS = ("guild", "channel", "messages")
_WANTED = "give a Slack export, DiscordChatExporter's JSON, JSON Lines of messages, or the output of `mnemobot export`."


class _Format(Enum):
    EMPTY = auto()
    LINES = auto()
    DUMP = auto()
    DISCORD = auto()


def read(name: str, files: Files, options: Options) -> Iterator[Item]:
    """Read all that lies at a path."""
    if slack.roots(files):
        yield from slack.read(files, options)
        return
    chosen = [file for path, file in files.items() if not path.name or _is_data(path.name)]
    if not chosen:
        raise MnemobotError(f"{name} holds no JSON file: {_WANTED}")
    for file in chosen:
        match _format_of(file):
            case _Format.EMPTY:
                yield Note(f"{file.name} is empty.")
            case _Format.LINES:
                yield from jsonl.read(file, options)
            case _Format.DUMP:
                yield from dump.read(file)
            case _Format.DISCORD:
                yield from discord.read(file, discord.place_of(file, options), options)


def _is_data(name: str) -> bool:
    return name.casefold().removesuffix(".gz").endswith(_SUFFIXES)


def _format_of(file: File) -> _Format:
    head = ""
    with file.text() as stream:
        while len(head) < _HEAD_CHARS and (chunk := stream.read(_HEAD_CHARS)):
            head = (head + chunk).lstrip(parsing.BLANKS)
    if not head:
        return _Format.EMPTY
    if head.startswith("["):
        raise MnemobotError(
            f"{file.name}, line 1: this is one JSON list: write one message on each line (`jq -c '.[]'` does), "
            "or, if it is part of a Slack export, import the whole export."
        )
    if not head.startswith("{"):
        raise MnemobotError(f"{file.name}, line 1: this is not JSON: {_WANTED}")
    with closing(parsing.values(file)) as members, suppress(MnemobotError):
        for _, value, key in members:
            if key == "type" and value == "export":
                return _Format.DUMP
            if key in _DISCORD_KEYS and isinstance(value, dict):
                return _Format.DISCORD
    return _Format.LINES
