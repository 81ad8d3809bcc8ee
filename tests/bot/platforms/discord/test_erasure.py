"""Edits and deletes reach the store. The client caches no message, so each one here is uncached."""

import pytest

from tests.standins.discord import world
from tests.support import files_holding

WORD = "zanzibarite"


@pytest.fixture
def on_disk(data_dir):
    return lambda word=WORD: bool(files_holding(data_dir, word))


@pytest.mark.parametrize("where", ["channel", "thread", "dm"])
async def test_deleted_message_leaves_no_byte_and_takes_the_stored_reply(
    live, discord, ana, on_disk, answer_with, where
):
    channel = {"channel": discord.general, "thread": discord.thread(discord.general), "dm": discord.dm_channel(ana)}[
        where
    ]
    answer_with(f"Ah, {WORD}.")
    said = await live.ask(ana, channel, f"I collect {WORD}")
    await live.restart()
    assert on_disk()
    discord.delete(said)
    await live.settle()
    assert not on_disk()


async def test_delete_on_the_heels_of_its_message_wins(live, discord, ana, on_disk):
    # An uncached thread makes the message wait for a request, which its deletion does not.
    discord.delete(discord.mention(ana, discord.thread(discord.general, archived=True), f"I collect {WORD}"))
    await live.settle()
    assert not on_disk()


async def test_bulk_delete_takes_only_its_messages(live, discord, ana, on_disk):
    *erasing, kept = [await live.ask(ana, discord.general, text) for text in (f"{WORD} one", f"{WORD} two", "three")]
    discord.delete(*erasing)
    await live.settle()
    assert not on_disk()
    assert await live.stored(kept)


async def test_deleted_reply_of_the_bots_is_erased(live, discord, ana, on_disk, answer_with):
    answer_with(f"Try {WORD}.")
    await live.ask(ana, discord.general, "name a mineral")
    assert on_disk()
    discord.delete(*discord.posts(discord.general))
    await live.settle()
    assert not on_disk()


async def test_edit_replaces_the_old_text_and_gets_no_second_reply(live, discord, ana, on_disk):
    said = await live.ask(ana, discord.general, f"I collect {WORD}")
    discord.edit(said, f"{discord.bot} I collect stamps")
    await live.settle()
    assert not on_disk()
    assert (await live.stored(said)).text == "I collect stamps"
    assert len(discord.posts(discord.general)) == 1


async def test_edit_that_discord_withholds_still_erases_the_old_text(offline, discord, ana, on_disk):
    discord.message_content = False
    await offline.start()
    said = await offline.ask(ana, discord.general, f"I collect {WORD}")
    discord.edit(said, "never mind")
    await offline.settle()
    assert not on_disk()


async def test_pin_changes_nothing_though_a_name_in_the_message_has(live, discord, ana, bo, on_disk, answer_with):
    answer_with(f"Bo collects {WORD} crystals from caves")
    unstored = discord.say(bo, discord.general, f"I think Bo collects {WORD} crystals from caves")
    said = await live.ask(ana, discord.general, f"what does {bo} say?", reply_to=unstored)
    before = await live.stored(said)
    bo.name = "Robert"
    discord.amend(said, pinned=True)
    discord.amend(unstored, pinned=True)
    await live.settle()
    assert await live.stored(said) == before
    assert on_disk()


@pytest.mark.parametrize("marked_as_edited", [False, True])
async def test_file_taken_off_its_message_is_erased(live, discord, ana, on_disk, marked_as_edited):
    said = await live.ask(ana, discord.general, "two notes", files={"a.txt": WORD.encode(), "b.txt": b"pelicans"})
    assert on_disk()
    edited = world.now() if marked_as_edited else None
    discord.amend(said, attachments=said.extra["attachments"][1:], edited_timestamp=edited)
    await live.settle()
    assert not on_disk()
    assert [document.name for document in await live.memory.documents.all()] == ["b.txt"]


async def test_edit_does_not_bring_in_a_message_that_was_never_stored(live, discord, ana, on_disk):
    discord.edit(discord.say(ana, discord.general, "just talk"), f"talk of {WORD}")
    await live.settle()
    assert not on_disk()


@pytest.mark.parametrize("archived", [False, True])
async def test_deleted_thread_is_erased_and_its_channel_stays(live, discord, ana, on_disk, archived):
    kept = await live.ask(ana, discord.general, "a starter")
    thread = discord.thread(discord.general, starter=kept, archived=archived)
    await live.ask(ana, thread, f"I collect {WORD}")
    discord.delete_channel(thread)
    await live.settle()
    assert not on_disk()
    assert await live.stored(kept)


async def test_deleted_channel_is_erased_with_its_threads_and_a_deleted_category_is_not(live, discord, ana, on_disk):
    category = discord.channel("work", type=world.CATEGORY)
    channel = discord.channel("dev", parent=category)
    await live.ask(ana, channel, f"I collect {WORD}")
    await live.ask(ana, discord.thread(channel, members=[ana]), f"more {WORD}")
    discord.delete_channel(category)
    await live.settle()
    assert on_disk()
    discord.delete_channel(channel)
    await live.settle()
    assert not on_disk()


@pytest.mark.parametrize("while_down", [False, True])
async def test_removal_erases_that_server_alone(live, discord, ana, on_disk, while_down):
    await live.ask(ana, discord.general, f"I collect {WORD}")
    elsewhere = (discord.channel("lobby", guild=discord.add_guild()), discord.dm_channel(ana))
    kept = [await live.ask(ana, channel, "hello") for channel in elsewhere]
    if while_down:
        await live.stop()
    discord.remove_bot(discord.guild)
    await (live.start() if while_down else live.settle())
    assert not on_disk()
    assert all([await live.stored(message) for message in kept])


async def test_outage_of_a_server_erases_nothing(live, discord, ana):
    said = await live.ask(ana, discord.general, "hello")
    discord.set_available(discord.guild, False)
    await live.settle()
    await live.restart()
    assert await live.stored(said)
    discord.set_available(discord.guild, True)
    await live.ask(ana, discord.general, "back again")
    assert len(discord.posts(discord.general)) == 2


@pytest.mark.parametrize("where", ["channel", "thread", "dm"])
async def test_deletes_and_edits_during_downtime_are_found(live, discord, ana, on_disk, where):
    channels = {"channel": discord.general, "thread": discord.thread(discord.general), "dm": discord.dm_channel(ana)}
    kept, edited, deleted = [await live.ask(ana, channels[where], text) for text in ("hi", f"a {WORD}", f"b {WORD}")]
    before = await live.stored(kept)
    await live.stop()
    discord.delete(deleted)
    discord.edit(edited, "a stone")
    await live.start()
    assert not on_disk()
    assert (await live.stored(edited)).text == "a stone"
    assert await live.stored(kept) == before


async def test_thread_and_long_quiet_channel_deleted_during_downtime_are_erased(live, discord, ana, on_disk, clock):
    await live.ask(ana, thread := discord.thread(discord.general), f"a {WORD}")
    await live.ask(ana, channel := discord.channel("old"), "b quartzite")
    await live.stop()
    discord.delete_channel(thread)
    await live.start()
    assert not on_disk()
    await live.stop()
    clock.skip(days=30)
    await live.memory.workspaces.set_heard("discord", clock())
    discord.delete_channel(channel)
    await live.start()
    assert not on_disk("quartzite")


@pytest.mark.parametrize("doubt", ["no history", "hidden", "unlisted", "no intent", "scrolled away", "refused"])
async def test_message_that_merely_cannot_be_seen_after_downtime_is_kept(live, discord, ana, doubt):
    await live.set_mode(channel := discord.channel("dev"), "listen")
    said = await live.say(ana, channel, "still here")
    await live.stop()
    match doubt:
        case "no history":
            discord.update(channel, overwrites={discord.bot: (0, world.HISTORY)})
        case "hidden" | "unlisted":
            discord.restrict(channel, [ana], bot=False)
            discord.guild.channels = [discord.general] if doubt == "unlisted" else discord.guild.channels
        case "no intent":
            discord.message_content = False
        case "scrolled away":
            channel.messages += [world.Message(channel, discord.bot, "noise") for _ in range(100)]
        case "refused":
            discord.rest.fail("GET", "/messages", 403, times=5)
    await live.start()
    assert (await live.stored(said)).text == "still here"
