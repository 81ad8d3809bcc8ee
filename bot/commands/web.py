"""`/memory web`."""

from bot.commands.base.call import Call, CommandError
from bot.protocol.views import View
from bot.wording import sign_in_link
from memory.records.grants import LINK_LIFETIME


async def sign_in(call: Call) -> View:
    """Give the caller a link that signs them in to the console."""
    if not call.web_url:
        raise CommandError(
            "The web console is switched off. The bot's operator can switch it on: docs/running/web.md says how."
        )
    link = sign_in_link(call.web_url, (await call.memory.grants.link(call.viewer)).secret)
    scope = " It shows this DM alone: for a server's memory, use this command there." * call.place.is_own_workspace
    return View(
        f"Open your memory in a browser:\n\n{link}\n\nThe link works once, within {LINK_LIFETIME.seconds // 60} "
        f"minutes. Whoever opens it is signed in as you, so keep it to yourself.{scope}",
        markdown=True,
    )
