"""Reading chat with the embedded model, which is asked one short question at a time."""

import asyncio
import re
from collections.abc import Sequence
from dataclasses import replace

from memory.index.embedder import Embedder
from memory.llm.model import ChatModel, Job, Purpose
from memory.records.entries import Entry, Role
from memory.records.facts import Change, Outcome, Reason, Verdict
from memory.text.quotes import sentences
from memory.write.background import Background
from memory.write.checks import Screening
from memory.write.reader import Reading, ask_to_fit
from memory.write.small import gate, phrases, questions, stance, summary
from memory.write.small.classifier import sensitive_among
from memory.write.small.clauses import clauses
from memory.write.small.gate import Guess, GuessContext, judge
from memory.write.small.memo_requests import POLITE, THANKS, topic_of
from memory.write.small.screening import is_filler, screened
from memory.write.small.statements import Statement, statements

# Sentences of one episode.
MAX_CLASSIFIED = 500
_YES = re.compile(rf"{POLITE}(?:y|yes|yep|yeah|ok|okay|sure|confirm|do it|go ahead){THANKS}", re.IGNORECASE)


class SmallReader:
    """Rules and the embedder pick the statements, the model names them, and rules judge them."""

    parallel = 1
    # It is too slow for that, and too free with facts.
    dreams = False
    # Its rules read them all, and search for none.
    most_held = 10_000

    def __init__(self, model: ChatModel, embedder: Embedder) -> None:
        self._model = model
        self._embedder = embedder

    async def warm(self) -> None:
        await asyncio.to_thread(phrases.compile_all)

    async def signal(self, background: Background) -> Reading:
        message = background.messages[-1]
        job = Job(Purpose.SIGNAL, message.place.workspace, message.author, background.policy.model)
        verdicts = await self._read(job, [message], background)
        given = {verdict.reason for verdict in verdicts}
        verdicts += [refusal for refusal in gate.refused_request(message) if refusal.reason not in given]
        return Reading(verdicts, asked=phrases.asks_to_remember(message.text))

    async def distil(self, background: Background) -> Reading:
        shown = await asyncio.to_thread(screened, background.messages)
        if all(is_filler(message.text) for message in shown):
            return Reading()
        job = Job(Purpose.DISTIL, background.where.place.workspace, model=background.policy.model)
        entry = await self._summarise(job, shown)
        unread = [message for message in background.messages if message.id not in background.old]
        return Reading(await self._read(replace(job, purpose=Purpose.CHECK), unread, background), entry)

    async def agrees(self, job: Job, text: str) -> bool:
        return _YES.fullmatch(text.strip()) is not None

    async def screen(self, job: Job, key: str, text: str) -> Screening:
        return Screening(gate.faults(text, key), topic_of(text))

    async def _summarise(self, job: Job, shown: Sequence[Entry]) -> str:
        # The embedded model's own replies may be invented, and a journal entry would make them memory.
        said = [message for message in shown if message.role is not Role.ASSISTANT]
        spoken = [sentence for message in said for sentence in sentences(message.text)][:MAX_CLASSIFIED]
        said = screened(said, also=await sensitive_among(self._embedder, spoken))
        if summary.is_quotable(said):
            return summary.entry("", said)

        async def ask(space: int, max_tokens: int) -> summary.Brief:
            return await self._model.ask(job, summary.brief_prompt(said, space), summary.Brief, max_tokens=max_tokens)

        brief = await ask_to_fit(self._model, summary.BRIEF_TOKENS, ask)
        return summary.entry(brief.summary, said)

    async def _read(self, job: Job, messages: Sequence[Entry], background: Background) -> list[Verdict]:
        known = GuessContext([fact.claim for fact in background.known], background.policy.learn_unasked)
        verdicts: list[Verdict] = []
        for message in (message for message in messages if _may_hold_fact(message, known)):
            now = _after(known, verdicts)
            found = questions.retractions(message, now.held)
            for statement in await statements(self._embedder, message.text, addressed=message.addressed):
                found.append(await self._read_statement(job, statement, message, now))
            for guess in found:
                verdicts.append(judge(guess, _after(known, verdicts)))
        return verdicts

    async def _read_statement(self, job: Job, statement: Statement, message: Entry, known: GuessContext) -> Guess:
        note = questions.note(statement, message)
        if judge(note, known).reason in questions.HOPELESS:
            return note
        pair = questions.evident_pair(statement) or await self._model.ask(
            job, questions.pair_prompt(statement), questions.KeyValue, max_tokens=questions.PAIR_TOKENS
        )
        # The model's word for the matter can show it to be sensitive, or passing, where the sentence's words do not.
        named = replace(note, key=pair.key)
        if judge(named, known).reason in (*questions.HOPELESS, Reason.PASSING) and not statement.key:
            return named
        guess = questions.proposal(pair, statement, message, known.held)
        return note if judge(guess, known).outcome is Outcome.REJECTED else guess


def _may_hold_fact(message: Entry, known: GuessContext) -> bool:
    if message.role is not Role.PERSON or not (known.learn_unasked or phrases.asks_to_remember(message.text)):
        return False
    return any(not (stance.is_question(clause) or is_filler(clause.text)) for clause in clauses(message.text))


def _after(known: GuessContext, verdicts: Sequence[Verdict]) -> GuessContext:
    """Add what was just accepted, which a later message of the episode may replace or end."""
    stated = [verdict.claim for verdict in verdicts if verdict.kept and verdict.claim.change is not Change.RETRACT]
    return replace(known, held=[*known.held, *stated])
