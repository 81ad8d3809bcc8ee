"""A workspace's settings."""

from fastapi import APIRouter, Response

from bot.commands.base.catalog import ADMIN, DEFAULT
from bot.protocol.communities import Communities
from bot.web.console.visit import Visit, Visited, action
from memory.errors import MnemobotError, NotEntitledError
from memory.records.facts import About
from memory.records.memos import MAX_CHARS

router = APIRouter(prefix="/settings")

_FOR_OWN_ADMINS = ("model", "retention-days", "add-admins")


@router.get("")
async def settings(visit: Visited) -> Response:
    """Show every setting."""
    memory, viewer = visit.memory, visit.viewer
    persona = await memory.memos.block(viewer, About.WORKSPACE)
    return visit.show(
        "admin/settings.html",
        policy=await memory.policies.of(viewer),
        persona=persona.entry.text if persona else "",
        persona_chars=MAX_CHARS["persona"],
        quiet_minutes=memory.workspaces.default_quiet_seconds / 60,
        groups=(await visit.with_groups()).groups,
        has_communities=isinstance(visit.call.platform, Communities),
        refused=[name for name in _FOR_OWN_ADMINS if not _may_change(visit, name)],
    )


@action(router, "")
async def change(visit: Visit) -> Response | str:
    """Change one setting. One that erases is confirmed first."""
    setting, value = visit.text("setting"), visit.text("value") or DEFAULT
    policies, viewer = visit.memory.policies, visit.viewer
    if setting == "dreaming":
        await policies.set_dreaming(viewer, on=value == "on")
    elif setting == "tokens":
        await policies.set_member_tokens(viewer, on=value == "on")
    elif setting == "digest" and value != DEFAULT:
        if value not in visit.call.channels:
            raise MnemobotError("Pick a channel from the list.")
        await policies.set_digest(viewer, value)
    elif setting.endswith(("-admins", "-trusted")):
        await visit.command(ADMIN, "config", setting=setting, role=visit.text("value"))
    else:
        return await _by_value(visit, setting, value)
    return "Saved."


async def _by_value(visit: Visit, setting: str, value: str) -> Response | str:
    erases = setting == "retention-days"
    typed = f"{value} confirm" if erases and visit.text("confirm") else value
    view = await visit.command(ADMIN, "config", setting=setting, value=typed)
    if not (erases and view.buttons):
        return view.text
    told, label = view.text.partition("\n")[0] + " There is no undo.", view.buttons[0].label
    return visit.confirm(f"{label}?", told, label)


def _may_change(visit: Visit, setting: str) -> bool:
    try:
        visit.memory.policies.require_right(visit.viewer, setting)
    except NotEntitledError:
        return False
    return True
