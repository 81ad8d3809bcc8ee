"""Where the files, the options and the store disagree. The operator is warned before history is stored."""

import re
from collections.abc import Iterator, Mapping

from bot.importers.loading import Scan
from bot.importers.records import Options
from bot.wording import count
from memory import Memory
from memory.records.entries import OWN_WORKSPACE_PREFIX, Visibility

_LISTED = 5


def unused_workspace(found: Scan, options: Options) -> Iterator[str]:
    """Describe the history that does not go to the workspace that was asked for."""
    others = sorted({workspace for workspace, _ in found.channels} - {options.workspace or ""})
    if options.workspace and (others or found.dump_lines):
        named = _listed(others) or "its own workspaces"
        yield f"--workspace {options.workspace} is not used where the file names one: that history goes to {named}."


def unused_options(found: Scan, options: Options) -> Iterator[str]:
    """Describe the other options that the files overrule or do not need."""
    if options.visibility:
        said = [place.visibility for key, place in found.channels.items() if key not in found.audience_unknown]
        if options.visibility is Visibility.PRIVATE and (public := said.count(Visibility.PUBLIC)):
            yield f"--visibility private is not used for {count(public, 'channel')} that the file says to be public."
        elif options.visibility not in said and not found.audience_unknown:
            yield f"--visibility {options.visibility} is not used: the file says who can read each channel."
    if options.timezone and "timezone" not in options.used:
        yield "--timezone is not used: every time in the file has its own zone."
    if options.date_order and "date_order" not in options.used:
        yield "--date-order is not used: no date in the file needs it."


async def unreachable(memory: Memory, found: Scan, channel_ids: Mapping[str, str]) -> list[str]:
    """Describe the history that the bot may never recall, given the pattern of each platform's channel ids."""
    platform_id = re.compile("|".join(channel_ids.values()))
    served = {each for platform in channel_ids for each in await memory.workspaces.all(platform)}
    workspaces = {workspace for workspace, _ in found.channels}
    warnings = []
    # A DM may be a workspace of its own, which the bot learns of only when someone writes there.
    servers = sorted(each for each in served if not each.startswith(OWN_WORKSPACE_PREFIX))
    unserved = sorted(each for each in workspaces - served if not each.startswith(OWN_WORKSPACE_PREFIX))
    if servers and unserved:
        warnings.append(
            f"The bot has served {_listed(servers)}, and never {_listed(unserved)}: unless it joins a workspace of "
            "that id, nobody there can recall this history."
        )
    for workspace in sorted(workspaces & served):
        # An earlier import may have stored a channel too, but only a platform or its export gives one a name.
        stored = await memory.workspaces.channels(workspace)
        live = [place for place in stored if place.name or platform_id.fullmatch(place.channel)]
        unseen = sorted({channel for of, channel in found.channels if of == workspace} - {p.channel for p in live})
        if unseen:
            hints = {place.name: f" (whose id is {place.channel})" for place in live}
            shown = [channel + hints.get(channel.removeprefix("#"), "") for channel in unseen]
            warnings.append(
                f"The bot has not seen {count(len(unseen), 'channel')} in {workspace}: {_listed(shown)}. History "
                "under an id that no channel there has cannot be recalled."
            )
    return warnings


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_LISTED]) + f" and {len(names) - _LISTED:,} more" * (len(names) > _LISTED)
