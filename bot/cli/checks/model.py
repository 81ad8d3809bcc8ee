"""Checking what the chat model can do, by asking it to. Nothing that is learned here is kept."""

import secrets
from collections.abc import AsyncIterator, Iterator, Sequence
from importlib.util import find_spec
from itertools import cycle, islice

from pydantic import BaseModel

from bot.cli import runtime
from bot.protocol.findings import Finding, Level
from bot.settings import Settings
from memory import MnemobotError, open_model
from memory.llm.client import ModelClient
from memory.llm.embedded.process import MODEL_NAME
from memory.llm.model import Job, ModelError, ModelUnavailableError, PromptTooLongError, Purpose, Tool, ToolCall, Turn

SMALLEST_CONTEXT_TOKENS = 2048
ANSWER_TOKENS = 64
# For the question, the answer and the chat template.
RESERVED_TOKENS = 256
# With its space, each is one token to any tokenizer and to mnemobot's estimate.
_FILLER = ("we", "go", "up", "to", "it", "as", "he", "is", "in", "on", "my")


class Codeword(BaseModel):
    """A codeword."""

    codeword: str


async def reachable(settings: Settings) -> AsyncIterator[Finding]:
    """Check the server, the key and the models' names."""
    if settings.chat_model.embedded:
        if not (find_spec("xllamacpp") and find_spec("gguf")):
            raise MnemobotError(
                "No model is set, and the embedded one is not installed: run `mnemobot setup`, "
                "or install the extra mnemobot[local]."
            )
        yield Finding(
            f"The embedded {MODEL_NAME} runs, which is slow and mixes up facts: "
            "for a community, choose another with `mnemobot setup`.",
            Level.WARNING,
        )
        return
    async with open_model(settings.chat_model) as model:
        await model.check()
        yield Finding(f"The server answers, and has {model.name}.")


async def works(settings: Settings) -> AsyncIterator[Finding]:
    """Check that the model replies, answers in JSON, calls tools and reads a prompt of the full size."""
    async with open_model(settings.chat_model, notes=settings.data_dir / runtime.MODEL_NOTES) as in_service:
        for finding in _learned(in_service, "Earlier calls proved"):
            yield finding
    async for finding in reachable(settings):
        yield finding
    if settings.chat_model.embedded:
        return
    async with open_model(settings.chat_model) as model:
        repeats = await _repeats_codeword(model, 0)
        yield await _structured(model)
        yield await _tools(model)
        runtime.say(f"Sending a prompt of {model.context_tokens:,} tokens, which can take a local model minutes.")
        yield await _context(model, repeats=repeats)
        for finding in _learned(model, "These checks proved"):
            yield finding


def _learned(model: ModelClient, source: str) -> Iterator[Finding]:
    for name, lessons in model.learned().items():
        text = f"{source} that {name} {', '.join(lessons)}. The bot adapts, and tests that again by itself"
        if model.takes_tools(name):
            yield Finding(f"{text}.")
        else:
            yield Finding(f"{text}: for tools, see your server's flags in docs/running/models.md.", Level.WARNING)


async def _structured(model: ModelClient) -> Finding:
    turns = [Turn("user", "The codeword is heron. Give the codeword.")]
    try:
        await model.ask(Job(Purpose.CHECK), turns, Codeword, max_tokens=ANSWER_TOKENS)
    except ModelUnavailableError:
        raise
    except ModelError:
        cure = "set MNEMOBOT_BACKGROUND_MODEL or MNEMOBOT_MODEL to a stronger model"
        return Finding(f"It does not answer in JSON, so it can write no facts or summaries: {cure}.", Level.FAILURE)
    return Finding("It answers in JSON, as facts and summaries need.")


async def _tools(model: ModelClient) -> Finding:
    tool = Tool("note_codeword", "Note a codeword.", Codeword)
    pieces = await _reply(model, "Call note_codeword with the codeword heron.", [tool])
    if any(isinstance(piece, ToolCall) for piece in pieces):
        return Finding("It calls tools.")
    return Finding(
        "It calls no tools, so it cannot search its memory, and facts cost a second call: "
        "choose a model that does, and see docs/running/models.md for your server's flags.",
        Level.WARNING,
    )


async def _context(model: ModelClient, *, repeats: bool) -> Finding:
    """Find the size of prompt whose first words the model still sees."""
    assumed = size = model.context_tokens
    silent = False
    while size >= SMALLEST_CONTEXT_TOKENS:
        try:
            seen = await _repeats_codeword(model, size - RESERVED_TOKENS)
        except PromptTooLongError:
            seen = False
        if model.context_tokens < size:
            size = model.context_tokens
        elif repeats and not seen:
            size, silent = size // 2, True
        else:
            break
    if size < SMALLEST_CONTEXT_TOKENS:
        return Finding(
            f"Its context is under {SMALLEST_CONTEXT_TOKENS:,} tokens: raise it on the server, or pick another model.",
            Level.FAILURE,
        )
    if size < assumed:
        return Finding(
            f"Its context is taken to be {assumed:,} tokens, but it read a prompt whole only at {size:,}: "
            f"set MNEMOBOT_CONTEXT_TOKENS={size}, or raise the context size on the server.",
            # The bot adapts by itself to a limit that the server shows.
            Level.FAILURE if silent else Level.WARNING,
        )
    if repeats:
        return Finding(f"It reads a prompt that fills its context of {size:,} tokens.")
    return Finding(
        f"It accepts {size:,} tokens, but whether it reads them is unknown, as it did not repeat a codeword "
        "even from a short prompt: check that it is a chat model.",
        Level.WARNING,
    )


async def _repeats_codeword(model: ModelClient, filler_tokens: int) -> bool:
    codeword = str(secrets.randbelow(900_000) + 100_000)
    filler = " ".join(islice(cycle(_FILLER), filler_tokens))
    pieces = await _reply(model, f"The codeword is {codeword}.\n\n{filler}\n\nAnswer with only the codeword.")
    return codeword in "".join(piece for piece in pieces if isinstance(piece, str))


async def _reply(model: ModelClient, prompt: str, tools: Sequence[Tool] = ()) -> list[str | ToolCall]:
    stream = model.stream(Job(Purpose.REPLY), [Turn("user", prompt)], tools=tools, max_tokens=ANSWER_TOKENS)
    return [piece async for piece in stream]
