"""Answer commands, buttons and modals, privately and within Discord's three seconds."""

import asyncio
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, cast

import discord
from discord import AppCommandType, InteractionType, app_commands

from bot.commands.base.catalog import MESSAGE_ACTIONS
from bot.platforms.apology import or_apology
from bot.platforms.discord import views
from bot.platforms.discord.connection import attempt
from bot.platforms.discord.incoming import Translator, person
from bot.platforms.discord.places import Places
from bot.protocol.events import Caller
from bot.protocol.platform import CommandHandler
from bot.protocol.views import Button, Form, View, opens_form
from memory.errors import MnemobotError

# How long an answer that cannot be deferred may take. The rest of the three seconds is for the network.
UNDEFERRED_SECONDS = 2.0
ALREADY_ACKNOWLEDGED = 40060
_ACTIONS = {action.label: action.name for action in MESSAGE_ACTIONS}
_OUTDATED = View("That menu item no longer exists. Restart Discord to refresh its menus.")


class Interactions:
    """Passes one client's interactions to the core."""

    def __init__(self, commands: CommandHandler, places: Places, translator: Translator) -> None:
        self._commands, self._places, self._translator = commands, places, translator

    async def answer(self, interaction: discord.Interaction) -> None:
        """Acknowledge an interaction, and show its answer."""
        with attempt("answer a command"), _unless_taken():
            if interaction.type is InteractionType.autocomplete:
                await self._complete(interaction)
            elif interaction.type is InteractionType.component and opens_form(_data(interaction)["custom_id"]):
                await self._open_form(interaction)
            else:
                await _defer(interaction)
                await _show(interaction, await or_apology(self._run(interaction)))

    async def _run(self, interaction: discord.Interaction) -> View | Form:
        caller, data = await self._caller(interaction), _data(interaction)
        if interaction.type is InteractionType.component:
            return await self._commands.press(caller, data["custom_id"])
        if interaction.type is InteractionType.modal_submit:
            inputs = (label["component"] for label in data["components"])
            values = {each["custom_id"]: each.get("value") or " ".join(each.get("values") or ()) for each in inputs}
            return await self._commands.press(caller, data["custom_id"], values)
        if data["type"] == AppCommandType.message.value:
            return await self._act_on_message(interaction, caller)
        command = data["options"][0]
        return await self._commands.command(caller, data["name"], command["name"], _options(command))

    async def _act_on_message(self, interaction: discord.Interaction, caller: Caller) -> View:
        data = _data(interaction)
        if data["name"] not in _ACTIONS:
            return _OUTDATED
        channel = cast("discord.abc.MessageableChannel", interaction.channel)
        payload = data["resolved"]["messages"][data["target_id"]]
        target = interaction._state.create_message(channel=channel, data=payload)
        message = self._translator.incoming(target, caller.place)
        # The target comes without its author's nickname and roles.
        if message.author.id == caller.person.id:
            message = replace(message, author=caller.person)
        return await self._commands.message_action(caller, _ACTIONS[data["name"]], message)

    async def _open_form(self, interaction: discord.Interaction) -> None:
        press = asyncio.create_task(or_apology(self._run(interaction)))
        try:
            await asyncio.wait([press], timeout=UNDEFERRED_SECONDS)
            if press.done() and isinstance(form := press.result(), Form):
                await interaction.response.send_modal(views.modal(form))
            else:
                await _defer(interaction)
                await _show(interaction, await press)
        finally:
            press.cancel()

    async def _complete(self, interaction: discord.Interaction) -> None:
        data = _data(interaction)
        command = data["options"][0]
        focused = next(option["name"] for option in command["options"] if option.get("focused"))
        try:
            async with asyncio.timeout(UNDEFERRED_SECONDS):
                caller = await self._caller(interaction)
                values = await self._commands.suggest(caller, data["name"], command["name"], focused, _options(command))
        except (TimeoutError, MnemobotError):
            values = []
        await interaction.response.autocomplete([app_commands.Choice(name=v, value=v) for v in values if v.strip()])

    async def _caller(self, interaction: discord.Interaction) -> Caller:
        place = await self._places.locate(interaction.guild, interaction.channel_id or 0, interaction.channel)
        return Caller(place, person(interaction.user))


@contextmanager
def _unless_taken() -> Iterator[None]:
    """Every process of a shard gets an interaction, and Discord lets one acknowledge it. Nothing is changed before."""
    try:
        yield
    except discord.HTTPException as error:
        if error.code != ALREADY_ACKNOWLEDGED:
            raise


def _data(interaction: discord.Interaction) -> Mapping[str, Any]:
    return interaction.data or {}


def _options(command: Mapping[str, Any]) -> dict[str, str]:
    return {option["name"]: str(option["value"]) for option in command.get("options", ())}


async def _defer(interaction: discord.Interaction) -> None:
    """Whether an answer is private is fixed here, so it replaces a message only if that one is private."""
    replaces = interaction.message is not None and interaction.message.flags.ephemeral
    await interaction.response.defer(ephemeral=True, thinking=not replaces)


async def _show(interaction: discord.Interaction, answer: View | Form) -> None:
    if isinstance(answer, Form):
        again = Button(answer.title, _data(interaction)["custom_id"], "primary")
        answer = View("The form was not ready in time.", buttons=(again,))
    if answer.file and len(answer.file.data) > interaction.filesize_limit:
        megabytes = interaction.filesize_limit // 2**20
        answer = View(f"The file is over Discord's limit of {megabytes} MB here. Ask the bot's operator for it.")
    first, *rest = views.pages(answer)
    await interaction.edit_original_response(view=first.layout, attachments=first.files)
    for page in rest:
        await interaction.followup.send(view=page.layout, files=page.files or discord.utils.MISSING, ephemeral=True)
