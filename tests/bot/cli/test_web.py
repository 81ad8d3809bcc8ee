"""`mnemobot web` and `mnemobot token`, installed."""

import httpx

from memory import Message, Place
from tests.support import free_port


async def test_web_prints_a_link_and_takes_a_token_until_it_is_revoked(cli, memory):
    await memory.add([Message(Place("acme", "general"), "1", "u1", memory.clock(), "We launch on 3 March", "Ana")])
    cli.env["MNEMOBOT_WEB_ADDRESS"] = str(free_port())
    server = await cli.start("web")
    try:
        token = (await cli("token", "create", "--workspace", "acme", "--user", "u1", "--name", "laptop")).out.strip()
        link = httpx.URL((await server.stdout.readline()).decode().strip())
        async with httpx.AsyncClient(base_url=f"http://127.0.0.1:{link.port}", trust_env=False, timeout=120) as client:
            assert (await client.get(link)).status_code == 200
            assert (await client.post("/sign-in", data=dict(link.params))).status_code == 303
            client.headers["Authorization"] = f"Bearer {token}"
            assert "3 March" in (await client.get("/api/v1/recall?q=When do we launch?")).json()["context"]
            listed = (await cli("token", "list")).out
            assert (await cli("token", "revoke", listed.split()[0])).out == "Revoked 1 token.\n"
            assert (await client.get("/api/v1/me")).status_code == 401
    finally:
        server.terminate()
        _, log = await server.communicate()
    assert ("laptop" in listed, token in listed) == (True, False)
    assert server.returncode == 0
    [line] = log.decode().splitlines()
    assert "sign in to acme" in line
