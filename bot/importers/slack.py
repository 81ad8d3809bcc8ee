"""Slack's export: lists of people and conversations, and a folder of day files for each conversation."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from bot import slack_text
from bot.importers import fields, parsing
from bot.importers.files import File, Files
from bot.importers.reading import BadRecordError, Found, Json, Note, Options, Skipped, located
from bot.slack_text import Names
from memory.errors import MnemobotError
from memory.records import Message, Place, Role, Visibility

LISTS = {
    "channels.json": Visibility.PUBLIC,
    "groups.json": Visibility.PRIVATE,
    "mpims.json": Visibility.PRIVATE,
    "dms.json": Visibility.DM,
}
_PEOPLE = ("org_users.json", "users.json")
_DAY = re.compile(r"\d{4}-\d\d-\d\d\.json")
_TS = re.compile(r"(\d{1,10})(?:\.(\d{1,6}))?", re.ASCII)


@dataclass(frozen=True)
class _Account:
    name: str
    team: str
    is_bot: bool


def roots(files: Files) -> list[PurePosixPath]:
    """Find the folders that list conversations. An Enterprise Grid export has one for each workspace."""
    return sorted({path.parent for path in files if path.name in LISTS})


def read(files: Files, options: Options) -> Iterator[Found | Skipped | Note]:
    """Read every conversation, day by day."""
    days: dict[PurePosixPath, list[File]] = defaultdict(list)
    for path, file in files.items():
        if _DAY.fullmatch(path.name):
            days[path.parent].append(file)
    for root, workspace in _workspaces(files, options).items():
        accounts = _accounts(files, *reversed(root.parents), root)
        places = dict(_conversations(files, root, workspace))
        names = Names(
            users={user: account.name for user, account in accounts.items()},
            # Slack hides a private channel's name from those who are not in it.
            channels={place.channel: place.name for place in places.values() if place.visibility is Visibility.PUBLIC},
        )
        for folder, place in places.items():
            for file in days.pop(root / folder, None) or days.pop(root / place.channel, []):
                for where, record in _records(file):
                    with located(where):
                        found = _message(record, place, accounts, names, options.assistants)
                    yield Found(where, found) if isinstance(found, Message) else found
    for left in days.values():
        yield Note(f"{left[0].name}: its folder was left out, since no list of channels says who may read it.")


def _workspaces(files: Files, options: Options) -> dict[PurePosixPath, str]:
    """Find each root's team id among its own people."""
    found = {}
    for root in roots(files):
        teams = sorted({account.team for account in _accounts(files, root).values()} - {""})
        if len(teams) != 1 and not options.workspace:
            listed = next(files[root / name] for name in LISTS if root / name in files)
            among = f" (it names {', '.join(teams[:5])})" if teams else ""
            raise MnemobotError(
                f"{listed.name}: the export does not say which workspace it is of{among}: pass --workspace TEAM_ID."
            )
        found[root] = teams[0] if len(teams) == 1 else options.workspace or ""
    public = [workspace for root, workspace in found.items() if root / "channels.json" in files]
    if options.workspace and public.count(options.workspace) > 1:
        raise MnemobotError("--workspace would merge several workspaces: unpack the export, and import each in turn.")
    return found


def _accounts(files: Files, *folders: PurePosixPath) -> dict[str, _Account]:
    accounts = {}
    for file in (files[folder / name] for folder in folders for name in _PEOPLE if folder / name in files):
        for where, user in _records(file):
            with located(where):
                fields.part(user, "profile")
                outsider = user.get("is_stranger") or user.get("is_external") or user.get("id") == "USLACKBOT"
                accounts[fields.required(user, "id")] = _Account(
                    slack_text.user_name(user),
                    "" if outsider else fields.identifier(user, "team_id"),
                    fields.flag(user, "is_bot"),
                )
    return accounts


def _conversations(files: Files, root: PurePosixPath, workspace: str) -> Iterator[tuple[str, Place]]:
    """Yield each conversation's folder and place, the narrower last."""
    for name, listed in LISTS.items():
        for where, room in _records(files[root / name]) if root / name in files else ():
            with located(where):
                channel, title = fields.required(room, "id"), fields.label(room, "name")
                visibility = listed
                if listed is not Visibility.DM and fields.flag(room, "is_ext_shared"):
                    visibility = Visibility.ISOLATED
                elif listed is Visibility.PUBLIC and fields.flag(room, "is_private"):
                    visibility = Visibility.PRIVATE
            folder = unicodedata.normalize("NFC", title) or channel
            yield folder, Place(workspace, channel, visibility=visibility, name=title)


def _records(file: File) -> Iterator[tuple[str, Json]]:
    for where, value, key in parsing.values(file):
        with located(where):
            if key:
                raise BadRecordError("Slack writes a list here, and this is an object: export it again.")
            record = fields.as_object(value)
        yield where, record


def _message(
    record: Json, place: Place, accounts: Mapping[str, _Account], names: Names, assistants: frozenset[str]
) -> Message | Skipped:
    if not slack_text.is_spoken({"subtype": fields.text(record, "subtype")}):
        return Skipped.SYSTEM
    record = {**record, "ts": _ts(record, "ts"), "text": fields.text(record, "text")}
    record["thread_ts"] = record.get("thread_ts") and _ts(record, "thread_ts")
    try:
        text = fields.with_files(slack_text.message_text(record, names), record, "files", "name")
    except (AttributeError, TypeError):
        raise BadRecordError("the message's blocks or attachments are malformed: export it again.") from None
    if not text:
        return Skipped.EMPTY
    author, name, role = _author(record, accounts, assistants)
    here = replace(place, thread=slack_text.thread_of(record))
    return Message(here, record["ts"], author, slack_text.time_of(record["ts"]), text, name, role)


def _ts(record: Json, key: str) -> str:
    """Read a message's id, with the zeros that it lost if it was saved as a number."""
    if not (match := _TS.fullmatch(fields.required(record, key))):
        raise BadRecordError(f"`{key}` is {fields.shown(record[key])}: Slack writes it like 1700000000.000100.")
    return f"{match[1]}.{(match[2] or '').ljust(6, '0')}"


def _author(record: Json, accounts: Mapping[str, _Account], assistants: frozenset[str]) -> tuple[str, str, Role]:
    """Return the id, name and role that the live adapter gives a message's author."""
    user = fields.identifier(record, "user")
    account = accounts.get(user)
    name = account.name if account else slack_text.user_name({"profile": fields.part(record, "user_profile")})
    if user in assistants:
        return user, name, Role.ASSISTANT
    is_bot = account is not None and account.is_bot
    if not is_bot and not slack_text.is_integration(record):
        return fields.required(record, "user"), name, Role.PERSON
    integration = user if is_bot else fields.identifier(record, "bot_id") or "unknown"
    if alias := fields.identifier(record, "username"):
        return f"{integration}:{alias}", alias, Role.INTEGRATION
    app = fields.text(fields.part(record, "bot_profile"), "name")
    return integration, name if is_bot else app or integration, Role.INTEGRATION
