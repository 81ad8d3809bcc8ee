"""What an import asks of a platform's export format. Each platform's folder has a subclass."""

from collections.abc import Collection, Iterable, Mapping
from pathlib import PurePosixPath

from bot.importers.records import Item, Options
from bot.importers.sources import Files, SourceFile

# Reasons for leaving a file out. Anyone may have written an attachment, so none is read, whatever it looks like.
ATTACHMENT = "it was attached to a message, and of such a file only the name is imported."
DATABASE = "this is an SQLite database: a backup goes to `mnemobot restore`"


class ExportFormat:
    """An export is either one file, told by its content, or a folder, told by the names in it."""

    # Completes "give ...".
    name: str
    is_folder = False
    # The platform's other formats, which cannot be imported: the keys of the first record, and what to do.
    refused: Collection[tuple[tuple[str, ...], str]] = ()

    def left_out(self, files: Files) -> Mapping[PurePosixPath, str]:
        """Give a reason for each file that no format may read, going by its path."""
        return {}

    def refusal_of_database(self, file: SourceFile) -> str | None:
        """Say what to do with an SQLite file, if the platform's tools write any."""
        return None

    def folder_files(self, files: Files) -> Files:
        """Pick the files of the exports that are folders."""
        return {}

    def read_folders(self, files: Files, options: Options) -> Iterable[Item]:
        """Read what `folder_files` picked."""
        return ()

    def empty_folder(self, lists: Collection[str]) -> str | None:
        """Say what a folder has, if the names of its JSON lists are those of an export without messages."""
        return None

    def marks_file(self, key: str | None, value: Mapping[str, object]) -> bool:
        """Tell whether an object under a top-level key shows a file to be an export."""
        return False

    def read_file(self, file: SourceFile, options: Options) -> Iterable[Item]:
        """Read a file that `marks_file` told."""
        return ()

    def attachments(self, file: SourceFile) -> Iterable[str]:
        """Name the files that were downloaded with such a file."""
        return ()

    def may_be_download(self, name: str) -> bool:
        """Tell whether a file is named like one of those."""
        return False
