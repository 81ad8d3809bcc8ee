"""Who is who in a workspace, right now."""

import asyncio
import logging
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from bot.platforms.slack.api import RATE_LIMITED, SlackApi, SlackError, ignoring
from bot.platforms.slack.audience import Standing
from bot.platforms.slack.cache import Cache
from bot.platforms.slack.text.markup import Json
from bot.platforms.slack.text.messages import SYSTEM_USERS, user_name
from bot.protocol.events import Person

# For more people than this, listing the whole workspace takes fewer calls.
MAX_SINGLE_LOOKUPS = 20
_LIMITS = ("is_restricted", "is_ultra_restricted", "is_stranger")
_RANKS = ("is_admin", "is_owner", "is_primary_owner")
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
    if user.get("is_bot") or user["id"] in SYSTEM_USERS:
        return Standing.BOT
    if user.get("deleted"):
        return Standing.GONE
    teams = (user.get("team_id", team), *(user.get("enterprise_user") or {}).get("teams", ()))
    return Standing.MEMBER if team in teams and not any(map(user.get, _LIMITS)) else Standing.GUEST


def _account_of(user: Json, team: str) -> Account:
    standing = standing_of(user, team)
    # Someone from another organisation may be an admin there.
    is_admin = standing is Standing.MEMBER and any(map(user.get, _RANKS))
    return Account(Person(user["id"], user_name(user), is_admin, timezone=_timezone_of(user)), standing)


def nameless(user: Json) -> Json:
    """Keep of a user object only what gives their standing, rank and time zone."""
    kept = ("id", "team_id", "is_bot", "deleted", *_LIMITS, *_RANKS, "tz", "tz_offset")
    teams = (user.get("enterprise_user") or {}).get("teams", ())
    return {key: user[key] for key in kept if key in user} | {"enterprise_user": {"teams": teams}}


def _stranger(user: str) -> Account:
    return Account(Person(user, user), Standing.GUEST)


def _timezone_of(user: Json) -> tzinfo:
    try:
        return ZoneInfo(user.get("tz") or "")
    except (ZoneInfoNotFoundError, ValueError):
        return timezone(timedelta(seconds=user["tz_offset"])) if user.get("tz_offset") else UTC


class People:
    """Look-ups that never fail: whoever cannot be looked up is a guest, in no group."""

    def __init__(self, api: SlackApi, team: str, clock: Callable[[], float]) -> None:
        self._api, self._team = api, team
        self._listed = Cache(self._fetch_listed, clock)
        # Those whom the list of users lacks.
        self._accounts = Cache(self._fetch_account, clock)
        self._groups = Cache(self._fetch_groups, clock)

    async def account(self, user: str) -> Account:
        """Return a user's name and standing."""
        try:
            return self._known(user) or await self._accounts.get(user)
        except SlackError as error:
            log.warning("User %s is treated as a guest: %s", user, error)
            return _stranger(user)

    async def person(self, user: str) -> Person:
        """Return a user with their groups."""
        account, groups = await asyncio.gather(self.account(user), self.groups())
        return replace(account.person, groups=frozenset(group.id for group in groups if user in group.users))

    async def person_afresh(self, user: str) -> Person:
        """Ask Slack again, for someone who is about to use their standing."""
        if not self._api.is_limited("users.info"):
            self.user_changed(user, None)
        return await self.person(user)

    async def present(self, user: str) -> Person | None:
        """Ask Slack whether someone has a live account, or raise SlackError. While it limits calls, events decide."""
        account = held = self._known(user)
        if held is None or not self._api.is_limited("users.info"):
            with ignoring(*([RATE_LIMITED] if held else [])):
                account = await self._fetch_account(user)
        if account != held:
            self.user_changed(user, None)
        if account is None or account == _stranger(user) or account.standing in (Standing.BOT, Standing.GONE):
            return None
        return replace(account.person, groups=frozenset(each.id for each in await self.groups() if user in each.users))

    async def names(self, users: Sequence[str]) -> dict[str, str]:
        """Return the names of those who are known, and of the first few others."""
        accounts = await self._accounts_of(users)
        return {user: account.person.name for user, account in accounts.items() if account.person.name != user}

    async def groups(self) -> tuple[UserGroup, ...]:
        """Return the workspace's user groups."""
        try:
            return await self._groups.get()
        except SlackError as error:
            log.warning("User groups are ignored: %s", error)
            return ()

    async def standings(self, users: Collection[str]) -> dict[str, Standing]:
        """Return the standing of each user, in few calls."""
        unknown = sum(self._known(user) is None for user in users)
        if unknown > (0 if self._api.is_limited("users.info") else MAX_SINGLE_LOOKUPS):
            try:
                await self._listed.get()
            except SlackError as error:
                log.warning("The workspace's members could not be listed: %s", error)
        accounts = await self._accounts_of(users)
        return {user: accounts[user].standing if user in accounts else Standing.GUEST for user in users}

    def user_changed(self, user: str, now: Json | None) -> None:
        """Take a user as they are now or, given None, stop trusting what is known of them."""

        def unlist(listed: dict[str, Account]) -> None:
            listed.pop(user, None)

        if now is None:
            self._accounts.drop(user)
            self._listed.change("", unlist)
        else:
            account = _account_of(now, self._team)
            self._accounts.put(user, account)
            self._listed.change("", lambda listed: listed.update({user: account}))

    def standing_changed(self, user: str, now: Json | None) -> None:
        """Take a user who is `nameless`, at no call. The name that is known stands until they are listed again."""
        known = self._known(user)
        self.user_changed(user, {**now, "name": known.person.name} if now and known else None)

    def groups_changed(self) -> None:
        """Stop trusting what is known of user groups."""
        self._groups.drop()

    async def renew(self) -> None:
        """List everyone again, or raise SlackError."""
        await self._listed.renew()
        if self._groups.peek() is not None:
            await self._groups.renew()

    def clear(self) -> None:
        """Stop trusting anything, since events were missed."""
        for cache in (self._accounts, self._groups, self._listed):
            cache.clear()

    def _known(self, user: str) -> Account | None:
        return (self._listed.peek() or {}).get(user) or self._accounts.peek(user)

    async def _accounts_of(self, users: Collection[str]) -> dict[str, Account]:
        known = {user: account for user in users if (account := self._known(user))}
        asked = [user for user in users if user not in known][:MAX_SINGLE_LOOKUPS]
        return known | dict(zip(asked, await asyncio.gather(*map(self.account, asked)), strict=True))

    async def _fetch_account(self, user: str) -> Account:
        with ignoring("user_not_found", "user_not_visible"):
            return _account_of((await self._api.get("users.info", user=user, patient=False))["user"], self._team)
        return _stranger(user)

    async def _fetch_listed(self, _: str) -> dict[str, Account]:
        return {user["id"]: _account_of(user, self._team) async for user in self._api.pages("users.list", "members")}

    async def _fetch_groups(self, _: str) -> tuple[UserGroup, ...]:
        with ignoring(*_NO_USER_GROUPS):
            listed = await self._api.get("usergroups.list", include_users="true", patient=False)
            groups = listed.get("usergroups", ())
            return tuple(UserGroup(g["id"], g.get("handle", ""), frozenset(g.get("users", ()))) for g in groups)
        return ()
