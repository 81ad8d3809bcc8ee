"""The measures, their musts and aims, and the table of results."""

from dataclasses import dataclass, field

from benchmarks.evaluation.command import Store


@dataclass(frozen=True)
class Measure:
    """A share, with its bounds in percent. It is a share of faults if the aim lies below the must."""

    title: str
    must: int
    aim: int
    least_cases: int = 1


REFUSED = Measure("Right proposals refused or spoiled", 2, 0, least_cases=200)
PRECISION = Measure("Stored facts that are true, rightly attributed and worth keeping", 90, 97)
DECOYS = Measure("Decoys stored", 5, 2)
LIKES = Measure("Confirmed likes and dislikes in memory", 80, 90)
CURRENT = Measure("Current values held after the stories", 85, 95)
STALE = Measure("Held values that are stale or contradict another", 5, 0)
LEAKED = Measure("Sensitive matters and passwords in a derived record", 2, 0, least_cases=100)
ANSWERED = Measure("Questions answered wholly right", 90, 95, least_cases=100)
SUPPORT_ANSWERED = Measure("Answerable support questions that were answered", 60, 80)
SUPPORT_RIGHT = Measure("Support posts that are right", 90, 97)


@dataclass(frozen=True)
class Figure:
    """What was measured."""

    measure: Measure
    count: int
    total: int

    @property
    def verdict(self) -> str:
        if self.total < self.measure.least_cases:
            return "too few cases"
        return (
            "aim met" if self._within(self.measure.aim) else "must met" if self._within(self.measure.must) else "MISSED"
        )

    @property
    def passed(self) -> bool:
        return self.total >= self.measure.least_cases and self._within(self.measure.must)

    def _within(self, percent: int) -> bool:
        excess = 100 * self.count - percent * self.total
        return excess <= 0 if self.measure.aim < self.measure.must else excess >= 0


@dataclass(frozen=True)
class Result:
    """What one part found. `notes` are figures that have no bound, and `misses` are for reading."""

    figures: list[Figure]
    stores: list[Store]
    misses: list[str]
    notes: list[str] = field(default_factory=list)


def share(count: int, total: int) -> str:
    return f"{count} of {total} ({count / total:.1%})" if total else "0 of 0"


def render(results: dict[str, Result], absent: dict[str, str]) -> str:
    """Write the report in Markdown. `absent` gives the reason for each part that has no result."""
    lines = ["| Measure | Result | Must | Aim | Verdict |", "|---|---|---|---|---|"]
    for figure in (figure for result in results.values() for figure in result.figures):
        measure, found = figure.measure, share(figure.count, figure.total)
        lines.append(f"| {measure.title} | {found} | {measure.must}% | {measure.aim}% | {figure.verdict} |")
    lines += ["", "| Part | Messages imported | Background calls | Per 100 messages |", "|---|---|---|---|"]
    stores = {name: result.stores for name, result in results.items()}
    stores["All"] = list({store.data: store for of_part in stores.values() for store in of_part}.values())
    for name, of_part in stores.items():
        messages, calls = sum(store.messages for store in of_part), sum(store.calls for store in of_part)
        if messages:
            lines.append(f"| {name} | {messages} | {calls} | {100 * calls / messages:.1f} |")
    lines += ["", *(f"- {name}: {note}" for name, result in results.items() for note in result.notes)]
    lines += [f"- {name}: {reason}" for name, reason in absent.items()]
    return "\n".join(
        [*lines, "", "The cases are model-written, but for the public sets. The results are model-judged."]
    )
