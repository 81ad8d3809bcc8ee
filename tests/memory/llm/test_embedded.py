import json
import os
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer
from filelock import FileLock
from pydantic import BaseModel

from memory import ModelSettings, open_model
from memory.llm.embedded.process import FILE_NAME
from memory.llm.model import Job, ModelUnavailableError, PromptTooLongError, Purpose, Turn

gguf = pytest.importorskip("gguf")

WIDTH = 32
ROWS = np.arange(WIDTH, dtype=np.float32).repeat(WIDTH).reshape(WIDTH, WIDTH)


class Capital(BaseModel):
    city: str


def tiny_model():
    """The published files of a model with one tensor, whose rows hold their own numbers. llama.cpp cannot load it."""
    data = (ROWS.view(np.uint32) >> 16).astype(np.uint16).tobytes()
    entry = {"dtype": "BF16", "shape": ROWS.shape, "data_offsets": [0, len(data)]}
    header = json.dumps({"model.layers.0.self_attn.q_proj.weight": entry}).encode().ljust(256)
    ones = "num_hidden_layers vocab_size max_position_embeddings intermediate_size rms_norm_eps rope_theta"
    config = dict.fromkeys([*ones.split(), "bos_token_id", "eos_token_id"], 1)
    config |= {"hidden_size": WIDTH, "num_attention_heads": 8, "num_key_value_heads": 8}
    tokenizer = {"model": {"vocab": {"a": 0}, "merges": ["a a"]}, "added_tokens": []}
    return {
        "config.json": json.dumps(config).encode(),
        "tokenizer.json": json.dumps(tokenizer).encode(),
        "tokenizer_config.json": b'{"chat_template": "none"}',
        "model.safetensors": len(header).to_bytes(8, "little") + header + data,
    }


@pytest.fixture
async def hub(monkeypatch, tmp_path):
    """The files that a loopback Hugging Face serves to an empty cache."""
    files = tiny_model()

    async def serve(request):
        body = files.get(request.match_info["name"])
        headers = {"X-Repo-Commit": request.match_info["revision"], "ETag": f'"{abs(hash(body))}"'}
        return web.Response(body=body, headers=headers) if body else web.Response(status=404)

    app = web.Application()
    app.router.add_get("/{owner}/{model}/resolve/{revision}/{name}", serve)
    async with TestServer(app) as server:
        monkeypatch.setenv("HF_ENDPOINT", str(server.make_url("")))
        monkeypatch.setenv("HF_HOME", str(tmp_path / "hub"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
        yield files


async def check():
    async with open_model(ModelSettings()) as model:
        await model.check()


async def test_missing_extra_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "xllamacpp", None)
    with pytest.raises(ModelUnavailableError, match=r"mnemobot\[local\]"):
        await check()


async def test_failed_or_damaged_download_leaves_no_model_and_the_next_start_converts_it(hub, tmp_path, capfd):
    weights = hub.pop("model.safetensors")
    with pytest.raises(ModelUnavailableError, match="Could not download"):
        await check()
    hub["model.safetensors"] = weights[:-100]
    with pytest.raises(ModelUnavailableError, match="damaged"):
        await check()
    assert not list(tmp_path.rglob("*.gguf"))

    hub["model.safetensors"] = weights
    with pytest.raises(ModelUnavailableError, match="could not load"):
        await check()
    [converted] = tmp_path.rglob("*.gguf")
    [tensor] = gguf.GGUFReader(converted).tensors
    assert tensor.name == "blk.0.attn_q.weight"
    assert gguf.dequantize(tensor.data, tensor.tensor_type)[:8, 0].round().tolist() == [0, 2, 1, 3, 4, 6, 5, 7]
    assert not list(tmp_path.rglob("*.safetensors"))
    out, err = capfd.readouterr()
    assert out == ""
    assert "Converting" in err
    assert "Traceback" not in err


def test_server_does_not_outlive_a_killed_bot(tmp_path):
    program = """
import asyncio
from memory.llm.embedded.process import EmbeddedServer
asyncio.run(EmbeddedServer(512).start())
"""
    # The lock keeps the server waiting, and the pipe that it inherits closes only when it has ended.
    (tmp_path / "mnemobot").mkdir()
    environment = os.environ | {"XDG_CACHE_HOME": str(tmp_path), "HF_HUB_OFFLINE": "1"}
    with (
        FileLock(tmp_path / "mnemobot" / Path(FILE_NAME).with_suffix(".lock")),
        subprocess.Popen([sys.executable, "-c", program], env=environment, stderr=subprocess.PIPE) as bot,
    ):
        assert b"Preparing" in bot.stderr.readline()
        bot.send_signal(signal.SIGKILL)
        assert select.select([bot.stderr], [], [], 60)[0]
        assert bot.stderr.read() == b""


@pytest.mark.embedded
@pytest.mark.timeout(1800)
async def test_embedded_model_replies_answers_and_reports_an_overflow_in_silence(capfd):
    question = [Turn("user", "What is the capital of France?")]
    async with open_model(ModelSettings()) as model:
        await model.check()
        capfd.readouterr()
        assert "Paris" in "".join([text async for text in model.stream(Job(Purpose.REPLY), question, max_tokens=20)])
        assert "Paris" in (await model.ask(Job(Purpose.SIGNAL), question, Capital, max_tokens=30)).city
        with pytest.raises(PromptTooLongError):
            await model.ask(Job(Purpose.SIGNAL), [Turn("user", "7" * 9000)], Capital, max_tokens=30)
        assert model.context_tokens < 4096
    assert capfd.readouterr() == ("", "")
