"""Log lines that hold no message text and no secret, whichever library wrote them."""

import inspect
import json
import logging
import sys
import traceback
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from pathlib import Path
from types import TracebackType
from typing import Any

import bot
import memory
from memory.errors import MnemobotError
from memory.text.secrets import MASK, mask_secrets

log = logging.getLogger(__name__)

WITHHELD = "(withheld)"
# A shorter key is a placeholder for a local server, such as "none", and masking it would garble every line.
MIN_SECRET_CHARS = 8
REPEAT_AFTER_SECONDS = 600
_OWN_FOLDERS = tuple(Path(package.__path__[0]) for package in (bot, memory))
# Ours are written to be shown, and the others name only code. Any other error may quote the data that caused it.
_SAFE_ERRORS = (MnemobotError, AttributeError, ImportError, NameError)


class SafeFormatter(logging.Formatter):
    """Writes a record as a line for people or, if `structured`, as one JSON object."""

    def __init__(self, secrets: Iterable[str], *, structured: bool) -> None:
        super().__init__()
        self._secrets = sorted((secret for secret in secrets if len(secret) >= MIN_SECRET_CHARS), key=len, reverse=True)
        self._structured = structured

    def format(self, record: logging.LogRecord) -> str:
        fields: dict[str, Any] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "source": f"{record.filename}:{record.lineno}",
            "message": self._masked(_message(record)),
        }
        if record.exc_info and (error := record.exc_info[1]):
            fields["error"] = self._masked(_described(error))
            fields["trace"] = [self._masked(line) for line in _trace(error, set())]
        if self._structured:
            return json.dumps(fields)
        where = f" at {fields['source']}" if fields["message"] == WITHHELD else ""
        return "\n  ".join([f"{record.levelname} {record.name}: {fields['message']}{where}", *fields.get("trace", ())])

    def _masked(self, text: str) -> str:
        for secret in self._secrets:
            text = text.replace(secret, MASK)
        return mask_secrets(text)


class OncePerCause(logging.Filter):
    """Lets one line through for an expected failure, however many pieces of work run into it."""

    def __init__(self) -> None:
        super().__init__()
        self._told: dict[str, float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        cause = next((str(each) for each in record.args or () if isinstance(each, MnemobotError)), None)
        if cause is None:
            return True
        if record.created - self._told.get(cause, 0) < REPEAT_AFTER_SECONDS:
            return False
        self._told[cause] = record.created
        return True


def configure(secrets: Iterable[str] = (), *, structured: bool = False, terse: bool = False) -> None:
    """Send every log record, warning and uncaught error of this process to standard error, safely."""
    handler = logging.StreamHandler()
    if terse:
        handler.addFilter(OncePerCause())
    handler.setFormatter(SafeFormatter(secrets, structured=structured))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    # Only a service's, since the output of any other command goes to the person who typed it.
    if structured:
        sys.excepthook = _log_crash


def _log_crash(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    log.critical("mnemobot stopped on a bug", exc_info=(kind, error, trace))


def _message(record: logging.LogRecord) -> str:
    """Give our own message whole. Of a library's, keep only the words that stand in its source, and numbers."""
    own = any(Path(record.pathname).is_relative_to(folder) for folder in _OWN_FOLDERS)
    if not (own or _is_literal(record)):
        return WITHHELD
    given = record.args if isinstance(record.args, tuple) else ()
    try:
        return str(record.msg) % tuple(_argument(each, own=own) for each in given) if given else str(record.msg)
    except (TypeError, ValueError):
        return str(record.msg)


def _argument(value: object, *, own: bool) -> object:
    if isinstance(value, BaseException):
        return str(value) if isinstance(value, MnemobotError) else _described(value)
    return value if own or isinstance(value, int | float) else WITHHELD


def _is_literal(record: logging.LogRecord) -> bool:
    """Tell a constant from an f-string, by the code of the function that is logging it at this moment.

    `logging` cannot tell them apart. If the frame is not found, as behind a queue, the message is withheld.
    """
    frame = inspect.currentframe()
    while frame and (frame.f_code.co_filename, frame.f_code.co_name) != (record.pathname, record.funcName):
        frame = frame.f_back
    return frame is not None and isinstance(record.msg, str) and record.msg in frame.f_code.co_consts


def _described(error: BaseException) -> str:
    code = getattr(error, "strerror", None) or getattr(error, "sqlite_errorname", None)
    detail = str(error) if isinstance(error, _SAFE_ERRORS) else code
    return f"{type(error).__name__}: {detail}" if detail else type(error).__name__


def _trace(error: BaseException, seen: set[int]) -> Iterator[str]:
    """List where an error and its causes were raised, in the order of a Python traceback."""
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    for earlier in (cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())):
        if earlier and id(earlier) not in seen:
            yield from _trace(earlier, seen)
    for frame in traceback.extract_tb(error.__traceback__):
        yield f"{frame.filename}:{frame.lineno} in {frame.name}: {frame.line}"
    yield _described(error)
