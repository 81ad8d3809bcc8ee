import json
import zipfile

import pytest

from bot.importers.records import ImportNote
from memory import MnemobotError
from memory.records.entries import Role
from tests.bot.importers.exports import SLACK, messages, read, write_zip


@pytest.fixture
def path(tmp_path):
    return tmp_path / "slack.zip"


def test_messages_get_the_ids_that_they_have_on_slack(path):
    found = messages(write_zip(path, SLACK))
    assert {message.place.workspace for message in found} == {"T1"}
    assert [(m.place.channel, m.place.thread, m.id, m.author, m.text) for m in found[:3]] == [
        ("C1", "", "1710493200.000100", "U1", "@bo a & b #G1"),
        ("C1", "1710493200.000100", "1710493260.000200", "U2", "[file: plan.pdf]"),
        ("C1", "", "1710493300.000300", "B1:ci", "green"),
    ]
    assert (found[0].author_name, found[2].role) == ("Ana", Role.INTEGRATION)


def test_private_channels_and_dms_stay_private(path):
    found = {message.place.channel: message.place.visibility for message in messages(write_zip(path, SLACK))}
    assert found == {"C1": "public", "G1": "private", "D1": "dm"}


def test_a_repacked_or_unpacked_export_reads_the_same(path, tmp_path):
    clean = messages(write_zip(path, SLACK))
    clutter = {"__MACOSX/._users.json": b"\0\5", ".DS_Store": b"\0", "board/._2024-03-15.json": b"\0\5"}
    resaved = {
        name: json.dumps(value, indent=1).replace("\n", "\r\n").encode("utf-16") for name, value in SLACK.items()
    }
    assert messages(write_zip(path, resaved | clutter, top="My export/")) == clean
    with zipfile.ZipFile(path) as archive:
        archive.extractall(tmp_path / "unpacked")
    assert messages(tmp_path / "unpacked") == clean


def test_a_folder_that_no_list_names_is_left_out_and_reported(path):
    items = read(write_zip(path, {name: value for name, value in SLACK.items() if name != "groups.json"}))
    assert "Initech" not in str(items)
    assert any(isinstance(item, ImportNote) and "board" in item.text for item in items)


def test_an_export_without_a_team_needs_the_flag(path):
    write_zip(path, SLACK | {"users.json": []})
    with pytest.raises(MnemobotError, match="--workspace"):
        read(path)
    assert messages(path, workspace="T9")[0].place.workspace == "T9"


def test_a_broken_message_is_named_by_file_and_line(path):
    write_zip(path, SLACK | {"board/2024-03-15.json": b'[\n{"user": "U1", "ts": "1.5", "text": "a"},\n{"text": "b"}]'})
    with pytest.raises(MnemobotError, match=r"board/2024-03-15.json, line 3: `ts` is missing"):
        read(path)
