"""Judge a chat model by what the installed mnemobot remembers with it. See docs/running/evaluation.md.

The model under test is set as for the bot, in the environment or in .env. The judge's key is JUDGE_API_KEY.
The exit status is 0 if every must that was measured is met, 1 if one is not, and 2 if a part could not finish.
"""

import argparse
import asyncio
import json
import os
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path

import openai

from benchmarks.evaluation.command import Mnemobot, model_settings
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.parts import decoys, likes, precision, proposals, questions, sensitive, stories, support
from benchmarks.evaluation.report import Result, render
from benchmarks.evaluation.work import EvaluationError, save

# Each part, in the order of the table, and the public sets that it needs.
PARTS: dict[str, tuple[Callable[[Mnemobot, Judge, Path], Awaitable[Result]], tuple[str, ...]]] = {
    "proposals": (lambda bot, judge, _: proposals.measure(bot, judge), ()),
    "precision": (precision.measure, ("irc-rust", "realtalk", "gatemem")),
    "decoys": (lambda bot, *_: decoys.measure(bot), ()),
    "likes": (likes.measure, ("laps",)),
    "stories": (stories.measure, ("gatemem",)),
    "sensitive": (lambda bot, judge, _: sensitive.measure(bot, judge), ()),
    "questions": (lambda bot, judge, _: questions.measure(bot, judge), ()),
    "support": (support.measure, ("molweni",)),
}
_IDENTITY = ("OPENAI_BASE_URL", "MNEMOBOT_MODEL", "MNEMOBOT_BACKGROUND_MODEL")


def parse(arguments: list[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks.evaluation", description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path, help="a folder for the stores and results; the same one resumes a run")
    parser.add_argument("--judge-url", required=True, help="the base URL of the judge's server")
    parser.add_argument("--judge-model", required=True)
    parser.add_argument("--data", type=Path, help="the folder of the public sets")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS), metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--processes", type=int, default=12, help="how many bots run at once, at about 350 MB each")
    options = parser.parse_args(arguments)
    if options.processes < 1:
        parser.error("--processes must be at least 1")
    if options.data and not options.data.is_dir():
        parser.error(f"{options.data} is not a folder")
    return options


def claim(work: Path, settings: dict[str, str]) -> None:
    """Refuse a folder that holds another model's results, which would be reported as this one's."""
    if not settings.keys() & {"OPENAI_BASE_URL", "OPENAI_API_KEY"}:
        raise EvaluationError("No model is set. Set OPENAI_BASE_URL or OPENAI_API_KEY, as for the bot.")
    file, identity = work / "model.json", json.dumps({name: settings.get(name) for name in _IDENTITY})
    if file.exists() and file.read_text(encoding="utf-8") != identity and any(work.glob("stores/*/stats.txt")):
        raise EvaluationError(f"{work} holds a run of another model (see {file.name}). Give a new folder.")
    save(file, identity)


async def evaluate(options: argparse.Namespace) -> int:
    settings = model_settings()
    claim(options.work, settings)
    bot = Mnemobot(options.work, settings, options.processes)
    results: dict[str, Result] = {}
    absent: dict[str, str] = {}
    failed = False

    async def run(name: str, judge: Judge) -> None:
        nonlocal failed
        measure, sets = PARTS[name]
        if lacking := [one for one in sets if not (options.data and (options.data / one).is_dir())]:
            absent[name] = f"left out, since it needs {', '.join(lacking)} in the folder given as --data"
            return
        try:
            results[name] = await measure(bot, judge, options.data)
        except (EvaluationError, OSError) as error:
            failed, absent[name] = True, f"NOT FINISHED; the same command resumes it. {error}"
            print(f"{name}: {absent[name]}", file=sys.stderr)
        else:
            save(options.work / "misses" / f"{name}.txt", "".join(f"{miss}\n\n" for miss in results[name].misses))
            print(f"Finished {name}.", file=sys.stderr)

    key = os.environ.get("JUDGE_API_KEY") or "none"
    async with openai.AsyncOpenAI(base_url=options.judge_url, api_key=key) as client:
        judge = Judge(client, options.judge_model, options.work)
        # The last parts have the longest chains of requests, so they start first.
        await asyncio.gather(*(run(name, judge) for name in reversed(PARTS) if name in options.parts))
    report = render({name: results[name] for name in PARTS if name in results}, absent)
    save(options.work / "report.md", report + "\n")
    print(f"{report}\nEvery miss is in {options.work / 'misses'}.")
    if failed or not results:
        return 2
    return 0 if all(figure.passed for result in results.values() for figure in result.figures) else 1


def main() -> int:
    try:
        return asyncio.run(evaluate(parse(None)))
    except (EvaluationError, OSError) as error:
        print(error, file=sys.stderr)
    except KeyboardInterrupt:
        print("Stopped. The same command resumes the run.", file=sys.stderr)
    return 2


if __name__ == "__main__":
    sys.exit(main())
