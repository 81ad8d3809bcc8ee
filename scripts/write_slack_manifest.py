"""Write the Slack app's manifest from the command definitions: python -m scripts.write_slack_manifest."""

import json
from pathlib import Path
from typing import Any

from bot.commands.base.catalog import GROUPS, MESSAGE_ACTIONS
from bot.platforms.slack.api import OPTIONAL_SCOPES, REQUIRED_SCOPES

MANIFEST_FILE = Path(__file__).parents[1] / "bot/platforms/slack/manifest.json"
_HINT = "a question, or: search | catch-up | show | set | forget | help"
_EVENTS = (
    # With it, a DM's messages say which channel is open beside the side pane.
    "app_context_changed",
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
    "pin_added",
    "pin_removed",
    "subteam_members_changed",
    "subteam_updated",
    "tokens_revoked",
    "user_change",
)
_PROMPTS = {
    "Catch up": "What happened this week in the channel that I have open?",
    "Find decisions": "What have we decided lately, and who owns what?",
    "See my memory": "What do you know about me?",
}


def manifest() -> dict[str, Any]:
    """Return the manifest to paste into Slack's "Create New App"."""
    commands = [
        {
            "command": f"/{group.name}",
            "description": group.description,
            "usage_hint": " | ".join(command.name for command in group.commands) if group.for_admins else _HINT,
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
            "agent_view": {
                "agent_description": "Ask about anything said in the conversations that you and I are both in.",
                "suggested_prompts": [{"title": title, "message": message} for title, message in _PROMPTS.items()],
            },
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
