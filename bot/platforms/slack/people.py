"""Who is who in a workspace, right now."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.platforms.slack.api import SlackApi, SlackError
from bot.platforms.slack.audience import Standing
from bot.platforms.slack.cache import Cache
from bot.protocol.events import Person
from bot.slack_text import Json, user_name

# Events report changes at once. These bound the harm of one that was missed.
ACCOUNT_SECONDS = 300
GROUP_SECONDS = 60
# For more people than this, listing the whole workspace takes fewer calls.
MAX_SINGLE_LOOKUPS = 20
_SLACKBOT = "USLACKBOT"
_LIMITS = ("is_restricted", "is_ultra_restricted", "is_stranger", "deleted")
_NO_USER_GROUPS = frozenset({"missing_scope", "paid_teams_only", "plan_upgrade_required", "unknown_method"})

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Account:
    """A user, apart from their groups."""

    person: Person
    standing: Standing


@dataclass(frozen=True)
class UserGroup:
    """A group that can be mentioned as `@handle`."""

    id: str
    handle: str
    users: frozenset[str]


def standing_of(user: Json, team: str) -> Standing:
    """Tell what a user object's owner can read in a workspace."""
    if user.get("is_bot") or user["id"] == _SLACKBOT:
        return Standing.BOT
    teams = (user.get("team_id", team), *(user.get("enterprise_user") or {}).get("teams", ()))
    return Standing.MEMBER if team in teams and not any(map(user.get, _LIMITS)) else Standing.GUEST


def _account_of(user: Json, team: str) -> Account:
    standing = standing_of(user, team)
    # Someone from another organisation may be an admin there.
    is_admin = standing is Standing.MEMBER and any(map(user.get, ("is_admin", "is_owner", "is_primary_owner")))
    return Account(Person(user["id"], user_name(user), is_admin, timezone=_timezone_of(user)), standing)


def _timezone_of(user: Json) -> tzinfo:
    try:
        return ZoneInfo(user.get("tz") or "")
    except (ZoneInfoNotFoundError, ValueError):
        return timezone(timedelta(seconds=user["tz_offset"])) if user.get("tz_offset") else UTC


class People:
    """Look-ups that never fail: whoever cannot be looked up is a guest, in no group."""

    def __init__(self, api: SlackApi, team: str, clock: Callable[[], float]) -> None:
        self._api, self._team = api, team
        self._accounts = Cache(self._fetch_account, ACCOUNT_SECONDS, clock)
        self._groups = Cache(self._fetch_groups, GROUP_SECONDS, clock)
        self._roster = Cache(self._fetch_roster, ACCOUNT_SECONDS, clock)
        # Those whose row in the roster may be out of date.
        self._changed: set[str] = set()

    async def account(self, user: str) -> Account:
        """Return a user's name and standing."""
        try:
            return await self._accounts.get(user)
        except SlackError as error:
            log.warning("User %s is treated as a guest: %s", user, error)
            return Account(Person(user, user), Standing.GUEST)

    async def person(self, user: str) -> Person:
        """Return a user with their groups."""
        account, groups = await asyncio.gather(self.account(user), self.groups())
        return replace(account.person, groups=frozenset(group.id for group in groups if user in group.users))

    async def person_afresh(self, user: str) -> Person:
        """Ask Slack again, for someone who is about to use their standing."""
        self._accounts.drop(user)
        return await self.person(user)

    async def groups(self) -> tuple[UserGroup, ...]:
        """Return the workspace's user groups."""
        try:
            return await self._groups.get()
        except SlackError as error:
            log.warning("User groups are ignored: %s", error)
            return ()

    async def standings(self, users: Collection[str]) -> dict[str, Standing]:
        """Return the standing of each user, in few calls."""
        listed: Mapping[str, Standing] = {}
        if sum(user not in self._accounts for user in users) > MAX_SINGLE_LOOKUPS:
            listed = await self._listed()
        known = {user: listed[user] for user in users if user in listed and user not in self._changed}
        rest = sorted((user for user in users if user not in known), key=lambda user: user not in self._accounts)
        asked = rest[: sum(user in self._accounts for user in rest) + MAX_SINGLE_LOOKUPS]
        accounts = await asyncio.gather(*map(self.account, asked))
        return dict.fromkeys(rest, Standing.GUEST) | known | {a.person.id: a.standing for a in accounts}

    def user_changed(self, user: str) -> None:
        """Stop trusting what is known of a user."""
        self._accounts.drop(user)
        self._changed.add(user)
        if len(self._changed) > MAX_SINGLE_LOOKUPS:
            self._roster.drop()
            self._changed.clear()

    def groups_changed(self) -> None:
        """Stop trusting what is known of user groups."""
        self._groups.drop()

    def clear(self) -> None:
        """Stop trusting anything, since events were missed."""
        for cache in (self._accounts, self._groups, self._roster):
            cache.clear()

    async def _listed(self) -> Mapping[str, Standing]:
        try:
            return await self._roster.get()
        except SlackError as error:
            log.warning("The workspace's members could not be listed: %s", error)
            return {}

    async def _fetch_account(self, user: str) -> Account:
        return _account_of((await self._api.get("users.info", user=user))["user"], self._team)

    async def _fetch_roster(self, _: str) -> Mapping[str, Standing]:
        return {user["id"]: standing_of(user, self._team) async for user in self._api.pages("users.list", "members")}

    async def _fetch_groups(self, _: str) -> tuple[UserGroup, ...]:
        try:
            groups = (await self._api.get("usergroups.list", include_users="true")).get("usergroups", ())
        except SlackError as error:
            if error.code not in _NO_USER_GROUPS:
                raise
            return ()
        return tuple(UserGroup(g["id"], g.get("handle", ""), frozenset(g.get("users", ()))) for g in groups)
