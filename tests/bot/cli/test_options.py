import json

import pytest

from memory.records.entries import Message, Place


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (("forget", "--workspace", "w", "--user", "ana", "--user=bo"), "--user is given twice"),
        (("chat", "--dm", "--channel", "ops"), "ops is not a DM of yours"),
        (("import", "a.jsonl", "--workspace", " "), "--workspace cannot be empty"),
    ],
)
async def test_an_option_that_would_be_ignored_is_refused(cli, arguments, told):
    done = await cli(*arguments)
    assert (done.code, told in done.err) == (1, True)


async def test_a_batch_takes_the_options_for_what_its_lines_leave_out(cli, memory, clock):
    await memory.messages.add([Message(Place("club", "general"), "1", "ana", clock(), "The kiln is blue.")], live=False)
    lines = '{"text": "kiln?", "chanel": "x"}\r\n{"text": "kiln?", "workspace": "other"}\r\n'
    done = await cli("recall", "--batch", "--workspace", "club", stdin=lines.encode("utf-32"))
    assert ["blue" in json.loads(line)["context"] for line in done.out.splitlines()] == [True, False]
    assert "'chanel', which is ignored" in done.err


async def test_a_number_that_reads_two_ways_is_refused(cli):
    (cli.folder / ".env").write_text("MNEMOBOT_DAILY_TOKENS=200.000\n")
    done = await cli("export")
    assert (done.code, "MNEMOBOT_DAILY_TOKENS is not clear" in done.err) == (1, True)


async def test_typed_commands_ask_or_refuse_rather_than_guess(cli):
    settings = ("learn-unasked off", "persona Be brief", "retention-days 30 confirm")
    typed = ["/memory set favourite editor Helix", *(f"/memory-admin config {each} channel:#ops" for each in settings)]
    out = (await cli("chat", stdin="\n".join([*typed, ""]))).out
    assert ('"favourite editor" Helix' in out, "Saved" in out, out.count("takes no channel")) == (True, False, 3)
