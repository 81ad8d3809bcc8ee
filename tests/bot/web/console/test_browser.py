"""Every page and action, in Chromium. The tests share one team, so each changes only what it has made."""

import csv
import json
import re
import shutil
from pathlib import Path

import pytest
import pytest_asyncio
from playwright.async_api import async_playwright

from bot.protocol.events import Person
from memory import Message, Rank, Viewer
from memory.records.facts import About, Claim, Outcome, Subject, Trigger, Verdict
from memory.records.policy import Mode
from memory.store import verdicts
from tests.bot.web.console.team import CY, DESIGN, HELP, TAVERN, TROLL, team
from tests.standins.platform import ADMIN, BO, GENERAL

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
PHONE = {"width": 360, "height": 740}
HOSTILE = '<img src=x onerror="document.title=1"></textarea></svg>{{7*7}}'

pytestmark = [
    pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed, so the console is not tested in a browser"),
    pytest.mark.asyncio(loop_scope="module"),
]


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def us(tmp_path_factory):
    async with team(tmp_path_factory.mktemp("console")) as made:
        yield made


@pytest_asyncio.fixture(scope="module", loop_scope="module")
async def browser():
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=CHROMIUM, args=[ONLY_LOOPBACK])


class Tab:
    """Finds things as a person does: by their words."""

    def __init__(self, page, url):
        self.page, self.url = page, url

    async def open(self, path):
        response = await self.page.goto(self.url + path)
        assert response.status == 200, await self.text()
        return await self.text()

    async def text(self):
        return await self.page.inner_text("main")

    async def press(self, name, within=""):
        """Press a button or follow a link, and return the text of the page that comes."""
        scope = self.page.locator("main li", has_text=within) if within else self.page
        target = scope.get_by_role("button", name=name, exact=True).or_(
            scope.get_by_role("link", name=name, exact=True)
        )
        async with self.page.expect_navigation():
            await target.first.click()
        return await self.text()

    def field(self, label):
        return self.page.get_by_label(label).first

    async def fill(self, **fields):
        for name, value in fields.items():
            await self.page.fill(f"main [name={name}]:not([type=hidden])", value)

    async def download(self, name):
        async with self.page.expect_download() as coming:
            await self.page.get_by_text(name, exact=True).click()
        return Path(await (await coming.value).path()).read_text(encoding="utf-8-sig")


@pytest_asyncio.fixture(loop_scope="module")
async def tab_of(us, browser):
    """Signs someone in. No request may fail, and no page may break the content security policy."""
    contexts, complaints = [], []

    async def sign_in(person, **options):
        contexts.append(await browser.new_context(**options))
        page = await contexts[-1].new_page()
        page.on("response", lambda answer: complaints.append(answer.url) if answer.status >= 500 else None)
        page.on("console", lambda said: complaints.append(said.text) if "Content Security" in said.text else None)
        await page.goto(await us.link(person))
        await (tab := Tab(page, us.web.url)).press("Sign in")
        return tab

    yield sign_in
    for context in contexts:
        await context.close()
    assert complaints == []


async def values(us, thing):
    held = await us.memory.knowledge.current(Viewer(GENERAL, "anyone"), Subject(About.THING, thing))
    return {fact.claim.key: (fact.claim.value, fact.locked) for fact in held}


async def test_member_searches_and_asks_by_keyboard_and_signs_out(tab_of):
    tab = await tab_of(BO)
    assert "Frankfurt" in await tab.text()
    await tab.page.focus("[name=q]")
    await tab.page.keyboard.type("Atlas database buyer")
    async with tab.page.expect_navigation():
        await tab.page.keyboard.press("Enter")
    assert "Postgres" in (found := await tab.text())
    assert "Zanzibar" not in found
    assert "atlas · database" not in await tab.press("Messages")
    await tab.fill(q="Which database does Atlas use?")
    assert "Sources" in await tab.press("Ask")
    assert await tab.page.inner_text(".answer strong") == "Postgres"
    assert (await tab.page.get_attribute(".answer a", "href")).startswith("https://chat.example/general/")
    assert await tab.page.get_by_role("link", name="Settings").count() == 0
    assert "/memory web" in await tab.press("Sign out")
    assert (await tab.page.goto(tab.url)).status == 401


async def test_member_reads_decisions_pages_timelines_the_journal_and_why(tab_of):
    tab = await tab_of(BO)
    assert "14 April" in (decided := await tab.press("Decisions"))
    assert "3 March" not in decided
    await tab.press("Pages")
    async with tab.page.expect_navigation():
        await tab.page.locator("a.card", has_text="atlas").click()
    assert "Postgres" in await tab.text()
    await tab.press("Timelines")
    assert "3 March" in await tab.press("atlas")
    assert "MySQL" in " ".join(await tab.page.locator("svg .past text").all_text_contents())
    assert "Postgres" in await tab.page.locator("svg .holds text").all_text_contents()
    assert "Frankfurt" in await tab.press("Journal")
    await tab.field("Channel").select_option(label="#design")
    assert "Helix" in (of_design := await tab.press("Show"))
    assert "Frankfurt" not in of_design
    await tab.fill(day="2001-01-01")
    assert "No entries here" in await tab.press("Show")
    await tab.press("Why did it say that?")
    assert "Postgres" in (await tab.press("See why", "Atlas runs on")).partition("What it used")[2]


async def test_member_keeps_their_own_memory(us, tab_of):
    us.chat.platform.people["u-di"] = di = Person("u-di", "Di")
    tab = await tab_of(di)
    assert "I know no facts about you" in await tab.press("My memory")
    await tab.fill(key="favourite tea", value="Assam")
    await tab.press("Add")
    await tab.press("favourite tea")
    await tab.fill(value="Sencha")
    assert re.search(r"History.*Current.*Sencha.*Assam", await tab.press("Save"), re.DOTALL)
    await tab.press("Use it everywhere")
    assert [fact.claim.value for fact in await us.memory.facts(Viewer(GENERAL, BO.id), di.id)] == ["Sencha"]
    lines = [json.loads(line) for line in (await tab.download("Download my data")).splitlines()]
    assert {"Assam", "Sencha"} <= {line.get("value") for line in lines}
    await tab.press("favourite tea")
    await tab.press("Keep it to myself")
    assert await us.memory.facts(Viewer(GENERAL, BO.id), di.id) == []
    await tab.press("favourite tea")
    assert "Assam" in await tab.press("Erase")
    assert "I know no facts about you" in await tab.press("Erase it")
    report = Claim(Subject(About.PERSON, di.id), "pet", "a ferret", BO.id, us.memory.clock())
    verdict = Verdict(report, Outcome.ACCEPTED)
    await us.memory.db.write(verdicts.commit, Viewer(GENERAL, BO.id), [verdict], Trigger.TOOL, report.time)
    assert "reported by Bo" in await tab.open("/me")
    await tab.press("pet")
    assert "ferret" not in await tab.press("Erase this note")
    assert "cannot have me note" in await tab.press("Refuse notes")
    await tab.press("Opt out")
    assert await us.memory.erasure.opted_out("w", di.id)
    await tab.press("Opt in")
    await us.chat.say(di, "My bicycle is a Brompton. The venue of Gala is Porto.")
    await us.chat.command(ADMIN, "/memory-admin config handover on")
    assert "Porto" in await tab.press("Forget me")
    await tab.field("Leave the shared facts").check()
    assert "1 shared fact waits for an admin" in await tab.press("Forget me for good")
    await us.chat.command(ADMIN, "/memory-admin config handover off")
    assert await us.memory.facts(Viewer(GENERAL, BO.id), di.id) == []
    assert (await tab.page.goto(tab.url)).status == 401


async def test_documents_are_uploaded_for_an_audience_and_removed(tab_of):
    admin, member = await tab_of(ADMIN), await tab_of(CY)

    async def upload(tab, name, data, audience):
        await tab.open("/documents")
        await tab.field("File").set_input_files({"name": name, "mimeType": "text/plain", "buffer": data})
        await tab.field("Who can read it").select_option(label=audience)
        return await tab.press("Upload")

    assert "it is empty" in await upload(admin, "blank.txt", b" ", "Only me")
    assert "Kept handbook.txt" in await upload(admin, "handbook.txt", b"Bring a lanyard.", "Everyone in #general")
    assert "handbook.txt" in await upload(member, "diary.txt", b"I like marzipan.", "Only me")
    assert await member.page.locator("main option").count() == await member.page.get_by_text("Remove").count() == 1
    assert "marzipan" in await member.open("/?q=marzipan&kind=documents")
    assert "diary.txt" not in await admin.open("/documents")
    await admin.press("Remove handbook.txt")
    assert "Removed handbook.txt" in await admin.press("Remove it")
    assert "handbook.txt" not in await member.open("/documents")


async def test_token_is_shown_once_works_and_is_revoked(us, tab_of):
    tab = await tab_of(BO)
    await tab.press("Tokens")
    await tab.fill(label="Laptop")
    await tab.press("Make a token")
    secret = await tab.page.input_value("input[readonly]")
    assert "Reads only" in await tab.press("Done")
    assert secret not in await tab.page.content()
    assert (await us.memory.grants.find("token", secret)).person == BO.id
    assert "You have no tokens" in await tab.press("Revoke")
    assert await us.memory.grants.find("token", secret) is None


async def test_admin_filters_facts_and_changes_many_after_a_preview(us, tab_of):
    await us.chat.say(CY, "The colour of Comet is red. The size of Comet is small.")
    await us.chat.say(BO, "The host of Comet is oldbox. The mirror of Comet is oldbox two.", DESIGN)
    await us.chat.say(CY, "The colour of Comet is blue.")
    tab = await tab_of(ADMIN)
    await tab.press("Facts")
    await tab.fill(subject="Comet", author="Nobody")
    assert "I know no member of that name" in await tab.press("Filter")
    await tab.fill(author="Bo", since="2020-01-01")
    await tab.field("Channel").select_option(label="#design")
    assert "2 that fit" in await tab.press("Filter")
    assert "Tick at least one" in await tab.press("Edit")
    await tab.field("on this page").check()
    await tab.press("Edit")
    await tab.fill(find="oldbox", replace="newbox")
    assert "oldbox two → newbox two" in await tab.press("Preview")
    assert (await values(us, "comet"))["host"] == ("oldbox", False)
    assert "Edited 2 facts" in await tab.press("Edit 2 facts")

    async def change(key, verb):
        await tab.open("/admin/facts?subject=comet")
        await tab.field(f"comet · {key}").check()
        before, shown = await values(us, "comet"), await tab.press(verb)
        assert await values(us, "comet") == before
        await tab.press(f"{verb} 1 fact")
        return shown

    assert "blue → red" in await change("colour", "Revert")
    await change("size", "Erase")
    await change("host", "Lock")
    assert await values(us, "comet") == {
        "colour": ("red", False),
        "host": ("newbox", True),
        "mirror": ("newbox two", False),
    }
    await change("host", "Unlock")
    assert (await values(us, "comet"))["host"] == ("newbox", False)


async def test_admin_reverts_a_member_reviews_changes_and_corrects_the_journal(us, tab_of):
    us.chat.platform.people["u-mal"] = mal = Person("u-mal", "Mal")
    await us.chat.say(BO, "The port of Delta is 80.")
    await us.chat.say(mal, "The port of Delta is 666.")
    tab = await tab_of(ADMIN)
    await tab.open("/admin/facts?author=Mal")
    await tab.press("Revert a member or a raid")
    assert "666 → 80" in await tab.press("Preview")
    await tab.press("Take it back")
    assert await values(us, "delta") == {"port": ("80", False)}

    await tab.open("/admin/facts?subject=delta")
    await tab.press("delta · port")
    await tab.press("Lock")
    for port in 81, 82:
        await us.chat.say(CY, f"The port of Delta is {port}.")
    assert "80 → 81" in await tab.press("Review")
    await tab.press("Reject", "→ 81")
    assert "→ 8" not in await tab.press("Accept", "→ 82")
    assert (await values(us, "delta"))["port"][0] == "82"

    await us.chat.say(CY, "Let us meet by the fountain.", TAVERN)
    await us.memory.writer.consolidate("w")
    await tab.open("/journal")
    await tab.press("Edit", "fountain")
    await tab.fill(text="They met at the well.")
    assert "fountain" not in await tab.press("Save")
    await tab.press("Edit", "the well")
    await tab.press("Delete")
    assert "the well" not in await tab.press("Delete it")


async def test_admin_sets_channels_learning_and_settings(us, tab_of):
    await us.memory.add([Message(HELP, "old", CY.id, us.memory.clock().replace(year=2020), "An old word", "Cy")])
    tab, policy = await tab_of(ADMIN), lambda: us.memory.workspaces.policy("w")
    assert "#secret" not in await tab.press("Channels")
    await tab.press("#design")
    await tab.field("Mode").select_option("chat")
    await tab.press("Save")
    await tab.press("Trust")
    assert "#general" in await tab.page.get_by_role("region", name="Feeds").inner_text()
    assert "It feeds no other channel" in await tab.press("Isolate")
    chosen = await policy()
    assert (chosen.modes["design"], chosen.isolated, chosen.trusted_channels) == (Mode.CHAT, ("design",), ("design",))
    await tab.press("Stop isolating")
    await tab.press("Stop trusting")
    await us.chat.command(ADMIN, "/memory-admin channel listen", DESIGN)

    await tab.press("Learning")
    await tab.field("Channel").select_option(label="#help")
    assert "1 message" in await tab.press("See what it takes")
    assert "0 of 1 conversation learned" in await tab.press("Learn it")
    assert "I have stopped" in await tab.press("Stop")

    await tab.press("Settings")
    before = await policy()
    await tab.field("Minutes of quiet before a summary").fill("soon")
    assert "Give a number of minutes" in await tab.press("Save: Minutes of quiet before a summary")
    assert await tab.page.input_value("#quiet-minutes") == "soon"
    for label, value in ("Minutes of quiet before a summary", "5"), ("Persona", "Be brief."), ("Model", "large"):
        await tab.field(label).fill(value)
        await tab.press(f"Save: {label}")
    assert await tab.page.input_value("#persona") == "Be brief."
    await tab.page.fill("#retention-days", "30000")
    await tab.press("Save: Days for which messages are kept")
    assert (await policy()).retention_days is None
    await tab.press("Erase older messages")
    await tab.page.select_option("#add-admins", label="Moderators")
    await tab.press("Save: Appointed admins")
    await tab.page.select_option("#digest", label="#general")
    await tab.press("Save: Where I post what waits for review")
    for switch in "off: Members' tokens", "off: Tidy up while idle", "on: Handing facts over":
        await tab.press(f"Turn {switch}")
    changed = {name: value for name, value in await policy() if value != getattr(before, name)}
    await tab.press("Remove Moderators from: Appointed admins")
    assert (await policy()).admin_groups == ()
    await us.memory.workspaces.change_policy("w", lambda _: before)
    assert changed == {
        "quiet_seconds": 300,
        "model": "large",
        "retention_days": 30000,
        "admin_groups": ("mods",),
        "digest_channel": "general",
        "member_tokens": False,
        "dreaming": False,
        "handover": True,
    }


async def test_admin_reads_charts_and_dismisses_a_question(us, tab_of):
    tab = await tab_of(ADMIN)
    await tab.press("Charts")
    await tab.press("90 days")
    growth = tab.page.get_by_role("figure", name="Growth")
    stored = await us.memory.stats.counts(Viewer(GENERAL, ADMIN.id, rank=Rank.ADMIN))
    assert f"Facts {stored.records['fact']}" in await growth.inner_text()
    assert await tab.page.locator("svg.drawing").count() == await tab.page.locator("details table").count() == 3
    assert "printer" in await tab.press("See the unanswered questions")
    assert "printer" not in await tab.press("Dismiss", "printer")


async def test_hostile_text_stays_text_and_every_page_fits_a_phone(us, tab_of):
    for key, value in ("motto", HOSTILE), ("sum", "=1+2"), ("long", "w" * 300):
        assert "Saved" in (await us.chat.press(TROLL, "memory set", {"key": key, "value": value, "about": "echo"})).text
    tab = await tab_of(ADMIN, viewport=PHONE)
    await tab.page.get_by_text("Menu", exact=True).click()
    menu = await tab.page.locator(".bar nav a").evaluate_all("links => links.map(link => link.pathname)")
    assert HOSTILE in await tab.press("Facts")
    await tab.press("echo · motto")
    assert await tab.page.input_value("textarea") == HOSTILE
    for path in (tab.page.url.removeprefix(tab.url), "/timeline?about=echo", "/?q=echo+motto", *menu):
        await tab.open(path)
        found = "[document.querySelectorAll('main img, main b, script').length, document.documentElement.scrollWidth]"
        assert await tab.page.evaluate(found) == [0, PHONE["width"]], path
    await tab.open("/admin/audit?words=echo")
    lines = list(csv.DictReader((await tab.download("Export as CSV")).splitlines()))
    assert {line["Value"] for line in lines} == {HOSTILE, "'=1+2", "w" * 300}
    assert {line["Who"] for line in lines} == {f"'{TROLL.name}"}
    await tab.open("/admin/facts?subject=echo")
    await tab.field("echo · sum").check()
    await tab.press("Lock")
    await tab.press("Lock 1 fact")
    await tab.open("/admin/audit")
    assert "locked sum of echo" in await tab.press("Edits and erasures")
