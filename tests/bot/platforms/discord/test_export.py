import json

import pytest

from bot.importers.records import Skipped
from memory import MnemobotError
from memory.records.entries import Place, Role, Visibility
from tests.bot.importers.exports import discord_export, messages, read, write_json


@pytest.fixture
def path(tmp_path):
    return tmp_path / "general.json"


def test_messages_get_the_ids_that_they_have_on_discord(path):
    reply = {"type": "Reply", "content": "", "reference": {"messageId": "100"}, "attachments": [{"fileName": "a.png"}]}
    hook = {"content": "hi", "author": {"id": "9", "name": "Kit", "discriminator": "0000", "isBot": True}}
    write_json(path, discord_export({"content": "hello"}, reply, hook, {"type": "GuildMemberJoin"}))
    first, second, third = messages(path)
    assert (first.place, first.id, first.author, first.author_name) == (Place("10", "20"), "100", "7", "Ana")
    assert first.time.isoformat() == "2024-03-15T09:00:00+00:00"
    assert (second.reply_to, second.text) == ("100", "[file: a.png]")
    assert (third.author, third.role) == ("9:Kit", Role.INTEGRATION)
    assert read(path)[-1] is Skipped.SYSTEM


def test_a_folder_holds_channels_threads_and_dms(tmp_path):
    said = {"content": "hello"}
    write_json(tmp_path / "a.json", discord_export(said, id="30", type="GuildPrivateThread", categoryId="20"))
    write_json(tmp_path / "b.json", discord_export(said, guild="0", id="40", type="DirectTextChat"))
    (tmp_path / "a.json_Files").mkdir()
    write_json(tmp_path / "a.json_Files" / "upload.json", discord_export(said))
    thread, direct = (message.place for message in messages(tmp_path))
    assert (thread, thread.private_thread) == (Place("10", "20", "30"), True)
    assert (direct, direct.visibility) == (Place("dm-40", "40"), Visibility.DM)


def test_an_export_on_one_line_or_with_sorted_keys_reads_the_same(path):
    export = discord_export({"content": "hello"})
    clean = messages(write_json(path, export))
    path.write_text(json.dumps(export, sort_keys=True), encoding="utf-8-sig")
    assert messages(path) == clean != []


def test_an_export_that_was_cut_short_is_refused_with_its_line(path):
    write_json(path, discord_export({"content": "a"}, {"content": "b"}))
    path.write_text("\n".join(path.read_text().splitlines()[:30]))
    with pytest.raises(MnemobotError, match=r"general.json, line 30: the JSON is broken or cut short"):
        read(path)


def test_markup_that_the_exporter_left_raw_is_spelled(path):
    holder = {"id": "8", "name": "bo", "roles": [{"id": "77", "name": "crew"}]}
    raw = "<@&77> <@&78> <@7> <t:1710495000:F> <t:-86400> <#20> <#21> <a:party:88> `<@7>`"
    write_json(path, discord_export({"content": raw}, {"content": "hi", "author": holder}))
    assert messages(path)[0].text == (
        "@crew @unknown-role @Ana 2024-03-15 09:30 UTC 1969-12-31 00:00 UTC #general #unknown-channel :party: `<@7>`"
    )


@pytest.mark.parametrize(
    ("content", "text"), [("@Mnemo, hi", "hi"), ("<@5> hi", "hi"), ("@Mnemo", "@Mnemo"), ("@Mnemos hi", "@Mnemos hi")]
)
def test_leading_mention_of_the_bot_is_dropped_as_it_is_live(path, content, text):
    write_json(path, discord_export({"content": content, "mentions": [{"id": "5", "name": "Mnemo"}]}))
    assert messages(path, assistants=frozenset({"5"}))[0].text == text


def test_apps_odd_time_does_not_refuse_the_import(path):
    embed = {"title": "Up", "timestamp": "0001-01-01T00:00:00+01:00"}
    write_json(path, discord_export({"author": {"id": "9", "name": "CI", "isBot": True}, "embeds": [embed]}))
    assert messages(path)[0].text.startswith("Up\n")
