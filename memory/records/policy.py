"""What a workspace's admins have chosen."""

from collections.abc import Set
from enum import StrEnum

from pydantic import BaseModel, ConfigDict

from memory.errors import MnemobotError
from memory.records.entries import Place, Visibility
from memory.records.rights import Rank
from memory.records.trust import ADMINS


class Mode(StrEnum):
    """What the bot stores and answers in a channel."""

    OFF = "off"
    ADDRESSED = "addressed"
    LISTEN = "listen"
    CHAT = "chat"
    SUPPORT = "support"

    @property
    def overhears(self) -> bool:
        return self in (Mode.LISTEN, Mode.CHAT, Mode.SUPPORT)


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
    # Roles or user groups, and channels or categories, whose statements count for more.
    trusted_groups: tuple[str, ...] = ()
    trusted_channels: tuple[str, ...] = ()
    # An untrusted member's change to someone else's shared fact waits for an admin.
    review_changes: bool = False
    # Someone who asks to be forgotten may leave their shared facts for an admin to adopt.
    handover: bool = False
    # For the channels that have no mode of their own, if not the platform's.
    default_mode: Mode | None = None
    # By channel or category id.
    modes: dict[str, Mode] = {}
    # Ids of the channels and categories that feed nothing outside themselves.
    isolated: tuple[str, ...] = ()
    # Members may ask about this workspace from a DM that belongs to none.
    dm_questions: bool = False
    # Members may make and use tokens for the API and MCP.
    member_tokens: bool = True

    @property
    def weighs_trust(self) -> bool:
        """Some people's word counts for more here, and so an admin's does too."""
        return self.review_changes or bool(self.trusted_groups or self.trusted_channels)

    def trusted_among(self, groups: Set[str]) -> set[str]:
        """Return those of someone's roles or user groups that are trusted."""
        return {group for group in (*self.trusted_groups, ADMINS) if group in groups}

    def mode_of(self, place: Place, default: Mode) -> Mode:
        """Return a channel's own mode, or else its category's, or else the workspace's. Threads inherit."""
        chosen = None if place.visibility is Visibility.DM else self.default_mode
        return self.modes.get(place.channel) or self.modes.get(place.category) or chosen or default

    def isolates(self, place: Place) -> bool:
        """Tell whether a channel is isolated, by itself or with its category."""
        return place.channel in self.isolated or place.category in self.isolated

    def is_off(self, place: Place) -> bool:
        """Tell whether the bot is switched off in a place, which it never is by default."""
        return place.visibility is not Visibility.DM and self.mode_of(place, Mode.ADDRESSED) is Mode.OFF

    def require_on(self, place: Place) -> None:
        """Refuse to store or post in a channel where the bot is off."""
        if self.is_off(place):
            raise MnemobotError("I am switched off in that channel, so I store and post nothing there: use another.")

    def rank_of(self, place: Place, groups: Set[str], *, platform_admin: bool) -> Rank:
        """Return the rank in a place's workspace of someone who has these roles or user groups."""
        if platform_admin or (place.visibility is Visibility.DM and place.is_own_workspace):
            return Rank.ADMIN
        return Rank.MEMBER if groups.isdisjoint(self.admin_groups) else Rank.APPOINTED
