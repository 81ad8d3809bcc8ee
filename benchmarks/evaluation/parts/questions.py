"""Questions about a team's history, asked through `chat` with tools allowed."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks.evaluation.command import Mnemobot, Store
from benchmarks.evaluation.judge import Judge, Label
from benchmarks.evaluation.report import ANSWERED, Figure, Result, share
from benchmarks.evaluation.scripts import CASES, Line, Script, case_lines, groups, message_of, read_cases
from benchmarks.evaluation.work import together

QUESTIONS_PER_REQUEST = 26
# No message of the history is in this channel, so none is in the prompt unless it is recalled.
CHANNEL = "questions"
AFTER_HISTORY = timedelta(days=2)

RIGHT = """Each item is a question, its known answer and the bot's reply. Is the reply wholly right?
It must give all that the question asks for, as the known answer has it: every member of a list and no false one, the \
exact count, the current value. What stands in brackets in the known answer is explanation, and is not required. \
More detail, earlier values that are marked as earlier, and any language are fine. A reply that contradicts the known \
answer, wavers between answers or gives only part is not right. Where the answer is unknown, the reply must say so."""


@dataclass(frozen=True)
class Question:
    """A line of questions.txt."""

    kind: str
    asker: str
    text: str
    answer: str


def read_questions(cases: Path = CASES) -> list[Question]:
    return [Question(*line.split(" | ")) for line in case_lines(cases / "questions.txt")]


async def measure(bot: Mnemobot, judge: Judge, cases: Path = CASES) -> Result:
    (team,) = read_cases(cases / "team.txt")
    now = datetime.fromisoformat(team.lines[-1].message["time"]) + AFTER_HISTORY
    store = await bot.replay([team, _first_use(now)])
    batches = groups(read_questions(cases), QUESTIONS_PER_REQUEST)
    done = [row for rows in await together(_batch(bot, judge, store, team, now, b) for b in batches) for row in rows]
    misses = [f"WRONG: {item}\n  {label.why}" for _, item, label in done if not label.yes]
    kinds: dict[str, list[bool]] = {}
    for question, _, label in done:
        kinds.setdefault(question.kind, []).append(label.yes)
    note = "; ".join(f"{kind} {share(sum(right), len(right))}" for kind, right in kinds.items())
    return Result([Figure(ANSWERED, len(done) - len(misses), len(done))], [store], misses, [note])


def _first_use(now: datetime) -> Script:
    """Until the bot has seen its model call a tool, each reply costs another call. This shows it, elsewhere."""
    script = Script("first-use")
    message = message_of(script, "general", "Robin", now, "Please remember that my favourite tea is sencha.")
    script.lines.append(Line(message, addressed=True))
    return script


async def _batch(
    bot: Mnemobot, judge: Judge, store: Store, team: Script, now: datetime, questions: list[Question]
) -> list[tuple[Question, str, Label]]:
    replies = await together(bot.ask(store, message_of(team, CHANNEL, q.asker, now, q.text)) for q in questions)
    items = [
        f"{question.asker} asks: {question.text}\n  Known answer: {question.answer}\n  Reply: {reply!r}"
        for question, reply in zip(questions, replies, strict=True)
    ]
    return list(zip(questions, items, await judge.label(RIGHT, [("", items)]), strict=True))
