"""Slash commands, buttons, modals, message shortcuts and the App Home."""

import json
from collections.abc import Awaitable, Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from bot.commands.base import catalog
from bot.platforms.apology import Answer, or_apology
from bot.platforms.slack import blocks
from bot.platforms.slack.api import SlackError
from bot.platforms.slack.posting import LITERAL, NO_PREVIEWS
from bot.platforms.slack.text.markup import Json, command_text
from bot.platforms.slack.text.messages import thread_of
from bot.platforms.slack.workspace import Workspace
from bot.protocol.events import Caller
from bot.protocol.platform import CommandHandler
from bot.protocol.views import Button, Form, View

_HOME_ACTION = catalog.action(catalog.BUTTON, "home")
_HOME_BUTTON = Button("Back to Home", "slack home")


@dataclass(frozen=True)
class Origin:
    """Where an interaction began, and so where its answer goes. With no channel, that is the App Home."""

    user: str
    channel: str = ""
    thread: str = ""
    response_url: str = ""
    # The answer takes the place of the message that held the button.
    replaces: bool = False
    trigger: str = ""


class Interactions:
    """Each method answers an interaction that was already acknowledged, to its caller alone."""

    def __init__(self, workspace: Workspace, commands: CommandHandler) -> None:
        self._workspace, self._api, self._commands = workspace, workspace.api, commands

    async def command(self, body: Json) -> None:
        """Run a slash command."""
        origin = Origin(body["user_id"], body["channel_id"], response_url=body["response_url"])
        line = f"{body['command']} {command_text(body.get('text') or '')}".strip()
        await self._answer(origin, lambda caller: self._commands.command_line(caller, line))

    async def press(self, body: Json) -> None:
        """Take a button's press or a search, in a message or in the App Home."""
        user, container = body["user"]["id"], body["container"]
        action, typed = blocks.pressed(body["actions"][0])
        if action == _HOME_BUTTON.action:
            await self.home(user)
            return
        channel, thread = container.get("channel_id") or "", container.get("thread_ts") or ""
        url, private = body.get("response_url") or "", bool(container.get("is_ephemeral"))
        if not private:
            thread = thread_of(body.get("message") or {})
            # A public post's response address answers in the channel, out of sight of someone who reads the thread.
            url = "" if thread else url
        origin = Origin(user, channel, thread, url, private, body["trigger_id"])
        values = [typed] if typed else []
        await self._answer(origin, lambda caller: self._commands.press(caller, action, *values))

    async def submit(self, body: Json) -> None:
        """Take a modal's values."""
        metadata = json.loads(body["view"]["private_metadata"])
        origin = replace(Origin(**metadata["origin"]), user=body["user"]["id"], trigger=body.get("trigger_id") or "")
        values = blocks.submitted_values(body["view"])
        await self._answer(origin, lambda caller: self._commands.press(caller, metadata["action"], values))

    async def shortcut(self, body: Json) -> None:
        """Run an item of a message's menu."""
        origin = Origin(body["user"]["id"], body["channel"]["id"], thread_of(body["message"]), body["response_url"])

        async def act(caller: Caller) -> View:
            message = await self._workspace.translator.incoming(origin.channel, body["message"])
            return await self._commands.message_action(caller, body["callback_id"], message)

        await self._answer(origin, act)

    async def home(self, user: str) -> None:
        """Show a person their memory in the App Home."""
        await self._publish(user, await or_apology(self._run(Origin(user), self._commands.home)))

    async def _run(self, origin: Origin, work: Callable[[Caller], Awaitable[Answer]]) -> Answer:
        await self._workspace.peers.confirm()
        channels = self._workspace.channels
        channel = origin.channel or (await channels.dm_with(origin.user)).id
        person = await self._workspace.people.person_afresh(origin.user)
        return await work(Caller(await channels.place(channel, origin.thread), person))

    async def _answer(self, origin: Origin, work: Callable[[Caller], Awaitable[View | Form]]) -> None:
        answer = await or_apology(self._run(origin, work))
        view = await self._open(origin, answer) if isinstance(answer, Form) else await self._send_file(origin, answer)
        if view is None:
            return
        if not origin.channel:
            await self._publish(origin.user, view, _HOME_BUTTON)
            return
        for index, message in enumerate(blocks.messages(view)):
            await self._whisper(replace(origin, replaces=origin.replaces and index == 0), message)

    async def _open(self, origin: Origin, form: Form) -> View | None:
        metadata = json.dumps({"origin": asdict(origin), "action": form.action})
        try:
            await self._api.post("views.open", trigger_id=origin.trigger, view=blocks.modal(form, metadata))
        except SlackError as error:
            return View(f"The form could not be opened. {error}")
        return None

    async def _send_file(self, origin: Origin, view: View) -> View:
        if view.file is None:
            return view
        try:
            await self._api.upload((await self._workspace.channels.dm_with(origin.user)).id, view.file)
        except SlackError as error:
            return View(f"{view.file.name} could not be sent. {error}")
        return replace(view, text=f"{view.text}\n\n{view.file.name} is in your DM with me.".strip())

    async def _publish(self, user: str, view: View, *extra: Button) -> None:
        if view.search:
            shown = [blocks.search_box(view.search), *blocks.blocks(view)]
        elif any(button.action == _HOME_ACTION for button in view.buttons):
            shown = blocks.blocks(view)
        else:
            shown = [*blocks.blocks(view), *blocks.blocks(View("", buttons=extra))]
        await self._api.post("views.publish", user_id=user, view={"type": "home", "blocks": shown})

    async def _whisper(self, origin: Origin, message: Json) -> None:
        """Show a message to the caller alone. A response address is good for five uses within half an hour."""
        content = {**message, **LITERAL, **NO_PREVIEWS}
        here: dict[str, Any] = content | ({"thread_ts": origin.thread} if origin.thread else {})
        try:
            manner = {"response_type": "ephemeral", "replace_original": origin.replaces}
            await self._api.respond(origin.response_url, here | manner)
        except SlackError:
            if await self._workspace.channels.find(origin.channel):
                await self._api.post("chat.postEphemeral", channel=origin.channel, user=origin.user, **here)
            else:
                dm = await self._workspace.channels.dm_with(origin.user)
                await self._api.post("chat.postEphemeral", channel=dm.id, user=origin.user, **content)
