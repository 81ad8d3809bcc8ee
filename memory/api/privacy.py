"""What a member can do about their own data, and what an admin can erase of others'."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from memory.api.base import Operations
from memory.errors import NotEntitledError
from memory.records.audience import Scope
from memory.records.entries import Entry, Kind, Message, Role, Viewer, Visibility
from memory.records.facts import Fact, Proposal
from memory.records.grants import Grant, GrantKind
from memory.records.memos import Memo
from memory.records.results import Erased
from memory.records.rights import Rank
from memory.store import counts, endorsements, grants, handovers, memos, people, places, proposals, questions
from memory.store.database import Db


@dataclass(frozen=True)
class PersonalData:
    """One person's data. `entries` are the records that are neither facts nor proposals."""

    names: list[str]
    entries: list[Entry]
    facts: list[Fact]
    proposals: list[Proposal]
    # Each mark of trust: its record, its reason, and the author's role if that is the reason.
    marks: list[tuple[int, str, str]]
    # What became of each support question, by its record.
    questions: dict[int, str]
    memos: list[Memo]
    tokens: Sequence[Grant] = ()


class Privacy(Operations):
    """A person's own data is that in the viewer's workspace or, from a DM that belongs to none, that in all of them.

    A preview counts only what the viewer can read.
    """

    def reaches_other_shards(self, viewer: Viewer) -> bool:
        """Tell whether some of the viewer's own data may lie in the stores of the bot's other processes."""
        return _own_workspace(viewer) is None and bool(self._parts.erasure.other_shards)

    async def opt_out(self, viewer: Viewer) -> tuple[str, ...]:
        """Store nothing more of the viewer's. Return the other shards that could not be told."""
        return await self._parts.erasure.opt_out(_own_workspace(viewer), viewer.user)

    async def opt_in(self, viewer: Viewer) -> bool:
        """End the viewer's opt-out, and tell whether there was one."""
        return await self._parts.erasure.opt_in(_own_workspace(viewer), viewer.user)

    async def export(self, viewer: Viewer) -> PersonalData:
        """Load all that the viewer wrote, and the readable facts about them."""
        own = await self._read(viewer, _personal_data, _own_workspace(viewer), viewer.user)
        tokens = await self._db.read(grants.live, GrantKind.TOKEN, _own_workspace(viewer), viewer.user, self._clock())
        return replace(own, tokens=tokens)

    async def preview_forget_me(self, viewer: Viewer) -> Erased:
        """Count what `forget_me` would take from this store."""
        return await self._read(viewer, counts.of_person, _own_workspace(viewer), viewer.user)

    async def preview_other_shards(self, viewer: Viewer) -> Erased:
        """Count what it would take from the other shards."""
        return await self._parts.erasure.preview_other_shards(_own_workspace(viewer), viewer.user)

    async def handover(self, viewer: Viewer) -> list[Fact]:
        """List the viewer's shared facts that they could leave for an admin to adopt."""
        return await self._db.read(handovers.offered, _own_workspace(viewer), viewer.user, self._clock())

    async def forget_me(self, viewer: Viewer, *, hand_over: bool = False) -> Erased:
        """Erase all that the viewer wrote, and every fact about them. They may `hand_over` what `handover` lists."""
        erased = await self._parts.erasure.person(_own_workspace(viewer), viewer.user, hand_over=hand_over)
        # Their DM is gone, and a record would bring it back.
        if not erased.unreached and viewer.place.visibility is not Visibility.DM:
            await self._audit(replace(viewer, user=""), "asked to be forgotten")
        return erased

    async def forget_message(self, viewer: Viewer, message: Message) -> Erased | None:
        """Erase a message in the viewer's place: their own, the bot's answer to their own, or, for an admin, any.

        None if it was not stored. Then it never will be.
        """
        place, find = viewer.place, self._parts.messages.find
        stored = await find(place, message.id)
        asked = await find(place, stored.reply_to) if stored and stored.reply_to else None
        answers_them = message.role is Role.ASSISTANT and asked is not None and asked.author == viewer.user
        author = stored.author if stored else message.author
        own = author == viewer.user or answers_them
        if not own and not viewer.is_admin_here:
            raise NotEntitledError("Only its author or an admin can have me forget a message.")
        erased = await self._parts.erasure.messages(place.workspace, place.channel, [message.id])
        if stored is None:
            return None
        await self._audit(viewer, "forgot a message", person="" if own else author)
        return erased

    async def preview_purge_member(self, viewer: Viewer, person: str) -> Erased:
        """Count what `purge_member` would take."""
        return await self._read(_purging(viewer, None), counts.of_person, viewer.place.workspace, person)

    async def purge_member(self, viewer: Viewer, person: str) -> None:
        """Erase all that a member wrote in the workspace and every fact about them, whoever can read it."""
        _purging(viewer, None)
        await self._parts.erasure.person(viewer.place.workspace, person)
        await self._audit(replace(viewer, user="") if person == viewer.user else viewer, "purged a member", wide=True)

    async def preview_purge_channel(self, viewer: Viewer, channel: str) -> Erased:
        """Count what `purge_channel` would take."""
        return await self._read(_purging(viewer, channel), counts.of_channel, channel)

    async def purge_channel(self, viewer: Viewer, channel: str) -> None:
        """Erase a channel with its threads, whoever can read it. Its settings stay."""
        _purging(viewer, channel)
        await self._parts.erasure.place(viewer.place.workspace, channel, deleted=False)
        await self._audit(viewer, "purged", detail=f"channel:{channel}", wide=viewer.rank is Rank.ADMIN)


def _own_workspace(viewer: Viewer) -> str | None:
    return None if viewer.place.is_own_workspace else viewer.place.workspace


def _purging(viewer: Viewer, channel: str | None) -> Viewer:
    """Return the viewer who may purge a channel or, given None, a member."""
    admin = viewer.as_admin(Rank.ADMIN)
    if viewer.rank is not Rank.ADMIN and channel != viewer.place.channel:
        raise NotEntitledError("You can purge only this DM.")
    return admin


def _personal_data(db: Db, scope: Scope, workspace: str | None, person: str) -> PersonalData:
    entries, facts = counts.personal_data(db, scope, workspace, person)
    within = [places.workspace_id(db, each) for each in {entry.place.workspace for entry in entries}]
    called = {name for each in within for who, name in people.all_names(db, each) if who == person}
    proposed = proposals.get(db, [entry.id for entry in entries if entry.kind is Kind.PROPOSAL])
    rest = [entry for entry in entries if entry.kind not in (Kind.FACT, Kind.PROPOSAL)]
    own = [entry.id for entry in entries if entry.author == person]
    beside = endorsements.stored(db, own), questions.states(db, own), memos.get(db, own)
    return PersonalData(sorted(called), rest, facts, proposed, *beside)
