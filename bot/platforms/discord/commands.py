"""Register the command definitions with Discord."""

import logging
from collections.abc import Iterable, Mapping
from typing import Any

import discord
from discord import AppCommandOptionType, AppCommandType, ChannelType

from bot.commands.base.catalog import GROUPS, MESSAGE_ACTIONS
from bot.platforms.discord.connection import attempt
from bot.protocol.commands import Command, Group, Option, OptionType
from bot.protocol.platform import PlatformError

log = logging.getLogger(__name__)

Payload = dict[str, Any]

# In servers and in DMs with the bot, and only where a server has installed it.
_WHERE = {"contexts": [0, 1], "integration_types": [0]}
_OPTION_TYPES = {
    OptionType.TEXT: AppCommandOptionType.string,
    OptionType.INTEGER: AppCommandOptionType.integer,
    OptionType.USER: AppCommandOptionType.user,
    OptionType.CHANNEL: AppCommandOptionType.channel,
    OptionType.GROUP: AppCommandOptionType.role,
}
# Threads follow their channel, so they are not offered. Nor are media channels, which the API's schema lacks.
CHANNEL_TYPES = (
    ChannelType.text,
    ChannelType.voice,
    ChannelType.category,
    ChannelType.news,
    ChannelType.stage_voice,
    ChannelType.forum,
)
_COMPARED = ("type", "name", "description", "required", "autocomplete", "value", "default_member_permissions")
_COMPARED_AS_SETS = ("contexts", "integration_types", "channel_types")


async def register(client: discord.Client, application_id: int) -> None:
    """Replace the application's commands if they differ, since Discord rations such changes.

    A group for admins is visible to all, since hiding it would also hide it from appointed admins.
    """
    wanted = [
        *(_named(each, AppCommandType.chat_input.value, map(_subcommand, each.commands)) | _WHERE for each in GROUPS),
        *({"type": AppCommandType.message.value, "name": action.label} | _WHERE for action in MESSAGE_ACTIONS),
    ]
    try:
        with attempt("register the slash commands"):
            current = await client.http.get_global_commands(application_id)
            if set(map(_essence, current)) != set(map(_essence, wanted)):
                await client.http.bulk_upsert_global_commands(application_id, wanted)
                log.info("Registered %d commands with Discord.", len(wanted))
    except PlatformError as error:
        log.warning("%s The commands stay as they were until the next start.", error)


def _named(definition: Group | Command | Option, kind: int, options: Iterable[Payload] = ()) -> Payload:
    payload = {"type": kind, "name": definition.name, "description": definition.description}
    return payload | ({"options": listed} if (listed := list(options)) else {})


def _subcommand(command: Command) -> Payload:
    required_first = sorted(command.options, key=lambda option: not option.required)
    return _named(command, AppCommandOptionType.subcommand.value, map(_option, required_first))


def _option(option: Option) -> Payload:
    payload = _named(option, _OPTION_TYPES[option.type].value) | {"required": option.required}
    if option.choices:
        value = int if option.type is OptionType.INTEGER else str
        payload["choices"] = [{"name": choice, "value": value(choice)} for choice in option.choices]
    elif option.autocomplete:
        payload["autocomplete"] = True
    if option.type is OptionType.CHANNEL:
        payload["channel_types"] = [kind.value for kind in CHANNEL_TYPES]
    return payload


def _essence(payload: Mapping[str, Any]) -> tuple[object, ...]:
    """Drop what Discord adds to a command or leaves out of it: ids, versions and defaults."""
    return (
        *(payload.get(key) or None for key in _COMPARED),
        *(frozenset(payload.get(key) or ()) for key in _COMPARED_AS_SETS),
        *(tuple(map(_essence, payload.get(key) or ())) for key in ("options", "choices")),
    )
