"""Every kind of content that Discord shows reaches the model, or is named in the reply."""

import json
from base64 import b64encode

import pytest

from memory.records.entries import Role, Viewer
from tests.bot.importers.exports import discord_export, write_json
from tests.bot.platforms.discord.live import running
from tests.standins.discord import world
from tests.standins.model import Reply, default_script, schema_name
from tests.standins.parrot import parrot
from tests.support import files_holding

PNG = b"\x89PNG\r\n\x1a\n" + bytes(40)
PREVIEW = {
    "type": "link",
    "url": "https://example.com/a",
    "title": "Moving",
    "description": "I live in Oslo\nSince May",
}
POLL = {
    "question": {"text": "Lunch?"},
    "answers": [{"answer_id": n, "poll_media": {"text": text}} for n, text in enumerate(["Pho", "Dal"], 1)],
    "expiry": "2030-01-02T03:04:00+00:00",
    "allow_multiselect": False,
    "layout_type": 1,
}


@pytest.fixture
def pictures(model_server):
    """Counts the PNG pictures in the latest reply's prompt."""
    return lambda: str([body for body in model_server.requests if not schema_name(body)][-1]).count("data:image/png")


@pytest.fixture
def forum(discord):
    return discord.channel("help", type=world.FORUM, topic="Always give the model number.", tags={"71": "Hardware"})


def media(discord, name="chart.png", data=PNG):
    """Something that a poster links to, of which Discord holds a copy. The address itself serves nothing."""
    copy, original = discord.attachment(name, data), discord.attachment(name, b"")
    return {"url": original["url"], "proxy_url": copy["url"], "content_type": copy["content_type"]}


def last_post(discord, channel):
    return discord.posts(channel)[-1].content


# Forums


async def test_forum_post_is_stored_under_its_title_and_answered_with_the_guidelines(live, discord, ana, forum, prompt):
    post = discord.post(ana, forum, "Printer jams on duplex", f"{discord.bot} any ideas?", tags=["Hardware"])
    await live.settle()
    assert (await live.stored(post)).text == "[title: Printer jams on duplex]\nany ideas?"
    assert "Always give the model number." in prompt()
    assert "Hardware" in prompt()


@pytest.mark.parametrize("archived", [False, True])
async def test_later_question_in_a_post_has_its_title_and_picture(
    live, discord, ana, bo, forum, prompt, pictures, archived
):
    post = discord.post(ana, forum, "Printer jams on duplex", "see the photo", files={"jam.png": PNG})
    discord.update(post.channel, archived=archived)
    await live.ask(bo, post.channel, "can you help?")
    assert "[title: Printer jams on duplex]" in prompt()
    assert pictures() == 1


async def test_head_of_a_long_thread_is_still_in_the_prompt(live, discord, ana, bo, prompt):
    thread = discord.thread(discord.general, "Launch date", starter=discord.say(bo, discord.general, "shall we slip?"))
    for number in range(60):
        discord.say(bo, thread, f"point {number} " * 60)
    await live.ask(ana, thread, "sum this up")
    assert "point 10 " not in prompt()
    assert "shall we slip?" in prompt()
    assert "Launch date" in prompt()


async def test_new_title_replaces_the_old(live, discord, ana, forum, data_dir):
    post = discord.post(ana, forum, "Selling zanzibarite", f"{discord.bot} what is it worth?")
    await live.settle()
    discord.update(post.channel, name="Selling quartz")
    await live.settle()
    assert (await live.stored(post)).text.startswith("[title: Selling quartz]")
    assert not files_holding(data_dir, "zanzibarite")
    assert len(discord.posts(post.channel)) == 1


async def test_title_of_someone_who_opted_out_is_withheld(live, discord, ana, bo, forum, prompt):
    await live.memory.erasure.opt_out(discord.guild.id, ana.id)
    post = discord.post(ana, forum, "Selling zanzibarite", "offers?")
    await live.ask(bo, post.channel, "hello")
    assert "zanzibarite" not in prompt()
    assert "Always give the model number." in prompt()


@pytest.mark.parametrize("how", ["message", "value"])
async def test_forgotten_title_stays_out_of_later_prompts(live, discord, ana, forum, prompt, model_server, how):
    model_server.script = parrot
    post = discord.post(ana, forum, "Kakoune help", f"{discord.bot} Remember that my favourite editor is Kakoune")
    await live.settle()
    if how == "message":
        await discord.menu(ana, post, "Forget this")
    else:
        place = (await live.stored(post)).place
        [fact] = await live.memory.facts(Viewer(place, ana.id), ana.id)
        await live.memory.erasure.facts([fact])
    await live.ask(ana, post.channel, "hello again")
    assert "Kakoune help" not in prompt()


# What the sender did not write


async def test_forward_is_a_quotation_and_its_files_are_read(live, discord, ana, bo, prompt, pictures):
    files = [discord.attachment("rota.txt", b"Bins go out on Monday"), discord.attachment("map.png", PNG)]
    text = f"I live in Oslo\nwith {bo}"
    said = discord.forward(ana, discord.dm_channel(ana), text, attachments=files, mentions=[bo.payload()])
    await live.settle()
    assert (await live.stored(said)).text.splitlines() == [
        *("> [forwarded]", "> I live in Oslo", "> with @Bo"),
        "[file: rota.txt] [file: map.png]",
    ]
    assert "Bins go out on Monday" in prompt()
    assert pictures() == 1


@pytest.mark.parametrize("how", ["typed", "forwarded", "previewed", "polled"])
async def test_only_what_was_typed_becomes_a_fact_about_the_sender(live, discord, ana, model_server, how):
    model_server.script = parrot
    dm, words = discord.dm_channel(ana), "My city is Oslo."
    send = {
        "typed": lambda: discord.say(ana, dm, words),
        "forwarded": lambda: discord.forward(ana, dm, f"Hello\n{words}"),
        "previewed": lambda: discord.say(ana, dm, "look", embeds=[PREVIEW | {"description": words}]),
        "polled": lambda: discord.say(ana, dm, "", poll=POLL | {"question": {"text": words}}),
    }
    said = send[how]()
    await live.settle()
    await live.memory.consolidate()
    facts = await live.memory.facts(Viewer((await live.stored(said)).place, ana.id), ana.id)
    assert [fact.claim.value for fact in facts] == ["Oslo"] * (how == "typed")


@pytest.mark.parametrize("late", [False, True])
async def test_preview_is_a_quotation_whenever_it_comes(live, discord, ana, late):
    said = await live.ask(ana, discord.general, "see https://example.com/a", embeds=[] if late else [PREVIEW])
    discord.amend(said, embeds=[PREVIEW])
    await live.settle()
    [reply] = discord.posts(discord.general)
    assert await live.stored(reply)
    assert (await live.stored(said)).text.splitlines()[1:] == [
        *("> [link preview]", "> Moving", "> I live in Oslo", "> Since May")
    ]
    discord.amend(said, flags=1 << 2)
    await live.settle()
    assert (await live.stored(said)).text == "see https://example.com/a"


async def test_preview_that_comes_before_the_turn_brings_discords_copy_of_its_picture(offline, discord, ana, pictures):
    await offline.start(burst_seconds=1)
    said = discord.mention(ana, discord.general, "what is at https://example.com/a")
    discord.amend(said, embeds=[PREVIEW | {"thumbnail": media(discord)}])
    await offline.settle()
    assert pictures() == 1


async def test_picture_that_discord_has_no_copy_of_is_named_and_not_fetched(live, discord, ana, pictures):
    embed = PREVIEW | {"image": {"url": media(discord)["proxy_url"]}, "video": {"url": "https://example.com/v"}}
    await live.ask(ana, discord.general, "look", embeds=[embed])
    assert pictures() == 0
    assert last_post(discord, discord.general).endswith("I could not read a picture.\nI could not read a video.")


# The message replied to


async def test_picture_that_is_replied_to_is_typed_by_its_bytes(live, discord, ana, bo, pictures):
    shared = discord.say(bo, discord.general, "", files={"shot.webp": PNG})
    await live.ask(ana, discord.general, "what does this show?", reply_to=shared)
    assert pictures() == 1


async def test_apps_layout_is_read_part_by_part(live, discord, ana, prompt, pictures):
    link = {"type": 2, "style": 5, "label": "Open log", "url": "https://example.com/log"}
    menu = {"type": 3, "custom_id": "m", "placeholder": "Assign", "options": [{"label": "Ops", "value": "1"}]}
    parts = [
        {"type": 9, "components": [{"type": 10, "content": "Disk is full"}], "accessory": link},
        {"type": 1, "components": [menu]},
        {"type": 12, "items": [{"media": media(discord), "description": "Use by hour"}]},
        {"type": 13, "name": "df.txt", "size": 9, "file": media(discord, "df.txt", b"sda1 100%")},
        {"type": 14},
        {"type": 99},
    ]
    alert = discord.say(
        discord.user("CI", bot=True), discord.general, "", components=[{"type": 17, "components": parts}]
    )
    await live.ask(ana, discord.general, "explain", reply_to=alert)
    for shown in ("Disk is full", "Open log https://example.com/log", "Assign; Ops", "Use by hour", "sda1 100%"):
        assert shown in prompt()
    assert pictures() == 1
    assert last_post(discord, discord.general) == "OK.\n\nI could not read a part of an app's message."


async def test_poll_is_shown_with_its_votes_and_stored_with_its_result(live, discord, ana, bo, prompt):
    await live.set_mode(discord.general, "listen")
    poll = await live.say(bo, discord.general, "", poll=POLL)
    assert (await live.stored(poll)).text == "> [poll]\n> Lunch?\n> - Pho\n> - Dal\n> Ends 2030-01-02 03:04 UTC."
    results = {"is_finalized": False, "answer_counts": [{"id": 2, "count": 3, "me_voted": False}]}
    poll.extra["poll"] = POLL | {"results": results}
    await live.ask(ana, discord.general, "what is winning?", reply_to=poll)
    assert "Pho (votes: 0); Dal (votes: 3)" in prompt()
    discord.amend(poll, poll=POLL | {"results": results | {"is_finalized": True}})
    await live.settle()
    assert "> - Dal (votes: 3)" in (await live.stored(poll)).text


async def test_notice_of_discords_is_quoted_when_replied_to(live, discord, ana, bo, prompt):
    await live.ask(ana, discord.general, "what happened?", reply_to=discord.say(bo, discord.general, "", type=6))
    assert "Bo pinned a message to this channel." in prompt()


async def test_voice_message_is_named(live, discord, ana):
    dm = discord.dm_channel(ana)
    await live.say(ana, dm, "", files={"voice-message.ogg": b"OggS\0\2" + bytes(99)}, flags=1 << 13)
    assert last_post(discord, dm).endswith("`voice-message.ogg`: it is a recording, and I cannot listen.")


async def test_without_the_intent_what_discord_hides_is_named(offline, discord, ana, bo):
    discord.message_content = False
    await offline.start()
    hidden = discord.say(bo, discord.general, "the gate code changes")
    await offline.ask(ana, discord.general, "translate this", reply_to=hidden)
    assert last_post(discord, discord.general).endswith("I could not read the message that this replies to.")
    thread = discord.thread(discord.general, starter=hidden)
    for question in ("sum this up", "thanks"):
        await offline.ask(ana, thread, question)
    assert ["earlier messages of this thread" in post.content for post in discord.posts(thread)] == [True, False]


# Later changes


async def test_mention_added_while_the_bot_was_away_gets_one_reply(live, discord, ana, bo):
    await live.ask(bo, discord.general, "hello")
    said = await live.say(ana, discord.general, "when is lunch?")
    await live.stop()
    discord.edit(said, f"when is lunch? {discord.bot}")
    await live.start()
    await live.restart()
    assert sum(post.reply_to is said for post in discord.posts(discord.general)) == 1


async def test_question_that_a_stop_cut_off_is_answered_with_its_picture(offline, discord, ana, pictures):
    await offline.start(burst_seconds=600)
    said = discord.mention(ana, discord.general, "what is this?", files={"a.png": PNG})
    await discord.wait_for(lambda: offline.bot.queue.turns)
    await offline.restart()
    assert [post.reply_to for post in discord.posts(discord.general)] == [said]
    assert pictures() == 1


async def test_deferred_answer_of_an_allowed_app_is_stored_once_it_is_filled_in(live, discord, ana):
    app = discord.user("Weather", bot=True)
    await live.set_mode(discord.general, "listen")
    await live.set_policy(integrations=(app.id,))
    used = {"id": world.snowflake(), "type": 2, "name": "forecast", "user": ana.payload()}
    answer = await live.say(app, discord.general, "", type=20, interaction=used, interaction_metadata=used)
    discord.amend(answer, embeds=[{"title": "Rain all week"}])
    await live.settle()
    entry = await live.stored(answer)
    assert (entry.role, entry.text) == (Role.INTEGRATION, "[command: /forecast]\nRain all week")


# The installed command


async def test_command_sees_what_people_see(cli, discord, ana, bo, forum, prompt, pictures):
    cli.env |= discord.env
    async with running(cli, discord):
        post = discord.post(bo, forum, "Zephyr printer jams", "see the photo", files={"jam.webp": PNG})
        asked = discord.say(ana, post.channel, "any ideas?")
        discord.edit(asked, f"{discord.bot} any ideas?")
        first = await discord.wait_for_post(post.channel)
        assert "Zephyr printer jams" in prompt()
        assert "Always give the model number." in prompt()
        assert pictures() == 1
        discord.say(discord.user("CI", bot=True), post.channel, "", embeds=[{"title": "Firmware 7 is out"}])
        discord.forward(ana, post.channel, "Try the rear tray", attachments=[discord.attachment("a.txt", b"Hold B")])
        await discord.wait_for_post(post.channel, "Kept `a.txt`", after=first)
        for shown in ("Firmware 7 is out", "> Try the rear tray", "Hold B"):
            assert shown in prompt()
    assert len(discord.posts(post.channel)) == 2


async def test_command_leaves_out_a_corrupt_picture_and_no_other(cli, discord, ana, model_server, pictures):
    corrupt = PNG + b"corrupt"
    refusal = Reply(status=400, error="Could not process image")
    model_server.script = lambda body: refusal if b64encode(corrupt).decode() in str(body) else default_script(body)
    cli.env |= discord.env
    async with running(cli, discord):
        discord.say(ana, discord.general, f"{discord.bot} compare", files={"a.png": PNG, "b.png": corrupt})
        first = await discord.wait_for_post(discord.general, "I did not read `b.png`")
        assert ("a.png" in first.content, pictures()) == (False, 1)
        discord.say(ana, discord.general, f"{discord.bot} and these?", files={"c.png": PNG, "d.png": PNG})
        await discord.wait_for_post(discord.general, after=first)
        assert pictures() == 2


async def test_imported_messages_read_as_they_did_live(live, cli, discord, ana, bo, forum, tmp_path):
    await live.set_mode(forum, "listen")
    crew = discord.role("crew")
    opening = f"{crew} and {bo}: due <t:1710495000:F> in {forum} <:party:88>, see </deploy now:5>"
    first = discord.post(ana, forum, "Zephyr printer jams", opening, files={"jam.png": PNG})
    thread, time = first.channel, "2024-03-15T09:30:00+00:00"
    embed = PREVIEW | {
        "timestamp": time,
        "footer": {"text": "Blog"},
        "thumbnail": media(discord),
        "video": {"width": 9},
    }
    discord.say(ana, thread, "see https://example.com/a", embeds=[embed])
    discord.say(bo, thread, "", sticker_items=[{"id": "1", "name": "Wave", "format_type": 1}])
    discord.forward(bo, thread, "I live in Oslo", attachments=[discord.attachment("map.png", PNG)])
    await live.settle()
    said = [message for message in thread.messages if message.author is not discord.bot]

    holder = {"id": bo.id, "name": "Bo", "roles": [{"id": crew.id, "name": "crew"}]}
    export = discord_export(
        {
            "id": first.id,
            "content": opening,
            "mentions": [holder | {"roles": []}],
            "attachments": [{"fileName": "jam.png"}],
        },
        {"content": "see https://example.com/a", "embeds": [embed]},
        {"author": holder, "stickers": [{"name": "Wave"}]},
        {"forwardedMessage": {"content": "I live in Oslo", "attachments": [{"fileName": "map.png"}]}},
        id=thread.id,
        type="GuildPublicThread",
        categoryId=forum.id,
        category="help",
        name=thread.name,
    )
    cli.env["MNEMOBOT_DATA_DIR"] = str(tmp_path / "imported")
    done = await cli("import", write_json(tmp_path / "post.json", export), "--no-distill")
    assert done.code == 0, done.err
    lines = map(json.loads, (await cli("export")).out.splitlines())
    imported = [line["text"] for line in lines if line["type"] == "message"]
    assert sorted(imported) == sorted([(await live.stored(message)).text for message in said])
    assert (
        "[title: Zephyr printer jams]\n@crew and @Bo: due 2024-03-15 09:30 UTC in #help :party:, see /deploy now"
        " [file: jam.png]"
    ) in imported
