"""Fits the ranking weights, validates them by leaving one set out, and measures what each signal adds.

    python -m benchmarks.recall_fit DATA [--stores DIR] [--write]

Recall is worked out here by packing the candidates directly, so it differs a little from benchmarks.recall.
"""

import argparse
import asyncio
import json
import tempfile
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np

from benchmarks import recall_sets
from benchmarks.recall_sets import BUDGETS, squeezed
from memory import Memory
from memory.recall import ranking
from memory.recall.candidates import Finder
from memory.recall.people import QuestionReader
from memory.recall.signals import DAY, Columns, measure
from memory.store.packing import Flags, Floats, Ints

# Sets that share their chats are left out together, and share one vote.
FAMILIES = (("locomo", "locomo-server", "crowded"), ("realtalk",), ("longmemeval",))
VOTES = {"locomo": 0.2, "locomo-server": 0.15, "crowded": 0.15, "realtalk": 0.35, "longmemeval": 0.15}
# The sets have no facts or summaries, and hardly a code, a correction or a bot's echo, and nearly always tell of a day
# after it. So these weights are chosen, not fitted.
CHOSEN = {
    "words.exact": 2.5,
    "who.bot": -1.5,
    "when.inside": 0.2,
    "when.on_the_day": 0.6,
    "recency.always": 0.1,
    "recency.wanted": 1.0,
}
UNMEASURED = {"sources.pointed": 2.0}
RIDGE = 3e-4
HEADING_CHARS = 17


@dataclass(frozen=True)
class Trial:
    """One question's candidates."""

    measures: Floats
    # Each one's share of the question's evidence.
    evidence: Floats
    bearing: Flags
    chars: Ints
    line_chars: Ints
    days: list[tuple[int, float]]
    budget: int

    def recall(self, weights: Floats) -> float:
        room, days, found = self.budget - len("#general"), set(), 0.0
        for row in np.argsort(-ranking.worth(self.measures @ weights, self.chars))[:60].tolist():
            cost = self.line_chars[row] + HEADING_CHARS * (self.days[row] not in days)
            if cost <= room and self.bearing[row]:
                room, found = room - cost, found + self.evidence[row]
                days.add(self.days[row])
        return found


async def trials_of(folder: Path, store: Path, every: int = 1) -> tuple[list[str], list[Trial]]:
    """Return the names of the measures, and a trial for each question of a set."""
    trials = []
    async with Memory.open(store) as memory:
        await memory.add(recall_sets.messages(folder))
        finder = Finder(memory.db, memory.index, QuestionReader())
        for case in recall_sets.cases(folder)[::every]:
            table = await finder.gather(
                await memory.scope(case.viewer), case.question, lambda _, _scope, pool: Columns(pool)
            )
            measures, texts = measure(table), [squeezed(row.text) for row in table.rows]
            entries = {entry.id: entry for entry in await memory.messages.get(row.id for row in table.rows)}
            said = [entries[row.id] for row in table.rows]
            shares = [case.evidence.count(text) / texts.count(text) if text in case.evidence else 0 for text in texts]
            trial = Trial(
                np.array(list(measures.values()), np.float32).T,
                np.array(shares) / len(case.evidence),
                ranking.related(table, measures),
                table.chars,
                np.array([len(f"{one.author_name}: {text}\n") for one, text in zip(said, texts, strict=True)]),
                [(one.conversation, one.time.timestamp() // DAY) for one in said],
                case.question.max_chars,
            )
            trials.append(trial)
    return list(measures), trials


def fit(sets: dict[str, list[Trial]], start: Floats, free: Ints) -> Floats:
    """Find, by Newton's method, the free weights under which a softmax over candidates best predicts the evidence."""
    weights = start.copy()
    for _ in range(20):
        slope, curve = RIDGE * weights, RIDGE * np.eye(len(weights))
        for name, trials in sets.items():
            vote = VOTES[name] / sum(map(VOTES.get, sets)) / len(trials)
            for trial in trials:
                odds = np.exp(trial.measures @ weights)
                odds /= odds.sum()
                centred = trial.measures - odds @ trial.measures
                slope -= vote * trial.evidence @ centred
                curve += vote * trial.evidence.sum() * (centred.T * odds) @ centred
        step = np.linalg.solve(curve[np.ix_(free, free)], slope[free])
        gain = step @ slope[free]
        weights[free] -= step * min(1, 0.7 / gain**0.5)
        if gain < 1e-3:
            break
    return weights


def show(label: str, sets: dict[str, list[Trial]], weights: dict[str, Floats]) -> None:
    figures = (100 * np.mean([trial.recall(weights[name]) for trial in trials]) for name, trials in sets.items())
    print(f"| {label} | {' | '.join(f'{figure:.1f}' for figure in figures)} |", flush=True)


def study(names: list[str], sets: dict[str, list[Trial]]) -> dict[str, float]:
    """Print the figures as a table, and return the weights that were fitted on every set."""
    print(f"| Weights | {' | '.join(sets)} |")
    found = (100 * np.mean([trial.evidence.sum() for trial in trials]) for trials in sets.values())
    print(f"| Any: evidence among the candidates | {' | '.join(f'{share:.1f}' for share in found)} |")
    free = np.flatnonzero([name not in CHOSEN for name in names])
    weights = fit(sets, np.array([CHOSEN.get(name, 0.0) for name in names]), free)
    show("Fitted on every set", sets, dict.fromkeys(sets, weights))
    held_out = {}
    for family in FAMILIES:
        held_out |= dict.fromkeys(family, fit({name: sets[name] for name in sets.keys() - family}, weights, free))
    show("Fitted without this set's chats", sets, held_out)
    for signal in dict.fromkeys(name.split(".")[0] for name in names):
        kept = np.array([not name.startswith(f"{signal}.") for name in names])
        show(f"Without `{signal}`", sets, dict.fromkeys(sets, fit(sets, weights * kept, free[kept[free]])))
    return dict(zip(names, weights.round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds the sets")
    parser.add_argument("--stores", type=Path, help="keep the stores here, so that a second run embeds nothing")
    parser.add_argument("--write", action="store_true", help="replace memory/recall/weights.json")
    args = parser.parse_args()
    sets = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name in BUDGETS:
            names, sets[name] = asyncio.run(trials_of(args.data / name, Path(args.stores or scratch, name)))
    weights = study(names, sets) | UNMEASURED
    if args.write:
        Path(str(files("memory.recall")), "weights.json").write_text(json.dumps(weights, indent=2) + "\n")


if __name__ == "__main__":
    main()
