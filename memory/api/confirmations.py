"""Changes that were asked for in chat, and are made only once the asker has said yes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace

from memory.api.base import Operations, Parts
from memory.api.facts import Facts
from memory.api.memos import Memos
from memory.errors import NotEntitledError
from memory.llm.model import Job
from memory.records.entries import Entry, Kind, Place, Viewer
from memory.records.facts import About, Claim, Fact, Outcome, Proposal, Subject, Verdict, holding, overlaps, same_value
from memory.records.memos import Memo
from memory.store import confirmations, facts, proposals, verdicts
from memory.store.database import Db


@dataclass(frozen=True)
class Confirmed:
    """What came of a yes."""

    # For each fact, one of its claims, or why it stays.
    erased: list[Claim | NotEntitledError] = field(default_factory=list)
    # Each with the place where it was proposed.
    memos: list[tuple[Verdict, Place]] = field(default_factory=list)
    ended: list[tuple[Verdict, Memo]] = field(default_factory=list)


@dataclass(frozen=True)
class _Waiting:
    # The versions and proposals to erase.
    erase: Sequence[Claim]
    # Memos in a model's wording, and the ids of memos to end.
    keep: Sequence[Proposal]
    replaced: Sequence[int]


class Confirmations(Operations):
    """Only a person's next message to the bot after its question can confirm, and their rights then are what count."""

    def __init__(self, parts: Parts, knowledge: Facts, memos: Memos) -> None:
        super().__init__(parts)
        self._knowledge = knowledge
        self._memos = memos

    async def ask(self, message: Entry, targets: Collection[int]) -> None:
        """Have the erasure of some versions or memos wait for the answer of a message's author."""
        await self._db.write(confirmations.add, message.id, targets)

    async def ask_to_erase(
        self, viewer: Viewer, message: Entry, subject: Subject, key: str, value: str = ""
    ) -> tuple[list[Fact], list[Fact]]:
        """Do so for a fact, or one value of it, or raise if the viewer may not erase it.

        Return the versions that would go, and those of them that hold and may be shown to the viewer.
        """
        versions = await self._knowledge.erasable(_for_erasing(viewer, subject), subject, key)
        if value:
            same = [fact for fact in versions if same_value(fact.claim.value, value)]
            versions = same or [fact for fact in versions if overlaps(fact.claim.value, value)]
        if not versions:
            return [], []
        await self.ask(message, [fact.id for fact in versions])
        readable = [fact for fact in await self._knowledge.history(viewer, subject, key) if fact in versions]
        return versions, holding(readable, now=self._clock())

    async def ask_to_keep(self, message: Entry, replaced: Collection[int]) -> None:
        """Do so for the memos that a message has left waiting, and for ending those that they replace."""

        def add(db: Db) -> None:
            waiting = [one.id for one in proposals.drawn_from(db, [message.id]) if _is_waiting_memo(one)]
            confirmations.add(db, message.id, [*waiting, *replaced])

        await self._db.write(add)

    async def settle(self, viewer: Viewer, said: Sequence[Entry], job: Job) -> Confirmed | None:
        """Make the changes that wait, if the viewer's messages say yes. If not, only an admin's review still can."""
        waiting = await self._db.quick_read(_waiting, said[0])
        if waiting is None:
            return None
        text = "\n".join(message.text for message in said)
        anything = bool(waiting.erase or waiting.keep or waiting.replaced)
        agreed = anything and await self._parts.writer.reader.agrees(job, text)
        await self._db.write(confirmations.close, said[0])
        if agreed:
            return await self._carry_out(viewer, said, waiting)
        for proposal in (one for one in waiting.keep if not one.verdict.claim.subject.shared):
            await self._db.write(verdicts.decline, proposal)
        return None

    async def _carry_out(self, viewer: Viewer, said: Sequence[Entry], waiting: _Waiting) -> Confirmed:
        done = Confirmed()
        for (subject, key), claim in {(claim.subject, claim.key): claim for claim in waiting.erase}.items():
            values = {one.value for one in waiting.erase if (one.subject, one.key) == (subject, key)}
            try:
                await self._knowledge.forget(_for_erasing(viewer, subject), subject, key, only=values)
                done.erased.append(claim)
            except NotEntitledError as error:
                done.erased.append(error)
        for proposal in waiting.keep:
            there = replace(viewer, place=proposal.place)
            done.memos.append((await self._db.write(verdicts.accept_memo, proposal, there, self._clock()), there.place))
        if waiting.replaced and all(verdict.kept for verdict, _ in done.memos):
            for memo in await self._memos.standing(viewer, [Kind.INSTRUCTION, Kind.LESSON]):
                if memo.entry.id in waiting.replaced:
                    done.ended.append((await self._memos.end(viewer, memo, said), memo))
        return done


def _for_erasing(viewer: Viewer, subject: Subject) -> Viewer:
    """People may erase what they said of themselves elsewhere, though it is not shown here."""
    return replace(viewer, alone=True) if subject == Subject(About.PERSON, viewer.user) else viewer


def _waiting(db: Db, answer: Entry) -> _Waiting | None:
    targets = confirmations.answered_by(db, answer)
    if targets is None:
        return None
    ids = [target.id for target in targets]
    proposed = proposals.get(db, ids)
    claims = [*(fact.claim for fact in facts.get(db, ids)), *(one.verdict.claim for one in proposed)]
    return _Waiting(
        [claim for claim in claims if claim.kind is Kind.FACT],
        list(filter(_is_waiting_memo, proposed)),
        [target.id for target in targets if target.kind not in (Kind.FACT, Kind.PROPOSAL)],
    )


def _is_waiting_memo(proposal: Proposal) -> bool:
    return proposal.verdict.outcome is Outcome.WAITING and proposal.verdict.claim.kind is not Kind.FACT
