from tests.standins.platform import ANA


async def test_a_fact_can_be_set_shown_and_forgotten(chat):
    assert "#general" in (await chat.command(ANA, "/memory set editor Kakoune of course")).text
    assert [row.text for row in (await chat.command(ANA, "/memory show")).rows] == ["Kakoune of course"]
    assert "Forgotten" in (await chat.command(ANA, "/memory forget editor")).text
    assert not (await chat.command(ANA, "/memory show")).rows
