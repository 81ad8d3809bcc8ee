import asyncio
import subprocess
import sys

import pytest

from bot.settings import parse
from bot.web import limits
from bot.web.errors import WebError
from bot.web.visitors import COOKIE
from memory import MnemobotError
from tests.bot.web.visitors import served
from tests.support import until


async def test_everything_but_the_description_needs_its_own_kind_of_secret(web):
    browser, token = await web.browser("ana"), await web.token("ana", writes=True)
    described = (await web.client().get("/api/v1/openapi.json")).json()
    routes = [(method, path) for path, methods in described["paths"].items() for method in methods]
    assert ("get", "/api/v1/recall") in routes
    for client in (web.client(), browser, web.program(browser.cookies[COOKIE]), web.program(await web.link("ana"))):
        for method, path in [*routes, ("post", "/mcp"), ("get", "/mcp")]:
            refused = await client.request(method, path)
            assert (refused.status_code, refused.headers["www-authenticate"]) == (401, "Bearer")
    for client in (web.program(token), web.client(cookies={COOKIE: token})):
        assert (await client.get("/")).status_code == 401


async def test_another_host_or_origin_is_refused(web):
    client = web.program(await web.token("ana"))
    for headers, status in (
        ({"Host": "rebound.example"}, 421),
        ({"Host": "rebound.example@127.0.0.1"}, 421),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ):
        answer = await client.get("/api/v1/me", headers=headers)
        assert answer.status_code == status
        assert (answer.headers["cache-control"], answer.headers["x-content-type-options"]) == ("no-store", "nosniff")


async def test_what_is_too_large_is_refused_declared_or_not(web):
    client = web.program(await web.token("ana", writes=True))

    async def endless():
        for _ in range(11):
            yield b" " * 100_000

    for content in (b" " * (limits.MAX_BODY_BYTES + 1), endless()):
        assert (await client.post("/api/v1/messages", content=content)).json()["error"]["code"] == "too_large"
    assert (await client.get("/api/v1/recall", params={"q": "a" * 17_000})).status_code == 414


async def test_one_persons_flood_refuses_nobody_else(memory):
    async with served(memory, requests_per_minute=2) as web:
        ana, again, bo = [web.program(await web.token(user)) for user in ("ana", "ana", "bo")]
        answers = [await client.get("/api/v1/me") for client in (ana, ana, again, *[web.client()] * 3, bo)]
    assert [answer.status_code for answer in answers] == [200, 200, 429, 401, 401, 429, 200]
    assert int(answers[2].headers["retry-after"]) > 0


def test_an_allowance_comes_back_with_time():
    now = [0.0]
    rates = limits.Rates(1, lambda: now[0])
    rates.take("ana")
    with pytest.raises(WebError):
        rates.take("ana")
    now[0] = 60
    rates.take("ana")


async def test_requests_wait_while_a_reply_is_short_of_time(web, monkeypatch):
    trips = []

    async def slow_trip():
        trips.append(1)
        return 1.0

    client = web.program(await web.token("ana"))
    monkeypatch.setattr(web.memory.db.pace, "_trip_seconds", slow_trip)
    with web.memory.messages.replying():
        asking = asyncio.create_task(client.get("/api/v1/me"))
        await until(lambda: len(trips) > 1)
        assert not asking.done()
    assert (await asking).status_code == 200


def test_the_links_address_follows_the_settings():
    def base(address, url=""):
        return parse({"MNEMOBOT_WEB_ADDRESS": address, "MNEMOBOT_WEB_URL": url}).web_base

    assert [base(""), base("8765"), base("[::1]:80")] == [None, "http://127.0.0.1:8765", "http://[::1]"]
    assert base("0.0.0.0:8765", "https://Memory.example.org:443/") == "https://memory.example.org"
    with pytest.raises(MnemobotError, match="no path"):
        base("8765", "https://example.org/memory")


@pytest.mark.usefixtures("said")
async def test_schemathesis_finds_no_server_error_and_no_undescribed_answer(memory, tmp_path):
    async with served(memory, requests_per_minute=100_000) as web:
        token = await web.token("ana", writes=True, channel="general")
        command = [
            *(
                sys.executable,
                "-c",
                "from schemathesis.cli import schemathesis; schemathesis()",
                "run",
                f"{web.url}/api/v1/openapi.json",
            ),
            *("--header", f"Authorization: Bearer {token}", "--seed", "1", "--max-examples", "8"),
            *("--phases", "fuzzing", "--suppress-health-check", "all", "--generation-database", "none"),
            *("--checks", "not_a_server_error,status_code_conformance,response_schema_conformance"),
        ]
        done = await asyncio.to_thread(
            subprocess.run, command, cwd=tmp_path, env={"NO_PROXY": "*"}, capture_output=True, text=True, check=False
        )
    assert done.returncode == 0, done.stdout[-6000:] + done.stderr[-2000:]
    assert "passed" in done.stdout


async def test_a_request_that_was_held_open_ends_with_its_token(web):
    client = web.program(await web.token("ana", writes=True))
    [token] = await web.memory.grants.all_tokens()

    async def slowly():
        yield b'{"text": '
        # The guard takes requests in order, so it has let this one in by the time that another is answered.
        assert (await client.get("/api/v1/me")).status_code == 200
        await web.memory.grants.operator_revoke([token])
        yield b'"Too late"}'

    late = await client.post("/api/v1/messages", content=slowly(), headers={"Content-Type": "application/json"})
    assert late.status_code == 401


async def test_a_sign_in_link_is_never_sent_on_as_a_referrer(web):
    page = await web.client().get("/sign-in", params={"key": await web.link("ana")})
    assert (page.status_code, page.headers["referrer-policy"]) == (200, "strict-origin")
