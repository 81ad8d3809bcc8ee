"""A workspace's settings."""

import re
from collections.abc import Callable

from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from bot.commands.base.catalog import ADMIN, DEFAULT, FORM, action
from bot.commands.base.syntax import UsageError
from bot.protocol.views import Button, Field, Form, Row, View
from memory.records.entries import Kind, Visibility
from memory.records.facts import About, Change
from memory.records.memos import MAX_CHARS, MemoRequest
from memory.records.policy import Policy
from memory.records.rights import Rank
from memory.text.secrets import storable

_MAX_QUIET_MINUTES = 24 * 60
_MAX_RETENTION_DAYS = 36_500
_NOT_FOR_APPOINTED = ("model", "retention-days", "add-admins", "remove-admins")
_SWITCH = {"on": True, "yes": True, "true": True, DEFAULT: True, "off": False, "no": False, "false": False}
_NONE = (DEFAULT, "off", "none")
_MODEL_NAME = re.compile(r"[\w./:@+-]{1,100}", re.ASCII)
_ID = re.compile(r"<?@?!?([\w.:-]{1,80})>?")
_CHANNEL = re.compile(r"(?:^|\s)<?#\S")
# What a setting is given, if not a value. It takes one of these at a time.
_TAKES = {
    "digest": ("channel", "value"),
    **dict.fromkeys(("add-admins", "remove-admins"), ("role",)),
    **dict.fromkeys(("allow-integration", "block-integration"), ("value", "role")),
}
_FOR_ONE_CHANNEL = {
    "persona": f"For one channel, run /{ADMIN} block charter set TEXT there.",
    "learn-unasked": f"To have me store only what is said to me in one: /{ADMIN} channel #CHANNEL addressed",
    "retention-days": f"To erase one channel: /{ADMIN} purge #CHANNEL",
}

_Change = Callable[[Policy], dict[str, object]]


async def config(call: Call) -> View:
    """Show the settings, or change one."""
    given = call.options.keys() & {"role", "channel", "value"}
    setting = call.options.get("setting")
    if not given:
        return await _listed(call, "This workspace's settings", setting)
    if setting is None:
        raise UsageError(call.command, "Say which setting to change.")
    if setting in _NOT_FOR_APPOINTED and call.rank is not Rank.ADMIN:
        raise CommandError(f"An appointed admin cannot change {setting}: ask one of the workspace's own admins.")
    _refuse_unused(call, setting)
    if setting == "retention-days" and (asked := await _before_erasing(call)):
        return asked
    if setting == "persona":
        await _set_persona(call)
    else:
        change, workspace = _CHANGES[setting](call), call.place.workspace
        await call.memory.workspaces.change_policy(workspace, lambda held: held.model_copy(update=change(held)))
    await call.audit("changed the setting", detail=setting, wide=True)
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
    policy = await call.memory.workspaces.policy(call.place.workspace)
    return {
        "quiet-minutes": ["5", "15", "60", DEFAULT],
        "retention-days": ["30", "90", "365", DEFAULT],
        "learn-unasked": ["on", "off"],
        "digest": ["off"],
        "block-integration": list(policy.integrations),
    }.get(call.options.get("setting", ""), [DEFAULT])


async def _listed(call: Call, heading: str, only: str | None) -> View:
    policy = await call.memory.workspaces.policy(call.place.workspace)
    quiet = policy.quiet_seconds or call.memory.workspaces.default_quiet_seconds
    digest = policy.digest_channel
    settings = {
        ("persona",): await _persona(call) or DEFAULT,
        ("model",): policy.model or DEFAULT,
        ("quiet-minutes",): f"{quiet / 60:g}" + ("" if policy.quiet_seconds else f" ({DEFAULT})"),
        ("retention-days",): f"{policy.retention_days:g}" if policy.retention_days else f"no limit ({DEFAULT})",
        ("learn-unasked",): "on" if policy.learn_unasked else "off",
        ("digest",): rows.channel_called(call, digest, f"the channel {digest}") if digest else "off",
        ("add-admins", "remove-admins"): ", ".join(policy.admin_groups) or "no roles",
        ("allow-integration", "block-integration"): ", ".join(policy.integrations) or "none allowed",
    }
    shown = tuple(Row(value, ", ".join(names)) for names, value in settings.items() if only in (None, *names))
    buttons = (Button("Edit the persona", action(FORM, "persona")),) if only in (None, "persona") else ()
    return View(heading, shown, buttons)


async def _before_erasing(call: Call) -> View | None:
    """A shorter retention erases at once, so it is confirmed like any other erasure."""
    days, confirmed = _retention_of(call)
    held = (await call.memory.workspaces.policy(call.place.workspace)).retention_days
    if confirmed or days is None or (held and days >= held):
        return None
    return View(
        f"This erases the text of every message older than {days:g} days, now and from now on. Facts and the journal "
        f"stay.\nThere is no undo. To go ahead: /{ADMIN} config retention-days {days:g} confirm",
        buttons=(Button("Erase older messages", call.again(value=f"{days:g} confirm"), "danger"),),
    )


def _retention_of(call: Call) -> tuple[float | None, bool]:
    typed = _value(call).casefold()
    days = typed.removesuffix("confirm").strip()
    return _number(days, "days", _MAX_RETENTION_DAYS), days != typed


def _retention(call: Call) -> _Change:
    return _setting("retention_days", _retention_of(call)[0])


async def _persona(call: Call) -> str:
    block = await call.memory.memos.block(call.viewer, About.WORKSPACE)
    return block.entry.text if block else ""


async def _set_persona(call: Call) -> None:
    """The persona is a block, so that it has a history."""
    text = _value(call)
    cleared = text.casefold() == DEFAULT
    wanted = MemoRequest(
        Kind.BLOCK, About.WORKSPACE, "" if cleared else text, Change.RETRACT if cleared else Change.SET
    )
    verdict = await call.memory.memos.set(await call.writer(), wanted, name=call.person.name, by_admin=True)
    if not verdict.kept:
        raise CommandError(f"Not saved: {verdict.reason}.")


def _model(call: Call) -> _Change:
    # Anyone can open a DM and be its admin, but the operator pays for the model.
    if not call.person.is_admin:
        raise CommandError("In a DM, the bot's operator chooses the model.")
    name = _value(call)
    if not _MODEL_NAME.fullmatch(name) or storable(name) != name:
        raise CommandError("That is no model's name: give it as the model server lists it, or default.")
    return _setting("model", None if name.casefold() == DEFAULT else name)


def _quiet(call: Call) -> _Change:
    minutes = _number(_value(call).casefold(), "minutes", _MAX_QUIET_MINUTES)
    return _setting("quiet_seconds", minutes and minutes * 60)


def _learning(call: Call) -> _Change:
    if (on := _SWITCH.get(_value(call).casefold())) is None:
        raise CommandError("learn-unasked is on or off.")
    return _setting("learn_unasked", on)


def _digest(call: Call) -> _Change:
    typed = call.options.get("value", "").casefold()
    channel = call.options.get("channel") or (call.place.channel if typed == "here" else None)
    if channel is None and typed not in _NONE:
        raise CommandError("Give the moderators' channel, or off.")
    if channel == call.place.channel and call.place.visibility is Visibility.DM:
        raise CommandError("A digest goes to a channel, not to a DM: name one.")
    return _setting("digest_channel", channel)


def _admins(call: Call) -> _Change:
    if not (role := call.options.get("role")):
        raise CommandError("Give the role or user group, as @NAME.")
    # Discord gives @everyone the server's id.
    if role == call.place.workspace:
        raise CommandError("That role is everyone: pick a narrower one.")
    return _membership("admin_groups", role, add=call.options["setting"] == "add-admins")


def _integrations(call: Call) -> _Change:
    if not (found := _ID.fullmatch(call.options.get("role") or _value(call))):
        raise CommandError("Give the bot's or webhook's id. \"Remember this\" on one of its posts shows it.")
    return _membership("integrations", found[1], add=call.options["setting"] == "allow-integration")


def _setting(field: str, value: object) -> _Change:
    return lambda _: {field: value}


def _membership(field: str, member: str, *, add: bool) -> _Change:
    def change(policy: Policy) -> dict[str, object]:
        others = tuple(each for each in getattr(policy, field) if each != member)
        if not add and member not in getattr(policy, field):
            raise CommandError(f"That one is not on the list: /{ADMIN} config shows it.")
        return {field: (*others, member) if add else others}

    return change


def _value(call: Call) -> str:
    if "value" not in call.options:
        raise UsageError(call.command, "VALUE is missing.")
    return call.options["value"]


def _number(typed: str, unit: str, most: int) -> float | None:
    if typed in _NONE:
        return None
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]{1,2})?", typed) or not 1 <= float(typed) <= most:
        raise CommandError(f"Give a number of {unit} from 1 to {most:,}, or {DEFAULT}.")
    return float(typed)


_CHANGES: dict[str, Callable[[Call], _Change]] = {
    "model": _model,
    "quiet-minutes": _quiet,
    "retention-days": _retention,
    "learn-unasked": _learning,
    "digest": _digest,
    "add-admins": _admins,
    "remove-admins": _admins,
    "allow-integration": _integrations,
    "block-integration": _integrations,
}
