from datetime import UTC, datetime, timedelta, timezone

from memory import Message, Place
from memory.store import messages


async def test_a_message_keeps_the_offset_of_its_time(memory):
    zones = [UTC, timezone(timedelta(hours=-3, minutes=-30))]
    said = [Message(Place("w", "c"), str(zone), "ana", datetime(2025, 3, 1, tzinfo=zone), "Tomorrow") for zone in zones]
    stored = (await memory.messages.add(said, live=False)).stored
    assert await memory.db.read(messages.offsets, stored) == {stored[1]: -12600}
