"""The welcome's panel, and when it is offered."""

from datetime import timedelta

from bot.chat.access import LISTENING_NOTICE
from bot.chat.welcome import GREETING
from memory.records.policy import Mode
from tests.bot.commands.views import MOD, action, appoint_mods, texts
from tests.standins.platform import ADMIN, ANA, GENERAL, RANDOM, dm, place
from tests.support import ROOT

CHOICES = {"listen": "general", "mode": "off", "roles": "mods", "trusted": "general", "history": "none"}


async def panel(chat, person=ADMIN):
    return await chat.press(person, action(await chat.command(person, "/memory-admin welcome"), "Set me up"))


async def test_panel_sets_modes_and_trust_and_tells_the_channel(chat, memory):
    done = await chat.press(ADMIN, (await panel(chat)).action, CHOICES)
    assert texts(done) == ["#general", "I store nothing and never reply", "admins, @Moderators, #general"]
    assert [(post.place, post.text) for post in chat.platform.posts] == [(GENERAL, LISTENING_NOTICE)]
    said = [
        await chat.overhear(ANA, "Hi", GENERAL),
        await chat.say(ANA, "Hi", RANDOM),
        await chat.say(ANA, "Hi", dm(ANA)),
    ]
    assert [bool(await memory.messages.find(each.place, each.id)) for each in said] == [True, False, True]
    assert (await memory.workspaces.policy("w")).mode_of(dm(ANA), Mode.LISTEN) is Mode.LISTEN


async def test_panel_starts_as_things_stand_and_takes_off_only_what_was_unpicked(chat, memory):
    await chat.press(ADMIN, (await panel(chat)).action, CHOICES)
    for line in ("channel #random chat", "channel #quiet addressed"):
        await chat.command(ADMIN, f"/memory-admin {line}")
    form = await panel(chat)
    filled = {field.name: field.value for field in form.fields}
    assert filled == CHOICES | {"listen": "general random"}
    await chat.press(ADMIN, form.action, filled | {"listen": "random", "roles": ""})
    policy = await memory.workspaces.policy("w")
    assert policy.modes == {"random": Mode.CHAT, "quiet": Mode.ADDRESSED}
    assert (policy.trusted_groups, policy.trusted_channels) == ((), ("general",))


async def test_member_is_refused_politely_and_an_appointed_admin_is_not(chat, memory):
    form = await panel(chat)
    for refused in (await chat.press(ANA, "form welcome"), await chat.press(ANA, form.action, CHOICES)):
        assert refused.text.startswith("Only an admin can set me up, but thank you.")
    assert "Nothing was changed" in (await chat.press(ADMIN, form.action, CHOICES | {"roles": "w"})).text
    assert (await memory.workspaces.policy("w")).modes == {}
    await appoint_mods(chat)
    assert "I am set up" in (await chat.press(MOD, form.action, CHOICES)).text


async def test_greeting_comes_once_and_again_after_a_removal(chat, clock):
    async def greetings():
        await chat.bot.workspace_joined(GENERAL, clock())
        await chat.bot.idle(writes=False)
        return sum(post.text == GREETING for post in chat.platform.posts)

    assert [await greetings(), await greetings()] == [1, 1]
    await chat.bot.workspace_left("w")
    assert await greetings() == 2


async def test_workspace_that_an_earlier_release_served_is_not_greeted(chat, memory, clock):
    await chat.say(ANA, "Hi")
    await memory.workspaces.set_heard("test", clock())
    [migration] = ROOT.glob("memory/store/sqlite/migrations/*_welcomes.sql")
    for statement in migration.read_text().split(";")[:-1]:
        await memory.db.write(lambda db, sql=statement: db.execute(sql).rowcount)
    hour = timedelta(hours=1)
    for workspace, joined in (("w", clock() + hour), ("silent", clock() - hour), ("new", clock() + hour)):
        await chat.bot.workspace_joined(place("general", workspace=workspace), joined)
    await chat.bot.idle(writes=False)
    assert [post.place.workspace for post in chat.platform.posts if post.text == GREETING] == ["new"]


async def test_panel_can_be_filled_in_at_a_terminal(cli):
    typed = ["/memory-admin welcome", "/press form welcome", "#general, #faq", "", "#faq", "none", "/memory help"]
    done = await cli("chat", stdin="\n".join(typed))
    assert all(part in done.out for part in ("I listen in: #general, #faq", "I trust: admins, #faq", "mode is listen"))
