"""A real Chroma server on loopback, which a test can kill, freeze and wipe."""

import asyncio
import json
import shutil
import signal
import socket
import sys
from contextlib import contextmanager
from pathlib import Path

import aiohttp

from tests.support import until

CHROMA = Path(sys.executable).with_name("chroma")
COLLECTIONS = "/api/v2/tenants/default_tenant/databases/default_database/collections"


class ChromaServer:
    def __init__(self, folder):
        self.folder = folder
        # Bound without listening, so that the port stays ours while the server is down.
        self._held = socket.socket()
        self._held.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._held.bind(("127.0.0.1", 0))
        self._port = self._held.getsockname()[1]
        self.url = f"http://127.0.0.1:{self._port}"

    async def __aenter__(self):
        await self.start()
        return self

    async def __aexit__(self, *_):
        await self.kill()
        self._held.close()

    async def start(self):
        arguments = ("run", "--path", self.folder, "--host", "127.0.0.1", "--port", str(self._port))
        quiet = asyncio.subprocess.DEVNULL
        self._process = await asyncio.create_subprocess_exec(CHROMA, *arguments, stdout=quiet, cwd=self.folder.parent)
        await until(self._answers, seconds=60)

    async def kill(self, *, wipe=False):
        if self._process.returncode is None:
            self._process.kill()
            await self._process.wait()
        if wipe:
            shutil.rmtree(self.folder)

    @contextmanager
    def frozen(self):
        self._process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    async def counts(self):
        """How many vectors each collection holds, by the collection's id."""
        found = await self._get(COLLECTIONS)
        return {each["id"]: await self._get(f"{COLLECTIONS}/{each['id']}/count") for each in found}

    async def _answers(self):
        assert self._process.returncode is None, "The Chroma server stopped."
        try:
            return await self._get("/api/v2/heartbeat")
        except aiohttp.ClientError:
            return False

    async def _get(self, path):
        async with aiohttp.ClientSession() as session, session.get(self.url + path) as response:
            return json.loads(await response.text())
