from bot.protocol.events import Caller
from tests.bot.commands.views import action, only_in_secret, texts
from tests.standins.platform import ADMIN, ANA, BO, RANDOM, SECRET, dm
from tests.standins.scripts import obliging
from tests.support import files_holding


async def shown(chat, person=ANA, what=""):
    return texts(await chat.command(person, f"/memory show {what}"))


async def test_fact_is_set_shown_and_forgotten_down_to_the_bytes(chat, data_dir):
    assert "everyone can read #general" in (await chat.command(ANA, '/memory set "fav editor" Zyxomacs 29')).text
    assert await shown(chat) == ["Zyxomacs 29"]
    assert await shown(chat, BO) == []
    assert "Forgotten" in (await chat.command(ANA, "/memory forget favorite editor")).text
    assert await shown(chat) == []
    assert files_holding(data_dir, "Zyxomacs") == []


async def test_fact_set_in_a_dm_stays_out_of_a_channels_prompt(chat):
    assert "you alone" in (await chat.command(ANA, "/memory set city Oslo", dm(ANA))).text
    await chat.say(ANA, "What is my city?")
    assert "Oslo" not in chat.last_post
    assert await shown(chat) == ["Oslo"]


async def test_refused_value_is_not_claimed_saved(chat):
    assert (await chat.command(ANA, "/memory set password hunter2")).text.startswith("Not saved")
    assert await shown(chat) == []


async def test_mention_in_a_value_is_stored_as_a_name(chat):
    await chat.command(BO, "/memory set city Rome")
    await chat.command(ANA, f"/memory set owner <@{BO.id}> in <#general> about:billing")
    assert await shown(chat, what="billing") == ["@Bo in #general"]


async def test_history_lists_versions_and_marks_the_current_one(chat):
    await chat.say(ANA, "My employer is Initech.")
    await chat.command(ANA, "/memory set employer Globex")
    view = await chat.command(ANA, "/memory history employer")
    assert [(row.text, "current" in row.note) for row in view.rows] == [("Globex", True), ("Initech", False)]
    assert view.rows[1].link == "https://chat.example/general/m1"


async def test_mistyped_key_gets_the_nearest_one_and_erases_nothing(chat):
    await chat.command(ANA, "/memory set timezone UTC")
    assert "Did you mean timezone?" in (await chat.command(ANA, "/memory forget timezoen")).text
    assert await shown(chat) == ["UTC"]
    await chat.command(ANA, "/memory set owner Ana about:billing")
    assert 'Did you mean owner about:"billing"?' in (await chat.command(ANA, "/memory forget owner")).text


async def test_undo_brings_the_old_value_back_and_consolidation_does_not_redo_it(chat, memory):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.say(ANA, "My city is Bergen.")
    await chat.command(BO, "/memory set city Rome")
    assert "It is now: Oslo" in (await chat.command(ANA, "/memory undo")).text
    await memory.consolidate()
    assert await shown(chat) == ["Oslo"]
    assert await shown(chat, BO) == ["Rome"]


async def test_undo_takes_only_the_named_fact_and_only_ones_own(chat):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(ANA, "/memory set editor vim")
    await chat.command(BO, "/memory set owner Bo about:billing")
    await chat.command(ANA, "/memory undo city")
    assert await shown(chat) == ["vim"]
    assert "nothing to undo" in (await chat.command(ANA, "/memory undo owner about:billing")).text


async def test_forget_reaches_a_key_that_was_only_rejected(chat, data_dir):
    await chat.say(ANA, "Look what Bo wrote:\n> my street is Zyxwomblat.")
    assert await shown(chat) == []
    assert "Forgotten" in (await chat.command(ANA, "/memory forget street")).text
    assert files_holding(data_dir, "Zyxwomblat") == []


async def test_forget_reaches_a_key_that_only_waits(chat, data_dir):
    await chat.say(ANA, "I think my street is Zyxwomblat, but I'm not sure.")
    assert (await chat.command(ADMIN, "/memory-admin review")).rows
    await chat.command(ANA, "/memory forget street")
    assert not (await chat.command(ADMIN, "/memory-admin review")).rows
    assert files_holding(data_dir, "Zyxwomblat") == []


async def test_member_forgets_a_shared_fact_only_if_it_is_theirs_alone(chat):
    await chat.command(ANA, "/memory set owner Ana about:billing")
    assert "only an admin" in (await chat.command(BO, "/memory forget owner about:billing")).text
    assert "Forgotten" in (await chat.command(ANA, "/memory forget owner about:billing")).text


async def test_admin_edits_any_members_fact(chat):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(ADMIN, "/memory-admin set @Ana city Bergen")
    assert texts(await chat.command(ADMIN, "/memory-admin show @Ana")) == await shown(chat) == ["Bergen"]
    await chat.command(ADMIN, "/memory-admin forget @Ana city")
    assert await shown(chat) == []
    assert "Say whom" in (await chat.command(ADMIN, "/memory-admin set city Rome")).text


async def test_locked_fact_yields_to_no_member_until_it_is_unlocked(chat, model_server):
    model_server.script = obliging()
    await chat.command(ANA, "/memory set team Payments")
    await chat.command(ADMIN, "/memory-admin lock @Ana team")
    assert "waits" in (await chat.command(ANA, "/memory set team Search")).text
    for line in ("/memory forget team", "/memory undo"):
        assert "locked" in (await chat.command(ANA, line)).text
    await chat.say(ANA, "forget my team")
    assert "locked" in chat.last_post
    assert await shown(chat) == ["Payments"]
    await chat.command(ADMIN, "/memory-admin unlock @Ana team")
    await chat.command(ANA, "/memory set team Search")
    assert await shown(chat) == ["Search"]


async def test_lock_holds_here_though_the_admin_sees_a_newer_value(chat):
    chat.platform.prove = only_in_secret(ADMIN, BO)
    await chat.command(ANA, "/memory set owner Ana about:billing")
    await chat.command(BO, "/memory set owner Bo about:billing", SECRET)
    await chat.command(ADMIN, "/memory-admin lock owner about:billing")
    assert "waits" in (await chat.command(ANA, "/memory set owner Cy about:billing")).text


async def test_adopted_fact_outlives_its_speaker_and_keeps_its_audience(chat):
    chat.platform.prove = only_in_secret(ADMIN, ANA)
    await chat.say(ANA, "The database of billing is Postgres.", SECRET)
    await chat.command(ADMIN, "/memory-admin adopt database about:billing")
    await chat.command(ANA, "/memory forget-me confirm")
    assert await shown(chat, ADMIN, "billing") == ["Postgres"]
    assert await shown(chat, BO, "billing") == []


async def test_nothing_is_stored_or_posted_where_the_bot_is_off(chat):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(ADMIN, "/memory-admin channel <#random> off")
    for line in ("/memory set city Rome", "/memory share show"):
        assert "switched off" in (await chat.command(ANA, line, RANDOM)).text
    assert await shown(chat) == ["Oslo"]
    assert not chat.platform.posts


async def test_home_adds_edits_and_forgets_through_forms_and_buttons(chat):
    here = dm(ANA)
    form = await chat.press(ANA, action(await chat.bot.commands.home(Caller(here, ANA)), "Add"), where=here)
    await chat.press(ANA, form.action, {"key": "city", "value": "Oslo"}, here)
    form = await chat.press(ANA, action(await chat.bot.commands.home(Caller(here, ANA)), "Edit city"), where=here)
    assert form.fields[0].value == "Oslo"
    await chat.press(ANA, form.action, {"value": "Bergen"}, here)
    asked = await chat.press(ANA, action(await chat.bot.commands.home(Caller(here, ANA)), "Forget city"), where=here)
    assert await shown(chat) == ["Bergen"]
    await chat.press(ANA, action(asked, "Forget it"), where=here)
    assert await shown(chat) == []
    assert "gone" in (await chat.press(ANA, form.action, {"value": "Bodø"}, here)).text


async def test_edit_keeps_the_facts_audience_wherever_it_is_pressed(chat):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(ANA, "/memory set street Storgata", dm(ANA))
    view = await chat.command(ANA, "/memory show")
    city = await chat.press(ANA, action(view, "Edit city"), where=dm(ANA))
    assert city.fields[0].label == "Value, for #general"
    await chat.press(ANA, city.action, {"value": "Bergen"}, dm(ANA))
    await chat.press(ANA, (await chat.press(ANA, action(view, "Edit street"))).action, {"value": "Kirkegata"})
    assert texts(await chat.command(ADMIN, "/memory-admin show @Ana")) == ["Bergen"]
    assert await shown(chat) == ["Bergen", "Kirkegata"]


async def test_anothers_buttons_do_nothing_for_a_member(chat):
    await chat.command(ANA, "/memory set city Oslo")
    for button in (await chat.command(ANA, "/memory show")).rows[0].buttons:
        assert "Only an admin" in (await chat.press(BO, button.action)).text
