"""Readying the interpreter for a long run in which the event loop must not stall."""

import asyncio
import gc
import sys

from memory.index import chroma
from memory.write import phrases

# The loop gives up the interpreter's lock at every system call, and waits this long to get it back from a busy thread.
SWITCH_SECONDS = 0.001


async def prepare_to_serve() -> None:
    """Do now what would otherwise be done at first use, among the first messages."""
    await asyncio.to_thread(chroma.library)
    await asyncio.to_thread(phrases.compile_all)
    # The libraries' objects are most of the heap, and a full collection would stop everything to visit them.
    gc.freeze()
    sys.setswitchinterval(SWITCH_SECONDS)
