"""Where the parts of a timeline or a chart go. Across is in percent, so that text keeps its size on any screen."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta

CHART_PIXELS = 150
_NAME_PIXELS = 26
_BAR_PIXELS = 26
_LEAST_PERCENT = 1.2
# Of the whole time, the part that is added after its end so that the newest value has room.
_MARGIN = 0.25


@dataclass(frozen=True)
class Period:
    """A stretch in which one value of a lane held. Without an `end` it still does."""

    lane: str
    text: str
    told: str
    start: datetime
    end: datetime | None


@dataclass(frozen=True)
class Bar:
    """A period in its place."""

    period: Period
    left: float
    width: float
    top: int


@dataclass(frozen=True)
class Timeline:
    """`names` are those of the lanes, each with its top, and `dots` are the journal's entries."""

    names: list[tuple[str, int]]
    bars: list[Bar]
    dots: list[float]
    ticks: list[tuple[float, str]]
    height: int


def timeline(periods: Sequence[Period], entries: Sequence[datetime], now: datetime) -> Timeline:
    """Give each fact a lane. Values that held together stand below each other."""
    times = [*entries, *(time for each in periods for time in (each.start, each.end or max(now, each.start)))]
    first = min(times)
    whole = max(max(times) - first, timedelta(days=3)).total_seconds() * (1 + _MARGIN)

    def across(time: datetime) -> float:
        return round(100 * (time - first).total_seconds() / whole, 2)

    names, bars, top = [], [], 0
    for lane in dict.fromkeys(each.lane for each in periods):
        names.append((lane, top))
        ends: list[float] = []
        for period in sorted((each for each in periods if each.lane == lane), key=lambda each: each.start):
            left, right = across(period.start), across(period.end) if period.end else 100
            row = next((row for row, end in enumerate(ends) if end <= left), len(ends))
            ends[row : row + 1] = [max(right, left + _LEAST_PERCENT)]
            bars.append(Bar(period, left, round(ends[row] - left, 2), top + _NAME_PIXELS + row * _BAR_PIXELS))
        top += _NAME_PIXELS + len(ends) * _BAR_PIXELS + 4
    if entries:
        names.append(("In the journal", top))
        top += _NAME_PIXELS + _BAR_PIXELS
    marked = [(first + timedelta(seconds=whole * part / 5)).astimezone(now.tzinfo) for part in (0, 2, 4)]
    ticks = [(across(time), f"{time.day} {time:%b %Y}") for time in marked]
    return Timeline(names, bars, [across(time) for time in entries], ticks, top + 6)


@dataclass(frozen=True)
class Block:
    """One series' part of a day's column."""

    series: int
    left: float
    top: float
    height: float
    told: str


@dataclass(frozen=True)
class Chart:
    """Stacked columns, one for each day."""

    series: Sequence[str]
    days: Mapping[date, Sequence[int]]
    totals: list[int]
    blocks: list[Block]
    width: float
    # The height of each line, with its figure.
    lines: list[tuple[float, str]]


def chart(series: Sequence[str], days: Mapping[date, Sequence[int]]) -> Chart:
    """Stack each day's figures, which are in the order of the `series`."""
    most, step, blocks = _round_up(max(map(sum, days.values()))), 100 / len(days), []
    for column, (day, figures) in enumerate(days.items()):
        top = float(CHART_PIXELS)
        for number, figure in enumerate(figures):
            if height := CHART_PIXELS * figure / most:
                top -= height
                told = f"{day.day} {day:%b}, {series[number].lower()}: {figure:,}"
                blocks.append(
                    Block(number + 1, round(step * (column + 0.12), 3), round(top, 2), round(height, 2), told)
                )
    lines = [(CHART_PIXELS * (1 - half / 2), _short(most * half // 2)) for half in range(3)]
    totals = [sum(figures) for figures in zip(*days.values(), strict=True)]
    return Chart(series, days, totals, blocks, round(step * 0.76, 3), lines)


def _round_up(figure: int) -> int:
    """Return a round number that can be halved."""
    unit: int = 10 ** int(math.log10(max(figure, 1)))
    return next(unit * times for times in (2, 4, 6, 8, 10) if unit * times >= figure)


def _short(figure: int) -> str:
    return next(
        (f"{figure / unit:g}{name}" for unit, name in ((1e9, "B"), (1e6, "M"), (1e3, "k")) if figure >= unit),
        f"{figure}",
    )
