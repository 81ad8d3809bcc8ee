"""What the console refuses, and what it makes of bad input."""

import re

import pytest

from bot.web.console.admin.audit import as_text
from memory import Message, Place, Viewer
from memory.errors import NotEntitledError
from memory.records.documents import Contents, Passage
from memory.records.facts import About, Subject
from tests.bot.web.console.team import team
from tests.standins.platform import ADMIN, ANA, BO, SECRET

ADMIN_PAGES = ("facts", "revert", "review", "audit", "audit.csv", "channels", "learning", "settings", "charts")
ADMIN_FORMS = ("facts/preview", "facts/apply", "revert", "channels/mode", "learning/start", "settings", "review/1")
BY_ID = ("/facts/{}", "/facts/{}/erase", "/pages/{}", "/journal/{}", "/documents/{}/remove", "/replies/{}")
POSTED_BY_ID = ("/facts/{}/edit", "/facts/{}/erase", "/journal/{}/delete", "/documents/{}/remove", "/admin/review/{}")
LISTS = ("/", "/me", "/decisions", "/timeline", "/journal", "/admin/facts", "/admin/audit", "/admin/audit.csv")


@pytest.fixture
async def us(tmp_path):
    async with team(tmp_path) as made:
        yield made


async def test_admins_pages_are_theirs_alone_and_hidden_ids_look_unused(us):
    member, admin = await us.web.browser(BO.id, "w"), await us.web.browser(ADMIN.id, "w")
    for path in ADMIN_PAGES:
        assert [(await each.get(f"/admin/{path}")).status_code for each in (member, admin)] == [403, 200], path
    for path in ADMIN_FORMS:
        assert (await member.post(f"/admin/{path}", data={"csrf": member.csrf})).status_code == 403, path
    assert (await admin.post("/admin/settings", data={"setting": "handover", "value": "on"})).status_code == 403

    memory, elsewhere = us.memory, Place("other", "general")
    await us.chat.say(ANA, "Who is the buyer?", SECRET)
    await memory.add([Message(elsewhere, "1", ADMIN.id, memory.clock(), "Zanzibar", "Ada")])
    await memory.knowledge.set(Viewer(elsewhere, ADMIN.id), Subject(About.PERSON, ADMIN.id), "port", "Zanzibar")
    contents = Contents("deal.txt", [Passage("line 1", "Zanzibar")])
    await memory.documents.add(SECRET, contents)
    with pytest.raises(NotEntitledError):
        await memory.documents.upload(Viewer(Place("w", "general"), BO.id), "design", contents)
    sql = "SELECT id FROM entries WHERE channel = 'secret' OR workspace = 'other'"
    hidden = await memory.db.read(lambda db: [row[0] for row in db.execute(sql)])
    form = {"csrf": admin.csrf, "value": "x", "do": "accept"}
    unused = (await admin.get("/facts/999999")).text
    for number in (*hidden, 999_999, "9" * 30, "x"):
        answers = [await admin.get(path.format(number)) for path in BY_ID]
        answers += [await admin.post(path.format(number), data=form) for path in POSTED_BY_ID]
        assert {(each.status_code, each.text) for each in answers} == {(404, unused)}, number
    for change in "edit", "lock", "revert", "erase":
        form |= {"do": change, "fact": hidden, "replace": "x"}
        assert "Tick at least" in (await admin.post("/admin/facts/apply", data=form, follow_redirects=True)).text
    assert await memory.db.read(lambda db: [row[0] for row in db.execute(sql)]) == hidden
    assert "Zanzibar" in (await (await us.web.browser(ANA.id, "w")).get("/decisions")).text


async def test_odd_input_gets_an_answer_and_never_leads_elsewhere(us):
    admin = await us.web.browser(ADMIN.id, "w")
    for odd in '"*) OR \0 %', "9" * 40, "0001-01-01":
        for path in LISTS:
            for names in (
                ("q", "words", "about", "kind", "page", "channel", "what"),
                ("day", "until"),
                ("subject", "author"),
            ):
                assert (await admin.get(path, params=dict.fromkeys(names, odd))).status_code < 500, (path, odd)
    for back in "//elsewhere.example", "/\\elsewhere.example", "https://elsewhere.example", "/a\r\nSet-Cookie: a=b":
        assert (await admin.post("/me/opt-in", data={"csrf": admin.csrf, "back": back})).headers["location"] == "/"


async def test_long_list_is_paged_with_its_filter(memory, web):
    writer = Viewer(Place("acme", "general"), "ana")
    for number in range(52):
        await memory.knowledge.set(writer, Subject(About.THING, "fleet"), f"ship {number}", f"berth {number}")
    admin = await web.browser("root", admin=True)
    first = (await admin.get("/admin/facts?subject=fleet")).text
    assert 'href="/admin/facts?subject=fleet&amp;page=2"' in first
    second = (await admin.get("/admin/facts?subject=fleet&page=2")).text
    assert 'rel="next"' not in second
    assert sorted(map(int, re.findall(r"berth (\d+)", first + second))) == list(range(52))


@pytest.mark.parametrize("path", ["/me?", "/timeline?kind=person&about=ana&"])
async def test_list_that_is_not_counted_still_leads_to_its_last_page(memory, web, path):
    writer = Viewer(Place("acme", "general"), "ana")
    for number in range(90):
        await memory.knowledge.set(writer, Subject(About.PERSON, "ana"), f"ship {number}", f"berth {number}")
    ana = await web.browser("ana")
    pages = [(await ana.get(f"{path}page={page}")).text for page in (1, 2, 3)]
    assert ['rel="next"' in page for page in pages] == [True, True, False]
    assert set(map(int, re.findall(r"berth (\d+)", "".join(pages)))) == set(range(90))


@pytest.mark.parametrize(
    ("cell", "written"),
    [("=1+2", "'=1+2"), (" @SUM(A1)", "' @SUM(A1)"), ("a;-1", "a;'-1"), ("a\n+1", "a\n'+1"), ("1-2=a@b", "1-2=a@b")],
)
def test_cell_is_never_a_formula(cell, written):
    assert as_text(cell) == written
