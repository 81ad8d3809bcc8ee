"""What a platform's folder gives the registry, so that the rest of the bot need not name it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Generic, Protocol, TypeVar

from pydantic import BaseModel

from bot.protocol.findings import Check

if TYPE_CHECKING:
    from bot.importers.exports import ExportFormat
    from bot.protocol.platform import Platform

S = TypeVar("S", bound=BaseModel)


class SetupQuestions(Protocol):
    """How a platform talks to the operator during `mnemobot setup`."""

    def say(self, text: str) -> None:
        """Tell the operator what to do."""

    def show(self, text: str) -> None:
        """Print something to be copied."""

    def agrees(self, question: str) -> bool:
        """Ask a question whose answer is no by default."""

    def is_set(self, name: str) -> bool:
        """Tell whether a setting has a value by now."""

    def token(self, label: str, name: str, check: Callable[[Any], Check]) -> None:
        """Ask for a token until one passes the check or the operator skips it, and save it."""


@dataclass(frozen=True)
class PlatformEntry(Generic[S]):
    """Every command loads every entry, so an entry imports its library and its export reader only when called."""

    # As stored with each workspace, and as shown.
    name: str
    title: str
    # A base of `bot.settings.Settings`, so it needs no validator built. The fields hidden from `repr` are its tokens.
    settings: type[S]
    # Gives None when the platform is not set up.
    create: Callable[[S], "Platform | None"]
    # None may take events from a bot that is running.
    checks: Sequence[Callable[[S], Check]]
    setup: Callable[[SetupQuestions], None]
    export_format: Callable[[], "ExportFormat"]
    # The pattern of its channels' ids.
    channel_id: str
    # Otherwise, where each shard has a store of its own, only the first shard's process serves it.
    is_sharded: bool = False
    terms_ask_encryption: bool = False

    @property
    def tokens(self) -> list[str]:
        """The names of its tokens in the environment."""
        return [str(field.alias) for field in self.settings.model_fields.values() if not field.repr]

    @property
    def addresses(self) -> list[str]:
        """The names of the settings that say where its servers are."""
        return [str(field.alias) for field in self.settings.model_fields.values() if str(field.alias).endswith("_URL")]

    def has_token(self, settings: S) -> bool:
        """Tell whether any of its tokens is set."""
        return any(getattr(settings, name) for name, field in self.settings.model_fields.items() if not field.repr)
