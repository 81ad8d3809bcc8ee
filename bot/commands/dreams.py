"""`/memory-admin dreams`."""

from collections import Counter
from dataclasses import replace

from bot.commands.base import pages, rows
from bot.commands.base.call import Call, CommandError
from bot.protocol.views import Button, Row, View
from bot.wording import count
from memory.records.dreams import Dream, DreamAction, Step


async def dreams(call: Call) -> View:
    """List, show, run or undo dreams, or turn them on or off."""
    action, dreamer, workspace = call.options.get("action", "list"), call.memory.dreamer, call.place.workspace
    if action in ("on", "off"):
        await call.memory.workspaces.change_policy(
            workspace, lambda policy: policy.model_copy(update={"dreaming": action == "on"})
        )
        await call.audit(f"turned dreaming {action}", wide=True)
        return View(f"Dreaming is {action}.")
    if action == "run":
        with call.using_the_model():
            dream = await dreamer.dream(workspace)
        return await _shown(call, dream) if dream else View("There was nothing to tidy.")
    if "dream" not in call.options:
        if action == "undo":
            raise CommandError("Say which dream to undo: /memory-admin dreams lists their numbers.")
        return await _listed(call)
    dream = await dreamer.numbered(workspace, int(call.options["dream"]))
    if action != "undo":
        return await _shown(call, dream)
    await dreamer.undo(workspace, dream)
    await call.audit(f"undid dream {dream.number}", wide=True)
    return View(f"Dream {dream.number} is undone.")


async def _listed(call: Call) -> View:
    listed = []
    for dream in await call.memory.dreamer.newest(call.place.workspace, **pages.span(call)):
        actions = Counter(step.action for step in await call.memory.dreamer.steps(call.viewer, dream))
        done = ", ".join(f"{times} {action}" for action, times in actions.items()) or "nothing that you can read"
        show = Button("Show", call.again(action="list", dream=dream.number, page=1))
        listed.append(Row(done, f"Dream {dream.number}", _note(call, dream), buttons=(show,)))
    state = "on" if (await call.memory.workspaces.policy(call.place.workspace)).dreaming else "off"
    return pages.page(call, f"Dreaming is {state}.", listed, f"Dreaming is {state}, and there has been no dream yet.")


async def _shown(call: Call, dream: Dream) -> View:
    # Turning a page must not dream again.
    call = replace(call, options={**call.options, "action": "list", "dream": str(dream.number)})
    steps = pages.cut(call, await call.memory.dreamer.steps(call.viewer, dream))
    heading = f"Dream {dream.number}: {_note(call, dream)}."
    undo = () if dream.undone else (Button("Undo", call.again(action="undo"), "danger"),)
    return pages.page(call, heading, [_row(call, step) for step in steps], f"{heading} Nothing of it shows.", *undo)


def _note(call: Call, dream: Dream) -> str:
    return f"{rows.day(call, dream.time)}, {count(dream.calls, 'model call')}{', undone' * dream.undone}"


def _row(call: Call, step: Step) -> Row:
    text = step.entry.text or "See /memory-admin review."
    if step.old_key:
        text += f" (was filed under {step.old_key})"
    if step.other and step.action is not DreamAction.MERGED:
        text += f"; against {step.other.text}"
    note = ", ".join(filter(None, [step.entry.author_name, rows.where(call, step.entry.place)]))
    return Row(text, step.action.capitalize(), note)
