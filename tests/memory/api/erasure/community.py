"""Ten members who ask the bot unrelated things, and a bot that now and then repeats what one of them said."""

import random
import string
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path

from memory import Message, Place, Question, Viewer
from memory.records.entries import Kind, Role
from memory.store import episodes, records
from memory.text.passages import passages

MARK = "qzx"
NAMES = ["Amara", "Bruno", "Chen", "Dalia", "Emeka", "Freya", "Goran", "Hana", "Ivo", "Jun"]
PLACE = Place("w", "general")
START = datetime(2025, 1, 1, tzinfo=UTC)
WINDOW = 20
EPISODE_EXCHANGES = 3
EXCHANGES = [line.split("|") for line in Path(__file__).with_name("exchanges.txt").read_text("utf-8").splitlines()]


def marked(chance):
    return MARK + "".join(chance.choices(string.ascii_lowercase, k=9))


@dataclass
class Echo:
    """A reply with one more sentence, which repeats a member's message."""

    of: Message
    sentence: str
    rest: str


@dataclass
class Community:
    asked: list[Message] = field(default_factory=list)
    # By message id.
    marks: dict[str, str] = field(default_factory=dict)
    # The rest is by record id. A record is related to the messages that it answers, repeats or summarises.
    related: dict[int, set[str]] = field(default_factory=dict)
    echoes: dict[int, Echo] = field(default_factory=dict)


@dataclass
class Outcome:
    """What an erasure did, each as a count and the total that it is out of."""

    replies_whole: tuple[int, int]
    entries_whole: tuple[int, int]
    # Of the repeating sentences that have no marked word.
    echoes_cut: tuple[int, int]
    # Of the replies that had a repeating sentence.
    rest_kept: tuple[int, int]


async def play(memory, exchanges, seed, *, recall=False):
    """Store exchanges as a turn does. A prompt has the window, and recalled or else three random records."""
    chance, community, said, entries = random.Random(seed), Community(), [], []
    for number, (question, answer) in enumerate(exchanges):
        name = NAMES[number % len(NAMES)] if number % 2 else chance.choice(NAMES)
        time = START + timedelta(hours=number // EPISODE_EXCHANGES, minutes=number % EPISODE_EXCHANGES)
        mark = community.marks[f"q{number}"] = marked(chance)
        text = f"{question}\nWe call it {mark}."
        community.asked.append(Message(PLACE, f"q{number}", name.lower(), time, text, name, addressed=True))
        if recall:
            found = [hit.entry for hit in (await memory.recall(Viewer(PLACE, "x"), Question(question, time))).hits]
        else:
            found = chance.sample([*said, *entries], min(3, len(said)))
        prompt = [*said[-WINDOW:], *found]
        (asked,) = await memory.messages.get((await memory.messages.add(community.asked[-1:], live=True)).stored)
        echo = _echo(community, prompt, answer, chance) if number and chance.random() < 1 / 4 else None
        text = f"{echo.sentence}\n{answer}" if echo else answer
        reply = Message(
            PLACE, f"a{number}", "bot", time + timedelta(seconds=5), text, "Bot", Role.ASSISTANT, f"q{number}"
        )
        await memory.messages.add_reply([reply], [asked], prompt)
        said += [asked, await memory.messages.find(PLACE, reply.id)]
        community.related[said[-1].id] = {asked.message_id, *([echo.of.id] if echo else [])}
        community.echoes |= {said[-1].id: echo} if echo else {}
        if (number + 1) % EPISODE_EXCHANGES == 0:
            entries += await memory.db.write(_summarise, community)
    return community


def _echo(community, prompt, answer, chance):
    """Repeat a marked word, perhaps at second hand, or the longest sentence of a message."""
    shown = " ".join(entry.text for entry in prompt)
    message = chance.choice([one for one in community.asked[:-1] if community.marks[one.id] in shown])
    if chance.random() < 1 / 2 and any(entry.message_id == message.id for entry in prompt):
        return Echo(message, f"Earlier I heard: {max(passages(message.text)[:-1], key=len).strip()}", answer)
    return Echo(message, f"That reminds me of {community.marks[message.id]}.", answer)


def _summarise(db, community):
    written = []
    for (episode,) in db.execute("SELECT id FROM episodes WHERE state != 'done'").fetchall():
        said, _ = episodes.close(db, episode)
        lines = [f"{one.author_name} said: {passages(one.text)[-(one.role is Role.PERSON)].strip()}" for one in said]
        episodes.finish(db, episode, said, "\n".join(lines))
        (entry,) = db.execute("SELECT journal_id FROM episodes WHERE id = ?", (episode,)).fetchone()
        community.related[entry] = set().union(*(community.related.get(one.id, ()) for one in said))
        written += records.get(db, [entry])
    return written


async def derived(memory, community):
    """The replies and journal entries that are left."""
    return {entry.id: entry for entry in await memory.messages.get(community.related)}


def outcome(community, before, after, erased):
    """Compare what `derived` gave before and after some messages were erased."""
    ids = {message.id for message in erased}

    def whole(kind):
        unrelated = [one for one in before.values() if one.kind is kind and ids.isdisjoint(community.related[one.id])]
        return sum(after.get(one.id) == one for one in unrelated), len(unrelated)

    echoes = [
        (echo, after[record].text if record in after else "")
        for record, echo in community.echoes.items()
        if record in before and echo.of.id in ids and before[record].reply_to not in ids
    ]
    cut = [echo.sentence not in text for echo, text in echoes if MARK not in echo.sentence]
    kept = [echo.rest in text for echo, text in echoes]
    return Outcome(whole(Kind.MESSAGE), whole(Kind.JOURNAL), (sum(cut), len(cut)), (sum(kept), len(kept)))
