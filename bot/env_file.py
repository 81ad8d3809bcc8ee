"""Reading a `.env` file as people really save it, and changing some of its lines."""

import io
import logging
import os
import re
import sys
import tempfile
from collections.abc import Collection, Mapping
from functools import lru_cache
from pathlib import Path

from dotenv.main import resolve_variables
from dotenv.parser import Binding, parse_stream
from dotenv.variables import Variable, parse_variables

from bot import text_files
from memory import MnemobotError

log = logging.getLogger(__name__)

ENV_FILE = Path(".env")
# They come along when text is copied from a web page, or when two files are joined.
_INVISIBLE = dict.fromkeys(map(ord, "\ufeff\u200b\u200e\u200f\u2060"))
_PLAIN = re.compile(r"[\w./:@~+=,-]*", re.ASCII)


def read(path: Path, names: Collection[str]) -> dict[str, str]:
    """Read a file, which need not exist. A line that fails to set one of `names` is an error."""
    pairs = []
    earlier: dict[str, str] = {}
    for line in _lines(path):
        if line.key is not None and line.value is not None:
            if line.key in names and (surprise := _surprise(line.key, line.value, line.original.string, earlier)):
                _warn(f"Line {_number(line)} of {path} {surprise}")
            pairs.append((line.key, line.value))
            earlier[line.key] = line.value
        elif line.error or (line.key and line.key not in names):
            _complain(path, line, names)
    return {name: value or "" for name, value in resolve_variables(pairs, override=False).items()}


def update(path: Path, changes: Mapping[str, str]) -> None:
    """Set some values, each on the line that it had, and keep every other line. Only the owner can read the result."""
    lines = _lines(path)
    text = "".join(_changed(line, changes) for line in lines)
    text += "\n" if text and not text.endswith("\n") else ""
    present = {line.key for line in lines}
    text += "".join(_assignment(name, value) + "\n" for name, value in changes.items() if value and name not in present)
    target = path.resolve()
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".env-") as folder:
            draft = Path(folder, "env")
            draft.touch(mode=0o600)
            with draft.open("w", encoding="utf-8") as file:
                file.write(text)
                file.flush()
                # It may hold the only copy of the data key.
                os.fsync(file.fileno())
            _keep_owner(target, draft)
            draft.replace(target)
    except OSError as error:
        raise MnemobotError(f"Cannot write {target} ({error.strerror}): run this in a folder of your own.") from error


def _keep_owner(target: Path, draft: Path) -> None:
    """A file that root took over would stop the bot's own user at the next start."""
    if sys.platform != "win32" and os.geteuid() == 0 and target.exists():
        before = target.stat()
        os.chown(draft, before.st_uid, before.st_gid)


def _lines(path: Path) -> list[Binding]:
    try:
        text = text_files.decoded(path.read_bytes())
    except FileNotFoundError:
        if path.with_name(f"{path.name}.txt").is_file():
            _warn(f"{path}.txt is not read: rename it to {path.name}.")
        return []
    except IsADirectoryError:
        # A virtual environment may be called so, and Docker makes an empty folder of a file that is missing.
        if not (path / "pyvenv.cfg").exists():
            _warn(f"{path} is a folder, so no settings are read from it.")
        return []
    except OSError as error:
        raise MnemobotError(f"Cannot read {path} ({error.strerror}): give this user access to it.") from error
    except UnicodeDecodeError:
        raise MnemobotError(f"Cannot read {path} as text: save it as UTF-8.") from None
    return list(parse_stream(io.StringIO(text.translate(_INVISIBLE))))


def _complain(path: Path, line: Binding, names: Collection[str]) -> None:
    """The line is not shown, since it may hold a secret."""
    text, number = line.original.string, _number(line)
    name = next((word for word in re.findall(r"\w+", text)[:2] if word in names), None)
    if name:
        raise MnemobotError(f"Line {number} of {path} cannot be read: write it as {name}=value, with any quote closed.")
    _warn(f"Line {number} of {path} is not NAME=value, and is ignored.")


def _surprise(name: str, value: str, written: str, earlier: Mapping[str, str]) -> str | None:
    """Say how a line does other than it seems to, without showing its value."""
    if earlier.get(name, "") not in ("", value):
        return f"{'sets' if value else 'empties'} {name} again, and the earlier value is ignored: keep one line."
    for part in parse_variables(value):
        if (
            isinstance(part, Variable)
            and part.default is None
            and not (part.name in earlier or part.name in os.environ)
        ):
            return f"has ${{...}} in {name}, which names no variable and is left out of the value."
    if "\n" in written.strip():
        return f"opens a quote that takes the next lines into {name}: close it."
    return None


def _number(line: Binding) -> int:
    text = line.original.string
    return line.original.line + text[: len(text) - len(text.lstrip())].count("\n")


@lru_cache(maxsize=256)
def _warn(text: str) -> None:
    """A command may read the file several times."""
    log.warning("%s", text)


def _changed(line: Binding, changes: Mapping[str, str]) -> str:
    text = line.original.string
    if line.key is None or line.key not in changes:
        return text
    lead = re.match(r"\s*(export\s+)?", text)
    remark = re.search(r"(?<!\s)\s+#[^'\"\n]*$", text.rstrip())
    return f"{lead[0] if lead else ''}{_assignment(line.key, changes[line.key])}{remark[0] if remark else ''}\n"


def _assignment(name: str, value: str) -> str:
    escaped = value.replace("\\", "\\\\").replace("'", "\\'")
    return f"{name}={value}" if _PLAIN.fullmatch(value) else f"{name}='{escaped}'"
