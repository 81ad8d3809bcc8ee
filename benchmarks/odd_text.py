"""What odd text costs, in processor time, against plain text of the same length.

python -m benchmarks.odd_text             # each step that a message takes, on a capable model
python -m benchmarks.odd_text --small     # with the embedded model's rules
python -m benchmarks.odd_text --patterns  # every regular expression, on repetitions of its own alphabet

The model is a stand-in that repeats the text. The store and the embedder are real.
"""

import argparse
import asyncio
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.odd_text import patterns, texts
from tests.odd_text.paths import Trip

SHORT_CHARS = 1500
GROWTH = 4
# Four times the text takes four times as long in linear time, and sixteen in quadratic.
MOST_GROWTH = 9
# Shorter times are mostly noise.
LEAST_SECONDS = 0.001


async def seconds_by_step(text: str, steps: Sequence[str], *, small: bool) -> dict[str, float]:
    seconds = {}
    with TemporaryDirectory() as folder:
        async with Trip.of(text, Path(folder), small=small) as trip:
            for step in steps:
                start = time.process_time()
                await getattr(trip, step)()
                seconds[step] = time.process_time() - start
    return seconds


async def report_steps(chars: int, only: Sequence[str], steps: Sequence[str], *, small: bool) -> None:
    # The first trip loads the embedder and compiles the patterns.
    await seconds_by_step(texts.plain(1000), steps, small=small)
    plain = await seconds_by_step(texts.plain(chars), steps, small=small)
    print(f"{'':22}", *(f"{step:>9}" for step in (*steps, "all")))
    print(f"{'plain, in seconds':22}", *(f"{each:9.2f}" for each in (*plain.values(), sum(plain.values()))))
    for name, text in texts.odd(chars).items():
        if name in only or not only:
            odd = await seconds_by_step(text, steps, small=small)
            ratios = [odd[step] / plain[step] for step in steps] + [sum(odd.values()) / sum(plain.values())]
            print(f"{name:22}", *(f"{ratio:8.1f}x" for ratio in ratios), flush=True)


def seconds_of(use: Callable[[str], object], odd: tuple[str, str, str], chars: int) -> float:
    start, repeated, end = odd
    text, began = start + repeated * (chars // len(repeated) + 1) + end, time.thread_time()
    use(text)
    return time.thread_time() - began


def report_patterns() -> None:
    found, tried, slow = patterns.all_patterns(), 0, 0
    for where, pattern, use in found:
        for odd in patterns.odd_texts(pattern):
            tried += 1
            if seconds_of(use, odd, SHORT_CHARS) < LEAST_SECONDS:
                continue
            short, long = (min(seconds_of(use, odd, SHORT_CHARS * times) for _ in range(2)) for times in (1, GROWTH))
            if long > MOST_GROWTH * short:
                slow += 1
                print(f"{where}: {GROWTH} times the text takes {long / short:.0f} times as long, for {odd}", flush=True)
                break
    print(f"{slow} of {len(found)} patterns grow faster than their text, in {tried:,} tries.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--patterns", action="store_true")
    parser.add_argument("--small", action="store_true")
    parser.add_argument("--chars", type=int, default=40_000)
    parser.add_argument("--only", nargs="+", default=[], choices=texts.odd(100), metavar="TEXT")
    parser.add_argument("--until", choices=Trip.STEPS, default=Trip.STEPS[-1], help="the last step to take")
    given = parser.parse_args()
    if given.patterns:
        report_patterns()
    else:
        steps = Trip.STEPS[: Trip.STEPS.index(given.until) + 1]
        asyncio.run(report_steps(given.chars, given.only, steps, small=given.small))


if __name__ == "__main__":
    main()
