"""What a workspace's admins have chosen."""

from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from memory.records.entries import Place


class Mode(StrEnum):
    """What the bot stores and answers in a channel."""

    OFF = "off"
    ADDRESSED = "addressed"
    LISTEN = "listen"
    CHAT = "chat"

    @property
    def overhears(self) -> bool:
        return self in (Mode.LISTEN, Mode.CHAT)


class Policy(BaseModel):
    """A workspace's settings. None means the operator's default."""

    model_config = ConfigDict(frozen=True)

    model: str | None = None
    quiet_seconds: float | None = None
    retention_days: float | None = None
    # Roles or user groups whose members are appointed admins.
    admin_groups: tuple[str, ...] = ()
    # Ids of the bots and webhooks whose posts are stored.
    integrations: tuple[str, ...] = ()
    learn_unasked: bool = True
    dreaming: bool = True
    digest_channel: str | None = None
    # By channel or category id.
    modes: dict[str, Mode] = {}

    def mode_of(self, place: Place, default: Mode) -> Mode:
        """Return a channel's own mode, or else its category's. Threads inherit."""
        return self.modes.get(place.channel) or self.modes.get(place.category) or default
