"""Spreading a word through a store, and looking at what is left."""

import random
import string
from datetime import timedelta

from memory import Message, Viewer
from memory.records.entries import Kind
from memory.records.facts import About, Subject
from tests.standins.platform import ANA, BO, GENERAL, RANDOM
from tests.support import files_holding

WORD = "Zyxwomblat"
ABOUT_ANA = Subject(About.PERSON, ANA.id)


async def texts(memory, kind):
    sql = "SELECT text FROM records WHERE kind = ? ORDER BY id"
    return await memory.db.read(lambda db: [row[0] for row in db.execute(sql, (kind,))])


async def values(memory, person=ANA, where=GENERAL):
    return [fact.claim.value for fact in await memory.facts(Viewer(where, person.id), person.id)]


async def spread(chat, memory, data_dir):
    """Have a word reach a fact, a summary, vectors, and a reply in another channel."""
    said = await chat.say(ANA, f"Remember that my street is {WORD}.")
    await chat.overhear(BO, "The deploy of the billing service went well")
    await memory.consolidate()
    await chat.say(ANA, "Which street do I live on?", RANDOM)
    await memory.consolidate()
    assert WORD in chat.last_post
    assert await values(memory) == [WORD]
    assert any(WORD in text for text in await texts(memory, Kind.JOURNAL))
    assert files_holding(data_dir, WORD)
    return said


def history(count, author="u-crowd", where=GENERAL, *, start, text=None):
    words = random.Random(count)
    made_up = ("".join(words.choices(string.ascii_lowercase, k=12)) for _ in iter(int, 1))
    return [
        Message(where, f"{author}-{n}", author, start + timedelta(seconds=n), text or f"{next(made_up)} builds")
        for n in range(count)
    ]
