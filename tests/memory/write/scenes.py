"""Messages, proposals and a scripted model, for the tests of the write path."""

import itertools
import json
from datetime import UTC, datetime

from memory.facts import About, Outcome, Subject
from memory.records import Entry, Kind, Message, Viewer
from memory.store import proposals
from memory.write.gate import Scene, judge
from memory.write.proposals import Proposal
from tests.standins.model import default_script, schema_name
from tests.standins.platform import ANA, GENERAL

MONDAY = datetime(2025, 3, 10, 9, tzinfo=UTC)
_ids = itertools.count(1)


def said(text, person=ANA, where=GENERAL, time=MONDAY, **fields):
    number = next(_ids)
    return Entry(number, Kind.MESSAGE, 1, where, time, text, person.id, person.name, f"m{number}", **fields)


def verdict_on(text, key, value, scene=None, **fields):
    message = said(text) if isinstance(text, str) else text
    return judge(Proposal(key, value, (message,), **fields), scene or Scene())


def fact(key, value, **fields):
    return {"key": key, "value": value, **fields}


class Scribe:
    """Puts messages through a real memory, with a model that proposes what it is told to."""

    def __init__(self, memory, server, clock):
        self.memory = memory
        self.server = server
        self.clock = clock

    def propose(self, *facts, summary=""):
        answers = {"Findings": {"facts": facts}, "Digest": {"summary": summary, "facts": facts}}
        self.server.script = lambda body: answers.get(schema_name(body)) or default_script(body)

    async def hear(self, text, person=ANA, where=GENERAL, *, time=None, live=True, **fields):
        fields = {"by_admin": person.is_admin, **fields}
        message = Message(where, f"m{next(_ids)}", person.id, time or self.clock(), text, person.name, **fields)
        [entry] = await self.memory.log.get((await self.memory.log.add([message], live=live)).stored)
        return entry

    async def tell(self, text, *facts, person=ANA, where=GENERAL, **fields):
        """Say something, and have the signal propose these facts."""
        self.propose(*facts)
        return await self.memory.writer.signal(await self.hear(text, person, where, **fields))

    async def held(self, person=ANA, where=GENERAL):
        facts = await self.memory.facts(Viewer(where, person.id), person.id)
        return [(one.claim.key, one.claim.value) for one in facts]

    async def history(self, person=ANA):
        return await self.memory.ledger.history(Viewer(GENERAL, person.id), Subject(About.PERSON, person.id))

    async def shared(self):
        return await self.memory.ledger.shared(Viewer(GENERAL, ""))

    async def proposals(self, outcome=None):
        scope = await self.memory.scope(Viewer(GENERAL, ""))
        return await self.memory.db.read(proposals.newest, scope, outcome, limit=100)

    async def waiting(self):
        return await self.proposals(Outcome.WAITING)

    async def journal(self, where=GENERAL):
        viewer = Viewer(where, ANA.id)
        numbers = await self.memory.journal.newest(viewer, None, limit=100)
        return [(await self.memory.journal.entry(viewer, number)).text for number in numbers]

    def asked(self, schema):
        return [json.dumps(body["messages"]) for body in self.server.requests if schema_name(body) == schema]
