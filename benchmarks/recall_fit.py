"""Chooses the ranking's measures and fits their weights, first with each set left out in turn.

    python -m benchmarks.recall_fit DATA [--stores DIR] [--write] [--signals]

LoCoMo's licence is non-commercial, so it is only ever scored. Recall is worked out here by packing the candidates
directly, so it differs a little from benchmarks.recall.
"""

import argparse
import asyncio
import json
import tempfile
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks import recall_sets
from benchmarks.recall_sets import Case, squeezed
from memory import Memory
from memory.recall import ranking
from memory.recall.candidates import Finder, Pool
from memory.recall.people import QuestionReader
from memory.recall.signals import DAY, Columns, measure
from memory.store import records
from memory.store.database import Db
from memory.store.packing import Flags, Floats, Ints

VOTES = {"molweni": 1.0, "gatemem": 0.6, "committee": 0.8, "realtalk": 2.6, "longmemeval": 0.5}
# Every so many of these sets' questions are scored.
ONLY_SCORED = {"locomo": 4, "locomo-server": 4}
# The sets have no facts, summaries or named channels, and hardly a code, a period, a correction or a bot's echo. So
# these weights are chosen, not fitted.
CHOSEN = {
    "words.exact": 2.5,
    "who.bot": -1.5,
    "who.bot_wanted": 3.0,
    "where.elsewhere": -4.0,
    "when.inside": 0.2,
    "when.on_the_day": 0.6,
    "when.told": 4.0,
    "when.before": 2.0,
    "when.period_dated": 1.0,
    "when.dated": 1.5,
    "recency.always": 0.1,
    "recency.wanted": 2.0,
    "run.bot": -1.5,
    "run.elsewhere": -4.0,
}
UNMEASURED = {"sources.pointed": 2.0}
# A weight is drawn towards 0, or towards what its measure means. These measures are always kept.
EXPECTED = {
    "words.bm25": 1.0,
    "meaning.of_best": 2.0,
    "who.chance": 1.0,
    "who.of_self": 0.5,
    "style.long": -0.4,
    "run.base": 0.0,
    "run.distance": 2.0,
    "run.who": 1.0,
    "run.long": -0.4,
}
RIDGE = 1e-3
# Any other measure is kept if the loss would be this much greater without it.
LEAST_GAIN = 2e-4
# Evidence need not come first: it is enough to be among about so many.
PLACES = 8
HEADING_CHARS = 17
PACKED = 70


class Trials(NamedTuple):
    """A set's candidates, with a row for each question. Rows are padded with candidates of no characters."""

    measures: Floats
    # Each one's share of the question's evidence.
    evidence: Floats
    chars: Ints
    line_chars: Ints
    days: Ints
    budgets: Ints


def trial(db: Db, pool: Pool, case: Case) -> tuple[list[str], list[np.ndarray]]:
    """Return the names of the measures, and one question's row of each array of `Trials`."""
    table = Columns(pool)
    measures, texts = measure(table), [squeezed(row.text) for row in table.rows]
    entries = {entry.id: entry for entry in records.get(db, table.ids)}
    said = [entries[id_] for id_ in table.ids]
    shares = [case.evidence.count(text) / texts.count(text) if text in case.evidence else 0 for text in texts]
    columns = [
        np.array(list(measures.values()), np.float32).T,
        np.array(shares) / len(case.evidence),
        table.chars,
        np.array([len(f"{one.author_name}: {text}\n") for one, text in zip(said, texts, strict=True)]),
        np.array([hash((one.conversation, one.time.timestamp() // DAY)) for one in said]),
    ]
    bearing = ranking.related(table, measures)
    return list(measures), [column[bearing] for column in columns]


async def trials_of(folder: Path, store: Path, every: int = 1) -> tuple[list[str], Trials]:
    """Return the names of the measures, and a trial for each question of a set."""
    cases, rows = recall_sets.cases(folder)[::every], []
    async with Memory.open(store) as memory:
        if not await memory.workspaces.all():
            await memory.add(recall_sets.messages(folder))
        finder = Finder(memory.db, memory.index, QuestionReader())
        for case in cases:
            names, row = await finder.gather(
                case.viewer, case.question, lambda db, _, found, case=case: trial(db, found.whole(), case)
            )
            rows.append(row)
    width = max(len(row[0]) for row in rows)

    def padded(arrays: Iterable[np.ndarray]) -> np.ndarray:
        return np.array([np.pad(one, [(0, width - len(one))] + [(0, 0)] * (one.ndim - 1)) for one in arrays])

    return names, Trials(*map(padded, zip(*rows, strict=True)), np.array([case.question.max_chars for case in cases]))


class Study:
    """Fits and scores weights over some sets' trials."""

    def __init__(self, names: list[str], sets: dict[str, Trials]) -> None:
        self.names, self.sets = names, sets
        self._in_run = np.array([name.startswith(f"{ranking.RUN}.") for name in names])
        self._start = np.array([(EXPECTED | CHOSEN).get(name, 0.0) for name in names])
        self._ridge = np.array([RIDGE / (50 if name == "run.base" else 1) for name in names])

    def recall(self, name: str, weights: Floats) -> float:
        """Pack each question's candidates by their worth, and give the percentage of the evidence that fits."""
        trials = self.sets[name]
        order = np.argsort(-ranking.worth(self._scores(trials, weights)[0], trials.chars))[:, :PACKED]
        chars, days, shares = (np.take_along_axis(one, order, 1) for one in (trials.line_chars, trials.days, trials[1]))
        room, taken = trials.budgets - len("#general"), np.zeros(order.shape, bool)
        for at in range(order.shape[1]):
            cost = chars[:, at] + HEADING_CHARS * ~((days == days[:, at, None]) & taken).any(axis=1)
            taken[:, at] = cost <= room
            room = room - cost * taken[:, at]
        return float(100 * (shares * taken).sum(axis=1).mean())

    def choose(self, sets: list[str], without: str = "") -> Floats:
        """Fit every measure but one signal's, drop those that add too little on these sets, and fit the rest."""
        allowed = np.array([not name.startswith(f"{without}.") for name in self.names])
        free = allowed & [name not in CHOSEN for name in self.names]
        start = self._start * allowed - 50 * np.array([name == f"{without}.base" for name in self.names])
        weights, curve = self._fit(sets, start, free)
        gains = np.zeros(len(weights))
        gains[free] = weights[free] ** 2 / np.diag(np.linalg.inv(curve[np.ix_(free, free)])) / 2
        dropped = free & (gains < LEAST_GAIN) & [name not in EXPECTED for name in self.names]
        return self._fit(sets, weights * ~dropped, free & ~dropped)[0]

    def _scores(self, trials: Trials, weights: Floats) -> tuple[Floats, Floats]:
        """Return the scores, and the share of each one's odds that comes from being in a run."""
        matching, run = (trials.measures @ (weights * side).astype("f4") for side in (~self._in_run, self._in_run))
        scores = np.logaddexp(matching, run)
        return np.where(trials.chars, scores, np.float32(-60)), np.exp(run - scores)

    def _fit(self, sets: list[str], start: Floats, free: Flags) -> tuple[Floats, Floats]:
        """Minimise log(1 + the other candidates' odds / PLACES / the evidence's odds), by Gauss-Newton steps."""
        weights = start.copy()
        for _ in range(25):
            slope, curve = self._ridge * (weights - self._start), np.diag(self._ridge)
            for name in sets:
                vote = VOTES[name] / sum(VOTES[each] for each in sets) / len(self.sets[name].budgets)
                its_slope, its_curve = self._derivatives(self.sets[name], weights)
                slope, curve = slope + vote * its_slope, curve + vote * its_curve
            step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
            gain = step @ slope[free]
            weights[free] -= step * min(1, 0.5 / gain**0.5)
            if gain < 1e-3:
                break
        return weights, curve

    def _derivatives(self, trials: Trials, weights: Floats) -> tuple[Floats, Floats]:
        scores, from_run = self._scores(trials, weights)
        slopes = trials.measures * np.where(self._in_run, from_run[..., None], 1 - from_run[..., None])
        odds = np.exp(scores) * (trials.evidence == 0) + np.float32(1e-20)
        total = odds.sum(axis=1)
        odds /= total[:, None]
        means = (odds[:, None] @ slopes)[:, 0]
        question, row = np.nonzero(trials.evidence)
        gaps = means[question] - slopes[question, row]
        missed = 1 / (1 + PLACES * np.exp(scores[question, row]) / total[question])
        pull = trials.evidence[question, row] * missed
        pulls = np.bincount(question, pull, len(odds))
        spread = (slopes * np.sqrt(odds * pulls[:, None]).astype("f4")[..., None]).reshape(-1, len(weights))
        return pull @ gaps, spread.T @ spread - (means.T * pulls) @ means + (gaps.T * pull * (1 - missed)) @ gaps


def study(names: list[str], sets: dict[str, Trials], *, signals: bool = False) -> dict[str, float]:
    """Print the figures as a table, and return the weights that were fitted on every set but LoCoMo."""

    def show(label: str, figures: Iterable[float]) -> None:
        print(f"| {label} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)

    work, fitted = Study(names, sets), [name for name in sets if name in VOTES]
    weights = work.choose(fitted)
    held_out = {name: work.choose([other for other in fitted if other != name]) for name in fitted if fitted[1:]}
    print(f"| Measures and weights | {' | '.join(sets)} |")
    show("Chosen without this set", (work.recall(name, held_out.get(name, weights)) for name in sets))
    show("As shipped", (work.recall(name, weights) for name in sets))
    show("Evidence among the candidates", (100 * trials.evidence.sum(axis=1).mean() for trials in sets.values()))
    for signal in dict.fromkeys(name.split(".")[0] for name in names) if signals else ():
        without = work.choose(fitted, signal)
        show(f"Without `{signal}`", (work.recall(name, without) for name in sets))
    return {name: weight for name, weight in zip(names, weights.round(2).tolist(), strict=True) if weight}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run embeds nothing")
    parser.add_argument("--write", action="store_true", help="replace memory/recall/weights.json")
    parser.add_argument("--signals", action="store_true", help="also fit without each signal")
    args = parser.parse_args()
    sets = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in (*VOTES, *ONLY_SCORED):
            store = Path(args.stores or scratch, name)
            names, sets[name] = asyncio.run(trials_of(args.data / name, store, ONLY_SCORED.get(name, 1)))
    weights = study(names, sets, signals=args.signals) | UNMEASURED
    if args.write:
        Path(str(files("memory.recall")), "weights.json").write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
