"""Documents and imported history, through Slack."""

from memory import Place, Viewer
from memory.records.entries import Question
from tests.bot.documents.pdfs import pdf
from tests.bot.importers.exports import dump, load, write_zip
from tests.standins.slack import TEAM


async def test_a_shared_pdf_is_cited_and_goes_with_its_message(slack, acme, bot, memory, clock):
    rules = slack.add_file("kiln.pdf", pdf("Welcome.", "The kiln fires at noon."))
    ts = await slack.mention(acme.general, acme.bo, "For the studio", files=[rules])
    await bot.idle(writes=True)
    assert any("Kept `kiln.pdf` (2 pages)." in post["text"] for post in slack.posts(acme.general))
    asked = Viewer(Place(TEAM, acme.general), acme.ana), Question("When does the kiln fire?", clock())
    assert "[kiln.pdf, page 2] The kiln fires at noon." in (await memory.recall(*asked)).context
    await slack.delete(acme.general, ts)
    assert "noon" not in (await memory.recall(*asked)).context


async def test_an_export_joins_live_memory_and_obeys_a_later_delete(slack, acme, bot, memory, tmp_path):
    old = slack.store(acme.general, {"user": acme.ana, "text": "Said before the bot came"})
    live = await slack.say(acme.general, acme.bo, "Said since")
    export = {
        "users.json": [{"id": acme.ana, "team_id": TEAM}],
        "channels.json": [{"id": acme.general, "name": "general"}],
        "general/2024-03-15.json": [old, {"user": acme.bo, "ts": live, "text": "Said since"}],
    }
    loaded = await load(memory, write_zip(tmp_path / "slack.zip", export))
    assert (loaded.stored.total(), loaded.known) == (1, 1)
    await slack.delete(acme.general, old["ts"])
    assert [line["text"] for line in await dump(memory, "message")] == ["Said since"]
