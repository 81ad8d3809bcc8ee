from bot.web.visitors import COOKIE
from memory.records.grants import GrantKind
from tests.support import files_holding


async def test_a_preview_leaves_a_link_good_for_one_sign_in(web, data_dir):
    key, client = await web.link("ana"), web.client()
    for method in ("GET", "HEAD", "GET"):
        preview = await client.request(method, "/sign-in", params={"key": key})
        assert preview.status_code == 200
        assert not preview.cookies
    assert "default-src 'none'" in preview.headers["content-security-policy"]

    signed = await client.post("/sign-in", data={"key": key})

    assert signed.status_code == 303
    assert {"HttpOnly", "SameSite=lax"} <= set(signed.headers["set-cookie"].split("; "))
    visitor = await web.site.visitor(await web.memory.grants.find(GrantKind.SESSION, client.cookies[COOKIE]))
    assert (visitor.viewer.user, visitor.viewer.alone, visitor.viewer.is_admin) == ("ana", True, False)
    assert (await web.client().post("/sign-in", data={"key": key})).status_code == 401
    assert not files_holding(data_dir, client.cookies[COOKIE])


async def test_links_and_sessions_expire(web, clock):
    key, browser = await web.link("ana"), await web.browser("ana")
    clock.skip(minutes=11)
    assert (await web.client().post("/sign-in", data={"key": key})).status_code == 401
    assert (await browser.get("/nowhere")).status_code == 404
    clock.skip(days=7)
    assert (await browser.get("/nowhere")).status_code == 401


async def test_a_change_needs_the_sessions_own_form_and_origin(web):
    browser, other = await web.browser("ana"), await web.browser("bo")
    cookie, form = browser.cookies[COOKIE], {"csrf": browser.csrf}
    for data, headers in (
        ({}, {}),
        ({"csrf": other.csrf}, {}),
        (form, {"Origin": "https://elsewhere.example"}),
        (form, {"Origin": "null"}),
        (form, {"Sec-Fetch-Site": "same-site"}),
    ):
        assert (await browser.post("/sign-out", data=data, headers=headers)).status_code == 403

    assert (await browser.post("/sign-out", data=form, headers={"Origin": web.url})).status_code == 303
    assert (await web.client(cookies={COOKIE: cookie}).get("/nowhere")).status_code == 401
