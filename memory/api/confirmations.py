"""Changes that were asked for in chat, and are made only once the asker has said yes."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from memory.clock import Clock
from memory.records.entries import Entry, Kind, Viewer
from memory.records.facts import Claim, Outcome, Proposal, Verdict
from memory.store import confirmations, facts, proposals, verdicts
from memory.store.database import Database, Db


@dataclass(frozen=True)
class Waiting:
    """What one person was asked to confirm."""

    # The versions and proposals to erase.
    erase: Sequence[Claim] = ()
    # Memos in a model's wording, and the ids of memos to end.
    keep: Sequence[Proposal] = ()
    replaced: Sequence[int] = ()

    def __bool__(self) -> bool:
        return bool(self.erase or self.keep or self.replaced)


class Confirmations:
    """Only a person's next message to the bot after its question can confirm."""

    def __init__(self, db: Database, clock: Clock) -> None:
        self._db = db
        self._clock = clock

    async def ask(self, message: Entry, targets: Collection[int]) -> None:
        """Have the erasure of some versions or memos wait for the answer of a message's author."""
        await self._db.write(confirmations.add, message.id, targets)

    async def ask_to_keep(self, message: Entry, replaced: Collection[int]) -> None:
        """Do the same for the memos that a message has left waiting, and for ending those that they replace."""

        def add(db: Db) -> None:
            waiting = [one.id for one in proposals.drawn_from(db, [message.id]) if _is_waiting_memo(one)]
            confirmations.add(db, message.id, [*waiting, *replaced])

        await self._db.write(add)

    async def waiting(self, answer: Entry) -> Waiting | None:
        """Return what a message may be the answer to."""
        return await self._db.quick_read(_waiting, answer)

    async def close(self, answer: Entry) -> None:
        """Note that a message has answered, whether yes or no."""
        await self._db.write(confirmations.close, answer)

    async def keep(self, viewer: Viewer, proposal: Proposal) -> Verdict:
        """Store a memo that its author has confirmed."""
        return await self._db.write(verdicts.accept_memo, proposal, viewer, self._clock())

    async def decline(self, proposal: Proposal) -> None:
        """Turn down a memo that its author has not confirmed."""
        await self._db.write(verdicts.decline, proposal)


def _waiting(db: Db, answer: Entry) -> Waiting | None:
    targets = confirmations.answered_by(db, answer)
    if targets is None:
        return None
    ids = [target.id for target in targets]
    proposed = proposals.get(db, ids)
    claims = [*(fact.claim for fact in facts.get(db, ids)), *(one.verdict.claim for one in proposed)]
    return Waiting(
        [claim for claim in claims if claim.kind is Kind.FACT],
        list(filter(_is_waiting_memo, proposed)),
        [target.id for target in targets if target.kind not in (Kind.FACT, Kind.PROPOSAL)],
    )


def _is_waiting_memo(proposal: Proposal) -> bool:
    return proposal.verdict.outcome is Outcome.WAITING and proposal.verdict.claim.kind is not Kind.FACT
