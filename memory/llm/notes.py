"""What has been learned about each model of each server, kept in a JSON file."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from enum import StrEnum
from pathlib import Path

from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError

log = logging.getLogger(__name__)

# Servers get upgraded, and a quirk can be inferred wrongly, so each is put to the test again.
QUIRK_SECONDS = 7 * 24 * 3600


class Quirk(StrEnum):
    """A way in which a server departs from the request that is sent by default."""

    NO_IMAGES = "no_images"
    NO_REASONING_EFFORT = "no_reasoning_effort"
    NO_TOOL_CHOICE = "no_tool_choice"
    NO_TOOLS = "no_tools"
    NO_STORE = "no_store"
    NO_STREAM_OPTIONS = "no_stream_options"
    NO_MAX_TOKENS = "no_max_tokens"
    NO_JSON_SCHEMA = "no_json_schema"
    NO_JSON_OBJECT = "no_json_object"
    IGNORES_SCHEMA = "ignores_schema"
    REASONS = "reasons"
    OPENS_IN_THOUGHT = "opens_in_thought"


class Note(BaseModel):
    """One model's record. `context_tokens` holds only while the size otherwise assumed is still `instead_of`."""

    quirks: dict[Quirk, float] = {}
    calls_tools: bool = False
    context_tokens: PositiveInt | None = None
    instead_of: int | None = None


NOTES = TypeAdapter(dict[str, Note])


class Notebook:
    """The notes of every model. They can all be learned again, so a damaged or unwritable file stops nothing."""

    def __init__(self, path: Path | None, clock: Callable[[], float] = time.time) -> None:
        self._path = path
        self._clock = clock
        self._notes = self._load()

    def read(self, key: str) -> Note:
        return self._notes.get(key) or Note()

    def quirks(self, key: str) -> frozenset[Quirk]:
        return frozenset(q for q, since in self.read(key).quirks.items() if self._clock() - since < QUIRK_SECONDS)

    def learn(self, key: str, quirks: Iterable[Quirk]) -> None:
        if new := set(quirks) - self.quirks(key):
            log.info("Learned about %s: %s", key, ", ".join(sorted(new)))
            self.write(key, quirks=self.read(key).quirks | dict.fromkeys(new, self._clock()))

    def write(self, key: str, **changes: object) -> None:
        note = self.read(key).model_copy(update=changes)
        if note == self.read(key):
            return
        self._notes = self._notes | self._load() | {key: note}
        if self._path:
            partial = self._path.with_suffix(f".{os.getpid()}.partial")
            try:
                partial.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(NOTES.dump_json(self._notes, indent=2))
                partial.replace(self._path)
            except OSError as error:
                log.warning("Cannot write %s (%s); its notes last until the next start.", self._path, error.strerror)
                self._path = None

    def _load(self) -> dict[str, Note]:
        try:
            return NOTES.validate_json(self._path.read_bytes()) if self._path else {}
        except (OSError, ValidationError):
            return {}
