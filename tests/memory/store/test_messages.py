from datetime import UTC, datetime, timedelta, timezone

from memory import Message, Place, Visibility
from memory.store import messages


async def test_a_message_keeps_the_offset_of_its_time(memory):
    zones = [UTC, timezone(timedelta(hours=-3, minutes=-30))]
    said = [Message(Place("w", "c"), str(zone), "ana", datetime(2025, 3, 1, tzinfo=zone), "Tomorrow") for zone in zones]
    stored = (await memory.messages.add(said, live=False)).stored
    assert await memory.db.read(messages.offsets, stored) == {stored[1]: -12600}


async def test_a_batch_tells_stored_and_repeated_messages_from_new_ones_by_channel(memory):
    def said(channel, id_, thread=""):
        return Message(Place("w", channel, thread), id_, "ana", datetime(2025, 1, 1, tzinfo=UTC), "Hello")

    odd = ['a"b\\', "ü\n😀", "07"]
    await memory.messages.add([said("a", id_) for id_ in odd], live=False)
    batch = [*(said("a", id_) for id_ in odd), said("a", "07", "t"), said("a", "7"), said("b", "07"), said("b", "07")]
    added = await memory.messages.add(batch, live=False)
    assert (len(added.stored), added.known) == (2, 5)


async def test_no_later_message_of_an_imported_batch_widens_its_channel_again(memory):
    def said(number, channel, visibility):
        return Message(Place("w", channel, "", visibility), str(number), "ana", datetime(2025, 1, 1, tzinfo=UTC), "Hi")

    await memory.messages.add([said(0, channel, Visibility.PUBLIC) for channel in "ab"], live=False)
    batch = [said(1, "a", Visibility.ISOLATED), said(2, "b", Visibility.PUBLIC), said(3, "a", Visibility.PRIVATE)]
    await memory.messages.add(batch, live=False)
    stored = await memory.workspaces.channels("w")
    assert [place.visibility for place in stored] == [Visibility.ISOLATED, Visibility.PUBLIC]
