"""Recalling for a turn before it begins, in the pause that its person has to add to the message."""

from dataclasses import replace

from memory import Memory
from memory.recall import freshness
from memory.records.entries import Question, Viewer
from memory.records.results import Recalled


class Recalls:
    """One turn's recalls. Each is used again for the same question, while it keeps."""

    def __init__(self) -> None:
        self._made: list[tuple[Question, freshness.Snapshot, Recalled]] = []

    async def of(self, memory: Memory, viewer: Viewer, question: Question) -> Recalled:
        """Return what bears on a question."""
        for asked, mark, recalled in self._made:
            same = replace(asked, time=question.time) == question
            if same and await memory.db.read(freshness.still_valid, viewer, mark, recalled):
                return recalled
        mark = await memory.db.read(freshness.snapshot, viewer)
        recalled = await memory.recall(viewer, question)
        self._made.append((question, mark, recalled))
        return recalled
