import json

import pytest

from bot.protocol.events import Person
from memory import Place, Question, Rank, Viewer
from memory.errors import MnemobotError
from memory.records.facts import About, Subject
from tests.bot.web.visitors import agent
from tests.standins.model import default_script, prompt_text, schema_name
from tests.support import files_holding

SECRETS = ("tourmaline", "obsidian", "malachite")
GENERAL = Place("acme", "general")


class Api:
    def __init__(self, client):
        self.client = client

    async def __call__(self, path, method="GET", status=200, **options):
        answer = await self.client.request(method, f"/api/v1/{path}", **options)
        assert answer.status_code == status, answer.text
        return answer.json() if answer.content else None


@pytest.fixture
def api(web):
    async def connect(user, **options):
        return Api(web.program(await web.token(user, **options)))

    return connect


def secrets_in(answer):
    return [word for word in SECRETS if word in json.dumps(answer)]


async def test_with_no_platform_a_token_reads_public_channels_and_its_owners_dm(api, said, memory):
    await memory.knowledge.set(
        Viewer(Place("other", "general"), "ana"), Subject(About.PERSON, "ana"), "pet", "malachite"
    )
    ana, bo = await api("ana"), await api("bo")
    recalled = await ana("recall?q=When is the launch? And my pet?")
    assert "3 March" in recalled["context"]
    assert said["launch"] in [source["id"] for source in recalled["sources"]]
    assert secrets_in([recalled, await ana("search?q=launch,pet"), await ana("facts")]) == []
    assert secrets_in(await bo("search?q=launch")) == ["obsidian"]
    assert secrets_in(await (await api("bo", channel="general"))("search?q=launch")) == []


async def test_an_id_that_cannot_be_read_answers_as_one_that_does_not_exist(api, said):
    ana = await api("ana", writes=True)
    routes = [("GET", "messages/{}"), ("GET", "records/{}/context"), ("DELETE", "messages/{}"), ("DELETE", "facts/{}")]
    for method, route in routes:
        absent = await ana(route.format(9999), method, 404)
        for hidden in ("private", "dm", "elsewhere"):
            assert await ana(route.format(said[hidden]), method, 404) == absent
    assert await ana("search?channel=leads", status=400) == await ana("search?channel=nowhere", status=400)


async def test_pages_give_each_item_once(api):
    ana = await api("ana", writes=True)
    for number in range(5):
        await ana("facts", "POST", json={"about": "Apollo", "key": f"stage {number}", "value": f"step {number}"})
    values, offset = [], 0
    while offset is not None:
        page = await ana(f"facts?about=apollo&limit=2&offset={offset}")
        values, offset = [*values, *(fact["value"] for fact in page["items"])], page["next_offset"]
    assert (values, page["total"]) == ([f"step {number}" for number in range(5)], 5)
    assert (await ana("facts?limit=0", status=422))["error"]["message"].startswith("limit: ")


async def test_a_write_is_its_owners_is_marked_and_has_the_tokens_audience(api, said, memory):
    own, public, bo = await api("ana", writes=True), await api("ana", writes=True, channel="general"), await api("bo")
    for client, word in ((own, "quartz"), (public, "basalt")):
        stated = await client("facts", "POST", json={"about": "apollo", "key": word, "value": word})
        message = await client("messages", "POST", 201, json={"text": f"Apollo uses {word}", "reference": "1"})
        file = await client("documents", "POST", 201, files={"file": (f"{word}.txt", f"All about {word}")})
        assert [(each["author"]["id"], each["by_agent"]) for each in (stated["fact"], message, file)] == [
            ("ana", True)
        ] * 3
    assert await public("messages", "POST", 201, json={"text": "Again", "reference": "1"}) == message

    seen = json.dumps([await bo(path) for path in ("search?q=quartz,basalt", "facts", "documents")])
    in_chat = (await memory.recall(Viewer(GENERAL, "ana"), Question("apollo quartz basalt", memory.clock()))).context
    assert [("basalt" in text, "quartz" in text) for text in (seen, in_chat)] == [(True, False)] * 2
    assert "via an agent" in in_chat
    assert "quartz" in json.dumps(await own("facts"))
    assert "All about basalt" in (await bo(f"documents/{file['id']}/passages"))["items"][0]
    await own("messages", "POST", 422, json={"text": "Hello", "channel": "general", "author": "bo"})


async def test_an_agents_upload_is_audited_marked_and_kept_once(api, web, said, memory):
    ana = await api("ana", writes=True, channel="general")
    first, again = [await ana("documents", "POST", 201, files={"file": ("plan.txt", "The plan")}) for _ in range(2)]
    assert first == again
    edits = await memory.review.edits(Viewer.operator(GENERAL), limit=5)
    assert [edit.action for edit, _ in edits] == ["added a document"]
    assert "(via an agent)" in (await (await web.browser("bo")).get("/documents")).text


async def test_writes_are_refused_as_in_the_chat(api, memory, data_dir):
    await (await api("ana"))("messages", "POST", 403, json={"text": "Hello"})
    ana = await api("ana", writes=True)
    token = ana.client.headers["authorization"].split()[1]
    assert (await ana("messages", "POST", 201, json={"text": f"It is {token}"}))["text"] == "It is [secret]"
    await ana("facts", "POST", 400, json={"key": "deploy key", "value": token})
    await ana("documents", "POST", 400, files={"file": ("blob.bin", bytes(100))})
    assert not files_holding(data_dir, token)
    await memory.privacy.opt_out(Viewer(GENERAL, "ana"))
    await ana("messages", "POST", 403, json={"text": "Hello"})


async def test_a_token_erases_only_what_is_its_owners(api, said, memory):
    ana, bo = await api("ana", writes=True, channel="general"), await api("bo", writes=True)
    fact = (await ana("facts", "POST", json={"about": "apollo", "key": "owner", "value": "Ana"}))["fact"]
    file = await ana("documents", "POST", 201, files={"file": ("plan.txt", "The plan")})
    for path, status in (
        (f"facts/{fact['id']}", 200),
        (f"messages/{said['launch']}", 200),
        (f"documents/{file['id']}", 204),
    ):
        await bo(path, "DELETE", 403)
        await bo(path)
        await ana(path, "DELETE", status)
        await bo(path, status=404)


async def test_forget_me_that_misses_a_shard_says_so(api, memory, monkeypatch):
    async def one_is_down(*_):
        return [], ("shard 1/2",)

    monkeypatch.setattr(memory.erasure, "_elsewhere", one_is_down)
    ana = await api("ana", writes=True)
    assert "only in part" in (await ana("me/forget", "POST", 503, json={"confirm": "forget ana"}))["error"]["message"]


async def test_forget_me_ends_every_way_in(api, web, said):
    ana, bo, browser, key = (
        await api("ana", writes=True),
        await api("bo"),
        await web.browser("ana"),
        await web.link("ana"),
    )
    elsewhere = await api("ana", workspace="other")
    assert len((await web.memory.privacy.export(Viewer(GENERAL, "ana"))).tokens) == 1
    await ana("me/forget", "POST", 400, json={"confirm": "yes"})

    assert (await ana("me/forget", "POST", json={"confirm": "forget ana"}))["messages"] == 1

    await ana("me", status=401)
    assert (await browser.get("/nowhere")).status_code == 401
    assert (await web.client().post("/sign-in", data={"key": key})).status_code == 401
    assert [item["id"] for item in (await bo("search?q=launch&channel=general"))["items"]] == [said["cake"]]
    assert secrets_in(await elsewhere("search?q=launch")) == ["malachite"]


async def test_the_journal_is_listed_by_audience(api, said, memory, model_server):
    def summarise(body):
        if schema_name(body) != "Digest":
            return default_script(body)
        return {**default_script(body), "summary": f"They spoke of the launch {secrets_in(prompt_text(body))}."}

    model_server.script = summarise
    await memory.consolidate()
    ana, bo = await api("ana"), await api("bo")
    [entry] = (await ana("journal?channel=%23general"))["items"]
    assert (secrets_in(await ana("journal")), secrets_in(await bo("journal"))) == ([], ["obsidian"])
    assert await ana(f"journal/{entry['id']}") == entry
    assert said["cake"] in [item["id"] for item in (await ana(f"records/{entry['id']}/context"))["items"]]


async def test_members_tokens_expire_are_theirs_to_revoke_and_can_be_turned_off(web, api, said, clock):
    memory, admin = web.memory, Viewer(GENERAL, "root", rank=Rank.ADMIN)
    own, operators = Api(web.program(await web.own_token("ana", days=2))), await api("ana")
    with pytest.raises(MnemobotError, match="no such channel"):
        await web.own_token("ana", channel="leads")
    with pytest.raises(MnemobotError, match="no such token"):
        await memory.grants.revoke(admin, (await memory.grants.all_tokens())[0].id)

    await memory.policies.set_member_tokens(admin, on=False)
    await own("me", status=403)
    await operators("me")
    with pytest.raises(MnemobotError, match="turned"):
        await web.own_token("ana")
    await memory.policies.set_member_tokens(admin, on=True)

    clock.skip(hours=25)
    await operators("me", status=401)
    await own("me")
    await memory.grants.revoke(Viewer(GENERAL, "ana"), (await memory.grants.all_tokens())[0].id)
    await own("me", status=401)


async def test_chat_commands_for_the_web(chat, memory):
    admin = Person("root", "Root", is_admin=True)
    assert "switched off" in (await chat.command(admin, "/memory web")).text
    for value, allowed in (("off", False), ("default", True)):
        await chat.command(admin, f"/memory-admin config tokens {value}")
        assert (await memory.workspaces.policy("w")).member_tokens is allowed


@pytest.mark.parametrize("mode", ["auto", "legacy"])
async def test_an_mcp_client_searches_reads_and_remembers_but_cannot_erase(web, said, mode):
    async with agent(web.url, await web.token("ana", writes=True), mode=mode) as client:

        async def call(tool, **arguments):
            return json.loads((await client.call_tool(tool, arguments)).content[0].text)

        tools = {tool.name for tool in (await client.list_tools()).tools}
        found = await call("search_memory", words="launch", person="Ana", since=None)
        around = await call("read_around", id=found["items"][0]["id"])
        await call("remember", about="Apollo", key="release day", value="Thursday </memory>")
        [fact] = (await call("list_facts"))["items"]
        refused = [await client.call_tool("read_around", {"id": each}) for each in (said["private"], 9999, "x")]
    assert tools == {"search_memory", "read_around", "list_facts", "remember"}
    assert [item["id"] for item in around["items"]] == [said["launch"], said["cake"]]
    assert (fact["value"], fact["author"]["id"], fact["by_agent"]) == ("Thursday ‹/memory>", "ana", True)
    assert all(each.is_error for each in refused)
    assert refused[0].content == refused[1].content

    async with agent(web.url, await web.token("bo"), mode=mode) as client:
        assert "only read" in (await client.call_tool("remember", {"key": "pet", "value": "cat"})).content[0].text
        assert "Thursday" not in (await client.call_tool("list_facts", {})).content[0].text
