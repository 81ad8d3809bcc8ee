"""Erasure is exact and its upkeep in proportion, through the installed command on Discord."""

import random

from tests.bot.platforms.discord.live import running
from tests.memory.api.erasure.community import EXCHANGES, NAMES, marked
from tests.standins.model import default_script, schema_name
from tests.support import files_holding, until


async def test_no_marked_word_survives_and_unrelated_replies_stay_whole(cli, discord, model_server, memory, data_dir):
    chance, members, answer = random.Random(3), [discord.user(name) for name in NAMES], [""]
    model_server.script = lambda body: default_script(body) if schema_name(body) else answer[0]
    cli.env |= discord.env | {"MNEMOBOT_SWEEP_HOURS": "0.0001"}

    async def rows(sql):
        return await memory.db.read(lambda db: [tuple(row) for row in db.execute(sql)])

    async def replies():
        return dict(await rows("SELECT reply_to, text FROM entries WHERE role = 'assistant' AND kind = 'message'"))

    async def swept():
        return not await rows("SELECT 1 FROM chores")

    async with running(cli, discord):
        asked, marks, echoes = [], {}, {}
        for number, (question, answer[0]) in enumerate(chance.sample(EXCHANGES, 30)):
            if number % 5 == 4:
                answer[0] += f"\nThat reminds me of {marks[asked[-1].id]}."
            mark = marked(chance)
            message = discord.mention(members[number % 10], discord.general, f"{question} We call it {mark}")
            if number % 5 == 4:
                echoes[asked[-1].id] = message.id
            asked.append(message)
            marks[message.id] = mark
            await until(lambda id_=message.id: rows(f"SELECT 1 FROM entries WHERE reply_to = '{id_}'"))
        before = await replies()

        for message in asked:
            discord.edit(message, f"{message.content}.")
        await until(lambda: rows(f"SELECT 1 FROM entries WHERE text LIKE '%{mark}.'"))
        assert await replies() == before

        discord.delete(asked[8])
        discord.edit(asked[18], f"{asked[18].content.split()[0]} Never mind.")
        await until(lambda: rows("SELECT 1 FROM entries WHERE text LIKE '%Never mind.'"))
        await discord.slash(members[3], discord.general, "memory forget-me", confirm="confirm")
        await until(swept)

    erased = {message.id for message in (asked[8], asked[18], *asked[3::10])}
    assert [marks[one] for one in erased if files_holding(data_dir, marks[one])] == []
    after, cut = await replies(), {echoes[one] for one in erased}
    assert {one: after[one] for one in cut} == {one: before[one].split("\n")[0] + "\n[forgotten]" for one in cut}
    unrelated = before.keys() - erased - cut
    assert {one: after.get(one) for one in unrelated} == {one: before[one] for one in unrelated}


async def test_chroma_is_rebuilt_only_for_what_it_held(cli, discord, ana, model_server, memory, data_dir):
    def script(body):
        empty = default_script(body)
        return empty | {"summary": "Ana named the venue."} if "summary" in empty and schema_name(body) else empty

    async def count(table):
        return await memory.db.read(lambda db: db.execute(f"SELECT count(*) FROM {table}").fetchone()[0])

    async def delete(message):
        discord.delete(message)
        sql = "SELECT 1 FROM entries WHERE message_id = ? UNION ALL SELECT 1 FROM chores"
        await until(lambda: memory.db.read(lambda db: not db.execute(sql, (message.id,)).fetchall()))

    model_server.script = script
    cli.env |= discord.env | {"MNEMOBOT_SWEEP_HOURS": "0.0001"}
    ada = discord.user("Ada", admin=True)
    async with running(cli, discord):
        summarised = discord.mention(ana, discord.general, "The venue is called Zyxwomblat")
        await discord.wait_for_post(discord.general)
        await discord.slash(ada, discord.general, "memory-admin consolidate")
        await until(lambda: count("windows WHERE kind = 'journal'"))
        (index,) = await until(lambda: list((data_dir / "chroma").glob("vectors-*")))

        fresh = discord.mention(ana, discord.general, "The band is booked")
        await until(lambda: count(f"entries WHERE reply_to = '{fresh.id}'"))
        await delete(fresh)
        assert index.exists()
        await delete(summarised)
        await until(lambda: not index.exists())
