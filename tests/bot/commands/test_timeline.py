from datetime import UTC, datetime

from tests.bot.commands.views import only_in_secret, texts
from tests.standins.platform import ADMIN, ANA, BO, SECRET


def on(month):
    return {"time": datetime(2025, month, 10, tzinfo=UTC)}


async def test_timeline_tells_what_held_when_whenever_it_was_learned(chat):
    await chat.say(BO, "The owner of billing is Wen.", **on(7))
    await chat.say(BO, "The owner of billing is Priya.", **on(1))
    rows = (await chat.command(ANA, "/memory timeline billing")).rows
    assert [(row.label, row.text) for row in rows] == [
        ("10 Jan 2025 to 10 Jul 2025", "owner = Priya"),
        ("Since 10 Jul 2025", "owner = Wen"),
    ]
    assert "learned" in rows[0].note
    assert rows[0].link == "https://chat.example/general/m2"


async def test_story_of_a_thing_takes_in_its_other_names_its_links_and_the_journal(chat, memory):
    await chat.say(BO, "Kestrel shipped its first build to the testers", **on(1))
    await memory.consolidate()
    await chat.command(BO, '/memory set lead Tomas about:"Project Falcon"')
    await chat.command(BO, "/memory set alias Kestrel about:falcon")
    await chat.command(BO, "/memory set budget 5k about:kestrel")
    await chat.command(ANA, "/memory set project the Falcon team")
    await chat.command(BO, "/memory set lead Wen about:heron")
    for name in ("falcon", "Kestrel", "project falcon"):
        summary, *facts = texts(await chat.command(ANA, f"/memory timeline {name}"))
        assert "first build" in summary
        assert [text.partition(" = ")[2] for text in facts] == ["Tomas", "Kestrel", "5k", "the Falcon team"]


async def test_members_own_facts_are_listed_only_for_them_and_for_admins(chat):
    await chat.command(ANA, "/memory set city Oslo")
    await chat.command(BO, "/memory set owner Ana about:billing")
    whole = ["city = Oslo", "billing · owner = Ana"]
    assert texts(await chat.command(ANA, "/memory timeline")) == whole
    assert texts(await chat.command(ADMIN, "/memory timeline ana")) == whole
    assert texts(await chat.command(BO, "/memory timeline @Ana")) == whole[1:]


async def test_story_loses_what_is_hidden_or_erased(chat):
    chat.platform.prove = only_in_secret(BO)
    await chat.say(BO, "The owner of billing is Priya.", **on(1))
    change = await chat.say(BO, "The owner of billing is Wen.", SECRET, **on(7))
    assert len((await chat.command(BO, "/memory timeline billing")).rows) == 2
    outside = (await chat.command(ADMIN, "/memory timeline billing")).rows
    assert [row.label for row in outside] == ["Since 10 Jan 2025"]
    await chat.command(BO, "/memory share timeline billing")
    assert "Priya" in chat.last_post
    assert "Wen" not in chat.last_post
    await chat.delete(change)
    assert (await chat.command(BO, "/memory timeline billing")).rows == outside
