import pytest

from tests.standins.platform import ADMIN, ANA


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("favourite editor Helix", "favourite editor = Helix"),
        ("shoe size 42", "shoe size = 42"),
        ("time zone Europe/Oslo", "timezone = Europe/Oslo"),
        ("coffee order: flat white", "coffee order = flat white"),
        ("best walking route = by the river", "best walking route = by the river"),
    ],
)
async def test_a_key_that_may_have_several_words_is_asked_about_once(chat, typed, meant):
    asked = await chat.command(ANA, f"/memory set {typed}")
    assert "which words are the key?" in asked.text
    assert not (await chat.command(ANA, "/memory show")).rows
    assert meant in (await chat.press(ANA, asked.buttons[0].action)).text
    assert meant in (await chat.command(ANA, f"/memory set {typed}")).text


async def test_a_line_that_is_clear_is_saved_at_once(chat):
    for typed, meant in {
        "city New York": "city = New York",
        "hobbies rock climbing": "hobbies = rock climbing",
        "job engineer at Acme": "job = engineer at Acme",
        "desk = by the window": "desk = by the window",
        '"favourite" green tea': "favourite = green tea",
        'shoe "size 42"': "shoe = size 42",
    }.items():
        assert f"Saved for you: {meant}\n" in (await chat.command(ANA, f"/memory set {typed}")).text


async def test_a_new_key_that_may_have_had_more_words_is_saved_with_advice(chat):
    advice = 'needs quotes, as in "coffee order".'
    assert (await chat.command(ANA, "/memory set coffee order flat white")).text.endswith(advice)
    for typed in ("coffee black no sugar", '"coffee order" flat white', "city New York", "drink = green tea"):
        assert "needs quotes" not in (await chat.command(ANA, f"/memory set {typed}")).text


async def test_a_setting_refuses_what_it_would_ignore(chat):
    before = await chat.command(ADMIN, "/memory-admin config")
    for typed in (
        "learn-unasked off channel:<#C1>",
        "learn-unasked off <#C1>",
        "persona <#C1> Be brief",
        "retention-days 30 confirm channel:<#C1>",
        "quiet-minutes 5 role:<@&9>",
        "digest <#C1> off",
        "add-admins <@&9> yes",
    ):
        assert "Nothing was changed" in (await chat.command(ADMIN, f"/memory-admin config {typed}")).text, typed
    assert await chat.command(ADMIN, "/memory-admin config") == before


async def test_an_option_that_would_have_no_effect_is_refused(chat):
    for typed, told in {
        "-admin dreams off 3": "DREAM does not go with off",
        "-admin block persona clear Be brief": "TEXT does not go with clear",
        "-admin review 5": "WRITE needs an action",
        "-admin instructions list for:workspace": "FOR does not go with list",
        "-admin journal 3 channel:<#C1>": "CHANNEL does not go with ENTRY",
        " why about:billing": "ABOUT needs KEY",
        " documents confirm": "CONFIRM needs REMOVE",
        " set owner Bo about:kiln about:wheel": "ABOUT is given twice",
    }.items():
        assert told in (await chat.command(ADMIN, f"/memory{typed}")).text
