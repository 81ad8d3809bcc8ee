"""Tell the files of a Slack export from their attachments, and from slackdump's own archives."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import PurePosixPath

from bot.importers.exports import ATTACHMENT, DATABASE, ExportFormat
from bot.importers.records import Item, Options
from bot.importers.sources import Files, SourceFile
from bot.platforms.slack import export, export_lists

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
        return export.read(files, options)

    def empty_folder(self, lists: Collection[str]) -> str | None:
        return "Slack's lists of channels and people" if "channels.json" in lists and "users.json" in lists else None
