"""The Slack app's manifest, made from the command definitions. Run this module to write manifest.json again."""

import json
from pathlib import Path
from typing import Any

from bot.commands.base.catalog import GROUPS, MESSAGE_ACTIONS

MANIFEST_FILE = Path(__file__).with_suffix(".json")
_EVENTS = (
    "app_home_opened",
    "app_mention",
    "app_uninstalled",
    "channel_deleted",
    "channel_id_changed",
    "channel_left",
    "channel_rename",
    "channel_shared",
    "channel_unshared",
    "file_deleted",
    "group_deleted",
    "group_left",
    "group_rename",
    "member_joined_channel",
    "member_left_channel",
    "message.channels",
    "message.groups",
    "message.im",
    "message.mpim",
    "subteam_members_changed",
    "subteam_updated",
    "tokens_revoked",
    "user_change",
)
_KINDS = ("channels", "groups", "im", "mpim")

# Without these the bot cannot hear, answer, or prove an audience.
REQUIRED_SCOPES = frozenset(
    {"chat:write", "commands", "users:read", *(f"{kind}:{verb}" for kind in _KINDS for verb in ("history", "read"))}
)
# What is lost without each of the others.
OPTIONAL_SCOPES = {
    "app_mentions:read": "the mention that invites the bot to a channel goes unanswered",
    "files:read": "shared files cannot be read",
    "files:write": "exports cannot be sent",
    "im:write": "the App Home and exports work only for people who have a DM with the bot",
    "reactions:write": "there are no receipts, and no sign that the bot is working",
    "usergroups:read": "user groups cannot be appointed as admins",
}


def manifest() -> dict[str, Any]:
    """Return the manifest to paste into Slack's "Create New App"."""
    commands = [
        {
            "command": f"/{group.name}",
            "description": group.description,
            "usage_hint": " | ".join(command.name for command in group.commands),
            # Picked users and channels then arrive as ids.
            "should_escape": True,
        }
        for group in GROUPS
    ]
    shortcuts = [
        {"name": action.label, "type": "message", "callback_id": action.name, "description": action.description}
        for action in MESSAGE_ACTIONS
    ]
    return {
        "display_information": {"name": "mnemobot", "description": "A chat bot with a memory that you can trust."},
        "features": {
            "app_home": {
                "home_tab_enabled": True,
                "messages_tab_enabled": True,
                "messages_tab_read_only_enabled": False,
            },
            "bot_user": {"display_name": "mnemobot", "always_online": True},
            "shortcuts": shortcuts,
            "slash_commands": commands,
        },
        "oauth_config": {"scopes": {"bot": sorted(REQUIRED_SCOPES | OPTIONAL_SCOPES.keys())}},
        "settings": {
            "event_subscriptions": {"bot_events": list(_EVENTS)},
            "interactivity": {"is_enabled": True},
            "org_deploy_enabled": False,
            "socket_mode_enabled": True,
            "token_rotation_enabled": False,
        },
    }


if __name__ == "__main__":
    MANIFEST_FILE.write_text(json.dumps(manifest(), indent=2) + "\n", encoding="utf-8")
