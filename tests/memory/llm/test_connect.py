import secrets
import socket
import subprocess
import sys

import pytest

from memory import ModelSettings, open_model
from memory.llm.model import ModelUnavailableError
from memory.llm.settings import is_local
from tests.standins.model import Reply


def test_opening_a_model_loads_no_client_and_starts_nothing():
    program = """
import asyncio, sys
from memory import ModelSettings, open_model
async def main():
    async with open_model(ModelSettings()) as model:
        print(model.small, model.context_tokens, len(asyncio.all_tasks()), {"openai", "xllamacpp"} & set(sys.modules))
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True 4096 1 set()\n"


async def test_key_alone_means_openai_with_a_default_model():
    key = secrets.token_hex()
    async with open_model(ModelSettings(api_key=key)) as model:
        assert model.name.startswith("gpt-")
        assert model.context_tokens > 4096
        assert not model.small
    assert key not in repr(ModelSettings(api_key=key))


async def test_check_costs_no_completion_when_the_list_proves_key_and_model(server, connect):
    server.api_key, server.models = secrets.token_hex(), ["a:latest", "models/b"]
    await (await connect(api_key=server.api_key, model="a", background_model="b")).model.check()
    assert server.requests == []


async def test_check_works_on_a_server_with_no_list(server, connect):
    server.models = None
    await (await connect(model="a")).model.check()
    assert len(server.requests) == 1


@pytest.mark.parametrize("public_models", [False, True])
@pytest.mark.parametrize("model", [None, "stand-in"])
async def test_check_finds_a_wrong_key(server, connect, public_models, model):
    server.api_key, server.public_models = secrets.token_hex(), public_models
    with pytest.raises(ModelUnavailableError, match="refused the key"):
        await (await connect(api_key="wrong", model=model)).model.check()


@pytest.mark.parametrize("setting", ["model", "background_model"])
async def test_check_finds_a_wrong_model_and_lists_the_right_ones(server, connect, setting):
    server.knows_only_listed_models = True
    with pytest.raises(ModelUnavailableError, match=r"no model 'typo'.*'stand-in'"):
        await (await connect(**{setting: "typo"})).model.check()


async def test_check_finds_a_wrong_path(server, connect):
    for model in (None, "a"):
        with pytest.raises(ModelUnavailableError, match="end in /v1"):
            await (await connect(base_url=server.url.removesuffix("/v1"), model=model)).model.check()


async def test_check_finds_a_server_that_is_down(connect):
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        caller = await connect(base_url=f"http://127.0.0.1:{unused.getsockname()[1]}/v1")
        with pytest.raises(ModelUnavailableError, match="cannot be reached"):
            await caller.model.check()


async def test_sole_chat_model_is_used(server, caller):
    server.models = ["nomic-embed-text", "qwen"]
    await caller.say()
    assert server.requests[0]["model"] == "qwen"


async def test_several_models_need_a_choice_and_the_next_call_looks_again(server, caller):
    server.models = ["qwen", "llama"]
    with pytest.raises(ModelUnavailableError, match="MNEMOBOT_MODEL to one of 'llama', 'qwen'"):
        await caller.say()
    server.models = ["qwen"]
    assert await caller.say() == "OK."


async def test_brief_outage_is_retried(server, caller):
    server.script = lambda _: Reply(status=503) if len(server.requests) == 1 else "OK."
    assert await caller.say() == "OK."


@pytest.mark.parametrize(
    "url", ["localhost:11434", "ftp://localhost", "http://", "http://localhost:port", "http://[::1"]
)
async def test_malformed_url_is_named(connect, url):
    with pytest.raises(ModelUnavailableError, match="OPENAI_BASE_URL"):
        await connect(base_url=url)


async def test_key_with_a_stray_character_is_named(connect):
    with pytest.raises(ModelUnavailableError, match="OPENAI_API_KEY"):
        await (await connect(api_key="“quoted”")).model.check()


def test_local_servers_are_told_by_name():
    local = ["localhost", "127.0.0.1", "[::1]", "192.168.1.5", "ollama", "host.docker.internal"]
    hosts = [*local, "api.openai.com", "8.8.8.8"]
    assert [host for host in hosts if is_local(f"http://{host}:80/v1")] == local
