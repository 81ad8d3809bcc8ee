"""Sign-in links, the console's sessions, and tokens for the API and MCP."""

import secrets
from contextlib import suppress
from dataclasses import replace
from datetime import timedelta

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError, NotFoundError, StoreError
from memory.records.entries import Place, Viewer, Visibility
from memory.records.grants import (
    LINK_LIFETIME,
    MAX_LABEL_CHARS,
    MAX_TOKEN_DAYS,
    MAX_TOKENS,
    SESSION_LIFETIME,
    TOKEN_DAYS,
    Grant,
    GrantKind,
    Issued,
)
from memory.records.rights import Rank
from memory.store import counts, grants
from memory.store.database import Db
from memory.text.secrets import storable

# So that a token which is pasted into chat is recognised, and masked.
TOKEN_PREFIX = "mnemo_"
TOKENS_OFF = "An admin has turned members' tokens off in this workspace."
_SECRET_BYTES = 32
_NOTE_USE_EVERY = timedelta(minutes=5)
# Of one person's in a workspace. The oldest makes way for a new one.
_MOST = {GrantKind.LINK: 5, GrantKind.SESSION: 20}


class Grants(Operations):
    """A member manages only their own. The methods that take no viewer are the operator's, or take a secret."""

    async def link(self, viewer: Viewer) -> Issued:
        """Make a link with which the viewer can sign in to their workspace, once."""
        new = self._new(GrantKind.LINK, viewer.place.workspace, viewer.user, LINK_LIFETIME)
        return await self._db.write(_issue, replace(new, platform=viewer.place.platform))

    async def operator_link(self, workspace: str, person: str, *, admin: bool) -> Issued:
        """Make a link with which to sign in as anyone."""
        new = self._new(GrantKind.LINK, workspace, person, LINK_LIFETIME)
        return await self._db.write(_issue, replace(new, by_operator=True, admin=admin))

    async def sign_in(self, secret: str) -> Issued | None:
        """Use a link up, and begin a session. None if the link is used, expired or unknown."""
        now = self._clock()

        def exchange(db: Db) -> Issued | None:
            if (link := grants.find(db, GrantKind.LINK, secret, now)) is None:
                return None
            grants.remove(db, [link.id])
            return _issue(db, replace(link, kind=GrantKind.SESSION, created=now, expires=now + SESSION_LIFETIME))

        # Looked up first, so that a wrong secret never holds up those who write.
        return await self._db.write(exchange) if await self.find(GrantKind.LINK, secret) else None

    async def sign_out(self, session: Grant) -> None:
        """End a session."""
        await self._db.write(grants.remove, [session.id])

    async def find(self, kind: GrantKind, secret: str) -> Grant | None:
        """Return what a secret grants now, without using it up."""
        return await self._db.quick_read(grants.find, kind, secret, self._clock())

    async def admit(self, grant: Grant) -> None:
        """Refuse a token that admins have turned off, or note that a grant is in use."""
        if grant.kind is GrantKind.TOKEN and not grant.by_operator and not await self._allowed(grant.workspace):
            raise NotEntitledError(TOKENS_OFF)
        if grant.last_used is None or self._clock() - grant.last_used > _NOTE_USE_EVERY:
            # A full disk must not stop reading.
            with suppress(StoreError):
                await self._db.write(grants.note_use, grant.id, self._clock())

    def limited(self, grant: Grant, holder: Viewer) -> Viewer:
        """Return the viewer as whom a grant acts. A token has no admin's rights, and what it writes is marked."""
        return replace(holder, rank=Rank.MEMBER, agent=True) if grant.kind is GrantKind.TOKEN else holder

    def require_writes(self, token: Grant) -> None:
        """Refuse a token that only reads."""
        if not token.writes:
            raise NotEntitledError("This token can only read. To write, make one that may.")

    async def require_trust(self, token: Grant, place: Place, owners_rank: Rank) -> None:
        """Refuse a member's token a trusted channel: words count for more there, and not every platform guards it."""
        policy = await self._parts.workspaces.policy(place.workspace)
        trusted = not {place.channel, place.category}.isdisjoint(policy.trusted_channels)
        if trusted and not token.by_operator and owners_rank is Rank.MEMBER:
            raise NotEntitledError("Admins have marked that channel as trusted, so only their tokens write there.")

    async def may_make_tokens(self, viewer: Viewer) -> bool:
        """Tell whether members of the viewer's workspace may have tokens of their own making."""
        return await self._allowed(viewer.place.workspace)

    async def token_channels(self, viewer: Viewer) -> list[Place]:
        """List the channels for which the viewer can make a token."""
        readable = await self._read(viewer, counts.channels)
        return [place for place in readable if place.visibility is not Visibility.DM and not place.thread]

    async def create_token(
        self, viewer: Viewer, label: str = "", *, writes: bool = False, channel: str = "", days: int = TOKEN_DAYS
    ) -> Issued:
        """Make a token of the viewer's own."""
        if not await self.may_make_tokens(viewer):
            raise NotEntitledError(TOKENS_OFF)
        if channel and channel not in {place.channel for place in await self.token_channels(viewer)}:
            raise NotFoundError("There is no such channel: pick one from the list.")
        if len(await self.tokens(viewer)) >= MAX_TOKENS:
            raise MnemobotError(f"You have {MAX_TOKENS} tokens already: revoke one first.")
        new = self._token(viewer.place.workspace, viewer.user, label, days)
        return await self._db.write(_issue, replace(new, writes=writes, channel=channel))

    async def tokens(self, viewer: Viewer) -> list[Grant]:
        """List the viewer's tokens in their workspace, newest first, those that the operator made for them too."""
        return await self._db.read(grants.live, GrantKind.TOKEN, viewer.place.workspace, viewer.user, self._clock())

    async def revoke(self, viewer: Viewer, number: int) -> None:
        """End one of the viewer's tokens."""
        if number not in {token.id for token in await self.tokens(viewer)}:
            raise NotFoundError("You have no such token. It may have expired, or been revoked already.")
        await self._db.write(grants.remove, [number])

    async def operator_token(
        self, workspace: str, person: str, label: str, *, writes: bool, channel: str, days: int
    ) -> Issued:
        """Make a token for anyone."""
        new = self._token(workspace, person, label, days)
        return await self._db.write(_issue, replace(new, writes=writes, channel=channel, by_operator=True))

    async def all_tokens(self, workspace: str | None = None, person: str | None = None) -> list[Grant]:
        """List everyone's tokens, or those of a workspace or a person."""
        return await self._db.read(grants.live, GrantKind.TOKEN, workspace, person, self._clock())

    async def operator_revoke(self, tokens: list[Grant]) -> None:
        """End anyone's tokens."""
        await self._db.write(grants.remove, [token.id for token in tokens])

    async def _allowed(self, workspace: str) -> bool:
        return (await self._parts.workspaces.policy(workspace)).member_tokens

    def _token(self, workspace: str, person: str, label: str, days: int) -> Grant:
        label = " ".join(storable(label).split())
        if len(label) > MAX_LABEL_CHARS:
            raise MnemobotError(f"That name is too long: keep it to {MAX_LABEL_CHARS} characters.")
        if not 1 <= days <= MAX_TOKEN_DAYS:
            raise MnemobotError(f"A token cannot last that long: give a number of days from 1 to {MAX_TOKEN_DAYS}.")
        return replace(self._new(GrantKind.TOKEN, workspace, person, timedelta(days=days)), label=label)

    def _new(self, kind: GrantKind, workspace: str, person: str, lifetime: timedelta) -> Grant:
        now = self._clock()
        return Grant(kind, workspace, person, now, now + lifetime)


def _issue(db: Db, grant: Grant) -> Issued:
    if most := _MOST.get(grant.kind):
        held = grants.live(db, grant.kind, grant.workspace, grant.person, grant.created)
        grants.remove(db, [each.id for each in held[most - 1 :]])
    secret = (TOKEN_PREFIX if grant.kind is GrantKind.TOKEN else "") + secrets.token_hex(_SECRET_BYTES)
    return Issued(grants.add(db, grant, secret), secret)
