"""The lists of a Slack export: its people, its conversations, and which workspace each is of."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot.importers import fields, parsing
from bot.importers.records import BadRecordError, ImportNote, Json, Options, located
from bot.importers.sources import Files, SourceFile
from bot.platforms.slack.text.messages import user_name
from memory.errors import MnemobotError
from memory.records.entries import Place, Visibility

LISTS = {
    "channels.json": Visibility.PUBLIC,
    "groups.json": Visibility.PRIVATE,
    "mpims.json": Visibility.PRIVATE,
    "dms.json": Visibility.DM,
}
DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_PEOPLE = ("org_users.json", "users.json")


@dataclass(frozen=True)
class ExportedAccount:
    """A person or a bot. An outsider has no team."""

    name: str
    team: str
    is_bot: bool


@dataclass(frozen=True)
class ExportedConversation:
    """A place, and its day files."""

    place: Place
    days: list[SourceFile]


@dataclass(frozen=True)
class FolderLists:
    """What one folder lists."""

    accounts: Mapping[str, ExportedAccount]
    conversations: list[ExportedConversation]


def exported(files: Files) -> Files:
    """Pick the files of Slack exports. Another program's `channels.json` has no day files beside it."""
    listing = {path.parent for path in files if path.name in LISTS}
    days = {path for path in files if DAY.fullmatch(path.name) and path.parent.parent in listing}
    roots = {path.parent.parent for path in days}
    above = {folder for root in roots for folder in (root, *root.parents)}
    return {
        path: file
        for path, file in files.items()
        if path in days
        or (path.name in LISTS and path.parent in roots)
        or (path.name in _PEOPLE and path.parent in above)
    }


def listings(files: Files, options: Options) -> Iterator[FolderLists | ImportNote]:
    """Read each folder's lists. Enterprise Grid has a folder for each workspace, and what they share above those."""
    days: dict[PurePosixPath, list[SourceFile]] = defaultdict(list)
    for path, file in files.items():
        if DAY.fullmatch(path.name):
            days[path.parent].append(file)
    roots = sorted({path.parent for path in files if path.name in LISTS})
    found = {root: list(_conversations(files, root, days)) for root in roots}
    workspaces = _workspaces(files, found, options)
    for root, conversations in found.items():
        accounts = _accounts(files, *reversed(root.parents), root)
        if root in workspaces:
            placed = [
                ExportedConversation(replace(each.place, workspace=workspaces[root]), each.days)
                for each in conversations
            ]
        else:
            placed = [_shared(each, accounts, options.workspace) for each in conversations if each.days]
            yield ImportNote(_placing(placed, options.workspace))
        yield FolderLists(accounts, placed)
    for left in days.values():
        yield ImportNote(f"{left[0].name}: its folder was left out, since no list of channels says who may read it.")


def records(file: SourceFile) -> Iterator[tuple[str, Json]]:
    """Read one of the export's lists, with the place of each item."""
    for where, value, key in parsing.values(file):
        with located(where):
            if key:
                raise BadRecordError("Slack writes a list here, and this is an object: export it again.")
            record = fields.as_object(value)
        yield where, record


def _workspaces(
    files: Files, found: Mapping[PurePosixPath, list[ExportedConversation]], options: Options
) -> dict[PurePosixPath, str]:
    """Find the team id of each folder but an organisation's own."""
    in_grid = {root for root in found if root.parent.name == "teams"}
    organisations = {root.parent.parent for root in in_grid}
    workspaces, unsaid = {}, []
    for root in (root for root in found if root not in organisations):
        teams = sorted({account.team for account in _accounts(files, root).values()} - {""})
        # There a person's team may be another workspace, or the organisation.
        if root in in_grid and (len(teams) != 1 or teams[0].startswith("E")):
            firsts = (each.days[0] for each in found[root] if each.days)
            teams = [team for team, _ in _writers(firsts, {}).most_common(1)] or teams
        if len(teams) == 1:
            workspaces[root] = teams[0]
        elif options.workspace:
            workspaces[root] = options.workspace
            unsaid.append(root)
        else:
            listed = next(files[root / name] for name in LISTS if root / name in files)
            among = f" (it names {', '.join(teams[:5])})" if teams else ""
            raise MnemobotError(
                f"{listed.name}: the export does not say which workspace it is of{among}: pass --workspace TEAM_ID."
            )
    if len(unsaid) > 1 or len({workspaces[root] for root in in_grid}) < len(in_grid):
        raise MnemobotError(
            "The export does not tell its workspaces apart: unpack it, and import each one's folder with --workspace."
        )
    return workspaces


def _shared(
    conversation: ExportedConversation, accounts: Mapping[str, ExportedAccount], chosen: str | None
) -> ExportedConversation:
    """Give a conversation of the whole organisation to one workspace. It is public only where its writers are."""
    writers = _writers(conversation.days, accounts)
    if not (chosen or writers):
        raise MnemobotError(
            f"{conversation.days[0].name}: the export does not say which workspace it is of: pass --workspace TEAM_ID."
        )
    place = replace(conversation.place, workspace=chosen or writers.most_common(1)[0][0])
    if place.visibility is Visibility.PUBLIC and place.workspace not in writers:
        place = replace(place, visibility=Visibility.ISOLATED)
    return replace(conversation, place=place)


def _writers(days: Iterable[SourceFile], accounts: Mapping[str, ExportedAccount]) -> Counter[str]:
    """Count the messages that came from each workspace."""
    teams: Counter[str] = Counter()
    for where, record in (each for file in days for each in records(file)):
        with located(where):
            account = accounts.get(fields.identifier(record, "user"))
            team = fields.identifier(record, "team") or (account.team if account else "")
        # An organisation's own id starts with E.
        if team and not team.startswith("E"):
            teams[team] += 1
    return teams


def _placing(placed: list[ExportedConversation], chosen: str | None) -> str:
    counts = Counter(each.place.workspace for each in placed)
    told = "The conversations of the whole organisation go to " + ", ".join(f"{to} ({n:,})" for to, n in counts.items())
    return f"{told}." if chosen else f"{told}, by who wrote most in each; --workspace puts them all in one."


def _accounts(files: Files, *folders: PurePosixPath) -> dict[str, ExportedAccount]:
    accounts = {}
    for file in (files[folder / name] for folder in folders for name in _PEOPLE if folder / name in files):
        for where, user in records(file):
            with located(where):
                fields.part(user, "profile")
                outsider = user.get("is_stranger") or user.get("is_external") or user.get("id") == "USLACKBOT"
                accounts[fields.required(user, "id")] = ExportedAccount(
                    user_name(user),
                    "" if outsider else fields.identifier(user, "team_id"),
                    fields.flag(user, "is_bot"),
                )
    return accounts


def _conversations(
    files: Files, root: PurePosixPath, days: dict[PurePosixPath, list[SourceFile]]
) -> Iterator[ExportedConversation]:
    """Take each conversation's files from `days`. Of two that have one folder, the narrower gets it."""
    places = {}
    for name, listed in LISTS.items():
        for where, conversation in records(files[root / name]) if root / name in files else ():
            with located(where):
                channel, title = fields.required(conversation, "id"), fields.label(conversation, "name")
                visibility = listed
                if listed is not Visibility.DM and fields.flag(conversation, "is_ext_shared"):
                    visibility = Visibility.ISOLATED
                elif listed is Visibility.PUBLIC and fields.flag(conversation, "is_private"):
                    visibility = Visibility.PRIVATE
            places[unicodedata.normalize("NFC", title) or channel] = Place("", channel, "", visibility, name=title)
    for folder, place in places.items():
        yield ExportedConversation(place, days.pop(root / folder, []) or days.pop(root / place.channel, []))
