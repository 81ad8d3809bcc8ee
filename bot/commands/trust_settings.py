"""The settings that say whose word counts, and what becomes of a leaver's facts."""

from bot.commands.base import rows
from bot.commands.base.call import Call, CommandError
from memory.records.policy import Policy

LISTS = ("add-trusted", "remove-trusted")
SWITCHES = ("review-changes", "handover")
NAMES = (*LISTS, *SWITCHES)
_ON = {"on": True, "yes": True, "true": True, "off": False, "no": False, "false": False}


def listed(call: Call, policy: Policy) -> dict[tuple[str, ...], str]:
    """Word each setting's value."""
    channels = [rows.setting_channel(call, channel) for channel in policy.trusted_channels]
    roles = [rows.group_called(call, group) for group in policy.trusted_groups]
    return {
        LISTS: ", ".join([*roles, *channels]) or "admins alone",
        ("review-changes",): "on" if policy.review_changes else "off",
        ("handover",): "on" if policy.handover else "off",
    }


async def change(call: Call, setting: str) -> None:
    """Change one of them."""
    policies, viewer = call.memory.policies, call.viewer
    if setting in LISTS:
        if role := call.options.get("role"):
            return await policies.trust_group(viewer, role, trusted=setting == LISTS[0])
        return await policies.trust_channel(viewer, call.options["channel"], trusted=setting == LISTS[0])
    typed = call.needed("value").casefold()
    default = setting == "review-changes" and call.platform.reviews_changes
    if (on := default if typed == "default" else _ON.get(typed)) is None:
        raise CommandError(f"{setting} is on or off.")
    return await (policies.set_handover if setting == "handover" else policies.set_review_changes)(viewer, on=on)
