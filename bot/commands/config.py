"""A workspace's settings."""

import math
import re

from bot.commands import reach_settings, trust_settings
from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, DEFAULT, FORM, action
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Field, Form, Row, View
from memory.records.facts import About
from memory.records.memos import MAX_CHARS

_SWITCH = {"on": True, "yes": True, "true": True, DEFAULT: True, "off": False, "no": False, "false": False}
_NONE = (DEFAULT, "off", "none")
_ID = re.compile(r"<?@?!?([\w.:-]{1,80})>?")
_CHANNEL = re.compile(r"(?:^|\s)<?#\S")
# What a setting is given, if not a value. It takes one of these at a time.
_TAKES = {
    "digest": ("channel", "value"),
    **dict.fromkeys(("add-admins", "remove-admins"), ("role",)),
    **dict.fromkeys(trust_settings.LISTS, ("role", "channel")),
    **dict.fromkeys(("allow-integration", "block-integration"), ("value", "role")),
}
_LABELS = {
    "quiet-minutes": "Minutes of quiet before a summary",
    "retention-days": "Days for which messages are kept",
    "learn-unasked": "Learn facts without being asked",
    "digest": "Where I post what waits for review",
    "add-admins": "Appointed admins",
    "add-trusted": "Trusted",
    "review-changes": "Review strangers' changes to shared facts",
    "handover": "Let leavers hand their shared facts over",
    "isolated": "Isolated channels",
    "dm-questions": "Questions about this server from a DM",
    "tokens": "Members' tokens for agents and other programs",
    "allow-integration": "Bots and webhooks that I listen to",
}
_FOR_ONE_CHANNEL = {
    "persona": f"For one channel, run /{ADMIN} block charter set TEXT there.",
    "learn-unasked": f"To have me store only what is said to me in one: /{ADMIN} channel #CHANNEL addressed",
    "retention-days": f"To erase one channel: /{ADMIN} purge #CHANNEL",
}


async def config(call: Call) -> View:
    """Show the settings, or change one."""
    given = call.options.keys() & {"role", "channel", "value"}
    setting = call.options.get("setting")
    if not given:
        return await _listed(call, "This workspace's settings", setting)
    if setting is None:
        raise UsageError(call.command, "Say which setting to change.")
    call.memory.policies.require_right(call.viewer, setting)
    if change := reach_settings.CHANGES.get(setting):
        return await _listed(call, await change(call), setting)
    _refuse_unused(call, setting)
    if setting == "retention-days" and (asked := await _before_erasing(call)):
        return asked
    await (trust_settings.change if setting in trust_settings.NAMES else _change)(call, setting)
    return await _listed(call, "Saved.", setting)


def _refuse_unused(call: Call, setting: str) -> None:
    """A channel that was ignored would change the whole workspace."""
    taken = _TAKES.get(setting, ("value",))
    given = [name for name in ("channel", "role", "value") if name in call.options]
    in_value = setting != "persona" and _CHANNEL.search(call.options.get("value", ""))
    if "channel" not in taken and ("channel" in given or in_value):
        instead = _FOR_ONE_CHANNEL.get(setting, "")
        raise CommandError(
            f"Nothing was changed: {setting} is for the whole workspace, and takes no channel. {instead}".strip()
        )
    if len(given) > 1 or given[0] not in taken:
        raise CommandError(f"Nothing was changed: {setting} takes only a {' or a '.join(taken)}.")


async def persona_form(call: Call) -> Form:
    """Ask for the persona."""
    field = Field("value", "How I behave, or default", await _persona(call), True, max_chars=MAX_CHARS["persona"])
    return Form("Persona", action(ADMIN, "config", setting="persona"), (field,))


async def suggest_value(call: Call) -> list[str]:
    """List the usual values of the setting chosen so far."""
    policy = await call.memory.policies.of(call.viewer)
    return {
        "quiet-minutes": ["5", "15", "60", DEFAULT],
        "retention-days": ["30", "90", "365", DEFAULT],
        "learn-unasked": ["on", "off"],
        **{setting: ["on", "off"] for setting in reach_settings.CHANGES},
        "digest": ["off"],
        **{setting: ["on", "off"] for setting in trust_settings.SWITCHES},
        "block-integration": list(policy.integrations),
    }.get(call.options.get("setting", ""), [DEFAULT])


async def _listed(call: Call, heading: str, only: str | None) -> View:
    policy = await call.memory.policies.of(call.viewer)
    quiet = policy.quiet_seconds or call.memory.workspaces.default_quiet_seconds
    digest = policy.digest_channel
    appointed = ", ".join(rows.group_called(call, each) for each in policy.admin_groups)
    settings = {
        ("persona",): await _persona(call) or DEFAULT,
        ("model",): policy.model or DEFAULT,
        ("quiet-minutes",): f"{quiet / 60:g}" + ("" if policy.quiet_seconds else f" ({DEFAULT})"),
        ("retention-days",): f"{policy.retention_days:g}" if policy.retention_days else f"no limit ({DEFAULT})",
        ("learn-unasked",): "on" if policy.learn_unasked else "off",
        ("digest",): rows.channel_called(call, digest, "a channel that you cannot read") if digest else "off",
        ("add-admins", "remove-admins"): appointed or "no roles",
        ("allow-integration", "block-integration"): ", ".join(policy.integrations) or "none allowed",
        **trust_settings.listed(call, policy),
        ("isolated",): await reach_settings.isolated_channels(call),
        ("dm-questions",): "on" if policy.dm_questions else "off",
        ("tokens",): "on" if policy.member_tokens else "off",
    }
    shown = tuple(_row(names, value) for names, value in settings.items() if only in (None, *names))
    buttons = (Button("Edit the persona", action(FORM, "persona")),) if only in (None, "persona") else ()
    return View(heading, shown, buttons)


def _row(names: tuple[str, ...], value: str) -> Row:
    label = _LABELS.get(names[0]) or names[0].replace("-", " ").capitalize()
    return Row(value, label, f"change it with config {' or '.join(names)}")


async def _before_erasing(call: Call) -> View | None:
    """A shorter retention erases at once, so it is confirmed like any other erasure."""
    days, confirmed = _retention_of(call)
    if confirmed or not await call.memory.policies.retention_erases(call.viewer, days):
        return None
    return View(
        f"This erases the text of every message older than {days:g} days, now and from now on. Facts and the journal "
        f"stay.\nThere is no undo. To go ahead: /{ADMIN} config retention-days {days:g} confirm",
        buttons=(Button("Erase older messages", call.again(value=f"{days:g} confirm"), "danger"),),
    )


def _retention_of(call: Call) -> tuple[float | None, bool]:
    typed = call.needed("value").casefold()
    days = typed.removesuffix("confirm").strip()
    return _number(days), days != typed


async def _persona(call: Call) -> str:
    block = await call.memory.memos.block(call.viewer, About.WORKSPACE)
    return block.entry.text if block else ""


async def _change(call: Call, setting: str) -> None:
    policies, viewer = call.memory.policies, call.viewer
    match setting:
        case "persona":
            await policies.set_persona(await call.writer(), _unless_default(call))
        case "model":
            await policies.set_model(viewer, _unless_default(call))
        case "quiet-minutes":
            await policies.set_quiet_minutes(viewer, _number(call.needed("value").casefold()))
        case "retention-days":
            await policies.set_retention(viewer, _retention_of(call)[0])
        case "learn-unasked":
            if (on := _SWITCH.get(call.needed("value").casefold())) is None:
                raise CommandError("learn-unasked is on or off.")
            await policies.set_learning(viewer, unasked=on)
        case "digest":
            await policies.set_digest(viewer, _digest_channel(call))
        case "add-admins" | "remove-admins":
            if not (role := call.options.get("role")):
                raise CommandError("Give the role or user group, as @NAME.")
            await policies.appoint(viewer, role, appointed=setting == "add-admins")
        case _:
            await policies.allow_integration(viewer, _integration(call), allowed=setting == "allow-integration")


def _digest_channel(call: Call) -> str | None:
    typed = call.options.get("value", "").casefold()
    channel = call.options.get("channel") or (call.place.channel if typed == "here" else None)
    if channel is None and typed not in _NONE:
        raise CommandError("Give the moderators' channel, or off.")
    return channel


def _integration(call: Call) -> str:
    if not (found := _ID.fullmatch(call.options.get("role") or call.needed("value"))):
        raise CommandError("Give the bot's or webhook's id. \"Remember this\" on one of its posts shows it.")
    return found[1]


def _unless_default(call: Call) -> str | None:
    return None if (typed := call.needed("value")).casefold() == DEFAULT else typed


def _number(typed: str) -> float | None:
    """What is no number is in no setting's range, and so is refused with that range."""
    if typed in _NONE:
        return None
    return float(typed) if re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,2})?", typed) else math.nan
