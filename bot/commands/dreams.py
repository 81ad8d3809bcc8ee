"""Seeing, starting and undoing what the bot tidies while idle."""

from collections import Counter
from dataclasses import replace
from functools import partial

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.protocol.views import Button, Row, View
from bot.wording import count, spaced
from memory.records.dreams import Dream, DreamAction, Step

_MOST_LISTED = 100


async def dreams(call: Call) -> View:
    """List, show, run or undo dreams, or turn them on or off."""
    action, review = call.options.get("action", "list"), call.memory.review
    if action in ("on", "off"):
        await call.memory.policies.set_dreaming(call.viewer, on=action == "on")
        return View(f"Dreaming is {action}.")
    if action == "run":
        with call.using_the_model():
            dream = await review.dream_now(call.viewer)
        return await _shown(call, dream) if dream else View("There was nothing to tidy.")
    if "dream" not in call.options:
        if action == "undo":
            raise CommandError("Say which dream to undo: /memory-admin dreams lists their numbers.")
        return await _listed(call)
    number = int(call.options["dream"])
    if action != "undo":
        return await _shown(call, await review.dream(call.viewer, number))
    await review.undo_dream(call.viewer, number)
    return View(f"Dream {number} is undone.")


async def _listed(call: Call) -> View:
    listed = []
    for dream in await call.memory.review.dreams(call.viewer, limit=_MOST_LISTED):
        actions = Counter(step.action for step in await call.memory.review.dream_steps(call.viewer, dream))
        done = ", ".join(f"{times} {action}" for action, times in actions.items()) or "nothing that you can read"
        show = Button("Show", call.again(action="list", dream=dream.number, page=None, filter=None))
        listed.append(Row(done, f"Dream {dream.number}", _note(call, dream), buttons=(show,)))
    state = "on" if (await call.memory.policies.of(call.viewer)).dreaming else "off"
    none = f"Dreaming is {state}, and there has been no dream yet."
    return pages.listing(call, f"Dreaming is {state}. The latest dreams", listed, lambda row: row, none)


async def _shown(call: Call, dream: Dream) -> View:
    # Turning a page must not dream again.
    call = replace(call, options={**call.options, "action": "list", "dream": str(dream.number)})
    steps = await call.memory.review.dream_steps(call.viewer, dream)
    heading = f"Dream {dream.number}: {_note(call, dream)}."
    undo = () if dream.undone else (Button("Undo", call.again(action="undo"), "danger"),)
    return pages.listing(call, heading, steps, partial(_row, call), f"{heading} Nothing of it shows.", *undo)


def _note(call: Call, dream: Dream) -> str:
    return f"{rows.day(call, dream.time)}, {count(dream.calls, 'model call')}{', undone' * dream.undone}"


def _row(call: Call, step: Step) -> Row:
    text = step.entry.text or "See /memory-admin review."
    if step.old_key:
        text += f" (was filed under {spaced(step.old_key)})"
    if step.other and step.action is not DreamAction.MERGED:
        text += f"; against {step.other.text}"
    note = ", ".join(filter(None, [step.entry.author_name, rows.where(call, step.entry.place)]))
    return Row(text, step.action.capitalize(), note)
