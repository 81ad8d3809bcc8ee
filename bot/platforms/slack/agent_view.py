"""The side pane for agents. It shows the DM, and each message at its top level begins a session in a thread."""

import logging

from bot.platforms.slack.api import AGENT_SCOPE, Identity, SlackApi, SlackError
from bot.platforms.slack.text.markup import Json
from bot.protocol.events import Incoming
from memory.records.entries import Visibility

SET_STATUS = "agents.sessions.setStatus"
WORKING, DONE = "processing", "active"
_CHANNEL_ENTITY = "slack#/types/channel_id"

log = logging.getLogger(__name__)


def viewed_channel(message: Json) -> str:
    """Return the id of the channel that was open beside the pane, or ''. Slack lists the most relevant first."""
    entities = (message.get("app_context") or {}).get("entities") or ()
    return next((str(each.get("value")) for each in entities if each.get("type") == _CHANNEL_ENTITY), "")


def status(message: Incoming, state: str) -> Json:
    """Return the arguments that give a message's session a status."""
    return {"channel_id": message.place.channel, "thread_ts": message.place.thread or message.id, "status": state}


async def begin(api: SlackApi, identity: Identity, message: Incoming) -> bool:
    """Show that the bot works on a message, and tell whether it has a session. An app that is no agent has none."""
    if message.place.visibility is not Visibility.DM or AGENT_SCOPE not in (identity.scopes or ()):
        return False
    try:
        await api.post(SET_STATUS, patient=False, **status(message, WORKING))
    except SlackError as error:
        log.debug("A DM is answered without a session: %s", error)
        return False
    return True
