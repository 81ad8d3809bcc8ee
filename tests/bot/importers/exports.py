"""Small exports of each format, and the importer run in this process."""

import json
import zipfile
from functools import partial

from bot.cli.transfer import FORMATS
from bot.importers import loading
from bot.importers.records import FoundMessage, Options
from bot.importers.sources import files_at


def read(path, **options):
    with files_at(str(path)) as files:
        return list(FORMATS.read(str(path), files, Options(**options)))


def messages(path, **options):
    return [item.message for item in read(path, **options) if isinstance(item, FoundMessage)]


async def load(memory, path, progress=lambda _: None, **options):
    found = loading.scan(read(path, **options), lambda _: None)
    with files_at(str(path)) as files:
        return await loading.load(memory, partial(FORMATS.read, str(path), files), Options(**options), found, progress)


async def dump(memory, kind=None):
    lines = []
    await memory.transfer.export(lines.append)
    return [line for line in lines if kind in (None, line["type"])]


def line(number=1, **fields):
    time = f"2024-03-15T09:{number // 60 % 60:02}:{number % 60:02}Z"
    return {"workspace": "w", "channel": "c", "id": str(number), "author": "ana", "time": time, "text": "hé"} | fields


def write_lines(path, lines):
    path.write_text("".join(json.dumps(each, ensure_ascii=False) + "\n" for each in lines), encoding="utf-8")
    return path


def write_zip(path, members, top=""):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, value in members.items():
            archive.writestr(top + name, value if isinstance(value, bytes) else json.dumps(value, indent=1))
    return path


SLACK = {
    "users.json": [
        {"id": "U1", "team_id": "T1", "name": "ana", "profile": {"display_name": "Ana"}},
        {"id": "U2", "team_id": "T1", "name": "bo", "profile": {}},
    ],
    "channels.json": [{"id": "C1", "name": "général"}],
    "groups.json": [{"id": "G1", "name": "board"}],
    "dms.json": [{"id": "D1", "members": ["U1", "U2"]}],
    "général/2024-03-15.json": [
        {"type": "message", "subtype": "channel_join", "user": "U2", "ts": "1710493100.000100", "text": "joined"},
        {"user": "U1", "ts": "1710493200.000100", "thread_ts": "1710493200.000100", "text": "<@U2> a &amp; b <#G1>"},
        {"user": "U2", "ts": "1710493260.000200", "thread_ts": "1710493200.000100", "files": [{"name": "plan.pdf"}]},
        {"subtype": "bot_message", "bot_id": "B1", "username": "ci", "ts": "1710493300.000300", "text": "green"},
    ],
    "board/2024-03-15.json": [{"user": "U1", "ts": "1710493400.000100", "text": "the merger is with Initech"}],
    "D1/2024-03-15.json": [{"user": "U2", "ts": "1710493500.000100", "text": "between us"}],
}


GRID = {
    "org_users.json": [{"id": "U1", "team_id": "T1"}, {"id": "U2", "team_id": "T2"}],
    "channels.json": [{"id": "C9", "name": "all"}],
    "all/2024-03-15.json": [{"user": "U1", "ts": "9.1", "text": "To all"}],
    "dms.json": [{"id": "D1"}],
    "D1/2024-03-15.json": [{"user": "U1", "team": "T1", "ts": "9.2", "text": "Between us"}],
    **{
        f"teams/{team}/{name}": value
        for n, team in ((1, "clay"), (2, "glaze"))
        for name, value in {
            "users.json": [{"id": f"U{n}", "team_id": f"T{n}"}],
            "channels.json": [{"id": f"C{n}", "name": "general"}],
            "general/2024-03-15.json": [{"user": f"U{n}", "team": f"T{n}", "ts": "9.3", "text": f"From {team}"}],
        }.items()
    },
}


def discord_export(*said, guild="10", **channel):
    author = {"id": "7", "name": "ana", "nickname": "Ana", "isBot": False}
    common = {"type": "Default", "timestamp": "2024-03-15T10:00:00+01:00", "author": author}
    return {
        "guild": {"id": guild, "name": "Club"},
        "channel": {"id": "20", "type": "GuildTextChat", "categoryId": "15", "name": "general"} | channel,
        "messages": [common | {"id": str(100 + number)} | each for number, each in enumerate(said)],
    }


def write_json(path, value):
    path.write_text(json.dumps(value, indent=2), encoding="utf-8")
    return path
