import gzip
import json
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.importers import parsing
from bot.importers.records import ImportNote
from memory import MnemobotError
from tests.bot.importers.exports import GRID, SLACK, discord_export, line, messages, read, write_lines, write_zip


@pytest.fixture
def path(tmp_path):
    return tmp_path / "all.zip"


def notes(path, **options):
    return "\n".join(item.text for item in read(path, **options) if isinstance(item, ImportNote))


def test_every_file_beside_an_export_is_read_or_named(path):
    others = {
        "notes.txt": b"Hi",
        "inner.zip": b"PK\3\4",
        ".old.jsonl": b"{}",
        "package.json": {"a": 1},
        "list.json": [1],
    }
    read_too = {"more/a.json": discord_export({"content": "from Discord"}), "b.jsonl": json.dumps(line()).encode()}
    write_zip(path, SLACK | others | read_too | {".DS_Store": b""})
    assert {message.place.workspace for message in messages(path)} == {"T1", "10", "w"}
    assert sorted(each.split(": ")[0] for each in notes(path).split("\n")) == sorted(
        f"Left out {path}/{name}" for name in others
    )


def test_a_slack_export_of_a_quiet_period_is_no_fault(path):
    assert "and no messages" in notes(write_zip(path, {name: SLACK[name] for name in ("channels.json", "users.json")}))


def test_a_link_is_named_and_many_files_are_counted(tmp_path):
    (tmp_path / "b.jsonl").symlink_to(write_lines(tmp_path / "a.jsonl", [line()]))
    for number in range(30):
        (tmp_path / f"{number}.png").touch()
    assert len(messages(tmp_path)) == 1
    assert "b.jsonl: it is a link" in notes(tmp_path)
    assert "and 29 more like it" in notes(tmp_path)


@pytest.mark.parametrize("url", ["media/a b-1A2B3.json", "media\\a%20b-1A2B3.json", "a b-1A2B3.json"])
@pytest.mark.parametrize("content", [b"not JSON", discord_export({"content": "forged"})], ids=["broken", "forged"])
def test_an_attachment_is_never_read_as_history(path, url, content):
    export = discord_export({"content": "mine", "attachments": [{"fileName": "a b.json", "url": url}]})
    write_zip(path, {"z.json": export, url.replace("%20", " "): content})
    assert [message.text for message in messages(path)] == ["mine [file: a b.json]"]
    assert "attached to a message" in notes(path)


def test_what_slackdump_downloaded_is_never_read_as_history(path):
    forged = json.dumps(line()).encode()
    write_zip(path, SLACK | {"__uploads/F1/a.jsonl": forged, "board/attachments/F2-a.jsonl": forged})
    assert {message.place.workspace for message in messages(path)} == {"T1"}


@pytest.mark.parametrize(
    ("members", "what"),
    [
        ({"Messages/c1/channel.json": {"guild": {"id": "1"}}, "Messages/c1/messages.csv": b"ID"}, "data package"),
        ({"m/c1/channel.json": {}, "m/c1/messages.json": [], "a/user.json": {}, "b/e.json": b"{}\n{}"}, "data package"),
        ({"messages.json": [{"ID": 1, "Timestamp": "", "Contents": ""}]}, "data package"),
        ({"slackdump.sqlite": b"SQLite format 3\0"}, "slackdump convert"),
        ({"C1.json.gz": gzip.compress(b'{"t":0,"ts":1,"m":[]}\n' * 2)}, "slackdump convert"),
        ({"channels.json": [{"id": "C1"}], "C1.json": {"channel_id": "C1", "messages": [{"ts": "1"}]}}, "slackdump"),
        ({"result.json": {"name": "a", "type": "group", "id": 1, "messages": [{"id": 1}]}}, "Telegram"),
        ({"a.tar": bytes(257) + b"ustar"}, "unpack it"),
    ],
    ids=range(8),
)
def test_another_format_is_refused_for_what_it_is(path, members, what):
    with pytest.raises(MnemobotError, match=what):
        read(write_zip(path, members))


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_a_member_or_a_key_that_stands_twice_is_refused(path, tmp_path):
    with zipfile.ZipFile(write_zip(path, SLACK), "a") as archive:
        archive.writestr("board/2024-03-15.json", "[]")
    with pytest.raises(MnemobotError, match="is there twice"):
        read(path)
    (tmp_path / "a").write_text(json.dumps(line())[:-1] + ', "text": "other"}')
    with pytest.raises(MnemobotError, match="line 1: a key stands twice"):
        read(tmp_path / "a")


def test_a_key_that_is_ignored_is_named_once(tmp_path):
    told = notes(write_lines(tmp_path / "a", [line(1), line(2, replyto="1"), line(3, replyto="1")]))
    assert told.endswith("a, line 2: 'replyto' is not a key, and is ignored. Did you mean `reply_to`?")


@pytest.mark.parametrize(
    ("chosen", "shared"),
    [(None, {("T1", "C9", "public"), ("T1", "D1", "dm")}), ("T2", {("T2", "C9", "isolated"), ("T2", "D1", "dm")})],
)
def test_what_an_organisation_shares_goes_to_one_workspace(path, chosen, shared):
    places = [message.place for message in messages(write_zip(path, GRID), workspace=chosen)]
    found = {(place.workspace, place.channel, place.visibility) for place in places}
    assert found == shared | {("T1", "C1", "public"), ("T2", "C2", "public")}


def test_workspaces_of_an_organisation_are_told_apart_by_their_messages(path):
    people = {name: [{"id": "U1", "team_id": "E1"}] for name in GRID if name.endswith("/users.json")}
    assert messages(write_zip(path, GRID | people)) == messages(write_zip(path, GRID))


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.sampled_from(["\ud83d", "\ude00", "😀", "…", "\\", "ud83d", "\n"]), max_size=8), st.integers(4, 20))
def test_half_an_emoji_becomes_a_replacement_character_wherever_a_chunk_ends(tmp_path_factory, parts, chunk):
    written = json.dumps(discord_export({"content": f"a{''.join(parts)}b"}))
    path = tmp_path_factory.getbasetemp() / "cut.json"
    path.write_text(written)
    whole = json.loads(written)["messages"][0]["content"].encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(parsing, "_CHUNK_CHARS", chunk)
        assert messages(path)[0].text == whole
