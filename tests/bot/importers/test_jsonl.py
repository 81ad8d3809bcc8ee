import gzip
import json
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from bot.importers.parsing import MAX_RECORD_CHARS
from bot.importers.records import DateOrder, ImportNote
from memory import MnemobotError
from memory.records.entries import Role, Visibility
from tests.bot.importers.exports import line, messages, read, write_lines, write_zip

CLEAN = "".join(json.dumps(line(number), ensure_ascii=False) + "\n" for number in (1, 2))
NINE = datetime(2024, 3, 15, 9, tzinfo=UTC)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "chat.jsonl"


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace("\n", "\r").encode(),
        ("\n \n" + CLEAN.replace("\n", "\n\n")).encode(),
        CLEAN.strip().encode(),
        gzip.compress(CLEAN.encode("utf-16")),
        CLEAN.replace('"id": "1"', '"id": 1').replace('"id": "2"', '"ID": 2.0').encode(),
        CLEAN.replace('"text"', '"thread": null, "reply_to": NaN, "bot": "False", "mood": [1], "text"').encode(),
    ],
    ids=range(10),
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(path, saved):
    path.write_text(CLEAN, encoding="utf-8")
    clean = messages(path)
    path.write_bytes(saved)
    assert messages(path) == clean
    assert [message.text for message in clean] == ["hé", "hé"]


def test_the_optional_keys_are_read(path):
    write_lines(path, [line(author_name="Ana", visibility="Private", thread="t", reply_to=7, bot=True)])
    (message,) = messages(path)
    assert (message.author_name, message.reply_to, message.role) == ("Ana", "7", Role.ASSISTANT)
    assert (message.place.thread, message.place.visibility) == ("t", Visibility.PRIVATE)


@pytest.mark.parametrize(
    "time",
    [
        *("2024-03-15 09:00", "2024-03-15T11:00:00+02:00", "20240315T090000Z", "15/03/2024 09:00", "3/15/2024 9:00 AM"),
        *("Fri, 15 Mar 2024 09:00:00 GMT", "March 15, 2024 11:00 GMT+2", 1710493200, "1710493200000", 1710493200.0),
    ],
)
def test_a_time_with_one_meaning_is_read_in_any_spelling(path, time):
    assert messages(write_lines(path, [line(time=time)]))[0].time == NINE


def test_an_ambiguous_date_is_read_only_as_the_operator_says(path):
    write_lines(path, [line(), line(2, time="01/02/2024 09:00")])
    with pytest.raises(MnemobotError, match=r"chat.jsonl, line 2: .* reads two ways: pass --date-order"):
        read(path)
    assert [messages(path, date_order=order)[1].time.month for order in (DateOrder.DMY, DateOrder.MDY)] == [2, 1]


def test_a_time_without_a_zone_is_utc_with_a_note_unless_a_zone_is_given(path):
    write_lines(path, [line(time="2024-03-15 10:00")])
    assert any(isinstance(item, ImportNote) and "UTC" in item.text for item in read(path))
    assert messages(path, timezone=ZoneInfo("Europe/Oslo"))[0].time == NINE


@pytest.mark.parametrize(
    ("bad", "complaint"),
    [
        (b'{"workspace": "w", ', "not JSON"),
        (b"[1]", "a JSON object"),
        (json.dumps(line(author=None)).encode(), "`author` is missing"),
        (json.dumps(line(time="soon")).encode(), "cannot read the time"),
        (json.dumps(line(time="15 March")).encode(), "cannot read the time"),
        (json.dumps(line(time="2024-03-15 09:00 CST")).encode(), "zone CST"),
        (json.dumps(line(visibility="secret")).encode(), "public, private or dm"),
        (json.dumps(line(is_private=True)).encode(), "`visibility`"),
        (json.dumps(line(id=1.2345678901234568e18)).encode(), "lost digits"),
        (json.dumps(line(text={"a": 1})).encode(), "make it a string"),
        (json.dumps(line(), ensure_ascii=False).encode("cp1252"), "not UTF-8"),
        (b'{"a": ' + b"[" * 100_000, "nested over"),
        (json.dumps(line(text="a" * MAX_RECORD_CHARS)).encode(), "characters long"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_record_is_named_by_file_and_line(path, bad, complaint):
    path.write_bytes(CLEAN.encode() + b"\n" + bad + b"\n")
    with pytest.raises(MnemobotError, match=f"chat.jsonl, line 4: .*{complaint}"):
        read(path)


@pytest.mark.parametrize(
    ("content", "complaint"),
    [
        (b"id,text\n1,hi\n", "this is not JSON"),
        (b"[{}]", "one JSON list"),
        (gzip.compress(CLEAN.encode())[:-12], "damaged or cut short"),
        (b"PK\x03\x04 and nothing more", "damaged or cut short"),
    ],
    ids=range(4),
)
def test_a_file_of_no_known_format_is_refused(path, content, complaint):
    path.write_bytes(content)
    with pytest.raises(MnemobotError, match=complaint):
        read(path)


def test_a_missing_file_is_named(path):
    with pytest.raises(MnemobotError, match=r"Cannot read .*chat\.jsonl"):
        read(path)


@pytest.mark.parametrize(
    ("name", "size", "complaint"), [("a.jsonl", 40 * 2**20, "times its size"), ("../a.jsonl", 1, "odd path")]
)
def test_a_zip_that_no_export_resembles_is_refused_unread(tmp_path, name, size, complaint):
    with pytest.raises(MnemobotError, match=complaint):
        read(write_zip(tmp_path / "a.zip", {name: b" " * size}))
