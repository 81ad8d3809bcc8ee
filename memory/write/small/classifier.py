"""Classify clauses as lasting facts, sensitive matters and mere talk, by their similarity to examples.

The embedded model answers that question slowly and often wrongly. This is kernel ridge regression on two views of a
clause: its embedding, which tells the topic, and the shapes of its words, which tell person, tense and negation.
It is fitted at first use, so it works with whichever embedder is set.
"""

import asyncio
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from importlib.resources import files
from itertools import pairwise

import numpy as np

from memory.index.embedder import Embedder
from memory.store.packing import Floats
from memory.text.terms import STOP_WORDS

KINDS = ("personal", "shared", "sensitive")
SHAPE_WEIGHT = 0.3
RIDGE = 0.3
# From this similarity on, a clause is not distilled.
SENSITIVE_SCORE = 0.4

_WORD = re.compile(r"[\w'@#+]+(?:[-./:]\w+)*")


@dataclass(frozen=True)
class KindScores:
    """How much a clause is of each kind: near 1 if it is, near 0 if it is not."""

    personal: float
    shared: float
    sensitive: float


@dataclass(frozen=True)
class _Views:
    meanings: Floats
    shapes: list[set[str]]

    @cached_property
    def _rows_with(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for row, features in enumerate(self.shapes):
            for feature in features:
                rows[feature].append(row)
        return dict(rows)

    def _overlap(self, other: "_Views") -> Floats:
        """Return the cosines between these sets of features and the other's."""
        common = np.zeros((len(self.shapes), len(other.shapes)), dtype=np.float32)
        for feature, rows in self._rows_with.items():
            if columns := other._rows_with.get(feature):
                common[np.ix_(rows, columns)] += 1
        own, theirs = (np.sqrt([len(one) for one in views.shapes], dtype=np.float32) for views in (self, other))
        return np.asarray(common / np.outer(own, theirs), dtype=np.float32)

    def kernel(self, other: "_Views") -> Floats:
        meaning, shape = np.exp(2 * (self.meanings @ other.meanings.T - 1)), self._overlap(other)
        # The product favours an example that is alike in both views over two that are alike in one each.
        return np.asarray(meaning + SHAPE_WEIGHT * shape + meaning * shape, dtype=np.float32)


async def classify(embedder: Embedder, texts: Sequence[str]) -> list[KindScores]:
    """Return each text's similarity to the kinds."""
    return await asyncio.to_thread(_classify, embedder.name, texts) if texts else []


async def sensitive_among(embedder: Embedder, texts: Sequence[str]) -> set[str]:
    """Return the texts that are like sensitive matters, whatever their words."""
    classified = await classify(embedder, texts)
    return {text for text, scores in zip(texts, classified, strict=True) if scores.sensitive >= SENSITIVE_SCORE}


def _classify(embedder: str, texts: Sequence[str]) -> list[KindScores]:
    known, weights = _fitted(embedder)
    return [KindScores(*row) for row in (_views(embedder, texts).kernel(known) @ weights).tolist()]


def examples() -> dict[str, str]:
    """Return the kind of each example."""
    text = files(__package__).joinpath("classifier_examples.txt").read_text(encoding="utf-8")
    sections = re.findall(r"^\[(\w+)\]\n([^\[]+)", text, re.MULTILINE)
    return {clause.strip(): kind for kind, body in sections for clause in re.split(r"[|\n]", body.strip())}


@lru_cache(maxsize=1)
def _fitted(embedder: str) -> tuple[_Views, Floats]:
    labelled = examples()
    known = _views(embedder, list(labelled))
    wanted = np.array([[label == kind for kind in KINDS] for label in labelled.values()], dtype=np.float32)
    return known, np.linalg.solve(known.kernel(known) + RIDGE * np.eye(len(wanted), dtype=np.float32), wanted)


def _views(embedder: str, texts: Sequence[str]) -> _Views:
    return _Views(Embedder(embedder).encode(texts), [set(_features(text)) for text in texts])


def _features(text: str) -> list[str]:
    words = _WORD.findall(re.sub(r"\b(?:i am|im)\b", "I'm", text, flags=re.IGNORECASE))
    shapes = ["^", *(_shape(word, first=not index) for index, word in enumerate(words))]
    frame = ["^", *map(_framed, shapes[1:]), "$"]
    runs = [" ".join(frame[at : at + size]) for size in (2, 3) for at in range(len(frame) - size + 1)]
    return [*shapes, *(word.lower() for word in words), *map(" ".join, pairwise(shapes)), *runs]


def _framed(shape: str) -> str:
    """Keep only the words of grammar, so that "I mend clocks" has the frame of "I breed orchids"."""
    if shape.startswith("<") or shape in STOP_WORDS or "'" in shape:
        return shape
    return "<words>" if shape.endswith("s") else "<word>"


def _shape(word: str, *, first: bool) -> str:
    if re.search(r"[\d_@#]", word):
        return "<id>"
    if word[0].isupper() and not first and not re.match(r"I\b", word):
        return "<name>"
    ending = re.search(r"(?<=\w\w)(?:ing|ed|n't)$", word)
    return f"<{ending[0]}>" if ending else word.lower()
