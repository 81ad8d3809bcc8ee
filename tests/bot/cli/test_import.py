import json

from memory.records.entries import Message, Place
from tests.bot.importers.exports import GRID, SLACK, discord_export, line, write_lines, write_zip


async def stored(cli):
    lines = map(json.loads, (await cli("export")).out.splitlines())
    return {each["text"]: each for each in lines if each["type"] == "message"}


async def test_a_folder_of_several_exports_is_read_whole_and_the_rest_is_named(cli, tmp_path):
    said = {"content": "My settings", "attachments": [{"fileName": "a.json", "url": "media/a-0F0F0.json"}]}
    forward = {"is_share": True, "is_msg_unfurl": True, "author_name": "Bo", "text": "The kiln is mended."}
    day = [
        {"user": "U1", "ts": "1.1", "text": "cut \ud83d… short"},
        {"user": "U1", "ts": "1.2", "text": "See this", "attachments": [forward]},
        {"subtype": "file_comment", "ts": "1.3", "comment": {"user": "U2", "comment": "Page two is off."}},
    ]
    members = {
        **{f"grid/{name}": value for name, value in GRID.items()},
        **{f"slack/{name}": value for name, value in (SLACK | {"board/2024-03-15.json": day}).items()},
        "discord/channels.json": [{"id": "20", "name": "general"}],
        "discord/general.json": discord_export(said, {"content": "<@7> release is <t:1710495000:F>, see <#20>"}),
        "discord/media/a-0F0F0.json": {"retries": 3},
        "package/messages/c1/channel.json": {},
        "package/messages/c1/messages.json": [],
        "dump/slackdump.sqlite": b"SQLite format 3\0",
    }
    done = await cli("import", write_zip(tmp_path / "all.zip", members).name, "--no-distill")
    assert done.code == 0
    for told in (
        "discord/channels.json: this is one JSON list",
        "a-0F0F0.json: it was attached",
        "c1/messages.json: this is Discord's data package",
        "slackdump.sqlite: this is a slackdump archive",
    ):
        assert told in done.err
    found = await stored(cli)
    assert {"cut \ufffd… short", "My settings [file: a.json]", "To all", "From clay", "From glaze"} <= found.keys()
    assert all(any(words in text for text in found) for words in ("The kiln is mended.", "Page two is off."))
    assert "@Ana release is 2024-03-15 09:30 UTC, see #general" in found
    assert found["Between us"]["visibility"] == "dm"


async def test_options_that_are_not_used_and_channels_that_the_bot_lacks_are_warned_of(
    cli, tmp_path, memory, clock, model_server
):
    place = Place("T1", "C1", name="general", platform="slack")
    await memory.messages.add([Message(place, "1", "U1", clock(), "hi")], live=True)
    lines = [line(2, workspace="T1", channel="general", visibility="public"), line(3, workspace="acme")]
    options = "--workspace", "T9", "--visibility", "private", "--timezone", "Europe/Oslo", "--date-order", "dmy"
    before = (await cli("import", write_lines(tmp_path / "a", lines), *options)).err
    assert ("`mnemobot consolidate` will distil" in before, model_server.requests) == (True, [])
    assert all(f"Warning: {option} " in before for option in options[::2])
    assert "not seen 1 channel in T1: general (whose id is C1)" in before
    assert "has served T1, and never acme" in before

    lines = [line(4, workspace="", channel="C1", time="01/02/2024 09:00")]
    done = await cli("import", write_lines(tmp_path / "b", lines), "--no-distill", "--workspace", "T1", *options[2:])
    assert (done.code, "Warning" in done.err) == (0, False)
