"""Imported by the server that forks the processes to be killed, so that none loads a library or a model by itself."""

import gc
from importlib import import_module

from memory.index import chroma
from memory.index.embedder import Embedder

_COMMANDS = ("bot.cli.main", "bot.cli.run", "bot.cli.transfer", "bot.cli.forget")
_ADAPTERS = ("bot.platforms.discord.platform", "bot.platforms.slack.platform")

for name in (*_COMMANDS, *_ADAPTERS, "memory.store.postgres.backend", "openai.resources.chat", "benchmarks.crash"):
    import_module(name)
chroma.library()
Embedder().encode(["warm"])
gc.freeze()
