"""What fuzzing the file readers found, and a short seeded run of it."""

import json
import random

import pytest

from bot import text_files
from bot.commands.base import syntax
from bot.commands.base.catalog import COMMANDS
from bot.documents import extracting, passages
from bot.files import reading
from bot.files.contents import FileKind
from memory import MnemobotError, Place
from tests.bot.importers.exports import GRID, SLACK, discord_export, line, read, write_zip

ODD = [None, True, -1, 1.5, 10**30, "", "\ud800", "\0", [], {}, [1], [{}], {"a": 1}]
PIECES = {
    "html": ["<table>", "</table>", "<tr>", "<td>", "<th rowspan=2>", "<td colspan=3>", "<ol>", "<li>", "<pre>", "<p>"],
    "markdown": ["|", "-|-", "# ", "===", "```", "\\", "> ", "\n", "\n\n", "\f"],
    "delimited": [",", ";", "\t", 'a"', "1", "\n", "\n\n"],
}


def spoilt(value, chance):
    if isinstance(value, dict) and value and chance.random() < 0.9:
        key = chance.choice(list(value))
        return value | {key: spoilt(value[key], chance)}
    if isinstance(value, list) and value and chance.random() < 0.9:
        return [*value[:-1], spoilt(value[-1], chance)]
    return chance.choice(ODD)


def test_a_spoilt_export_is_read_or_refused(tmp_path):
    chance, path, refused = random.Random(1), tmp_path / "a.zip", 0
    for _ in range(100):
        members = chance.choice([SLACK, GRID, {"a.json": discord_export({"content": "hi"}), "media/a.png": 1}])
        name = chance.choice(list(members))
        try:
            read(write_zip(path, members | {name: spoilt(members[name], chance)}))
        except MnemobotError:
            refused += 1
    assert 0 < refused < 100


def test_a_zip_with_any_one_byte_changed_is_read_or_refused(tmp_path):
    path = write_zip(tmp_path / "a.zip", {"a.jsonl": json.dumps(line()).encode()})
    whole, refused = path.read_bytes(), 0
    for at, byte in ((at, byte) for at in range(len(whole)) for byte in (0, 14, 255)):
        path.write_bytes(whole[:at] + bytes([byte]) + whole[at + 1 :])
        try:
            read(path)
        except MnemobotError:
            refused += 1
    assert refused > len(whole)


@pytest.mark.parametrize("kind", PIECES)
def test_any_document_gives_short_passages_and_loses_no_word(kind):
    chance = random.Random(1)
    for _ in range(150):
        parts = chance.choices([*PIECES[kind], " Z ", " Z" * 400], k=20)
        text = "".join(parts)
        found = passages.of_blocks(extracting.extract(kind, text.encode()).blocks)
        assert all(0 < len(passage.text) <= passages.MAX_PASSAGE_CHARS for passage in found)
        assert sum((passage.locator + passage.text).count("Z") for passage in found) >= text.count("Z")


def test_text_that_took_quadratic_time_is_read():
    """At these sizes each would run into the suite's time limit."""
    assert len(text_files.composed("\u0301\u0316" * 300_000)) == 600_000
    assert syntax.parse(COMMANDS["memory", "ask"], "“ " * 200_000)
    with pytest.raises(MnemobotError, match="whom is this heading about"):
        reading.read("a", "## a" + " #" * 500_000 + "x", FileKind.FACTS, Place("w", "c"))
