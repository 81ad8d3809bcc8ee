"""A chat model whose structured answers are kept in a file, so that a rerun asks only what is new."""

import hashlib
import json
from collections import Counter
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any

from bot import settings
from memory import open_model
from memory.llm.client import ModelClient
from memory.llm.model import Answer, Job, Purpose, Turn


class RecordingModel:
    """Stands in front of a real model, which is started only if an answer is missing."""

    def __init__(self, model: ModelClient, name: str, file: Path | None) -> None:
        self._model = model
        self._name = name
        self._file = file
        lines = file.read_text().splitlines() if file and file.exists() else []
        self._answers = {row["key"]: row["answer"] for row in map(json.loads, lines)}
        self.calls: Counter[Purpose] = Counter()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._model, name)

    async def ask(self, job: Job, turns: Sequence[Turn], answer: type[Answer], *, max_tokens: int) -> Answer:
        self.calls[job.purpose] += 1
        asked = json.dumps([self._name, [turn.text for turn in turns], answer.model_json_schema()])
        key = hashlib.sha256(asked.encode()).hexdigest()
        if key not in self._answers:
            given = await self._model.ask(job, turns, answer, max_tokens=max_tokens)
            self._answers[key] = given.model_dump()
            if self._file:
                with self._file.open("a") as file:
                    print(json.dumps({"key": key, "asked": turns[-1].text, "answer": self._answers[key]}), file=file)
        return answer.model_validate(self._answers[key])


@asynccontextmanager
async def recorded_model(file: Path | None) -> AsyncIterator[RecordingModel]:
    """Open the model that the environment names, which by default is the embedded one."""
    chosen = settings.load().chat_model
    async with open_model(chosen) as model:
        yield RecordingModel(model, "embedded" if chosen.embedded else f"{chosen.url} {chosen.model}", file)
