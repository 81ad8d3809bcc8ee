"""Which format each file at a path holds, told by its content. A file that is not read is named, with the reason."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import PurePosixPath

from bot.importers import fields, jsonl, parsing
from bot.importers.exports import ATTACHMENT, DATABASE, ExportFormat
from bot.importers.records import BadRecordError, DumpLine, ImportNote, Item, Options, located
from bot.importers.sources import Files, SourceFile
from memory.errors import MnemobotError
from memory.records.storage import EXPORT_FORMAT

_HEAD_CHARS = _HEAD_BYTES = 4096
_SUFFIXES = (".json", ".jsonl", ".ndjson")
# With more files than this in one folder, left out for one reason, the folder is named.
_NAMED_FILES = 10
_OTHER_SUFFIX = "in a folder only .json, .jsonl and .ndjson files are read: if it holds history, import it on its own."
_TELEGRAM = ("name", "type", "id", "messages"), "this is a Telegram export: convert it to JSON Lines of messages."
_SQLITE = b"SQLite format 3\0"
_ARCHIVES = (b"PK\x03\x04", b"7z\xbc\xaf", b"Rar!", b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh")
_TAR_MARK = slice(257, 262)

_Format = ExportFormat | Callable[[SourceFile, Options], Iterable[Item]]
_Reasons = dict[PurePosixPath, str]


class Formats:
    """The platforms' export formats, beside JSON Lines and the output of `mnemobot export`."""

    def __init__(self, exports: Sequence[ExportFormat]) -> None:
        self._exports = exports
        self.names = ", ".join([*(export.name for export in exports), "JSON Lines of messages"])
        self._wanted = f"give {self.names}, or the output of `mnemobot export`."
        self._no_messages = f"this JSON has no `author`, `time` or `text`: {self._wanted}"
        folders = " or ".join(export.name for export in exports if export.is_folder)
        self._list = (
            "this is one JSON list: write one message on each line (`jq -c '.[]'` does), "
            f"or, if it is part of {folders}, import the whole export."
        )
        self._refused = [*(each for export in exports for each in export.refused), _TELEGRAM]

    def read(self, name: str, files: Files, options: Options) -> Iterator[Item]:
        """Read all that lies at a path."""
        left_out = {path: file.left_out for path, file in files.items() if file.left_out}
        for export in self._exports:
            left_out |= export.left_out(files)
        rest, folders = _without(files, left_out), []
        for export in self._exports:
            if picked := export.folder_files(rest):
                folders.append((export, picked))
                rest = _without(rest, picked)
        chosen, refused = self._sorted(rest)
        left_out |= refused
        if not (chosen or folders):
            if not (lists := self._empty_export(left_out)):
                raise self._refusal(name, files, left_out)
            yield ImportNote(f"{name} has {lists}, and no messages.")
            return
        yield from self._notes(files, left_out)
        for export, picked in folders:
            yield from export.read_folders(picked, options)
        for file, kind in chosen:
            yield from (kind.read_file if isinstance(kind, ExportFormat) else kind)(file, options)

    def _sorted(self, files: Files) -> tuple[list[tuple[SourceFile, _Format]], _Reasons]:
        """Give the files to read with their formats, and the reason for leaving out each of the others."""
        chosen, left_out = {}, {}
        attached: set[str] = set()
        downloads = {path for path in files if any(export.may_be_download(path.name) for export in self._exports)}
        has_media = bool(downloads) or not all(_is_data(path.name) for path in files)
        has_media = has_media or len({path.parent for path in files}) > 1
        # An export comes before the files that it may name as its attachments.
        for path in sorted(files, key=lambda path: (path in downloads, len(path.parts))):
            file = files[path]
            if path.name in attached:
                found: _Format | str = ATTACHMENT
            else:
                found = self._by_bytes(file) or (self._of_text(file) if _is_data(path.name) else _OTHER_SUFFIX)
            if isinstance(found, str):
                left_out[path] = found
                continue
            chosen[path] = found
            if isinstance(found, ExportFormat) and has_media:
                attached.update(found.attachments(file))
        left_out |= {path: ATTACHMENT for path in left_out if path.name in attached}
        return [(file, chosen[path]) for path, file in files.items() if path in chosen], left_out

    def _by_bytes(self, file: SourceFile) -> str | None:
        """Say what a file that is not text is."""
        head = file.head(_HEAD_BYTES)
        if head.startswith(_SQLITE):
            return next(filter(None, (export.refusal_of_database(file) for export in self._exports)), f"{DATABASE}.")
        if head.startswith(_ARCHIVES) or head[_TAR_MARK] == b"ustar":
            return "this is an archive: unpack it, and import the folder."
        return None

    def _by_keys(self, keys: Collection[str]) -> str | None:
        """Say what a JSON file that cannot be imported is."""
        return next((reason for wanted, reason in self._refused if all(key in keys for key in wanted)), None)

    def _of_text(self, file: SourceFile) -> _Format | str:
        """Tell a file's format, or else what it is. One that is not JSON may be damaged, so it is a fault."""
        head = ""
        with file.text() as stream:
            while len(head) < _HEAD_CHARS and (chunk := stream.read(_HEAD_CHARS)):
                head = (head + chunk).lstrip(parsing.BLANKS)
        if not head:
            return lambda *_: [ImportNote(f"{file.name} is empty.")]
        if not head.startswith(("{", "[")):
            raise MnemobotError(f"{file.name}, line 1: this is not JSON: {self._wanted}")
        return self._of_object(file) if head.startswith("{") else self._of_list(file)

    def _of_list(self, file: SourceFile) -> str:
        first = None
        with closing(parsing.values(file)) as items, suppress(MnemobotError):
            first = next((item.value for item in items), None)
        return (isinstance(first, dict) and self._by_keys(first)) or self._list

    def _of_object(self, file: SourceFile) -> _Format | str:
        keys = set()
        with closing(parsing.values(file)) as members, suppress(MnemobotError):
            for _, value, key in members:
                inner = value if isinstance(value, dict) else {}
                if key == "type" and value == "export":
                    return _read_dump
                if export := next((each for each in self._exports if each.marks_file(key, inner)), None):
                    return export
                keys.add(key)
                if key == "messages" and inner:
                    break
            return jsonl.read if jsonl.may_be_message(keys) else self._by_keys(keys) or self._no_messages
        # The parser stops at a second line, and at a fault, which the reader of lines will name.
        return self._by_keys(keys) or jsonl.read

    def _empty_export(self, left_out: _Reasons) -> str | None:
        if set(left_out.values()) != {self._list}:
            return None
        names = {path.name for path in left_out}
        return next(filter(None, (export.empty_folder(names) for export in self._exports)), None)

    def _refusal(self, name: str, files: Files, left_out: _Reasons) -> MnemobotError:
        if named := next((reason for _, reason in self._refused if reason in left_out.values()), None):
            return MnemobotError(f"{name}: {named}")
        for path, reason in left_out.items():
            if reason not in (_OTHER_SUFFIX, ATTACHMENT):
                line = ", line 1" if reason in (self._list, self._no_messages) else ""
                return MnemobotError(f"{files[path].name}{line}: {reason}")
        return MnemobotError(f"{name} holds no JSON file: {self._wanted}")

    def _notes(self, files: Files, left_out: _Reasons) -> Iterator[ImportNote]:
        whole = {ATTACHMENT, *(reason for _, reason in self._refused)}
        by_reason: dict[str, list[PurePosixPath]] = defaultdict(list)
        for path, reason in left_out.items():
            by_reason[reason].append(path)
        for reason, paths in by_reason.items():
            groups: dict[PurePosixPath | None, list[str]] = defaultdict(list)
            for path in paths:
                groups[None if reason in whole else path.parent].append(files[path].name)
            for names in groups.values():
                if len(names) > _NAMED_FILES:
                    yield ImportNote(f"Left out {names[0]} and {len(names) - 1:,} more like it: {reason}")
                else:
                    yield from (ImportNote(f"Left out {each}: {reason}") for each in names)


def _read_dump(file: SourceFile, _options: Options) -> Iterator[DumpLine]:
    """Read the output of `mnemobot export`."""
    where, kind = file.name, ""
    for where, value, _ in parsing.lines(file):
        with located(where):
            line = fields.as_object(value)
            kind = fields.required(line, "type")
            if kind == "export" and line.get("format") not in range(1, EXPORT_FORMAT + 1):
                raise BadRecordError("a newer mnemobot wrote this export: upgrade mnemobot.")
        yield DumpLine(where, dict(line))
    if kind != "end":
        raise MnemobotError(f"{where}: the export stops here, short of its last line: export it again.")


def _without(files: Files, paths: Collection[PurePosixPath]) -> Files:
    return {path: file for path, file in files.items() if path not in paths}


def _is_data(name: str) -> bool:
    """The one file that was asked for has no name here, and is read whatever it is called."""
    return not name or name.casefold().removesuffix(".gz").endswith(_SUFFIXES)
