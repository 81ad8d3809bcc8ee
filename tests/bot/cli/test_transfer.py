import json
import os
import subprocess

from tests.bot.importers.exports import line, write_lines
from tests.standins.platform import ANA
from tests.support import MNEMOBOT


async def test_history_goes_in_and_the_export_reads_back_whole(cli, tmp_path, memory, model_server):
    history = write_lines(tmp_path / "history.jsonl", [line(1, text="one\u2028line"), line(2, text="We ship in May.")])
    done = await cli("import", history)
    assert done.out.startswith("Imported 2 messages.\n")
    assert "1 episode takes at most 1 model call," in done.err
    async with memory.serving():
        exported = (await cli("export")).out
    lines = [json.loads(each) for each in exported.splitlines()]
    assert [each["text"] for each in lines if each["type"] == "message"] == ["one\u2028line", "We ship in May."]

    model_server.requests.clear()
    cli.env["MNEMOBOT_DATA_DIR"] = str(tmp_path / "other")
    assert (await cli("import", "-", "--no-distill", stdin=exported)).code == 0
    assert (await cli("export")).out == exported
    assert not model_server.requests


async def test_an_export_that_nobody_reads_ends_quietly(cli, chat):
    await chat.say(ANA, "Hello")
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([MNEMOBOT, "export"], cwd=cli.folder, env=cli.env, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (1, b"")


async def test_a_faulty_file_gets_one_line_and_changes_nothing(cli, tmp_path, data_dir):
    write_lines(tmp_path / "history.jsonl", [line(1), line(2, time="")])
    done = await cli("import", "history.jsonl")
    assert (done.code, done.err) == (1, "mnemobot: history.jsonl, line 2: the time is missing: add it.\n")
    assert not data_dir.exists()
