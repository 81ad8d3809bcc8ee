"""A chat history to recall from, written line by line."""

from datetime import UTC, datetime, timedelta
from itertools import count
from uuid import uuid4

from memory import Message, Place, Question, Viewer
from memory.records.entries import Kind
from memory.records.facts import Claim, Evidence, Trigger
from memory.store import facts, places, records
from memory.store.search import Filter

GENERAL = Place("guild", "general")
# A Friday.
NOW = datetime(2024, 6, 14, 12, tzinfo=UTC)
CHATTER = [
    "the build is green again after that flaky test",
    "anyone up for lunch at the noodle place",
    "my keyboard arrived and the switches are lovely",
    "rain all week according to the forecast",
    "that football match went to penalties",
    "the new office chairs are a big improvement",
    "finished the third season, what an ending",
    "coffee machine on the second floor is broken",
    "pushed a fix for the login redirect",
    "train was late so I missed the stand-up",
]


class History:
    def __init__(self, memory):
        self.memory = memory
        self._ids = count(1)
        self._unsaved = []

    def say(self, name, text, *, days=30, at=None, place=GENERAL, author=None, **fields):
        """Write a message so many days ago, a second after the last. Its author's id is their name in lower case."""
        number = next(self._ids)
        time = at or NOW - timedelta(days=days) + timedelta(seconds=number)
        self._unsaved.append(Message(place, uuid4().hex, author or name.lower(), time, text, name, **fields))
        return self._unsaved[-1]

    def chatter(self, *, days=60, names=("Uma", "Vic", "Wes"), place=GENERAL):
        for number, text in enumerate(CHATTER):
            self.say(names[number % len(names)], text, days=days, place=place)

    async def save(self):
        batch, self._unsaved = self._unsaved, []
        await self.memory.add(batch)

    async def entry(self, message):
        await self.save()
        return await self.memory.messages.find(message.place, message.id)

    async def fact(self, message, subject, key, value, **fields):
        """Store a fact that rests on a message."""
        evidence = Evidence((await self.entry(message)).id, message.id, message.text, message.time)
        claim = Claim(subject, key, value, message.author, message.time, (evidence,), **fields)
        await self.memory.db.write(
            lambda db: facts.add(db, places.ensure(db, message.place), claim, Trigger.SIGNAL, message.time)
        )

    async def summary(self, messages, text):
        """Store a journal entry that rests on some messages."""
        sources = [(await self.entry(message)).id for message in messages]

        def add(db):
            record = records.add(db, places.ensure(db, messages[0].place), Kind.JOURNAL, messages[-1].time, text)
            records.link(db, record, sources)
            return record

        return await self.memory.db.write(add)

    async def recall(self, text, *, user="asker", place=GENERAL, time=NOW, **fields):
        await self.save()
        return await self.memory.recall(Viewer(place, user), Question(text, time, **fields))

    async def context(self, text, **fields):
        return (await self.recall(text, **fields)).context

    async def best(self, text, **fields):
        """The text of the message that ranks first."""
        hits = (await self.recall(text, **fields)).hits
        return next(hit.entry.text for hit in hits if hit.entry.kind is Kind.MESSAGE)

    async def search(self, text, *, place=GENERAL, kinds=(), author="", limit=10, offset=0, **dates):
        await self.save()
        scope = await self.memory.scope(Viewer(place, "asker"))
        period = {name: time.timestamp() for name, time in dates.items()}
        wanted = Filter(tuple(kinds), (author,) if author else (), **period)
        hits = await self.memory.recaller.search(scope, Question(text, NOW), wanted, limit, offset)
        return [hit.entry.text for hit in hits]


def newest_records(db, scope, kind, *, limit):
    """Load the readable records of one kind, newest first."""
    sql = f"""SELECT id FROM entries WHERE workspace_id = :workspace AND {records.READABLE} AND kind = :kind
              ORDER BY time DESC, id DESC LIMIT :limit"""
    page = {"kind": kind, "limit": limit}
    return [entry for entry, _ in records.with_entries(db, db.execute(sql, records.readable(scope) | page))]
