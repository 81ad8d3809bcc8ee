"""Messages, replies, facts and summaries, stored with no model."""

from dataclasses import replace

from memory import Message, Viewer
from memory.records.entries import Role
from memory.records.facts import Claim, Evidence, Outcome, Trigger, Verdict
from memory.store import episodes, facts, verdicts
from tests.memory.api.erasure.traces import ABOUT_ANA
from tests.standins.platform import ANA, GENERAL, RANDOM


class Talk:
    """Stores what a turn and a distillation would, with each prompt spelled out."""

    def __init__(self, memory):
        self.memory = memory
        self.sent = {}

    def message(self, author, text, where=GENERAL, **fields):
        return Message(where, f"m{len(self.sent)}", author.id, self.memory.clock(), text, author.name, **fields)

    async def say(self, person, text, where=GENERAL):
        message = self.sent[len(self.sent)] = self.message(person, text, where)
        await self.memory.messages.add([message], live=True)
        return await self.memory.messages.find(where, message.id)

    async def ask(self, person, question, answer, *prompt, where=RANDOM):
        asked = await self.say(person, question, where)
        return await self.answer(asked, answer, *prompt)

    async def answer(self, asked, answer, *prompt):
        bot = replace(ANA, id="bot", name="Bot")
        reply = self.message(bot, answer, asked.place, role=Role.ASSISTANT, reply_to=asked.message_id)
        self.sent[len(self.sent)] = reply
        await self.memory.messages.add_reply([reply], [asked], prompt)
        return await self.memory.messages.find(asked.place, reply.id)

    async def fact(self, said, key, value, *, carried="", subject=ABOUT_ANA, also=(), **fields):
        evidence = [
            Evidence(one.id, one.message_id, one.text, one.time, words) for one, words in [(said, carried), *also]
        ]
        claim = Claim(subject, key, value, said.author, said.time, tuple(evidence), **fields)
        where, judged = Viewer(said.place, ""), [Verdict(claim, Outcome.ACCEPTED)]
        await self.memory.db.write(verdicts.commit, where, judged, Trigger.TOOL, self.memory.clock(), [said])
        return (await self.memory.messages.get([await self.memory.db.read(facts.newest)]))[0]

    async def summary(self, message, text):
        def write(db):
            (episode,) = db.execute("SELECT episode_id FROM messages WHERE record_id = ?", (message.id,)).fetchone()
            episodes.finish(db, episode, episodes.close(db, episode)[0], text)
            return db.execute("SELECT journal_id FROM episodes WHERE id = ?", (episode,)).fetchone()[0]

        return (await self.memory.messages.get([await self.memory.db.write(write)]))[0]

    async def now(self, entry):
        return next((found.text for found in await self.memory.messages.get([entry.id])), None)

    async def edit(self, entry, text):
        await self.memory.erasure.edit(Message(entry.place, entry.message_id, entry.author, entry.time, text))

    async def delete(self, entry):
        await self.memory.erasure.messages("w", entry.place.channel, [entry.message_id])

    async def forget(self, key):
        await self.memory.knowledge.forget(Viewer(GENERAL, ANA.id), ABOUT_ANA, key)
