"""Formats that cannot be imported, told apart so that a refusal says what the file is."""

from collections.abc import Collection

from bot.importers.sources import SourceFile

WANTED = "give a Slack export, DiscordChatExporter's JSON, JSON Lines of messages, or the output of `mnemobot export`."
DATA_PACKAGE = (
    "this is Discord's data package, which has only one person's side of each conversation: "
    "export the channels with DiscordChatExporter, as JSON."
)
SLACKDUMP = "this is a slackdump archive: run `slackdump convert -f export` on it, and import the result."
TELEGRAM = "this is a Telegram export: convert it to JSON Lines of messages."
NAMED = (DATA_PACKAGE, SLACKDUMP, TELEGRAM)
_HEAD_BYTES = 4096
_SQLITE = b"SQLite format 3\0"
_ARCHIVES = (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh")
_TAR_MARK = slice(257, 262)
# The keys of the first record.
_KEYS = (
    (("ID", "Timestamp", "Contents"), DATA_PACKAGE),
    (("t", "ts"), SLACKDUMP),
    (("channel_id", "messages"), SLACKDUMP),
    (("name", "type", "id", "messages"), TELEGRAM),
)


def by_bytes(file: SourceFile) -> str | None:
    """Say what a file that is not text is."""
    head = file.head(_HEAD_BYTES)
    if head.startswith(_SQLITE):
        if "slackdump" in file.name.casefold():
            return SLACKDUMP
        return (
            "this is an SQLite database: a backup goes to `mnemobot restore`, and a slackdump archive "
            "needs `slackdump convert -f export` first."
        )
    if head.startswith(_ARCHIVES) or head[_TAR_MARK] == b"ustar":
        return "this is an archive: unpack it, and import the folder."
    return None


def by_keys(keys: Collection[str]) -> str | None:
    """Say what a JSON file is."""
    return next((what for wanted, what in _KEYS if all(key in keys for key in wanted)), None)
