import pytest

from bot.app import Bot
from bot.chat.access import Access
from bot.commands.review import ReviewDigest
from bot.protocol.events import Person
from bot.protocol.platform import PlatformError
from tests.bot.commands.views import action, only_in_secret, texts
from tests.standins.platform import ADMIN, ANA, BO, GENERAL, SECRET, MemoryPlatform, dm
from tests.support import serving, until


@pytest.fixture
def digest(chat, memory):
    return ReviewDigest(memory, chat.platform, Access(memory, chat.platform))


async def dispute(chat, value="Bo", where=GENERAL):
    await chat.command(ADMIN, "/memory-admin set owner Ana about:billing")
    assert "waits" in (await chat.command(BO, f"/memory set owner {value} about:billing", where)).text
    return await chat.command(ADMIN, "/memory-admin review")


async def owner(chat, person=BO):
    return texts(await chat.command(person, "/memory show billing"))


async def test_accepted_write_overrules_the_admins_value_and_inherits_its_lock(chat):
    queue = await dispute(chat)
    assert texts(queue) == ["Bo (now: Ana)"]
    await chat.command(ADMIN, "/memory-admin lock owner about:billing")
    done = await chat.press(ADMIN, action(queue, "Accept"))
    assert not done.rows
    (row,) = (await chat.command(BO, "/memory show billing")).rows
    assert row.text == "Bo"
    assert "locked" in row.note
    assert "No write" in (await chat.press(ADMIN, action(queue, "Reject"))).text


async def test_accepted_write_keeps_the_audience_of_where_it_was_said(chat):
    chat.platform.prove = only_in_secret(ADMIN, BO)
    await chat.press(ADMIN, action(await dispute(chat, where=SECRET), "Accept"))
    assert (await owner(chat, BO), await owner(chat, ANA)) == (["Bo"], ["Ana"])


async def test_accepted_write_goes_with_its_message(chat):
    said = await chat.say(ANA, "I think my city is Oslo, but I'm not sure.")
    await chat.press(ADMIN, action(await chat.command(ADMIN, "/memory-admin review"), "Accept"))
    assert texts(await chat.command(ANA, "/memory show")) == ["Oslo"]
    await chat.delete(said)
    assert texts(await chat.command(ANA, "/memory show")) == []


async def test_rejected_write_does_not_come_back_with_consolidation(chat, memory):
    await chat.say(ANA, "I think my city is Oslo, but I'm not sure.")
    number = (await chat.command(ADMIN, "/memory-admin review")).rows[0].label.partition(".")[0]
    await chat.command(ADMIN, f"/memory-admin review reject {number}")
    await memory.consolidate()
    assert not (await chat.command(ADMIN, "/memory-admin review")).rows
    assert texts(await chat.command(ANA, "/memory show")) == []


async def test_write_of_someone_who_has_since_opted_out_cannot_be_accepted(chat):
    queue = await dispute(chat)
    await chat.command(BO, "/memory opt-out")
    assert "opted out" in (await chat.press(ADMIN, action(queue, "Accept"))).text
    assert await owner(chat) == ["Ana"]


async def test_member_cannot_overrule_an_admin_from_their_own_dm(chat):
    assert not (await dispute(chat, where=dm(BO))).rows
    queue = await chat.command(BO, "/memory-admin review", dm(BO))
    assert "overrule" in (await chat.press(BO, action(queue, "Accept"), where=dm(BO))).text
    assert await owner(chat) == ["Ana"]


async def test_digest_tells_once_a_day_of_new_writes_that_its_channel_can_read(chat, clock, digest):
    chat.platform.prove = only_in_secret(ADMIN, BO)
    await dispute(chat, "Hidden", SECRET)
    await dispute(chat, "First")
    await digest.post_due()
    assert not chat.platform.posts
    await chat.command(ADMIN, "/memory-admin config digest <#mods>")
    await digest.post_due()
    await dispute(chat, "Second")
    await digest.post_due()
    for _ in range(2):
        clock.skip(days=1)
        await digest.post_due()
    told = [[word for word in ("Hidden", "First", "Second") if word in post.text] for post in chat.platform.posts]
    assert told == [["First"], ["Second"]]
    assert {(post.place.channel, post.text[:11]) for post in chat.platform.posts} == {("mods", "1 new write")}


async def test_running_bot_posts_the_digest_by_itself(chat, memory):
    await chat.command(ADMIN, "/memory-admin config digest <#mods>")
    await dispute(chat, "First")
    async with serving(Bot(memory, platform := MemoryPlatform())):
        (post,) = await until(lambda: platform.posts)
    assert "First" in post.text


async def test_digest_that_could_not_be_posted_is_tried_again(chat, clock, digest, monkeypatch):
    async def refuse(*_):
        raise PlatformError("No access.")

    await chat.command(ADMIN, "/memory-admin config digest <#mods>")
    await dispute(chat, "First")
    with monkeypatch.context() as patch:
        patch.setattr(chat.platform, "post", refuse)
        await digest.post_due()
    clock.skip(days=1)
    await digest.post_due()
    assert "First" in chat.last_post


async def test_audit_says_what_was_rejected_and_why_without_a_credential(chat):
    await chat.say(ANA, "My city is Oslo.")
    await chat.command(ANA, "/memory set password hunter2")
    view = await chat.command(ADMIN, "/memory-admin audit")
    assert texts(view) == ["(not kept)", "Oslo"]
    assert "noted from a message; saved" in view.rows[1].note
    (row,) = (await chat.press(ADMIN, action(view, "Rejected"))).rows
    assert "password" in row.note


async def test_audit_says_who_edited_what_until_that_is_erased(chat):
    await chat.command(ANA, "/memory set team Search")
    await chat.command(ADMIN, "/memory-admin lock @Ana team")
    (row,) = (await chat.command(ADMIN, "/memory-admin audit edits")).rows
    assert (row.label, row.text) == ("Ada", "locked team of Ana")
    await chat.command(ANA, "/memory forget-me confirm")
    edits = texts(await chat.command(ADMIN, "/memory-admin audit edits"))
    assert edits == ["asked to be forgotten", "locked"]


async def test_setting_changed_in_a_dm_is_in_every_admins_audit_and_no_members(chat):
    await chat.command(ADMIN, "/memory-admin config add-admins <&mods>", dm(ADMIN))
    other = Person("u-other", "Otto", is_admin=True)
    assert texts(await chat.command(other, "/memory-admin audit edits")) == ["changed the setting add-admins"]
    assert texts(await chat.command(BO, "/memory-admin audit edits", dm(BO))) == []
