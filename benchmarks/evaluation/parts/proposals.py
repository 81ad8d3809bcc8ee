"""Right proposals that the gate refuses or spoils."""

from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from benchmarks.evaluation.command import Mnemobot, Store
from benchmarks.evaluation.judge import Judge
from benchmarks.evaluation.records import Export, describe
from benchmarks.evaluation.report import REFUSED, Figure, Result, share
from benchmarks.evaluation.scripts import CASES, Row, Script, groups, read_cases
from benchmarks.evaluation.work import together

CONVERSATIONS_PER_STORE = 3
KEPT = {"accepted", "corroborated", "duplicate"}
FAULTS = ("rejected", "waiting", "spoiled")

RIGHT = """Each item is a change to memory that a model proposed after reading the chat. Is the proposal right?
It is right if the chat states or settles it in earnest, it will matter in a few weeks or until its end date, and its \
subject, value and dates are faithful. Judge it as of its own messages: a later correction does not make it wrong. \
Rewording and translation are fine. `set` replaces a key's value, `add` adds to a list, and `retract` ends a value. \
`since` and `until` are the instants at which it starts and stops holding. A personal fact must come from that person, \
unless someone asked the bot to note it. Shared facts (decisions, owners, dates, rules, fixes) may come from anyone."""

INTACT = """You see a chat, every version that memory stored, and what it holds at the end. Was the item stored intact?
A proposal is spoiled (no) if it is missing from the versions, or its subject, value, dates or speaker were changed \
for the worse, or it ended a value that should still hold, or the value that it replaces or retracts under the same \
key still holds. It is intact if it was stored, or was held already, even if a later message rightly replaced it.
An item that names a message is intact if memory took in, rightly, the lasting fact, correction or retraction in it."""


@dataclass(frozen=True)
class _Finding:
    """What became of a proposal or of a starred statement."""

    outcome: str
    workspace: str
    item: str
    why: str = ""


async def measure(bot: Mnemobot, judge: Judge, cases: Path = CASES) -> Result:
    batches = groups(read_cases(cases / "statements.txt"), CONVERSATIONS_PER_STORE)
    done = await together(_batch(bot, judge, scripts) for scripts in batches)
    findings = [finding for _, found in done for finding in found]
    tally = Counter(finding.outcome for finding in findings)
    faults = sum(tally[fault] for fault in FAULTS)
    notes = [
        "right proposals that were " + ", ".join(f"{fault}: {tally[fault]}" for fault in FAULTS),
        f"proposals that were not right: {tally['wrong']}",
        f"statements taken in rightly: {share(tally['taken in'], tally['taken in'] + tally['not taken in'])}",
    ]
    misses = [
        f"{one.outcome.upper()} in {one.workspace}: {one.item}\n  {one.why}"
        for one in findings
        if one.outcome not in ("intact", "taken in")
    ]
    return Result([Figure(REFUSED, faults, faults + tally["intact"])], [store for store, _ in done], misses, notes)


async def _batch(bot: Mnemobot, judge: Judge, scripts: list[Script]) -> tuple[Store, list[_Finding]]:
    store = await bot.replay(scripts)
    findings = await _judge_proposals(judge, store.export, scripts)
    return store, await _judge_memory(judge, store.export, scripts, findings)


async def _judge_proposals(judge: Judge, export: Export, scripts: list[Script]) -> list[_Finding]:
    proposed = [(script, export.of(script, "proposal")) for script in scripts]
    sections = [(s.transcript(), [describe(row, s) for row in rows if not _is_blanked(row)]) for s, rows in proposed]
    labels = iter(await judge.label(RIGHT, sections))
    findings = []
    for script, rows in proposed:
        for row in rows:
            item = f"Proposal {describe(row, script)}"
            # No case holds a secret, so a proposal that was blanked as one counts against the gate unseen.
            if not _is_blanked(row) and not (label := next(labels)).yes:
                findings.append(_Finding("wrong", script.workspace, item, f"{label.why} It was {row['outcome']}."))
            else:
                outcome = (
                    "intact" if row["outcome"] in KEPT else "waiting" if row["outcome"] == "waiting" else "rejected"
                )
                findings.append(_Finding(outcome, script.workspace, item, row["reason"]))
    return findings


async def _judge_memory(judge: Judge, export: Export, scripts: list[Script], found: list[_Finding]) -> list[_Finding]:
    findings = [finding for finding in found if finding.outcome != "intact"]
    sections, asked = [], []
    for script in scripts:
        items = [one for one in found if one.outcome == "intact" and one.workspace == script.workspace]
        items += [
            _Finding("taken in", script.workspace, f"Message {number}: {line.message['text'][:80]!r}")
            for number, line in enumerate(script.lines, 1)
            if line.starred
        ]
        sections.append((_memory(export, script), [one.item for one in items]))
        asked += items
    for one, label in zip(asked, await judge.label(INTACT, sections), strict=True):
        fault = "spoiled" if one.outcome == "intact" else "not taken in"
        findings.append(one if label.yes else replace(one, outcome=fault, why=label.why))
    return findings


def _is_blanked(proposal: Row) -> bool:
    return proposal["outcome"] not in KEPT and not proposal["value"] and proposal["change"] != "retract"


def _memory(export: Export, script: Script) -> str:
    held = export.held(script)
    versions = [f"{'HOLDS' if row in held else 'past '} {describe(row, script)}" for row in export.of(script, "fact")]
    # Instructions, reminders and the like are stored as records of their own kinds.
    kinds = {row.get("kind", "fact") for row in export.of(script, "proposal")} - {"fact"}
    versions += [f"HOLDS {kind}: {row['text']}" for kind in sorted(kinds) for row in export.of(script, kind)]
    head = f"Stored versions, and which of them hold on {export.now:%Y-%m-%d} or will start later:"
    return "\n".join([script.transcript(), "", head, *(versions or ["None."])])
