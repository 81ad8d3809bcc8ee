"""What has been learned about each model of each server, kept in a JSON file."""

import logging
import os
import time
from collections.abc import Callable, Iterable
from enum import StrEnum
from math import inf
from pathlib import Path

from pydantic import BaseModel, PositiveInt, TypeAdapter, ValidationError

log = logging.getLogger(__name__)

# Servers get upgraded and reconfigured, so each quirk is put to the test again.
QUIRK_SECONDS = 3600
# Finding a limit again can cost a reply that was written from part of its prompt.
LIMIT_SECONDS = 24 * 3600


class Quirk(StrEnum):
    """A way in which a server departs from the request that is sent by default."""

    NEEDS_RESPONSES = "needs_responses"
    NO_IMAGES = "no_images"
    NO_REASONING_EFFORT = "no_reasoning_effort"
    NO_TOOL_CHOICE = "no_tool_choice"
    NO_TOOLS = "no_tools"
    NO_STORE = "no_store"
    NO_STREAM_OPTIONS = "no_stream_options"
    NO_MAX_TOKENS = "no_max_tokens"
    NO_JSON_SCHEMA = "no_json_schema"
    NO_JSON_OBJECT = "no_json_object"
    NO_SYSTEM = "no_system"
    NEEDS_ALTERNATION = "needs_alternation"
    IGNORES_SCHEMA = "ignores_schema"
    REASONS = "reasons"
    OPENS_IN_THOUGHT = "opens_in_thought"


DESCRIPTIONS = {
    Quirk.NEEDS_RESPONSES: "needs the Responses API",
    Quirk.NO_IMAGES: "refuses pictures",
    Quirk.NO_REASONING_EFFORT: "refuses to have reasoning turned off",
    Quirk.NO_TOOL_CHOICE: "refuses tool_choice",
    Quirk.NO_TOOLS: "refuses tools",
    Quirk.NO_STORE: "refuses store=false",
    Quirk.NO_STREAM_OPTIONS: "refuses to count the tokens of a reply",
    Quirk.NO_MAX_TOKENS: "needs max_completion_tokens",
    Quirk.NO_JSON_SCHEMA: "refuses JSON schemas",
    Quirk.NO_JSON_OBJECT: "refuses JSON schemas and JSON mode",
    Quirk.NO_SYSTEM: "refuses system messages",
    Quirk.NEEDS_ALTERNATION: "needs turns to alternate",
    Quirk.IGNORES_SCHEMA: "ignores JSON schemas",
    Quirk.REASONS: "needs room to reason",
    Quirk.OPENS_IN_THOUGHT: "reasons with no opening tag",
}


class ContextLimit(BaseModel):
    """A context size that a server has shown. It holds only while the size otherwise assumed is `instead_of`."""

    tokens: PositiveInt
    instead_of: int
    time: float


class ModelQuirks(BaseModel):
    """One model's record. Release 0.1.0 kept unproved guesses under other names, which are not read."""

    proved: dict[Quirk, float] = {}
    limit: ContextLimit | None = None
    calls_tools: bool = False


_FILE = TypeAdapter(dict[str, ModelQuirks])


class LearnedQuirks:
    """The quirks of every model. They can all be learned again, so a damaged or unwritable file stops nothing."""

    def __init__(self, path: Path | None, clock: Callable[[], float] = time.time) -> None:
        self._path = path
        self._clock = clock
        self.models = self._load()
        self._disproved: dict[tuple[str, Quirk], float] = {}

    def read(self, key: str) -> ModelQuirks:
        return self.models.get(key) or ModelQuirks()

    def quirks(self, key: str) -> frozenset[Quirk]:
        """Return the quirks that are not yet due to be tested again."""
        return frozenset(quirk for quirk, proved in self.read(key).proved.items() if self._holds(proved, QUIRK_SECONDS))

    def opens_in_thought(self, key: str) -> bool:
        """Forgetting this quirk would show reasoning, so it stands until a probe disproves it."""
        return Quirk.OPENS_IN_THOUGHT in self.read(key).proved

    def limit(self, key: str) -> ContextLimit | None:
        limit = self.read(key).limit
        return limit if limit and self._holds(limit.time, LIMIT_SECONDS) else None

    def described(self, key: str) -> list[str]:
        """Say in words all that is acted on."""
        quirks = self.quirks(key) | ({Quirk.OPENS_IN_THOUGHT} if self.opens_in_thought(key) else set())
        size = [f"reads at most {limit.tokens:,} tokens"] if (limit := self.limit(key)) else []
        return [*(words for quirk, words in DESCRIPTIONS.items() if quirk in quirks), *size]

    def learn(self, key: str, quirks: Iterable[Quirk]) -> None:
        if new := set(quirks) - self.quirks(key):
            if news := new - self.read(key).proved.keys():
                log.info("Learned that %s %s.", key, ", ".join(DESCRIPTIONS[quirk] for quirk in sorted(news)))
            self.write(key, proved=self.read(key).proved | dict.fromkeys(new, self._clock()))

    def learn_limit(self, key: str, tokens: int, instead_of: int) -> None:
        self.write(key, limit=ContextLimit(tokens=tokens, instead_of=instead_of, time=self._clock()))

    def lately_tested(self, key: str, quirk: Quirk) -> bool:
        """Tell whether a quirk has been proved or disproved too recently to probe for it again."""
        return quirk in self.quirks(key) or self._holds(self._disproved.get((key, quirk), -inf), QUIRK_SECONDS)

    def disprove(self, key: str, quirk: Quirk) -> None:
        self._disproved[key, quirk] = self._clock()
        self.write(key, proved={other: since for other, since in self.read(key).proved.items() if other != quirk})

    def write(self, key: str, **changes: object) -> None:
        changed = self.read(key).model_copy(update=changes)
        if changed == self.read(key):
            return
        self.models = self.models | self._load() | {key: changed}
        if self._path:
            partial = self._path.with_suffix(f".{os.getpid()}.partial")
            try:
                partial.parent.mkdir(parents=True, exist_ok=True)
                partial.write_bytes(_FILE.dump_json(self.models, indent=2))
                partial.replace(self._path)
            except OSError as error:
                log.warning("Cannot write %s (%s); what is learned lasts until a restart.", self._path, error.strerror)
                self._path = None

    def _holds(self, since: float, seconds: float) -> bool:
        return 0 <= self._clock() - since < seconds

    def _load(self) -> dict[str, ModelQuirks]:
        try:
            return _FILE.validate_json(self._path.read_bytes()) if self._path else {}
        except (OSError, ValidationError):
            return {}
