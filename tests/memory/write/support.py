"""Messages, proposals and a scripted model, for the tests of the write path."""

import itertools
import json
from datetime import UTC, datetime

from memory.records.entries import Entry, Kind, Message, Viewer
from memory.records.facts import About, Outcome, Subject
from memory.store import proposals
from tests.standins.model import default_script, schema_name
from tests.standins.platform import ANA, GENERAL

MONDAY = datetime(2025, 3, 10, 9, tzinfo=UTC)
_ids = itertools.count(1)


def said(text, person=ANA, where=GENERAL, time=MONDAY, **fields):
    number = next(_ids)
    return Entry(number, Kind.MESSAGE, 1, where, time, text, person.id, person.name, f"m{number}", **fields)


def fact(key, value, *, lines=(), quote=None, **fields):
    """A fact as a model gives it. `lines` has the numbers of its lines, or maps each to its words."""
    words = lines if isinstance(lines, dict) else dict.fromkeys(lines or [0], quote or value)
    return {"key": key, "value": value, "quotes": [{"line": n, "words": w} for n, w in words.items()], **fields}


class Scribe:
    """Puts messages through a real memory, with a model that proposes what it is told to."""

    def __init__(self, memory, server, clock):
        self.memory = memory
        self.server = server
        self.clock = clock

    def propose(self, *facts, summary="", vetting=None, **more):
        found = {"facts": facts, **more}
        answers = {"Findings": found, "Digest": {"summary": summary, **found}, "Vetting": vetting}
        self.server.script = lambda body: answers.get(schema_name(body)) or default_script(body)

    async def hear(self, text, person=ANA, where=GENERAL, *, time=None, live=True, **fields):
        fields = {"by_admin": person.is_admin, **fields}
        message = Message(where, f"m{next(_ids)}", person.id, time or self.clock(), text, person.name, **fields)
        [entry] = await self.memory.messages.get((await self.memory.messages.add([message], live=live)).stored)
        return entry

    async def tell(self, text, *facts, person=ANA, where=GENERAL, private=(), **fields):
        """Say something, and have the signal propose these facts."""
        self.propose(*facts, private=private)
        return await self.memory.writer.signal(await self.hear(text, person, where, **fields))

    async def held(self, person=ANA, where=GENERAL):
        facts = await self.memory.facts(Viewer(where, person.id), person.id)
        return [(one.claim.key, one.claim.value) for one in facts]

    async def history(self, person=ANA):
        return await self.memory.knowledge.history(Viewer(GENERAL, person.id), Subject(About.PERSON, person.id))

    async def shared(self):
        return await self.memory.knowledge.shared(Viewer(GENERAL, ""))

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
