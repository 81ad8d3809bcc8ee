"""Writing from what a person has just said: by a model's calls of tools, by the signal, or by rule."""

import asyncio
import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta, tzinfo
from enum import Enum, auto

from pydantic import BaseModel

from memory.api.base import Operations
from memory.errors import MnemobotError, NotEntitledError
from memory.llm.model import Job, ModelError
from memory.records.entries import Entry, Message, Role, Viewer
from memory.records.facts import About, Outcome, Subject, Trigger, Verdict
from memory.records.memos import BLOCK_NAMES, Memo, MemoRequest, Refusal
from memory.records.policy import Policy
from memory.records.tools import ME, Forget, Instruct, Remember
from memory.store import people, places, verdicts
from memory.store.database import Db
from memory.text.escaping import Labels
from memory.text.secrets import storable
from memory.write import checks, memo_gate, model_reader
from memory.write.proposals import GateContext, Withheld

# A model takes a while to read "in ten seconds".
_JUST_PAST = timedelta(seconds=30)


class Veto(Enum):
    """Why a call that would write is not to be made."""

    # The second reading failed.
    UNCHECKED = auto()
    # The speaker's own words neither say nor ask for it.
    UNFOUNDED = auto()
    # It would erase or undo something, and its quote is not among their own words.
    UNQUOTED = auto()


@dataclass(frozen=True)
class VettedTurn:
    """A person's present messages, once they have been found to call for a write. Only `Writes.vet` makes one."""

    said: Sequence[Entry]
    # What the model's prompt called each person.
    labels: Labels
    reading: checks.Vetted
    # Whatever else the prompt held: memory, files, and the results of tools.
    recalled: Sequence[str] = ()


class Writes(Operations):
    """All of it passes the gate. The viewer is the one that everyone in the place shares, as all see the effects."""

    async def vet(
        self, job: Job, said: Sequence[Entry], zone: tzinfo, labels: Labels, calls: Sequence[tuple[str, BaseModel]]
    ) -> list[VettedTurn | Veto]:
        """Put some calls, each a tool's name and its arguments, to the model again beside the speaker's words alone."""
        local = [replace(one, time=one.time.astimezone(zone)) for one in said]
        actions = [(name, json.loads(call.model_dump_json(exclude_defaults=True))) for name, call in calls]
        try:
            reading = await checks.vet(self._parts.model, job, local, actions)
        except ModelError:
            return [Veto.UNCHECKED] * len(calls)

        def verdict(at: int, call: BaseModel) -> VettedTurn | Veto:
            if at in reading.unfounded:
                return Veto.UNFOUNDED
            return Veto.UNQUOTED if _ends_unasked(call, said) else VettedTurn(said, labels, reading)

        return [verdict(at, call) for at, (_, call) in enumerate(calls)]

    async def remember(
        self, viewer: Viewer, turn: VettedTurn, call: Remember, names: Mapping[str, str]
    ) -> list[Verdict]:
        """Take a call of the `remember` tool. `names` are those of mentioned members, who may never have spoken."""
        context = await self._context(viewer, turn, [call.about])
        judged = await asyncio.to_thread(model_reader.judge, call, context, asked=turn.reading.asked)

        def commit(db: Db) -> list[Verdict]:
            final = verdicts.commit(db, viewer, judged, Trigger.TOOL, self._clock(), context.messages)
            workspace = places.workspace_id(db, viewer.place.workspace)
            for person in {one.claim.subject.id for one in final if one.kept}.intersection(names):
                people.note_name(db, workspace, person, names[person], self._clock())
            return final

        return await self._db.write(commit)

    async def subjects(self, viewer: Viewer, turn: VettedTurn, about: str) -> Sequence[Subject]:
        """Find whom or what a call names, and then the same thing under its other names."""
        if about == ME:
            return [Subject(About.PERSON, viewer.user)]
        return (await self._context(viewer, turn, [about])).subjects[about]

    async def memo_from_call(
        self,
        viewer: Viewer,
        turn: VettedTurn,
        wanted: MemoRequest,
        quote: str,
        *,
        moves: Memo | None = None,
        situation: Entry | None = None,
    ) -> Verdict:
        """Store a memo that a quote from the turn asks for.

        A reminder may be one that it `moves`. A lesson's `situation` is the question whose answer it corrects.
        """
        context = await self._context(viewer, turn)
        return await self._memo(viewer, wanted, quote, context, Trigger.TOOL, moves, situation)

    async def memo_by_rule(
        self, viewer: Viewer, wanted: MemoRequest, message: Entry, situation: Entry | None = None
    ) -> Verdict:
        """Store a memo that a rule found in a message, whose words it keeps."""
        screening = await self._parts.screen(viewer, wanted.label, wanted.text)
        context = GateContext([message], withheld=[Withheld(wanted.text, reason) for reason in screening.found])
        return await self._memo(viewer, wanted, message.text, context, Trigger.SIGNAL, None, situation)

    async def remember_message(self, viewer: Viewer, message: Message, integration: str = "") -> list[Verdict]:
        """Store a message that the viewer picked, and read it for facts, which stay its author's own statements.

        Raises NotEntitledError if it is a post of an `integration` that no admin has allowed.
        """
        policy = await self._db.quick_read(places.policy, message.place.workspace)
        policy.require_on(message.place)
        if message.role is Role.ASSISTANT:
            raise MnemobotError("I take no facts from my own words: pick a person's message.")
        if message.role is Role.INTEGRATION and integration not in policy.integrations:
            raise NotEntitledError(
                f"I store an integration's posts only once an admin has allowed it. Its id is {integration}."
            )
        if not message.text:
            raise MnemobotError("That message has no text to remember.")
        await self._parts.messages.add([replace(message, addressed=False)], live=True)
        entry = await self._parts.messages.find(message.place, message.id)
        if entry is None or not entry.text:
            raise MnemobotError("I may not store that message: it was erased, or its author has opted out.")
        return await self._parts.writer.signal(entry, asked=message.author == viewer.user)

    async def signal(self, message: Entry) -> list[Verdict]:
        """Read one message for facts now."""
        return await self._parts.writer.signal(message)

    def signal_soon(self) -> None:
        """Have the answered messages that wait for the signal read in the background."""
        self._parts.writer.signals.wake()

    async def signal_all(self) -> None:
        """Read them now."""
        while await self._parts.writer.signal_due():
            pass

    async def zone_and_policy(self, viewer: Viewer, message: Entry) -> tuple[tzinfo | None, Policy]:
        """Return the time zone in which the signal read a message, and its workspace's policy."""
        background = await self._parts.lookup.turn(viewer, [message], Labels())
        return background.messages[-1].time.tzinfo, background.policy

    async def _context(self, viewer: Viewer, turn: VettedTurn, names: Collection[str] = ()) -> GateContext:
        lookup = self._parts.lookup
        context = await lookup.gate_context(await lookup.turn(viewer, turn.said, turn.labels), names)
        return replace(context, recalled=turn.recalled, withheld=turn.reading.withheld)

    async def _memo(
        self,
        viewer: Viewer,
        wanted: MemoRequest,
        quote: str,
        context: GateContext,
        trigger: Trigger,
        moves: Memo | None,
        situation: Entry | None,
    ) -> Verdict:
        said = [message for message in context.messages if message.id not in context.old]
        heard = replace(wanted, text=storable(wanted.text))
        # Its words would be stored with the lesson.
        if situation and (await self._parts.screen(viewer, "question", situation.text)).found:
            situation = None
        verdict = memo_gate.judge_heard(heard, quote, said, context, moves=moves, situation=situation)
        # An edited message is read again, perhaps after its reminder was posted.
        if verdict.kept and wanted.due and wanted.due + _JUST_PAST <= self._clock():
            verdict = replace(verdict, outcome=Outcome.REJECTED, reason=Refusal.PAST)
        return await self._commit_verdict(viewer, verdict, trigger, [*filter(None, [situation]), *context.messages])


def _ends_unasked(call: BaseModel, said: Sequence[Entry]) -> bool:
    """An ending stores no quote, so the gate would never look for it."""
    if not isinstance(call, Forget | Instruct):
        return False
    ends = isinstance(call, Forget) or (call.edit == "undo" and call.applies_to in BLOCK_NAMES.values())
    return ends and not memo_gate.is_asked(call.quote, said)
