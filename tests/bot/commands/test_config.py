from dataclasses import replace

import pytest

from bot.chat.access import LISTENING_NOTICE
from memory.records.entries import Visibility
from memory.records.policy import Policy
from tests.bot.commands.views import MOD, action, appoint_mods, only_in_secret, texts
from tests.standins.model import Reply
from tests.standins.parrot import reply_prompts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, RANDOM, SECRET, place
from tests.support import files_holding


@pytest.mark.parametrize(
    ("change", "chosen", "reset"),
    [
        ("model org/big:7b", {"model": "org/big:7b"}, "model default"),
        ("quiet-minutes 2.5", {"quiet_seconds": 150}, "quiet-minutes default"),
        ("retention-days 30 confirm", {"retention_days": 30}, "retention-days default"),
        ("learn-unasked OFF", {"learn_unasked": False}, "learn-unasked on"),
        ("digest here", {"digest_channel": "general"}, "digest off"),
        ("add-admins <&r1>", {"admin_groups": ("r1",)}, "remove-admins <&r1>"),
        ("allow-integration <@B1>", {"integrations": ("B1",)}, "block-integration B1"),
    ],
)
async def test_setting_is_changed_and_reset(chat, memory, change, chosen, reset):
    await chat.command(ADMIN, f"/memory-admin config {change}")
    assert await memory.workspaces.policy("w") == Policy(**chosen)
    await chat.command(ADMIN, f"/memory-admin config {reset}")
    assert await memory.workspaces.policy("w") == Policy()


async def test_bad_value_changes_nothing(chat, memory):
    bad = ["quiet-minutes 0", "quiet-minutes nan", "quiet-minutes -5", "retention-days 1e9 confirm", "model a b"]
    bad += ["learn-unasked maybe", "digest soon", "add-admins mods", "add-admins <&w>", "remove-admins <&r9>"]
    for change in (*bad, f"persona {'x' * 2001}", "retention-days confirm", "persnoa Be brief", "value:5"):
        assert not (await chat.command(ADMIN, f"/memory-admin config {change}")).text.startswith("Saved")
    assert await memory.workspaces.policy("w") == Policy()


async def test_appointed_admin_cannot_change_the_model_the_retention_or_who_is_appointed(chat, memory):
    await appoint_mods(chat)
    for change in ("model big", "retention-days 1 confirm", "add-admins <&r2>", "remove-admins <&mods>"):
        assert "appointed admin cannot" in (await chat.command(MOD, f"/memory-admin config {change}")).text
    await chat.command(MOD, "/memory-admin config quiet-minutes 5")
    assert await memory.workspaces.policy("w") == Policy(admin_groups=("mods",), quiet_seconds=300)


async def test_admin_of_their_own_dm_sets_a_persona_but_not_the_model(chat, memory):
    own = place("7", Visibility.DM, workspace="dm-7")
    assert "operator chooses" in (await chat.command(ANA, "/memory-admin config model big", own)).text
    assert texts(await chat.command(ANA, "/memory-admin config persona Be brief", own)) == ["Be brief"]
    assert await memory.workspaces.policy("dm-7") == Policy()


async def test_persona_from_the_form_reaches_the_prompt(chat, model_server):
    form = await chat.press(ADMIN, action(await chat.command(ADMIN, "/memory-admin config"), "Edit the persona"))
    await chat.press(ADMIN, form.action, {"value": "You are a pirate."})
    await chat.say(ANA, "Hello")
    assert "You are a pirate." in reply_prompts(model_server)[-1]
    assert texts(await chat.command(ADMIN, "/memory-admin config persona default")) == ["default"]


async def test_shorter_retention_erases_only_once_confirmed(chat, memory, clock, data_dir):
    await chat.say(ANA, "Zyxwomblat is loud")
    clock.skip(days=3)
    asked = await chat.command(ADMIN, "/memory-admin config retention-days 2")
    await memory.upkeep.expire()
    assert files_holding(data_dir, "Zyxwomblat is")
    await chat.press(ADMIN, action(asked, "Erase"))
    await memory.upkeep.expire()
    assert files_holding(data_dir, "Zyxwomblat is") == []


async def test_listening_is_announced_once_and_stores_what_is_overheard(chat):
    await chat.overhear(ANA, "the first zeppelin")
    for _ in range(2):
        await chat.command(ADMIN, "/memory-admin channel listen", replace(GENERAL, thread="t1"))
    await chat.overhear(ANA, "the second zeppelin")
    assert [(post.place, post.text) for post in chat.platform.posts] == [(GENERAL, LISTENING_NOTICE)]
    assert texts(await chat.command(BO, "/memory search zeppelin")) == ["the second zeppelin"]


async def test_channel_follows_its_category_once_its_own_mode_is_removed(chat):
    here = replace(RANDOM, category="fun")
    for line in ("<#fun> off", "<#random> chat"):
        await chat.command(ADMIN, f"/memory-admin channel {line}")
    assert "is chat" in (await chat.command(ADMIN, "/memory-admin channel", here)).text
    await chat.command(ADMIN, "/memory-admin channel default", here)
    assert "is off" in (await chat.command(ADMIN, "/memory-admin channel", here)).text


async def test_listening_without_the_intent_names_the_cure(chat):
    chat.platform.can_overhear = False
    assert "Message Content" in (await chat.command(ADMIN, "/memory-admin channel listen")).text


async def test_channel_lists_those_that_feed_it(chat):
    chat.platform.prove = only_in_secret(ADMIN)
    for where in (GENERAL, RANDOM, SECRET):
        await chat.say(ANA, "Hello", where)
    assert texts(await chat.command(ADMIN, "/memory-admin channel")) == ["#random"]
    assert texts(await chat.command(ADMIN, "/memory-admin channel #secret")) == ["#general", "#random"]


async def test_consolidate_summarises_this_workspace_and_stats_count_it(chat):
    await chat.say(ANA, "My city is Oslo.")
    await chat.say(BO, "My city is Rome.", place("general", workspace="other"))
    assert "1 conversation into 1 journal entry" in (await chat.command(ADMIN, "/memory-admin consolidate")).text
    counts = {row.label: row.text for row in (await chat.command(ADMIN, "/memory-admin stats")).rows}
    assert [counts[name] for name in ("Messages", "Versions of facts", "Journal entries", "People")] == list("2111")
    assert not (await chat.command(BO, "/memory journal", place("general", workspace="other"))).rows


async def test_failed_consolidation_stays_pending_and_shows_in_stats(chat, model_server):
    await chat.say(ANA, "We moved the launch to spring")
    model_server.script = lambda body: Reply(text="no JSON here")
    assert "1 still pending" in (await chat.command(ADMIN, "/memory-admin consolidate")).text
    assert "Failing" in [row.label for row in (await chat.command(ADMIN, "/memory-admin stats")).rows]
