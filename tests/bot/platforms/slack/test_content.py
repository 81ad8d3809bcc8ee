"""What people post, as the model gets it and as it is stored, live and imported."""

import asyncio
import json

import pytest

from memory import Place, Viewer
from memory.records.entries import Question
from tests.bot.importers.exports import dump, write_zip
from tests.bot.platforms.slack.running import running
from tests.bot.platforms.slack.test_run import started
from tests.standins.model import prompt_text
from tests.standins.slack import BOT_USER, TEAM
from tests.support import files_holding

TABLE = {
    "type": "table",
    "rows": [[{"type": "raw_text", "text": cell} for cell in row] for row in (("Kiln", "Cone"), ("East", "6"))],
}
PASTED = {"id": 1, "blocks": [TABLE], "fallback": "[no preview available]"}
PREVIEW = {"from_url": "https://a.example", "title": "Glazes", "text": "Celadon needs iron."}


def forward(channel, text, **fields):
    shared = {"is_share": True, "is_msg_unfurl": True, "channel_id": channel, "ts": "1700000000.000001"}
    return shared | {"author_name": "Ana", "text": text} | fields


def stub(file):
    return {"id": file["id"], "mode": "file_access", "file_access": "check_file_info"}


@pytest.fixture
def recalls(acme, memory, clock):
    async def recall(word):
        asked = Viewer(Place(TEAM, acme.general), acme.ana), Question("When does the kiln fire?", clock())
        return word in (await memory.recall(*asked)).context

    return recall


async def test_installed_bot_shows_the_model_what_people_see(slack, acme, cli, model_server):
    cli.env |= slack.environment
    connect = slack.add_channel("connect", acme.bo, shared=True)
    notes, rules = slack.add_file("notes.txt", b"The key is under the mat."), slack.add_file("rules.txt", b"No wax.")

    async def ask(channel, user, text, **fields):
        asked = len(model_server.requests)
        posts = await slack.wait_for_answer(channel, ts := await slack.mention(channel, user, text, **fields))
        return ts, "".join(map(prompt_text, model_server.requests[asked:])), posts[-1]["text"]

    async def in_thread():
        root, *_ = await ask(acme.lobby, acme.gus, "Watch the build")
        await slack.say(acme.lobby, None, "Build 7 failed", subtype="bot_message", bot_id="B7", thread=root)
        return await ask(acme.lobby, acme.gus, "And now?", thread=root)

    async with started(cli):
        await slack.say(notices := slack.dm_of("USLACK"), "USLACK", "Your trial has ended")
        table, shared, stubbed, hidden, thread = await asyncio.gather(
            ask(acme.general, acme.ana, "Which cone?", attachments=[PASTED]),
            ask(acme.random, acme.ana, "", attachments=[forward(acme.leads, "Parking moves.", files=[notes])]),
            ask(connect, acme.bo, "Read this", files=[stub(rules)]),
            ask(acme.leads, acme.ana, "And this", files=[{"id": "F0", "mode": "hidden_by_limit"}]),
            in_thread(),
        )
        assert "| East | 6 |" in table[1]
        assert "Parking moves." in shared[1]
        assert "under the mat" in shared[1]
        assert "No wax." in stubbed[1]
        assert "I could not read a file that Slack's free plan hides." in hidden[2]
        assert "Build 7 failed" in thread[1]
        assert "No wax" in (await cli("export")).out
        await slack.delete_file(rules)
        ts = await slack.say(acme.general, acme.bo, "What about glazes?")
        await slack.edit(acme.general, ts, f"<@{BOT_USER}> What about glazes?")
        assert len(await slack.wait_for_answer(acme.general, ts)) == 1
    exported = (await cli("export")).out
    texts = [json.loads(line).get("text") for line in exported.splitlines()]
    assert "> [forwarded from Ana]\n> Parking moves.\n[file: notes.txt]" in texts
    assert ("No wax" in exported, "trial has ended" in exported, slack.posts(notices)) == (False, False, [])


async def test_live_and_imported_messages_read_alike(slack, acme, bot, memory, cli, tmp_path):
    mail = {"mode": "email", "subject": "Clay", "from": [{"address": "a@b.example"}], "plain_text": "It is late."}
    said = [
        {"text": f"For <@{acme.ana}> in <#{acme.random}|>", "attachments": [PASTED, PREVIEW]},
        {"text": "", "attachments": [forward(acme.leads, f"Ask <@{acme.gus}>", files=[slack.add_file("a.bin", b"")])]},
        {"text": "see", "attachments": [forward(acme.random, "Public", is_share=False)]},
        {"text": "see", "attachments": [forward(acme.leads, "Private", is_share=False)]},
        {"text": "", "files": [{"id": "F0", "mode": "tombstone"}, slack.add_file("mail", b"", **mail)]},
        {"text": "cut \ud83d… then"},
        {"text": "A notice", "subtype": "file_comment", "user": None, "comment": {"user": acme.ana, "comment": "80."}},
    ]
    for message in said:
        await slack.say(acme.general, **{"user": acme.bo} | message)
    await slack.say(acme.general, "USLACK", "A notice")
    live = [(line["id"], line["author"], line["text"]) for line in await dump(memory, "message")]
    export = {
        "users.json": list(slack.users.values()),
        "channels.json": [slack.conversations[channel].payload() for channel in (acme.general, acme.random)],
        "general/2024-03-15.json": json.dumps(
            [m for m in slack.conversations[acme.general].messages.values() if m.get("user") != BOT_USER]
        ).encode(),
    }
    cli.env["MNEMOBOT_DATA_DIR"] = str(tmp_path / "imported")
    assert (await cli("import", str(write_zip(tmp_path / "slack.zip", export)), "--no-distill")).code == 0
    lines = map(json.loads, (await cli("export")).out.splitlines())
    assert [(line["id"], line["author"], line["text"]) for line in lines if line["type"] == "message"] == live
    assert [text for *_, text in live[2:4] + live[5:]] == [
        "see\n> [linked message from Ana]\n> Public",
        "see [not read: a linked message of another conversation]",
        "cut \ufffd… then",
        "80.",
    ]


async def test_mention_inside_a_forward_addresses_nobody(slack, acme, core, platform):
    await slack.say(acme.general, acme.bo, "fyi", attachments=[forward(acme.random, f"<@{BOT_USER}> <@{acme.ana}>")])
    [message] = core.got("receive")
    assert (message.addressed, message.mentions) == (False, ())
    assert message.text == "fyi\n> [forwarded from Ana]\n> @mnemobot @Ana"


@pytest.mark.parametrize("how", ["file_deleted", "tombstone", "taken off", "while away"])
async def test_deleted_files_document_goes_and_its_neighbour_stays(slack, acme, memory, recalls, data_dir, how):
    gone = slack.add_file("east.txt", b"The east kiln fires at zanzibarite.")
    stays = slack.add_file("west.txt", b"The west kiln fires at noon.")
    left = [stays] if how == "taken off" else [{"id": gone["id"], "mode": "tombstone"}, stays]
    async with running(slack, memory) as bot:
        ts = await slack.say(acme.general, acme.bo, "For the studio", files=[gone, stays])
        await bot.idle(writes=True)
        assert await recalls("zanzibarite")
        if how != "while away":
            await (slack.delete_file(gone) if how == "file_deleted" else slack.change(acme.general, ts, files=left))
    if how == "while away":
        slack.change(acme.general, ts, files=left)
        async with running(slack, memory):
            pass
    assert (await recalls("zanzibarite"), await recalls("noon")) == (False, True)
    assert files_holding(data_dir, "at zanzibarite") == []
    assert "For the studio" in (await memory.messages.find(Place(TEAM, acme.general), ts)).text


async def test_stub_that_cannot_be_looked_up_is_named_and_costs_no_document(slack, acme, bot, recalls):
    slack.failing["files.info"] = "internal_error"
    file = slack.add_file("east.txt", b"The kiln fires at noon.")
    posts = await slack.wait_for_answer(acme.random, await slack.mention(acme.random, acme.bo, "a", files=[stub(file)]))
    assert "I could not read a file that Slack does not show to apps." in posts[-1]["text"]
    ts = await slack.say(acme.general, acme.bo, "b", files=[file])
    await bot.idle(writes=True)
    slack.ack_seconds = 0.2
    edit = slack.change(acme.general, ts, text="c", files=[stub(file)])
    await slack.wait_for(lambda: slack.late)
    slack.failing.clear()
    await edit
    assert await recalls("noon")


async def test_canvas_list_and_clip_are_read_in_their_text_forms(slack, acme, bot, model_server):
    def address(data):
        return slack.add_file("", data)["url_private_download"]

    files = [
        slack.add_file("Plan", b"<h1>Plan</h1><p>Fire on Friday.</p>", mode="quip", title="Plan"),
        slack.add_file("list", b"{}", mode="list", title="Rota", list_csv_download_url=address(b"Who,Day\nKit,Sunday")),
        slack.add_file("audio.m4a", b"\0", vtt=address(b"WEBVTT\n\n00:00.000 --> 00:02.000\nBring more clay.")),
    ]
    await slack.wait_for_answer(acme.general, await slack.mention(acme.general, acme.bo, "Read", files=files))
    prompt = "".join(map(prompt_text, model_server.requests))
    assert [words for words in ("Fire on Friday.", "Sunday", "Bring more clay.") if words not in prompt] == []


async def test_head_of_a_thread_reaches_the_model_be_it_a_picture_or_a_notice(slack, acme, bot, model_server):
    picture = slack.add_file("chart.webp", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40), mimetype="image/webp")
    heads = [
        ({"text": "", "files": [picture]}, "data:image/png;base64"),
        ({"text": "set the topic: Raku on Friday", "subtype": "channel_topic"}, "Raku on Friday"),
        ({"text": "", "subtype": "huddle_thread", "room": {"id": "R1"}}, "a huddle"),
    ]
    for head, shown in heads:
        root = await slack.say(acme.general, acme.ana, **head)
        await slack.wait_for_answer(acme.general, await slack.mention(acme.general, acme.bo, "What?", thread=root))
        assert shown in json.dumps(model_server.requests)


async def test_slackbot_is_an_integration_and_reactions_are_shown_but_not_stored(slack, acme, core, platform):
    await slack.mention(acme.general, "USLACKBOT", "Reminder", reactions=[{"name": "+1", "count": 3}])
    message = core.got("receive")[0]
    assert (message.integration, message.addressed) == ("USLACKBOT", False)
    assert (message.tally, message.stored().text) == (":+1: 3", "Reminder")
