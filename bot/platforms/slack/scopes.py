"""The permissions that the Slack app asks for."""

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
