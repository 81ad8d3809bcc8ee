"""The output of `mnemobot export`."""

from collections.abc import Iterator

from bot.importers import fields, parsing
from bot.importers.records import BadRecordError, DumpLine, located
from bot.importers.sources import SourceFile
from memory.errors import MnemobotError
from memory.records.storage import EXPORT_FORMAT


def read(file: SourceFile) -> Iterator[DumpLine]:
    """Read a dump's lines."""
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
