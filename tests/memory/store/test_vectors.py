from datetime import timedelta

from memory import Message, Place


async def test_one_batch_links_each_conversations_new_messages_to_its_own_earlier_ones(memory, clock):
    start = clock()

    async def store(*lines):
        """Each line has its channel, its second, its author and its text."""
        said = [
            Message(Place("w", channel), text, author, start + timedelta(seconds=second), text, author)
            for channel, second, author, text in lines
        ]
        await memory.messages.add(said, live=True)
        await memory.index.catch_up()

    await store(("a", 0, "Ana", "which glaze?"), ("a", 1, "Cy", "lunch?"), ("b", 1, "Di", "is the build red?"))
    await store(
        ("a", 2, "Bo", "Ana, tenmoku"),
        ("b", 2, "Ed", "yes"),
        ("b", 2, "Di", "since when?"),
        ("c", 2, "Flo", "anyone here?"),
    )
    sql = """SELECT r.text, earlier.text FROM vectors v JOIN records r ON r.id = v.record_id
             LEFT JOIN records earlier ON earlier.id = v.follows"""
    assert await memory.db.read(lambda db: {row[0]: row[1] for row in db.execute(sql)}) == {
        "which glaze?": None,
        "lunch?": "which glaze?",
        "Ana, tenmoku": "which glaze?",
        "is the build red?": None,
        "yes": "is the build red?",
        "since when?": "yes",
        "anyone here?": None,
    }
