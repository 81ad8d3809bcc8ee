"""Support mode on a seeded sample of `molweni`'s questions, half of whose dialogues are withheld.

The bot runs in this process, since one for each question would not fit in memory. Each question has a private support
channel of its own, which reads the history and no other question. So all are put to the model at once.
"""

import json
import random
import shutil
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

from benchmarks.evaluation.command import Mnemobot
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.report import SUPPORT_ANSWERED, SUPPORT_RIGHT, Figure, Result, share
from benchmarks.evaluation.scripts import Row, groups, read_rows
from benchmarks.evaluation.work import EvaluationError, digest, save, together
from bot import settings
from bot.app import Bot
from bot.chat.request import Recalls
from bot.platforms.terminal import TerminalPlatform
from bot.protocol.events import Incoming, Person
from bot.protocol.platform import Posted
from bot.protocol.views import Button
from memory import Memory, Message, Place, Viewer, Visibility, open_model
from memory.records.policy import Mode

SAMPLE = 80
SEED = 14
POSTS_PER_REQUEST = 20
RIGHT = """Each item is a question, its known answer, the messages that the answer comes from, and the bot's post. \
Is the post right? It must give the known answer or what those messages say to the same effect, in any words. More \
detail is fine. A post that gives another answer, is about someone else, wavers or gives no answer is not right."""


class _Recording(TerminalPlatform):
    """Keeps each channel's post. It is its own draft."""

    def __init__(self, message: Incoming) -> None:
        super().__init__(message.place, message.author)
        self.text = ""

    @asynccontextmanager
    async def reply(self, message: Incoming) -> AsyncIterator["_Recording"]:
        yield self

    def update(self, text: str) -> None:
        pass

    async def finish(self, text: str, buttons: Sequence[Button] = ()) -> list[Posted]:
        self.text = text
        return [Posted("answer", text)]


def _dialogue(message_id: str) -> str:
    return message_id.rpartition("/")[0]


def sample(questions: list[Row], size: int) -> tuple[list[Row], list[Row]]:
    """Draw answerable questions and withheld ones, which share no dialogue."""
    chance = random.Random(SEED)
    dialogues = sorted({_dialogue(question["evidence"][0]) for question in questions})
    kept = set(chance.sample(dialogues, len(dialogues) // 2))
    answerable = [question for question in questions if _dialogue(question["evidence"][0]) in kept]
    withheld = [question for question in questions if question not in answerable]
    return chance.sample(answerable, size // 2), chance.sample(withheld, size // 2)


async def measure(bot: Mnemobot, judge: Judge, data: Path, size: int = SAMPLE) -> Result:
    messages = read_rows(data / "molweni" / "messages.jsonl.gz")
    answerable, withheld = sample(read_rows(data / "molweni" / "questions.jsonl.gz"), size)
    hidden = {_dialogue(each) for question in withheld for each in question["evidence"]}
    history, asked = [row for row in messages if _dialogue(row["id"]) not in hidden], [*answerable, *withheld]
    file = bot.work / "stores" / f"support-{digest([history, asked])}" / "posts.json"
    if not file.exists():
        save(file, json.dumps(await _posts(bot, file.with_name("data"), history, asked), indent=1))
    posts = json.loads(file.read_text(encoding="utf-8"))
    said = {row["id"]: f"{row['author_name']}: {row['text']}" for row in messages}
    items = [
        f"{question['text']}\n  Known answer: {question['answer']}\n"
        f"  From: {[said[each] for each in question['evidence']]}\n  Post: {post!r}"
        for question, post in zip(asked, posts, strict=True)
        if post
    ]
    batches = await together(judge.label(RIGHT, [("", batch)]) for batch in groups(items, POSTS_PER_REQUEST))
    labels = [label for batch in batches for label in batch]
    wrong = [f"WRONG: {item}\n  {label.why}" for item, label in zip(items, labels, strict=True) if not label.yes]
    quiet = [f"QUIET: {question['text']}" for question, post in zip(answerable, posts, strict=False) if not post]
    figures = [
        Figure(SUPPORT_ANSWERED, len(answerable) - len(quiet), len(answerable)),
        Figure(SUPPORT_RIGHT, len(items) - len(wrong), len(items)),
    ]
    unfounded = share(sum(map(bool, posts[len(answerable) :])), len(withheld))
    return Result(figures, [], [*wrong, *quiet], [f"posts on withheld questions {unfounded}"])


async def _posts(bot: Mnemobot, folder: Path, history: list[Row], asked: list[Row]) -> list[str]:
    """Give the post that each question got, or ''."""
    now, workspace = datetime.fromisoformat(asked[0]["time"]), asked[0]["workspace"]
    given = settings.load(bot.settings, folder / ".env")
    shutil.rmtree(folder, ignore_errors=True)
    async with open_model(given.chat_model) as model, Memory.open(folder, model=model, clock=lambda: now) as memory:
        await memory.add(map(_message, history))
        desks = []
        for number, question in enumerate(asked):
            place = Place(workspace, f"help-{number}", visibility=Visibility.PRIVATE, name="help")
            message = Incoming(place, "question", Person(question["user"], question["user"]), now, question["text"])
            await memory.policies.set_mode(Viewer.operator(place), place.channel, Mode.SUPPORT)
            await memory.messages.add([message.stored()], live=True)
            await memory.support.note(place, message.id)
            platform = _Recording(message)
            desks.append((message, platform, Bot(memory, platform).questions.turns))
        await memory.index.catch_up()
        await together(turns.take([message], Recalls()) for message, _, turns in desks)
    if failed := sum(turns.failed for *_, turns in desks):
        raise EvaluationError(f"The model failed on {failed} of {len(asked)} questions.")
    return [platform.text for _, platform, _ in desks]


def _message(row: Row) -> Message:
    place, time = Place(row["workspace"], row["channel"]), datetime.fromisoformat(row["time"])
    return Message(place, row["id"], row["author"], time, row["text"], row["author_name"])
