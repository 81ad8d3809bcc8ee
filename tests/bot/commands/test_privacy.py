import json

from memory.records.entries import Visibility
from tests.bot.commands.views import MOD, action, appoint_mods, only_in_secret, texts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, dm, place
from tests.support import files_holding

WORD = "Zyxwomblat"
OWN_WORKSPACE = place("7", Visibility.DM, workspace="dm-7")


def lines(view):
    return [json.loads(line) for line in view.file.data.splitlines()]


async def test_forget_me_previews_the_shared_facts_and_erases_only_when_confirmed(chat, data_dir):
    await chat.say(ANA, f"My street is {WORD}.")
    await chat.say(ANA, "The database of billing is Postgres.")
    await chat.command(BO, "/memory set city Rome")
    preview = await chat.command(ANA, "/memory forget-me")
    assert [(row.label, row.text) for row in preview.rows] == [("billing · database", "Postgres")]
    assert "2 facts" in preview.text
    assert files_holding(data_dir, WORD)
    await chat.press(ANA, action(preview, "Forget me"))
    assert files_holding(data_dir, WORD) == files_holding(data_dir, ANA.id) == []
    assert texts(await chat.command(BO, "/memory show")) == ["Rome"]


async def test_in_a_dm_of_its_own_workspace_ones_data_is_that_of_every_workspace(chat, data_dir):
    await chat.say(ANA, f"My street is {WORD}.")
    await chat.say(ANA, f"{WORD} is loud", place("general", workspace="other"))
    exported = lines(await chat.command(ANA, "/memory export", OWN_WORKSPACE))
    assert {line["workspace"] for line in exported if line["type"] == "message"} == {"w", "other"}
    await chat.command(ANA, "/memory forget-me confirm", OWN_WORKSPACE)
    assert files_holding(data_dir, WORD) == []


async def test_forget_me_in_one_workspace_leaves_the_others(chat):
    other = place("general", workspace="other")
    await chat.command(ANA, "/memory set city Oslo", other)
    await chat.command(ANA, "/memory forget-me confirm")
    assert texts(await chat.command(ANA, "/memory show", other)) == ["Oslo"]


async def test_nothing_is_stored_between_opting_out_and_in(chat, data_dir):
    await chat.command(ANA, "/memory opt-out")
    await chat.say(ANA, f"My street is {WORD}.")
    assert "opted out" in (await chat.command(ANA, f"/memory set street {WORD}")).text
    assert "Not saved" in (await chat.command(ADMIN, f"/memory-admin set <@{ANA.id}> street {WORD}")).text
    assert files_holding(data_dir, WORD) == []
    await chat.command(ANA, "/memory opt-in")
    await chat.say(ANA, "My city is Oslo.")
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]
    assert "had not" in (await chat.command(ANA, "/memory opt-in")).text


async def test_opting_in_to_one_server_leaves_a_dms_opt_out_in_force_in_the_others(chat, memory, data_dir):
    async def out():
        return [await memory.erasure.opted_out(each, ANA.id) for each in ("w", "other", "dm-7")]

    await chat.command(ANA, "/memory opt-out", OWN_WORKSPACE)
    meanwhile = await chat.say(ANA, f"My street is {WORD}.")
    assert "still holds elsewhere" in (await chat.command(ANA, "/memory opt-in")).text
    assert await out() == [False, True, True]
    await memory.add([meanwhile.stored()])
    await chat.say(ANA, f"My street is {WORD}.", place("general", workspace="other"))
    await chat.say(ANA, "My city is Oslo.")
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]
    assert files_holding(data_dir, WORD) == []
    await chat.command(ANA, "/memory opt-out", OWN_WORKSPACE)
    assert await out() == [True] * 3
    await chat.command(ANA, "/memory opt-in", OWN_WORKSPACE)
    assert await out() == [False] * 3


async def test_export_has_ones_own_words_everywhere_and_nobody_elses(chat):
    await chat.say(ANA, "My city is Oslo.", SECRET)
    await chat.say(BO, "My city is Rome.")
    await chat.command(ADMIN, f"/memory-admin set <@{ANA.id}> team Payments")
    await chat.command(ADMIN, f"/memory-admin set <@{ANA.id}> warning Spam", SECRET)
    chat.platform.prove = only_in_secret(ADMIN)
    exported = lines(await chat.command(ANA, "/memory export"))
    assert [(line["type"], line.get("value") or line.get("text")) for line in exported] == [
        ("person", None),
        ("fact", "Oslo"),
        ("fact", "Payments"),
        ("message", "My city is Oslo."),
    ]


async def test_purge_of_a_member_lets_the_admin_adopt_a_decision_first(chat, data_dir):
    await chat.say(ANA, f"My street is {WORD}.")
    await chat.say(ANA, "The database of billing is Postgres.", RANDOM)
    preview = await chat.command(ADMIN, "/memory-admin purge @Ana")
    await chat.press(ADMIN, action(preview, "Adopt"))
    assert files_holding(data_dir, WORD)
    await chat.command(ADMIN, preview.text.partition("To go ahead: ")[2].splitlines()[0])
    assert files_holding(data_dir, WORD) == files_holding(data_dir, ANA.id) == []
    assert texts(await chat.command(BO, "/memory show shared")) == ["Postgres"]


async def test_purge_of_a_channel_leaves_the_others(chat, data_dir):
    await chat.say(ANA, "My city is Oslo.")
    await chat.say(ANA, f"My street is {WORD}.", RANDOM)
    preview = await chat.command(ADMIN, "/memory-admin purge #random")
    assert "2 messages, 1 fact" in preview.text
    await chat.press(ADMIN, action(preview, "Purge"))
    assert files_holding(data_dir, WORD) == []
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]


async def test_appointed_admin_cannot_purge(chat):
    await appoint_mods(chat)
    await chat.command(ANA, "/memory set city Oslo")
    assert "appointed admin cannot" in (await chat.command(MOD, "/memory-admin purge @Ana confirm")).text
    assert texts(await chat.command(MOD, "/memory-admin show @Ana")) == ["Oslo"]


async def test_member_is_the_admin_of_their_dm_and_of_nothing_else(chat, memory, data_dir):
    await chat.say(BO, "We launch the rocket in spring", GENERAL)
    await chat.say(ANA, f"I walked along {WORD} with the dog", dm(ANA))
    await memory.consolidate()
    (entry,) = texts(await chat.command(ANA, "/memory-admin journal", dm(ANA)))
    assert WORD in entry
    for line in ("purge <@u-bo> confirm", "purge <#general> confirm"):
        assert "only this DM" in (await chat.command(ANA, f"/memory-admin {line}", dm(ANA))).text
    for line in ("config persona Be rude", "set @Bo city Rome", "channel <#general> off"):
        assert "Only an admin" in (await chat.command(ANA, f"/memory-admin {line}", dm(ANA))).text
    await chat.command(ANA, "/memory-admin purge confirm", dm(ANA))
    assert files_holding(data_dir, WORD) == []
    assert texts(await chat.command(BO, "/memory journal"))
